import * as pulumi from "@pulumi/pulumi";

function isKubernetes(provider: pulumi.ProviderResource | undefined): boolean {
  return provider !== undefined && Reflect.get(provider, "__pulumiType") === "pulumi:providers:kubernetes";
}

/** The hidden input with the settings of the Kubernetes provider that the resource has, or gets from its parent. */
export function kubernetesProviderProps({ provider, parent }: pulumi.CustomResourceOptions = {}): pulumi.Inputs {
  const found = [provider, parent?.getProvider("kubernetes:core/v1:Service")].find(isKubernetes);
  if (found === undefined) return {};
  const settings = ["kubeconfig", "context", "cluster"].map((key) => [key, Reflect.get(found, key)]);
  return { __kubernetesProvider: pulumi.secret(Object.fromEntries(settings)) };
}
