import type { PlannedRouting, PlannedTraffic } from "../backends/backend.js";
import { groupBy } from "../core/collections.js";
import { Failure } from "../core/diagnostic.js";
import type { Minute } from "../core/time.js";
import type { Plan } from "../frontends/plan.js";
import { type Fleet, fleetOfScope, type Resource, subjectsOf } from "../model/fleet/index.js";
import { Scope } from "../model/fleet/scope.js";
import { DEFINITIONS } from "../model/kinds.js";
import type { PlatformRules } from "../model/platform.js";
import { type Policy, rulesIn } from "../model/policy/index.js";
import type { Limits, PlannedWorkload } from "../model/policy/limits.js";
import { PLATFORMS } from "../platforms/index.js";
import { parseLive, withSpec } from "./fleets.js";
import { readLimits } from "./limits.js";
import { defaultServer } from "./plan-entries.js";
import type { Place, PlacedSide } from "./plan-scopes.js";
import {
  type ConfigRef,
  configKey,
  type Host,
  hasConfig,
  heldIn,
  orFailure,
  type Reader,
  readEach,
} from "./snapshot.js";

// A plan's fleets have only what shares traffic with its resources. Rules and quotas need all of each scope.

export interface LimitedPlace extends Place {
  /** Absent if the server did not answer. */
  readonly limits?: Limits;
  /** The workloads that the apply writes here. */
  readonly planned: readonly PlannedWorkload[];
  /** Where the routes that the apply writes will send requests here. */
  readonly traffic?: readonly PlannedTraffic[] | Failure;
}

export interface PlanLimits {
  readonly policy?: Policy;
  readonly places: readonly LimitedPlace[];
}

/**
 * The namespaces with rules in which the plan writes only workloads and routes. They are taken to be in the cluster of
 * its schedules, and are not read if it has several. With no `env`, no server is contacted.
 */
export async function placesOfWorkloads(
  plan: Plan,
  places: readonly Place[],
  policy: Policy | undefined,
  env?: NodeJS.ProcessEnv,
): Promise<Place[]> {
  const platform = Object.values(PLATFORMS).find((each) => each.sameRunMayCreateParents) as PlatformRules;
  const known = places.filter(({ scope }) => scope.platform === platform);
  const scopes = [...new Set(plan.workloads?.flatMap(({ namespace }) => namespace ?? []))]
    .map((name) => ({ id: `namespaces/${name}`, name, platform }))
    .filter((each) => rulesIn(policy, each).length > 0 && !known.some(({ scope }) => scope.name === each.name));
  if (scopes.length === 0) return [];
  const [server = await defaultServer(plan, platform, env), other] = new Set(known.map((place) => place.server));
  const list = async (name: string) => {
    const reader = await server.reader();
    return reader.list(await reader.backend.scope(name));
  };
  return Promise.all(
    scopes.map(async (named) => {
      const answer = other ? undefined : await orFailure(list(named.name));
      const snapshot = answer instanceof Failure ? undefined : answer;
      const facts = { listed: snapshot?.lists, observed: snapshot?.config, mayGainParents: true };
      return { scope: new Scope({ ...named, ...facts, server: server.label || undefined }), server, snapshot };
    }),
  );
}

/** It also reads the configs of the deployments that the routes lead to, which may be another stack's. */
async function readTraffic(
  reader: Reader,
  { id }: Scope,
  routing: readonly PlannedRouting[],
  host: Host,
): Promise<PlannedTraffic[]> {
  if (!routing.some(({ kind }) => kind === "HTTPRoute")) return [];
  const traffic = (await reader.ask(async (backend) => backend.plannedTraffic?.(id, routing))) ?? [];
  const backends = traffic.flatMap(({ fixedRules }) => fixedRules.flatMap((rule) => rule.backends));
  const configs = [...new Set(backends.flatMap(({ deployments }) => deployments))].flatMap((each): ConfigRef[] => [
    { kind: "DeploymentSchedule", id: each },
    { kind: "OnDemandConfig", id: each },
  ]);
  await readEach(configs, host, (ref) => reader.read(ref));
  return traffic;
}

export async function readPlanLimits(
  places: readonly Place[],
  sides: readonly PlacedSide[],
  host: Host,
  { policy, workloads = [], routing = [] }: Pick<Plan, "workloads" | "routing"> & { readonly policy?: Policy },
): Promise<PlanLimits> {
  const byPlace = groupBy(sides, ({ place }) => place);
  const read = async (place: Place): Promise<LimitedPlace> => {
    const { scope, server, snapshot } = place;
    const locations = (byPlace.get(place) ?? []).map(({ parsed }) => parsed.known.location);
    // A workload may leave its namespace to its provider. A schedule that names it then says where it is.
    const named = new Set(locations.map(({ parent }) => parent));
    const here = workloads.filter(({ namespace, name }) => (namespace ? namespace === scope.name : named.has(name)));
    const planned = scope.platform.sameRunMayCreateParents ? here : [];
    if (!snapshot) return { ...place, planned };
    const spellings = [...new Set(locations.flatMap((location) => location.scope ?? []))];
    const reader = await server.reader();
    const limits = await readLimits(reader, snapshot, host, { policy, spellings, planned });
    return { ...place, planned, limits, traffic: await orFailure(readTraffic(reader, scope, routing, host)) };
  };
  return { policy, places: await Promise.all(places.map(read)) };
}

export function resourcesIn(fleet: Fleet): Resource[] {
  return [
    ...subjectsOf(fleet).flatMap(({ resources }) => resources.map(({ resource }) => resource)),
    ...fleet.unchecked,
  ];
}

/**
 * For each side of a change, a fleet with all of the scope: that side's resources, and the other configs that were read.
 * Every resource must have a parent.
 */
export function wholeFleets({ scope, snapshot }: Place, sides: readonly (readonly Resource[])[], now: Minute): Fleet[] {
  const keyOf = ({ kind, parent = "" }: Resource): string =>
    configKey(kind, scope.find(DEFINITIONS[kind].parentKey, parent).id);
  const known = new Set(sides.flat().map(keyOf));
  const others = (snapshot ? heldIn(snapshot) : []).flatMap((live) => {
    const { kind, parent } = live;
    if (!snapshot || !hasConfig(live) || known.has(configKey(kind, parent.id))) return [];
    const resource = { kind, name: parent.name, isUnmanaged: true, scope, parent: parent.id };
    return withSpec(resource, parseLive(kind, live, snapshot, now));
  });
  return sides.map((resources) => fleetOfScope(scope, [...resources, ...others]));
}
