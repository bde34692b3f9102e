import type { Live } from "../backends/backend.js";
import { minuteOn } from "../backends/clock.js";
import { Failure } from "../core/diagnostic.js";
import { type Plan, withProviders } from "../frontends/plan.js";
import { locate, NOT_FOUND, possibleTargets } from "../lifecycle/locate.js";
import { resolvedKey } from "../lifecycle/state.js";
import type { Scope } from "../model/fleet/scope.js";
import { DEFINITIONS, type Kind } from "../model/kinds.js";
import { type Deployment, scopeIdOf } from "../model/parents.js";
import type { Policy } from "../model/policy/index.js";
import { type ActiveSnapshot, levelIn, neededReplicas, readActivity, readyReplicas } from "./activity.js";
import { type Entry, entriesOf, type Side } from "./plan-entries.js";
import {
  listScopes,
  type Place,
  type PlacedSide,
  placementOf,
  type Snapshots,
  scopeInWords,
  timeOfPlan,
} from "./plan-scopes.js";
import {
  type ConfigRef,
  type Host,
  hasConfig,
  heldIn,
  type LiveConfig,
  type NotSeen,
  orFailure,
  readEach,
  type Snapshot,
} from "./snapshot.js";
import { readSurroundings, type Surroundings, unreadIn } from "./surroundings.js";
import { type PlanLimits, readPlanLimits } from "./whole-scopes.js";

// Reads from the servers what a drift report needs.

/** A resource of a plan, and what its server has answered. */
export interface Reading {
  readonly entry: Entry;
  /** The code, or the state of a resource that has left the code. It has a `parentId` if its parent was found. */
  readonly side: Side | undefined;
  /** Undefined when the parent does not exist, or when the side has a `reason`. */
  readonly live: Live<Kind> | Failure | undefined;
  /** The deployments that give an endpoint's targets their names. */
  readonly deployments: readonly Deployment[];
}

/** A config that no resource owns. `neighbour` is a resource in the same scope. */
export interface Unmanaged {
  readonly live: LiveConfig;
  readonly neighbour: Side;
  readonly snapshot: Snapshot;
}

/** One scope of the code, and what is happening there. */
export interface Watched {
  readonly scope: Scope;
  readonly snapshot: ActiveSnapshot;
  /** The deployments and endpoints of the code, and those that share traffic with them. */
  readonly ids: ReadonlySet<string>;
  readonly notSeen: readonly NotSeen[];
}

export interface DriftSnapshot {
  readonly now: Date;
  readonly readings: readonly Reading[];
  readonly snapshots: Snapshots;
  /** The resources whose findings can be looked for, because their server answers. */
  readonly answered: readonly { readonly entry: Entry; readonly side: PlacedSide }[];
  readonly surroundings: Surroundings;
  readonly watched: readonly Watched[];
  readonly limits: PlanLimits;
  /** Undefined when they were asked for, but mlsched does not know all the configs that the code owns. */
  readonly unmanaged: readonly Unmanaged[] | undefined;
}

/** Undefined when the parent does not exist. */
async function parentIdOf({ kind, server, parentId, parsed }: Side): Promise<string | undefined> {
  const reader = await server?.reader();
  if (!reader || parentId) return parentId;
  const { parent, diagnostics } = await reader.ask((backend) => locate(backend, kind, parsed.known.location));
  // Any other error leaves it open whether the parent exists. A workspace may only be hidden from this user.
  const doubt = diagnostics.find(({ code }) => code !== NOT_FOUND[DEFINITIONS[kind].parentKey]);
  if (doubt) throw Failure.of(doubt);
  return parent?.id;
}

async function located(entry: Entry): Promise<Reading> {
  const side = entry.after ?? entry.before;
  if (!side) return { entry, side, live: undefined, deployments: [] };
  const id = await orFailure(parentIdOf(side));
  if (id instanceof Failure) return { entry, side, live: id, deployments: [] };
  return { entry, side: { ...side, parentId: id }, live: undefined, deployments: [] };
}

/** `listing` ends when the server lists every workload that the code names. */
async function withConfig(reading: Reading, listing: Promise<unknown>): Promise<Reading> {
  if (!reading.side || reading.live) return reading;
  const { kind, server, parentId, reason } = reading.side;
  if (!server || !parentId || reason !== undefined) return reading;
  const reader = await server.reader();
  const live = await orFailure(reader.read({ kind, id: parentId }));
  if (live === undefined || live instanceof Failure) return { ...reading, live };
  await listing;
  const deployments = await orFailure(possibleTargets(reader.backend, kind, live.parent));
  return deployments instanceof Failure ? { ...reading, live: deployments } : { ...reading, live, deployments };
}

/** Tells whether one of these resources has this kind and this parent. */
function ownersAmong(readings: readonly Reading[]): (config: Pick<Side, "kind" | "server" | "parentId">) => boolean {
  const keyOf = ({ kind, server, parentId }: Pick<Side, "kind" | "server" | "parentId">): string | undefined =>
    server && parentId && resolvedKey(kind, server.label, parentId);
  const owned = new Set(readings.flatMap(({ side }) => (side && keyOf(side)) ?? []));
  return (config) => owned.has(keyOf(config) ?? "");
}

