import { specialSecretSig, specialSigKey, unknownValue } from "@pulumi/pulumi/runtime/rpc.js";
import type { Declared, Held, Result } from "../../resources/run.js";
import { currentInputs, parseState } from "../../resources/state.js";
import { UNKNOWN } from "../../resources/unknown.js";
import { compact } from "../../resources/view.js";
import type { Props } from "./wire.js";

// Between Pulumi's property bags and the lifecycle's values.

function withUnknowns(value: unknown): unknown {
  if (value === unknownValue) return UNKNOWN;
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(withUnknowns);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withUnknowns(item)]));
}

/** The user's inputs alone. */
export function givenIn(props: Props): object {
  return withUnknowns(Object.fromEntries(Object.entries(props).filter(([key]) => !key.startsWith("__")))) as object;
}

export function declaredIn(props: Props): Declared {
  return { owner: props.__urn ?? "", given: givenIn(props) };
}

export function heldIn({ __state, kubeconfig }: Props): Held {
  return { state: parseState(__state), kubeconfig: typeof kubeconfig === "string" ? kubeconfig : undefined };
}

/** The inputs that describe the server after `result`. The engine keeps secret those that were. */
export function inputProps({ state }: Result, { kubeconfig, __secrets }: Props): Props {
  return compact({ ...currentInputs(state), kubeconfig, __secrets });
}

export function outputProps(result: Result, props: Props): Props {
  const { status, lastModifiedTime, ...others } = result.outputs;
  // The engine cannot know that these are made from secret inputs.
  const derived = Object.entries({ ...others, __state: JSON.stringify(result.state) }).map(([key, value]) => [
    key,
    props.__secrets ? { [specialSigKey]: specialSecretSig, value } : value,
  ]);
  return compact({ ...inputProps(result, props), status, lastModifiedTime, ...Object.fromEntries(derived) });
}
