import type { Backend, Live } from "../backends/backend.js";
import { isSameList, type OwnerList } from "../backends/backend.js";
import { minuteOn } from "../backends/clock.js";
import { withReread } from "../backends/request-context.js";
import { editedDuringRun } from "../backends/reread.js";
import { type Diagnostic, Failure, type Fault, hasCode, warningAt } from "../core/diagnostic.js";
import { locationKey } from "../model/compare.js";
import type { Kind } from "../model/kinds.js";
import { parseStored } from "../model/parse.js";
import { FIELDS } from "../model/spec.js";
import { PLATFORMS } from "../platforms/index.js";
import type { Claims, Leaving } from "./claims.js";
import {
  type Doubt,
  deletedEdit,
  leftForOwner,
  leftForSkipped,
  mayBeDeclared,
  ownerNotRecorded,
  pausedOnDelete,
  unknownOwner,
} from "./conflicts.js";
import { unseenEdits } from "./edits.js";
import { possibleTargets } from "./locate.js";
import { isListed, otherOwners, recordOwners, stakeOf, whoseIsIt, without } from "./ownership.js";
import { overrideStays } from "./renewal.js";
import type { Run } from "./run.js";
import { ownerIdOf, resolvedKey, type State, type Stored, storedInputs } from "./state.js";
import { checkTraffic } from "./traffic-check.js";
import type { OnWait } from "./waiting.js";

// A delete clears a config only if it is this resource's own, and no other resource has it: not one of this run, not one
// that the run leaves out, and not one that the server lists as an owner.

function leavingOf(kind: Kind, stored: Stored): Leaving {
  const { state } = stored;
  const { location } = parseStored(kind, storedInputs(stored), PLATFORMS).spec;
  return {
    idKey: resolvedKey(kind, state.server, state.parent.id),
    nameKey: locationKey(kind, location),
    ownerId: ownerIdOf(state),
  };
}

/** After a rename, the parent's config belongs to the new resource. */
export function isTakenOver(claims: Claims, kind: Kind, stored: Stored): boolean {
  return claims.isClaimed(leavingOf(kind, stored));
}

/** For Terraform, whose apply does not mention every resource. It asks during the plan, and saves the answer. */
export function planDelete(run: Run, kind: Kind, stored: Stored): "delete" | "leave" {
  if (isTakenOver(run.claims, kind, stored)) return "leave";
  run.claims.release(leavingOf(kind, stored).idKey);
  return "delete";
}

/**
 * Hands the config over to the resource that has claimed it, and returns the warnings. The old server may be out of
 * reach by now, and that must not fail a delete that has nothing to clear.
 */
export function leave(run: Run, kind: Kind, stored: Stored): Promise<Diagnostic[]> {
  const { server, parent } = stored.state;
  const stake = stakeOf(stored.state);
  return run.claims.inTurn(parent.id, async () => {
    const successor = run.claims.successorOf(leavingOf(kind, stored));
    // A replacement has carried this state on.
    if (successor === stake.ownerId) return [];
    let backend: Backend;
    try {
      backend = await run.backendNamedBy(stored);
      if (!(await backend.isServer(server)) || !(await backend.read(kind, parent.id))?.exists) return [];
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      return [ownerNotRecorded(kind, parent, error.fault)];
    }
    return recordOwners(backend, kind, parent, (list) => without(stake, list, successor));
  });
}

/** A delete removes an edit too, so it shows what was there. An endpoint keeps its default target. */
async function showEdit(backend: Backend, kind: Kind, { state }: Stored, live: Live<Kind>): Promise<Diagnostic[]> {
  const removed = FIELDS[kind].filter((field) => field !== "defaultTarget");
  const { fields, hasHandEdit } = unseenEdits(kind, state, live, removed);
  if (!live.exists || (fields.length === 0 && !hasHandEdit)) return [];
  return [deletedEdit(kind, live, await possibleTargets(backend, kind, live.parent))];
}