/** The configs that no reading owns, in the workspaces and namespaces of the readings. */
async function findUnmanaged(readings: readonly Reading[], host: Host): Promise<Unmanaged[]> {
  const isOwned = ownersAmong(readings);
  const found = readings.flatMap(({ side }) =>
    side?.server && side.parentId ? { neighbour: side, server: side.server, id: scopeIdOf(side.parentId) } : [],
  );
  const unmanaged: Unmanaged[] = [];
  const scopes = new Map(found.map((each) => [`${each.server.label} ${each.id}`, each]));
  for (const { neighbour, server, id } of scopes.values()) {
    const reader = await server.reader();
    const isWanted = ({ kind, id }: ConfigRef): boolean => !isOwned({ kind, server, parentId: id });
    const snapshot = await reader.readAll({ id, name: id }, host, isWanted);
    const all = [...heldIn(snapshot).filter(hasConfig), ...((await reader.backend.leftovers?.(id)) ?? [])];
    for (const live of all) {
      if (isWanted({ kind: live.kind, id: live.parent.id })) unmanaged.push({ live, neighbour, snapshot });
    }
  }
  return unmanaged;
}

/** The findings need only some configs. A deployment whose count looks wrong needs both of its own. */
async function watch(place: Place, around: readonly ConfigRef[], host: Host): Promise<Watched> {
  const { scope, server } = place;
  const [snapshot, reader] = [place.snapshot as Snapshot, await server.reader()];
  const now = await minuteOn(reader.backend);
  const ids = new Set(around.map(({ id }) => id));
  const deployments = snapshot.lists.deployment.filter(({ id }) => ids.has(id));
  const looksWrong = (deployment: Deployment): boolean => {
    const [level, ready = 0] = [levelIn(snapshot, deployment, now), readyReplicas(deployment)];
    return ready < neededReplicas(level, deployment) || ready > (level.most ?? Infinity);
  };
  const doubtful = new Set(deployments.filter(looksWrong).map(({ id }) => id));
  const unread = unreadIn(scope, around).filter(({ id }) => doubtful.has(id));
  const read = await readEach(unread, host, (ref) => orFailure(reader.read(ref)));
  const activity = await orFailure(reader.ask((backend) => readActivity(backend, snapshot, deployments)));
  const notSeen = [...read, activity]
    .filter((each) => each instanceof Failure)
    .slice(0, 1)
    .map(({ fault }) => ({ what: `what is running in ${scopeInWords(scope)}`, reason: fault.problem }));
  return { scope, snapshot: activity instanceof Failure ? snapshot : { ...snapshot, activity }, ids, notSeen };
}

async function readForFindings(
  readings: readonly Reading[],
  snapshots: Snapshots,
  host: Host,
  policy: Policy | undefined,
): Promise<Pick<DriftSnapshot, "answered" | "surroundings" | "watched" | "limits">> {
  const answering = new Set(
    readings.flatMap(({ side, live }) => (live && !(live instanceof Failure) ? [side?.server] : [])),
  );
  const wanted = readings.flatMap(({ entry, side, live }) => {
    if (!side || answering.size === 0) return [];
    const isGone = entry.after && !live && side.reason === undefined;
    if (isGone || (side.server && !answering.has(side.server))) return [];
    return { entry, side: live instanceof Failure ? { ...side, reason: live.message } : side };
  });
  const { places, placed, notSeen } = placementOf(
    wanted.map(({ side }) => side),
    snapshots,
  );
  const answered = wanted.map(({ entry, side }) => ({ entry, side: placed(side) }));
  const sides = answered.map(({ side }) => side);
  const around = await readSurroundings(places, { sides, stored: sides }, host, true);
  const watched = await Promise.all([...around.configs].map(([place, configs]) => watch(place, configs, host)));
  const limits = await readPlanLimits(places, sides, host, { policy });
  return { answered, watched, limits, surroundings: { ...around, notSeen: [...notSeen, ...around.notSeen] } };
}

interface Options {
  /** Also look for schedules that the code does not own. */
  readonly unmanaged?: boolean;
  /** For the resources that have no context of their own. */
  readonly context?: string;
  readonly policy?: Policy;
}

export async function readForDrift(
  plan: Plan,
  host: Host,
  { context, unmanaged, policy }: Options,
): Promise<DriftSnapshot> {
  const withContext = withProviders(plan, (provider) =>
    context && !provider.alias ? { ...provider, settings: { ...provider.settings, context } } : provider,
  );
  const managed = (await entriesOf(withContext, host.env)).filter(({ after, isRetained }) => after || !isRetained);
  const all = await readEach(managed, { progress: () => {} }, located);
  const listing = listScopes(all.flatMap(({ side }) => side ?? []));
  const [snapshots, read] = await Promise.all([listing, readEach(all, host, (each) => withConfig(each, listing))]);
  // The old half of a rename is not a resource of its own.
  const isInCode = ownersAmong(read.filter(({ entry }) => entry.after));
  const readings = read.filter(({ entry, side }) => entry.after || !side || !isInCode(side));
  const forFindings = await readForFindings(readings, snapshots, host, policy);
  const knowsOwners =
    plan.partial === undefined &&
    readings.every(({ side, live }) => !(live instanceof Failure) && (side?.parentId || side?.reason === undefined));
  const others = unmanaged ? knowsOwners && (await findUnmanaged(readings, host)) : [];
  const now = await timeOfPlan(all.flatMap(({ side }) => side ?? []));
  return { now, readings, snapshots, ...forFindings, unmanaged: others || undefined };
}
