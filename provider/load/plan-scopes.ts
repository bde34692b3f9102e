import type { Live } from "../backends/backend.js";
import { timeOn } from "../backends/clock.js";
import { groupBy } from "../core/collections.js";
import { Failure, hasCode, ignoreFailure } from "../core/diagnostic.js";
import { quote } from "../core/text.js";
import { currentConfig } from "../lifecycle/state.js";
import { type Facts, type Parent, Scope, type ScopeOptions } from "../model/fleet/scope.js";
import { DEFINITIONS, type Kind, type ParentKey } from "../model/kinds.js";
import { withEndpointKind, withKind } from "../model/parent-kinds.js";
import { type Named, scopeIdOf, targetsIn } from "../model/parents.js";
import { compact } from "../model/unknown.js";
import type { Entry, Server, Side } from "./plan-entries.js";
import { type NotSeen, orFailure, type Snapshot } from "./snapshot.js";

// Puts each side of a plan in its scope, with what the states and the servers say about that scope.

const DEFAULT_SERVER = "the default server";

/** The sides in one workspace or namespace, however they spell it. */
interface Group {
  readonly key: string;
  readonly server: Server;
  readonly scope: Named;
  readonly sides: Side[];
}

const keyOf = ({ platform, url, label }: Server, scope: string): string =>
  JSON.stringify([platform.name, url, label, scope]);

function groupsOf(sides: readonly Side[]): Group[] {
  const byId = new Map<string, Group>();
  const bySpelling = new Map<string, Group>();
  // Handle applied resources first. Their state gives the id for each workspace or namespace name.
  for (const side of [...sides.filter(({ parentId }) => parentId), ...sides.filter(({ parentId }) => !parentId)]) {
    const { server, parentId } = side;
    const name = side.parsed.known.location.scope;
    if (server === undefined || name === undefined) continue;
    const spelling = keyOf(server, name);
    const id = parentId
      ? scopeIdOf(parentId)
      : (bySpelling.get(spelling)?.scope.id ?? `${server.platform.scopeKey}s/${name}`);
    const key = keyOf(server, id);
    const group = byId.get(key) ?? { key, server, scope: { id, name }, sides: [] };
    group.sides.push(side);
    byId.set(key, group);
    bySpelling.set(spelling, group);
  }
  return [...byId.values()];
}

async function list({ server, scope, sides }: Group): Promise<Snapshot> {
  const reader = await server.reader();
  // The id stays the same when a workspace is renamed.
  const found = await reader.backend.scope(sides[0]?.parentId ? scope.id : scope.name);
  const named = new Set(
    sides.flatMap(({ parsed: { known } }) => [known.location.parent ?? [], targetsIn(known)].flat()),
  );
  await Promise.all([...named].map((name) => reader.backend.lookUpWorkload?.(found.id, name)));
  return reader.list(found);
}

/** What the server of each scope of a plan has answered. */
export type Snapshots = ReadonlyMap<string, Snapshot | Failure>;

export async function listScopes(sides: readonly Side[]): Promise<Snapshots> {
  return new Map(
    await Promise.all(groupsOf(sides).map(async (group) => [group.key, await orFailure(list(group))] as const)),
  );
}

/** The time for a report on these sides. */
export async function timeOfPlan(sides: readonly Side[]): Promise<Date> {
  const servers = new Set(sides.flatMap(({ server }) => server ?? []));
  const readers = await Promise.all([...servers].map((server) => ignoreFailure(() => server.reader())));
  return timeOn(readers.map((reader) => reader?.backend));
}

function rememberedIn({ server, scope, sides }: Group): Pick<ScopeOptions, "remembered" | "appliedIds"> {
  const facts = { deployment: new Map<string, Facts>(), endpoint: new Map<string, Facts>() };
  const appliedIds = new Map<string, string>();
  const add = (parentKey: ParentKey, item: Facts): unknown =>
    facts[parentKey].set(item.id, { ...facts[parentKey].get(item.id), ...compact(item) });
  for (const { kind, state } of sides) {
    if (!state || state.server !== server.url || scopeIdOf(state.parent.id) !== scope.id) continue;
    const { parentKey } = DEFINITIONS[kind];
    add(parentKey, { ...state.parent, defaultTarget: currentConfig(state).defaultTarget });
    for (const target of state.targets ?? []) add("deployment", target);
    const name = withEndpointKind(state.inputs[parentKey]?.trim() ?? "", state.inputs.endpointKind);
    appliedIds.set(`${parentKey} ${withKind(name, state.inputs.workloadKind)}`, state.parent.id);
  }
  return {
    remembered: { deployment: [...facts.deployment.values()], endpoint: [...facts.endpoint.values()] },
    appliedIds,
  };
}

