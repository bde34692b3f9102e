import { Failure, formatPath, isError, type Path } from "../../core/diagnostic.js";
import { quote } from "../../core/text.js";
import type { Kind } from "../../model/config.js";
import type { AnyInputs, Draft } from "../../resources/inputs.js";
import { currentInputs, parseState, type State } from "../../resources/state.js";
import { UNKNOWN } from "../../resources/unknown.js";
import { validate } from "../../resources/validate.js";
import { type PlannedResource, SECRET } from "./planned.js";

/** A resource's inputs at one time: whole, or with a sentence that says why not. */
export type Side =
  | { readonly draft: Draft; readonly inputs: AnyInputs; readonly reason?: undefined }
  | { readonly draft: Draft; readonly inputs?: undefined; readonly reason: string };

/** A resource of a plan, with its inputs checked and its state read. */
export interface Entry {
  readonly kind: Kind;
  readonly name: string;
  readonly address?: string;
  readonly state?: State;
  readonly before?: Side;
  readonly after?: Side;
  /** It leaves the code, and stays on the server. */
  readonly retained?: boolean;
  /** It names its own cluster, in a secret that no plan shows. */
  readonly hasKubeconfig?: boolean;
  /** That secret, if the tool could be asked for it. */
  readonly kubeconfig?: string;
  readonly notes?: readonly string[];
}

export function wholeSide(inputs: AnyInputs): Side {
  return { draft: inputs, inputs };
}

/** Turns secrets into unknown values, and says where each of either is. */
function unmasked(value: unknown, path: Path, reasons: string[]): unknown {
  if (value === SECRET || value === UNKNOWN) {
    reasons.push(`${formatPath(path)} ${value === SECRET ? "is a secret" : "is not known yet"}.`);
    return UNKNOWN;
  }
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item, index) => unmasked(item, [...path, index], reasons));
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, unmasked(item, [...path, key], reasons)]));
}

function sideOf(kind: Kind, given: object): Side {
  const reasons: string[] = [];
  const { draft, inputs, diagnostics } = validate(
    kind,
    unmasked({ ...given, kubeconfig: null }, [], reasons) as object,
  );
  if (inputs) return wholeSide(inputs);
  const invalid = diagnostics.filter(isError).map(({ path, code }) => `${formatPath(path)} is not valid [${code}].`);
  return { draft, reason: [...reasons, ...invalid].slice(0, 3).join(" ") };
}

function stateOf({ name, stored }: PlannedResource): State | undefined {
  try {
    return stored?.state === undefined ? undefined : parseState(stored.state);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    throw new Failure(error.fault.code, `${quote(name)}: ${error.fault.problem}`, error.fault.fix);
  }
}

export function entryOf(resource: PlannedResource): Entry {
  const { kind, name, address, stored, inputs, retained, kubeconfig } = resource;
  const state = stateOf(resource);
  const before = state ? wholeSide(currentInputs(state)) : stored && sideOf(kind, stored.inputs);
  return {
    kind,
    name,
    address,
    retained,
    kubeconfig,
    state,
    before: stored?.isGone ? undefined : before,
    after: inputs && sideOf(kind, inputs),
    hasKubeconfig: Boolean((inputs ?? stored?.inputs)?.kubeconfig),
  };
}
