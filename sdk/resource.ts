import * as pulumi from "@pulumi/pulumi";
import { kubeconfigDigest } from "../provider/frontends/plan.js";
import { byPath, providerStub, TYPE_PREFIX } from "../provider/frontends/pulumi/wire.js";
import { DEFINITIONS, type Kind } from "../provider/model/kinds.js";
import { claimParent, claimsOfProgram } from "./claims.js";
import { isDeferred, kubeconfigPosition, previewProps, recordForFindings } from "./preview.js";
import type { Status } from "./types.js";

function isKubernetes(provider: pulumi.ProviderResource | undefined): boolean {
  return provider !== undefined && Reflect.get(provider, "__pulumiType") === "pulumi:providers:kubernetes";
}

/** The hidden input with the settings of the Kubernetes provider that the resource has, or gets from its parent. */
function kubernetesProviderProps({ provider, parent }: pulumi.CustomResourceOptions = {}): pulumi.Inputs {
  const found = [provider, parent?.getProvider("kubernetes:core/v1:Service")].find(isKubernetes);
  if (found === undefined) return {};
  // Each is an output of its own, so that one unknown setting does not hide the others.
  const settings = ["kubeconfig", "context", "cluster"].map((key) => [key, pulumi.secret(Reflect.get(found, key))]);
  return { __kubernetesProvider: Object.fromEntries(settings) };
}

/** The engine would hand the resource itself to a provider in its options, and Kubernetes' provider cannot create it. */
function withoutKubernetesProvider(
  opts: pulumi.CustomResourceOptions | undefined,
): pulumi.CustomResourceOptions | undefined {
  return isKubernetes(opts?.provider) ? { ...opts, provider: undefined } : opts;
}

async function secretPaths(inputs: object): Promise<string[] | undefined> {
  const candidates = byPath(inputs).filter(([, value]) => isDeferred(value));
  const areSecret = await Promise.all(candidates.map(([, value]) => pulumi.isSecret(pulumi.output(value))));
  const paths = candidates.filter((_, index) => areSecret[index]).map(([path]) => path);
  return paths.length > 0 ? paths : undefined;
}

/** Some providers give a kubeconfig as an object. Its JSON is valid YAML. */
export function kubeconfigText(kubeconfig: unknown): string | undefined {
  return typeof kubeconfig === "object" && kubeconfig !== null
    ? JSON.stringify(kubeconfig)
    : ((kubeconfig ?? undefined) as string);
}

function kubeconfigProps(kubeconfig: unknown): pulumi.Inputs {
  const text = (pulumi.secret(kubeconfig) as pulumi.Output<unknown>).apply(kubeconfigText);
  const digest = pulumi.unsecret(text.apply((value) => kubeconfigDigest(String(value))));
  return { kubeconfig: text, __kubeconfigId: [kubeconfigPosition(kubeconfig), digest] };
}

function propsOf(
  kind: Kind,
  name: string,
  args: { kubeconfig?: unknown } = {},
  opts?: pulumi.CustomResourceOptions,
): pulumi.Inputs {
  const { kubeconfig, ...inputs } = args;
  // `createUrn` makes several outputs, so it is used only where it is needed.
  const urn = opts?.parent
    ? new Promise((resolve) => pulumi.createUrn(name, TYPE_PREFIX + kind, opts.parent).apply(resolve))
    : `urn:pulumi:${pulumi.getStack()}::${pulumi.getProject()}::${TYPE_PREFIX}${kind}::${name}`;
  return {
    ...Object.fromEntries(DEFINITIONS[kind].outputs.map((output) => [output, undefined])),
    ...inputs,
    ...(kubeconfig !== undefined && kubeconfigProps(kubeconfig)),
    ...previewProps(),
    ...("namespace" in inputs && kubernetesProviderProps(opts)),
    __state: undefined,
    __provider: providerStub(kind),
    // This is a promise, because an output would make the resource depend on its parent's other children.
    // It waits for the claims to load, so that the program cannot end before it has made them.
    __urn: Promise.all([urn, claimsOfProgram()]).then(([value]) => value),
    // Pulumi spends time on each property, even an undefined one.
    ...(isDeferred(inputs) && { __secrets: secretPaths(inputs) }),
  };
}

/** Pulumi runs these in the constructor, so they are the only code of the user's that runs there. */
function hasTransformations({ transformations = [], parent }: pulumi.CustomResourceOptions = {}): boolean {
  const inherited: unknown[] =
    Reflect.get(parent ?? pulumi.runtime.getStackResource() ?? {}, "__transformations") ?? [];
  return transformations.length + inherited.length > 0;
}

/** What the three resources share. Outputs hold the values of the last read or write, and never count as a change. */
export abstract class ScheduleResource extends pulumi.CustomResource {
  /** `active` while a window is open, and otherwise `enabled`, `disabled` or `paused`. */
  declare readonly status: pulumi.Output<Status>;
  /** When it was last changed on the server, by anyone, in RFC 3339. */
  declare readonly lastModifiedTime: pulumi.Output<string | undefined>;

  protected constructor(kind: Kind, name: string, args: object, opts?: pulumi.CustomResourceOptions) {
    const props = propsOf(kind, name, args, opts);
    // Pulumi formats four stack traces for each property, which is a third of a program's time. It shows them only
    // with this variable. It finds the resource's place in the code by other means.
    const { stackTraceLimit } = Error;
    if (!process.env.PULUMI_DEBUG_PROMISE_LEAKS && !hasTransformations(opts)) Error.stackTraceLimit = 0;
    try {
      super(TYPE_PREFIX + kind, name, props, withoutKubernetesProvider(opts));
    } catch (error) {
      Error.stackTraceLimit = stackTraceLimit;
      if (error instanceof Error && !hasTransformations(opts)) Error.captureStackTrace(error);
      throw error;
    }
    Error.stackTraceLimit = stackTraceLimit;
    claimParent(this, kind, props);
    recordForFindings(this, kind, name, args);
  }
}
