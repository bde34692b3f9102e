import type { Kind } from "../../model/config.js";

// What the SDK, the provider and a stored stack agree on. Released states hold these, so none may change.

/** Stored with each resource, and run by refresh and destroy. It loads whatever mlsched the project has by then. */
export function providerStub(kind: Kind): string {
  const load = 'require("node:module").createRequire(process.cwd() + "/")("mlsched/provider")';
  return `exports.handler = () => ${load}.providerV1("${kind}");`;
}

export const TYPE_PREFIX = "pulumi-nodejs:dynamic/mlsched:";

/** Pulumi leaves properties that start with two underscores out of its diffs. */
export interface HiddenInputs {
  /** A dynamic provider is not told which resource a call is for. */
  readonly __urn?: string;
  /** Nor which inputs are secret. These are their paths, as in `workspace` or `windows[1]`. */
  readonly __secrets?: readonly string[];
}

export type Props = HiddenInputs & Readonly<Record<string, unknown>>;