/** Removes the config and its list of owners, unless that list changes while a request waits. */
async function clear(
  backend: Backend,
  kind: Kind,
  { parent }: State,
  { live, owners }: { live: Live<Kind> | undefined; owners: OwnerList },
): Promise<Diagnostic[]> {
  const rereadOwners = async (): Promise<void> => {
    const latest = (await backend.owners.read(kind, parent.id)) ?? owners;
    if (!isSameList(latest, owners)) throw editedDuringRun(kind, parent.name);
  };
  let unfinished: Fault | undefined;
  try {
    unfinished = await withReread(rereadOwners, async () =>
      live
        ? backend.remove(kind, live, await minuteOn(backend))
        : void (await backend.removeLeftovers?.(kind, parent.id)),
    );
  } catch (error) {
    throw hasCode(error, "paused") ? pausedOnDelete(kind, live?.parent ?? parent) : error;
  }
  const unrecorded = owners
    ? await recordOwners(backend, kind, parent, (list) => (isSameList(list, owners) ? undefined : list))
    : [];
  return [...(unfinished ? [warningAt([], undefined, unfinished)] : []), ...unrecorded];
}

/** What a delete will say in place of removing this config. Undefined if the config is the resource's own. */
export async function whyLeft(
  backend: Backend,
  kind: Kind,
  state: State,
  live: Live<Kind>,
): Promise<Diagnostic | undefined> {
  if (!live.exists) return undefined;
  const owners = await backend.owners.read(kind, state.parent.id, live);
  const whose = whoseIsIt(stakeOf(state), owners);
  if (whose === "own") return undefined;
  return whose === "unknown"
    ? unknownOwner(kind, state.parent).diagnostics[0]
    : leftForOwner(kind, state.parent, otherOwners(stakeOf(state), owners));
}

async function tryToRemove(run: Run, kind: Kind, stored: Stored, doubt?: Doubt): Promise<Diagnostic[]> {
  const { state } = stored;
  const { parent } = state;
  const backend = await run.backendOf(stored);
  const [leaving, stake] = [leavingOf(kind, stored), stakeOf(state)];
  const skipped = run.claims.skippedOwner(leaving);
  const warnings = await run.claims.inTurn(parent.id, async () => {
    if (skipped !== undefined || run.claims.isClaimed(leaving)) return "claimed";
    const live = await backend.read(kind, parent.id);
    const owners = await backend.owners.read(kind, parent.id, live);
    const whose = live?.exists === false ? "own" : whoseIsIt(stake, owners);
    const shown = live && whose === "own" ? await showEdit(backend, kind, stored, live) : [];
    if (live && whose === "own" && !doubt) await checkTraffic(backend, kind, { current: live }, state.inputs);
    // Another resource may have claimed the parent during the reads.
    if (run.claims.isClaimed(leaving)) return "claimed";
    if (whose === "another's") {
      const unlisted = isListed(stake, owners)
        ? await recordOwners(backend, kind, parent, (list) => without(stake, list))
        : [];
      return [leftForOwner(kind, parent, otherOwners(stake, owners)), ...unlisted];
    }
    if (live && whose === "unknown") throw unknownOwner(kind, parent);
    if (live?.exists && doubt) throw mayBeDeclared(kind, parent, doubt, run.frontEnd);

    run.claims.release(leaving.idKey);
    const cleared = await clear(backend, kind, state, { live, owners });
    const { location } = parseStored(kind, storedInputs(stored), PLATFORMS).spec;
    return [...shown, ...cleared, ...overrideStays(kind, location, live, await minuteOn(backend))];
  });
  if (warnings !== "claimed") return warnings;
  return [
    ...(skipped === undefined ? [] : [leftForSkipped(kind, parent, skipped)]),
    ...(await leave(run, kind, stored)),
  ];
}

/** Returns the warnings. With a `doubt`, the engine may be hiding another resource on the same parent. */
export function remove(run: Run, kind: Kind, stored: Stored, onWait?: OnWait, doubt?: Doubt): Promise<Diagnostic[]> {
  return run.waiting.step(() => tryToRemove(run, kind, stored, doubt), onWait);
}