function countsNotice({ name }: Named, failure: Failure): string {
  const where = hasCode(failure, "not-configured") ? "" : ` in ${quote(name)}`;
  return `Counts and GPUs${where} come from the last apply, not from the server. ${failure.fault.problem}`;
}

const NOT_READ =
  "mlsched did not read the server, so it cannot rule out an outage. It did not see edits made there, paused deployments, " +
  "or the schedules and endpoints that are not in this plan.";

export const scopeInWords = ({ platform, name }: Pick<Scope, "platform" | "name">): string =>
  `${platform.scopeKey} ${quote(name)}`;

/** Scopes with one name on two servers are checked apart. If a server's URL is not known, that may hide a finding. */
function possiblyOneScope(places: readonly Place[]): NotSeen[] {
  const namesakes = groupBy(places, ({ scope }) => scopeInWords(scope));
  return [...namesakes].flatMap(([what, scopes]) => {
    const servers = [...new Set(scopes.map(({ server }) => server))];
    if (servers.length === 1 || servers.every(({ url }) => url !== undefined)) return [];
    const names = servers.map(({ label }) => label || DEFAULT_SERVER).join("; ");
    const reason = `mlsched cannot tell whether these are different servers, so it did not check their schedules against each other: ${names}.`;
    return { what, reason };
  });
}

/** One scope of a plan. It has a snapshot if its server has answered. */
export interface Place {
  readonly scope: Scope;
  readonly server: Server;
  readonly snapshot: Snapshot | undefined;
}

/** A side has a place if its inputs name a server and a scope. */
export interface PlacedSide extends Side {
  readonly place: Place | undefined;
}

export type PlacedEntry = Entry<PlacedSide>;

export function parentOf({ kind, place, parentId, parsed }: PlacedSide): Parent | undefined {
  const reference = parentId ?? parsed.known.location.parent;
  return reference === undefined ? undefined : place?.scope.find(DEFINITIONS[kind].parentKey, reference);
}

/** The side's config on its server, if that was read. */
export function liveOf(side: PlacedSide): Live<Kind> | undefined {
  const parent = parentOf(side);
  return parent && side.place?.snapshot?.config(side.kind, parent.id);
}

export interface Placement {
  readonly places: readonly Place[];
  /** For one of the sides that the placement was made from. */
  placed(side: Side): PlacedSide;
  readonly notices: readonly string[];
  readonly notChecked: readonly NotSeen[];
  readonly notSeen: readonly NotSeen[];
}

/** `isApplyAhead` says that the plan is still to be applied. */
export function placementOf(sides: readonly Side[], snapshots: Snapshots = new Map(), isApplyAhead = false): Placement {
  const groups = groupsOf(sides);
  const servers = [...new Set(groups.map(({ server }) => server))];
  const bySide = new Map<Side, Place>();
  const notices = new Set<string>();
  const places = groups.map((group): Place => {
    const { server, key } = group;
    const { platform, label } = server;
    const answer = snapshots.get(key);
    if (answer instanceof Failure) notices.add(countsNotice(group.scope, answer));
    const snapshot = answer instanceof Failure ? undefined : answer;
    const isOnlyServer = servers.every((other) => other === server || other.platform !== platform);
    const scope = new Scope({
      ...(snapshot ?? group).scope,
      ...rememberedIn(group),
      platform,
      server: label || (isOnlyServer ? undefined : DEFAULT_SERVER),
      keyPrefix: platform.hasUniqueIds && isOnlyServer ? "" : `${label}/`,
      listed: snapshot?.lists,
      mayGainParents: isApplyAhead && platform.sameRunMayCreateParents,
      observed: snapshot?.config,
    });
    const place = { scope, server, snapshot };
    for (const side of group.sides) bySide.set(side, place);
    return place;
  });
  const unread = new Set(places.flatMap(({ scope, snapshot }) => (snapshot ? [] : scopeInWords(scope))));
  return {
    places,
    placed: (side) => ({ ...side, place: bySide.get(side) }),
    notices: [...notices],
    notChecked: possiblyOneScope(places),
    notSeen: [
      ...[...unread].map((what) => ({ what, reason: NOT_READ })),
      ...places.flatMap(({ snapshot }) => snapshot?.notSeen ?? []),
    ],
  };
}
