import { isDeepStrictEqual } from "node:util";
import { Failure, hasCode } from "../../core/diagnostic.js";
import type { Kind } from "../../model/config.js";

import { platformOf } from "../../model/ids.js";
import { deletedByAnother, sharedParent } from "../conflicts.js";
import { heldInputs, identityKey, mayHaveMoved } from "../identity.js";
import { type Draft, platformFor } from "../inputs.js";
import { changedFields, managedFields } from "../meaning.js";
import { locate } from "../plan.js";
import type { Declared, Held, Run } from "../run.js";
import { validate } from "../validate.js";

/** An update may write nothing, as when it only stores a new credential. */
export type Difference = "none" | "update" | "replace";

function asksForChange(kind: Kind, before: Draft, draft: Draft): boolean {
  const isHandedBack = managedFields(kind, before).length !== managedFields(kind, draft).length;
  return isHandedBack || mayHaveMoved(kind, before, draft) || changedFields(kind, before, draft).length > 0;
}

async function hasNewParent(run: Run, kind: Kind, held: Held, draft: Draft): Promise<boolean> {
  const [{ state }, before] = [held, heldInputs(held)];
  // A cluster's credential is often not known in a preview, and seldom leads to another cluster.
  const isRenamed = mayHaveMoved(kind, before, { ...draft, kubeconfig: before.kubeconfig, context: before.context });
  if (platformFor(draft) !== platformOf(state.parent.id)) return true;
  try {
    const isRedirected = draft.kubeconfig !== before.kubeconfig || draft.context !== before.context;
    const backend = await (isRedirected ? run.backendFor(draft) : run.backendOf(held));
    if (backend === undefined) return isRenamed;
    if (!(await backend.isServer(state.server))) return true;
    const { parent } = await locate(kind, backend, draft);
    return parent ? parent.id !== state.parent.id : isRenamed;
  } catch (error) {
    if (hasCode(error, "not-configured")) return isRenamed;
    throw error;
  }
}

async function checkServer(run: Run, held: Held): Promise<void> {
  try {
    await run.backendOf(held);
  } catch (error) {
    if (!hasCode(error, "not-configured")) throw error;
  }
}

export async function diff(run: Run, kind: Kind, held: Held, { owner, given }: Declared): Promise<Difference> {
  const { state } = held;
  const before = heldInputs(held);
  // First, because what a refresh found may be a config that we would refuse.
  const draft = isDeepStrictEqual(before, given) ? undefined : validate(kind, given).draft;
  const isChanged = draft !== undefined && asksForChange(kind, before, draft);
  // A refresh compares too, and the resource may be on its way out: it claims nothing, and looks nothing up.
  if (run.claims.isDeclared(owner)) {
    if (!isChanged) await checkServer(run, held);
    else if (await hasNewParent(run, kind, held, draft)) return "replace";
    const identity = identityKey(kind, state.server, state.parent.id);
    if (run.claims.isReleased(identity)) throw new Failure([deletedByAnother(kind)]);
    const other = run.claims.bind(owner, identity);
    if (other !== undefined) throw new Failure([sharedParent(kind, other, run.frontEnd)]);
  }
  return isChanged || state.seen?.handEdits !== undefined ? "update" : "none";
}
