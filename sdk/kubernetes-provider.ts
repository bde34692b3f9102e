import * as pulumi from "@pulumi/pulumi";

function isKubernetes(provider: pulumi.ProviderResource | undefined): boolean {
  return provider !== undefined && Reflect.get(provider, "__pulumiType") === "pulumi:providers:kubernetes";
}

/** The hidden input with the settings of the Kubernetes provider that the resource has, or gets from its parent. */
export function kubernetesProviderProps({ provider, parent }: pulumi.CustomResourceOptions = {}): pulumi.Inputs {
  const found = [provider, parent?.getProvider("kubernetes:core/v1:Service")].find(isKubernetes);
  if (found === undefined) return {};
  // Each is an output of its own, so that one unknown setting does not hide the others.
  const settings = ["kubeconfig", "context", "cluster"].map((key) => [key, pulumi.secret(Reflect.get(found, key))]);
  return { __kubernetesProvider: Object.fromEntries(settings) };
}

/** The engine would hand the resource itself to a provider in its options, and Kubernetes' provider cannot create it. */
export function withoutKubernetesProvider(
  opts: pulumi.CustomResourceOptions | undefined,
): pulumi.CustomResourceOptions | undefined {
  return isKubernetes(opts?.provider) ? { ...opts, provider: undefined } : opts;
}
