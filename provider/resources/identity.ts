import type { Kind } from "../model/config.js";
import { DEFINITIONS } from "./definitions.js";
import type { Draft } from "./inputs.js";
import type { Held } from "./run.js";
import { currentInputs } from "./state.js";
import { hasUnknown } from "./unknown.js";

// A resource is its parent: a server and an id there. Until that is looked up, it is known by what was written.

export function identityKey(kind: Kind, server: string, parentId: string): string {
  return JSON.stringify([kind, server, parentId]);
}

/** Nothing while a part is missing or not known. */
export function writtenKey(kind: Kind, draft: Draft): string | undefined {
  const parent = draft[DEFINITIONS[kind].parentKey];
  const parts = [draft.workspace, draft.namespace, parent, draft.kubeconfig, draft.context];
  if (parent === undefined || hasUnknown(parts)) return undefined;
  return JSON.stringify([kind, ...parts.map((part) => part?.toString().trim())]);
}

/** Whether `next` may name another parent than `previous`. It may also be a new spelling or a new credential. */
export function mayHaveMoved(kind: Kind, previous: Draft, next: Draft): boolean {
  const key = writtenKey(kind, next);
  return key === undefined || key !== writtenKey(kind, previous);
}

/** The inputs that describe a stored resource, its kubeconfig included. */
export function heldInputs({ state, kubeconfig }: Held): Draft {
  return kubeconfig === undefined ? currentInputs(state) : { ...currentInputs(state), kubeconfig };
}
