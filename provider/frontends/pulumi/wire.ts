import type { Kind } from "../../model/kinds.js";
import { isTree, UNKNOWN } from "../../model/unknown.js";

// What the SDK, the provider and a stored stack must agree on. Released states hold these names, so they never change.

/** Stored with each resource, and run by refresh and destroy. It loads the mlsched that the project has at that time. */
export function providerStub(kind: Kind): string {
  const load = 'require("node:module").createRequire(process.cwd() + "/")("mlsched/provider")';
  return `exports.handler = () => ${load}.providerV1("${kind}");`;
}

export const TYPE_PREFIX = "pulumi-nodejs:dynamic/mlsched:";

/** How Pulumi sends a value that is not known yet, and the key and value that mark a secret. */
export const UNKNOWN_VALUE = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";
const SIG_KEY = "4dabf18193072939515e22adb298388d";
const SECRET_SIG = "1b47061264138c4ac30d75fd1eb44270";

export function isSecret(value: unknown): value is { readonly value: unknown } {
  return isTree(value) && value[SIG_KEY] === SECRET_SIG;
}

export function asSecret(value: unknown): unknown {
  return isSecret(value) ? value : { [SIG_KEY]: SECRET_SIG, value };
}

/** What a saved preview shows in place of a secret. */
export const MASKED = "[secret]";

/** Starts a warning that a review shows as an error. */
export const WILL_BE_REFUSED = "The apply would be refused. ";

/** Pulumi leaves properties that start with two underscores out of its diffs. */
export interface HiddenInputs {
  /** A dynamic provider is not told which resource a call is for. */
  readonly __urn?: string;
  /** It is not told which inputs are secret either. These are their paths, such as `workspace` or `windows[1]`. */
  readonly __secrets?: readonly string[];
  /**
   * A saved preview hides a kubeconfig, but a review must tell clusters apart. This is the kubeconfig's position among
   * those of the program, and its digest. The digest is not known until the kubeconfig is.
   */
  readonly __kubeconfigId?: readonly [position: string, digest: string];
  /**
   * It is not told that a run is a preview. If it creates `failedFile`, the program fails the preview as it exits. That
   * is empty when the program cannot. A check removes this input, so it is never stored.
   */
  readonly __preview?: { readonly failedFile: string };
  /** The settings of the Kubernetes provider in the resource's options. A check removes this input too. */
  readonly __kubernetesProvider?: object;
}

export type Props = HiddenInputs & Readonly<Record<string, unknown>>;

export const isHidden = (key: string): boolean => key.startsWith("__");

/** A copy in which `replace` has had each value, before the values inside it. */
export function mapTree(given: unknown, replace: (value: unknown, depth: number) => unknown, depth = 0): unknown {
  const value = replace(given, depth);
  if (!isTree(value)) return value;
  if (Array.isArray(value)) return value.map((item) => mapTree(item, replace, depth + 1));
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapTree(item, replace, depth + 1)]));
}

/** The user's inputs, without the hidden ones, and with `UNKNOWN` in place of Pulumi's marker. */
export function givenIn(props: object): Props {
  const visible = Object.entries(props).filter(([key]) => !isHidden(key));
  return mapTree(Object.fromEntries(visible), (value) => (value === UNKNOWN_VALUE ? UNKNOWN : value)) as Props;
}

/** The inputs by their paths in `__secrets`. Each item of a plain list has its own path. */
export function byPath(inputs: object): [path: string, value: unknown][] {
  return Object.entries(inputs).flatMap(([key, value]): [string, unknown][] =>
    Array.isArray(value) ? value.map((item, index) => [`${key}[${index}]`, item]) : [[key, value]],
  );
}
