import { Failure } from "../../core/diagnostic.js";
import type { Kind } from "../../model/config.js";
import { pausedOnDelete } from "../conflicts.js";
import { heldInputs, identityKey, writtenKey } from "../identity.js";
import type { Held, Run } from "../run.js";

/** After a rename the parent's config is the new resource's. */
function isTakenOver(run: Run, kind: Kind, held: Held): boolean {
  const { server, parent } = held.state;
  return run.claims.isClaimed(identityKey(kind, server, parent.id), writtenKey(kind, heldInputs(held)));
}

export function planRemoval(run: Run, kind: Kind, held: Held): "delete" | "leave" {
  if (isTakenOver(run, kind, held)) return "leave";
  run.claims.release(identityKey(kind, held.state.server, held.state.parent.id));
  return "delete";
}

export async function remove(run: Run, kind: Kind, held: Held): Promise<void> {
  const { parent } = held.state;
  const backend = await run.backendOf(held);
  await run.claims.inTurn(parent.id, async () => {
    const live = isTakenOver(run, kind, held) ? undefined : await backend.read(kind, parent.id);
    if (isTakenOver(run, kind, held)) return;
    if (live === undefined) return backend.removeLeftovers?.(kind, parent.id);
    try {
      await backend.remove(kind, live);
    } catch (error) {
      const isPaused = error instanceof Failure && error.fault.code === "paused";
      throw isPaused ? pausedOnDelete(kind, live.parent, run.frontEnd) : error;
    }
  });
}
