import { hasCode } from "../core/diagnostic.js";
import { locationKey } from "../model/compare.js";
import type { Kind } from "../model/kinds.js";
import { parseStored } from "../model/parse.js";
import { PLATFORMS } from "../platforms/index.js";
import { pausedOnDelete } from "./conflicts.js";
import type { Run } from "./run.js";
import { resolvedKey, type Stored, storedInputs } from "./state.js";

/** After a rename, the parent's config belongs to the new resource. */
function isTakenOver(run: Run, kind: Kind, stored: Stored): boolean {
  const { server, parent } = stored.state;
  const { location } = parseStored(kind, storedInputs(stored), PLATFORMS).spec;
  return run.claims.isClaimed(resolvedKey(kind, server, parent.id), locationKey(kind, location));
}

export function planDelete(run: Run, kind: Kind, stored: Stored): "delete" | "leave" {
  if (isTakenOver(run, kind, stored)) return "leave";
  run.claims.release(resolvedKey(kind, stored.state.server, stored.state.parent.id));
  return "delete";
}

export async function remove(run: Run, kind: Kind, stored: Stored): Promise<void> {
  const { parent } = stored.state;
  const backend = await run.backendOf(stored);
  await run.claims.inTurn(parent.id, async () => {
    const live = isTakenOver(run, kind, stored) ? undefined : await backend.read(kind, parent.id);
    // Another resource may have claimed the parent during the read.
    if (isTakenOver(run, kind, stored)) return;
    if (live === undefined) return backend.removeLeftovers?.(kind, parent.id);
    try {
      await backend.remove(kind, live, run.now());
    } catch (error) {
      throw hasCode(error, "paused") ? pausedOnDelete(kind, live.parent) : error;
    }
  });
}
