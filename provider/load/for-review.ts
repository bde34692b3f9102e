import type { Backend } from "../backends/backend.js";
import { groupBy } from "../core/collections.js";
import { type Diagnostic, Failure } from "../core/diagnostic.js";
import { type Minute, minuteOf } from "../core/time.js";
import type { Plan } from "../frontends/plan.js";
import { whyLeft } from "../lifecycle/delete.js";
import { findEdit } from "../lifecycle/edits.js";
import { hasToReplaceOwners } from "../lifecycle/ownership.js";
import { checkWrite } from "../lifecycle/preview.js";
import { findTakeover } from "../lifecycle/takeover.js";
import type { Policy } from "../model/policy/index.js";
import { whyNotCheckable } from "./fleets.js";
import { entriesOf, sidesIn } from "./plan-entries.js";
import {
  listScopes,
  liveOf,
  type Place,
  type PlacedEntry,
  type PlacedSide,
  type Placement,
  parentOf,
  placementOf,
  timeOfPlan,
} from "./plan-scopes.js";
import { type Host, orFailure, readEach } from "./snapshot.js";
import { readSurroundings, type Surroundings } from "./surroundings.js";
import { type PlanLimits, placesOfWorkloads, readPlanLimits } from "./whole-scopes.js";

// Reads from the servers what the review of a plan needs.

/** A resource of a plan, with what the checks of its apply found on the server. */
export interface ReviewedEntry extends PlacedEntry {
  readonly ofWrite: readonly Diagnostic[];
  /** Why a delete will not remove the config. */
  readonly ofDelete: readonly Diagnostic[];
}

export interface ReviewSnapshot {
  readonly now: Date;
  readonly entries: readonly ReviewedEntry[];
  readonly placement: Placement;
  readonly surroundings: Surroundings;
  readonly limits: PlanLimits;
  readonly isOffline: boolean;
}

/** A check that cannot be made is only a warning. */
async function checkOn(
  { server }: Place,
  check: (backend: Backend) => Promise<readonly Diagnostic[]>,
): Promise<readonly Diagnostic[]> {
  const found = await orFailure(check((await server.reader()).backend));
  return found instanceof Failure ? found.diagnostics.map((each) => ({ ...each, severity: "warning" })) : found;
}

/** Terraform's plan does not hold the results of these checks, and a server may have changed since any plan was made. */
async function checkWriteAgain(
  { step, state: stored, before, after }: PlacedEntry,
  now: Minute,
): Promise<readonly Diagnostic[]> {
  const live = after && step !== "same" ? liveOf(after) : undefined;
  const state = step === "update" ? stored : undefined;
  // A secret state does not say what the update changes.
  if (!after?.place || !live || (step === "update" && !state)) return [];
  const change = { parsed: after.parsed, state, now };
  return checkOn(after.place, async (backend) => {
    // The other checks would take long on a schedule that is too busy to check.
    if (whyNotCheckable(after.parsed.known.windows)) return state ? findEdit(backend, live, { ...change, state }) : [];
    const found = await checkWrite(backend, live, change);
    const replacesItself = step === "replace" && before && parentOf(before)?.key === parentOf(after)?.key;
    return replacesItself ? found.filter(({ code }) => code !== "already-exists" && code !== "taken-over") : found;
  });
}

const kindAndParent = (side: PlacedSide): string => `${side.kind} ${parentOf(side)?.key}`;

/** A leftover `adopt` or import would make a trial stack the owner of a live config. */
async function checkTakeover(
  { step, state, before, after, isImported }: PlacedEntry,
  stored: ReadonlyMap<string, readonly PlacedSide[]>,
  now: Minute,
): Promise<readonly Diagnostic[]> {
  const live = after && (step !== "same" || isImported) ? liveOf(after) : undefined;
  if (!after?.place || !live) return [];
  const { parsed } = after;
  const isNew = step === "create" || step === "replace";
  const isImport = isImported || (!isNew && state !== undefined && hasToReplaceOwners(state));
  const gainsAdopt = parsed.known.adopt === true && (isNew || !before?.parsed.known.adopt);
  const states = stored.get(kindAndParent(after))?.flatMap((side) => side.state ?? []) ?? [];
  const claim = { parsed, isNew, gainsAdopt, isImport, states, now };
  return checkOn(after.place, (backend) => findTakeover(backend, live, claim));
}

/** A delete leaves a config that is not the resource's own. `declared` has the configs that stay in the code. */
async function checkDelete(
  { kind, step, state, before, isRetained }: PlacedEntry,
  declared: ReadonlySet<string>,
): Promise<readonly Diagnostic[]> {
  if ((step !== "delete" && step !== "replace") || isRetained || !state || !before?.place?.snapshot) return [];
  if (declared.has(kindAndParent(before))) return [];
  const reader = await before.place.server.reader();
  return checkOn(before.place, async (backend) => {
    const live = await reader.read({ kind, id: state.parent.id });
    return [(live && (await whyLeft(backend, kind, state, live))) ?? []].flat();
  });
}

export async function readForReview(
  plan: Plan,
  host: Host,
  { offline = false, policy }: { readonly offline?: boolean; readonly policy?: Policy },
): Promise<ReviewSnapshot> {
  const parsed = await entriesOf(plan, offline ? undefined : host.env);
  const sides = sidesIn(parsed);
  const placement = placementOf(sides, offline ? undefined : await listScopes(sides), true);
  const placed = parsed.map(
    ({ before, after, ...entry }): PlacedEntry => ({
      ...entry,
      before: before && placement.placed(before),
      after: after && placement.placed(after),
    }),
  );
  const stored = placed.flatMap(({ before }) => before ?? []);
  const surroundings = await readSurroundings(placement.places, { sides: sidesIn(placed), stored }, host, false);
  const others = await placesOfWorkloads(plan, placement.places, policy, offline ? undefined : host.env);
  const limits = await readPlanLimits([...placement.places, ...others], sidesIn(placed), host, {
    policy,
    workloads: plan.workloads,
    routing: plan.routing,
  });
  const now = await timeOfPlan(sides);
  const declared = new Set(placed.flatMap(({ after }) => (after ? kindAndParent(after) : [])));
  const byParent = groupBy(stored, kindAndParent);
  const entries = await readEach(placed, { progress: () => {} }, async (entry): Promise<ReviewedEntry> => {
    const minute = minuteOf(now);
    const ofWrite = [...(await checkWriteAgain(entry, minute)), ...(await checkTakeover(entry, byParent, minute))];
    const ofDelete = await checkDelete(entry, declared);
    const stays = ofDelete.some(({ code }) => code === "left-on-server" || code === "unknown-owner");
    return { ...entry, ofWrite, ofDelete, isRetained: entry.isRetained || stays };
  });
  return { now, entries, placement, surroundings, limits, isOffline: offline };
}
