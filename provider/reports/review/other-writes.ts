import { Failure } from "../../core/diagnostic.js";
import { quote } from "../../core/text.js";
import type { Span } from "../../core/time.js";
import { overlay, type Timeline } from "../../core/timeline.js";
import { type LimitedPlace, resourcesIn, wholeFleets } from "../../load/whole-scopes.js";
import { type Level, scalingOf, valuesOver } from "../../model/fleet/behaviour.js";
import {
  activeResources,
  type Fleet,
  type FleetDeployment,
  type Fleets,
  fixedBackendsOf,
  type Subject,
  targetsOf,
} from "../../model/fleet/index.js";
import type { FixedBackend } from "../../model/parents.js";
import type { PlannedWorkload } from "../../model/policy/limits.js";
import type { NotChecked } from "./json.js";

// Findings use a cluster's routes and workloads as they are now. So they cannot rule out an outage where the engine's
// Kubernetes provider changes those in the same apply.

function inPlace({ scope, planned }: LimitedPlace, after: Fleet): NotChecked[] {
  if (planned.length === 0) return [];
  const endpoints = [...after.endpoints.values()].filter((each) => each.scope === scope);
  const hasSchedules = [...after.deployments.values()].some(
    (each) => each.scope === scope && each.resources.length > 0,
  );
  const scheduled = endpoints.filter(({ schedule }) => schedule);
  const routes = new Set(scheduled.map(({ name }) => name));
  const targets = new Map(scheduled.flatMap((each) => targetsOf(each, after)).map((each) => [each.name, each]));
  const recreated = new Set(planned.filter(({ step }) => step === "create").map(({ name }) => name));

  function whyUnchecked({ name, isRoute, step, replicas }: PlannedWorkload): string | undefined {
    if (isRoute) {
      const isRedirected = step === "update" && hasSchedules && !routes.has(name);
      return isRedirected ? "This apply gives it another backend, which a schedule may stop." : undefined;
    }
    const target = targets.get(name);
    if (target && step === "delete" && !recreated.has(name))
      return "This apply deletes it, but a schedule routes to it.";
    const isStopped = replicas === 0 && target?.resources.length === 0;
    return isStopped ? "This apply sets it to 0 replicas, but a schedule routes to it." : undefined;
  }

  return planned.flatMap((each) => {
    const reason = whyUnchecked(each);
    const what = `${each.isRoute ? "endpoint" : "deployment"} ${quote(each.name)} in ${quote(scope.name)}`;
    return reason ? { what, reason } : [];
  });
}

/** The server knows what another stack's code accepts. */
function acceptsZero(subject: Subject): boolean {
  return activeResources(subject).some(({ kind, resource, acceptFindings }) =>
    resource.isUnmanaged
      ? subject.scope.observed(kind, subject.id)?.config.acceptsZero
      : acceptFindings?.includes("routes-to-zero"),
  );
}

/** Returns a function that gives the deployment to blame if a backend's requests would at some time meet no replica. */
function stoppedIn({ deployments }: Fleet, horizon: Span): (backend: FixedBackend) => FleetDeployment | undefined {
  const levels = new Map<string, Timeline<Level>>();
  const levelsOf = (target: FleetDeployment): Timeline<Level> => {
    const found = levels.get(target.key) ?? valuesOver(scalingOf(target), horizon);
    levels.set(target.key, found);
    return found;
  };
  return ({ deployments: keys, wakes }) => {
    const targets = keys.flatMap((key) => deployments.get(key) ?? []);
    if (targets.some(acceptsZero)) return undefined;
    const blamed = targets.find(({ resources, isUnknown }) => resources.length > 0 || isUnknown);
    if (!blamed || blamed.isUnknown) return blamed;
    const stops = overlay<Level[]>(...targets.map(levelsOf)).some(({ value }) =>
      value.every(({ least, most }) => (wakes ? most : least) === 0),
    );
    return stops ? blamed : undefined;
  };
}

interface OtherWrites {
  readonly notChecked: readonly NotChecked[];
  /** The keys of the deployments that the plan's own routes may lead to. */
  readonly routed: readonly string[];
}

/** A route that the apply writes is not checked if it may lead to a stopped deployment in a rule with no schedule. */
function newRoutes(place: LimitedPlace, { before, after }: Fleets, horizon: Span): OtherWrites[] {
  const { scope, traffic = [] } = place;
  if (traffic instanceof Failure)
    return [
      { routed: [], notChecked: [{ what: `new routes to ${quote(scope.name)}`, reason: traffic.fault.problem }] },
    ];
  const sides = [after, before].map((side) =>
    (traffic.length > 0 ? resourcesIn(side) : []).filter((each) => each.scope === scope),
  );
  // A resource with a hidden parent is listed as not checked, and any config here may be its secret one.
  if (traffic.length === 0 || sides.flat().some(({ parent }) => parent === undefined)) return [];
  const [fleet] = wholeFleets(place, sides, horizon.from) as [Fleet];
  const stopped = stoppedIn(fleet, horizon);
  return traffic.map(({ route: { name, namespace }, fixedRules, hasUnknownBackend }) => {
    const isHere = name !== "" && (namespace || scope.name) === scope.name;
    const endpoint = isHere ? fleet.endpoints.get(scope.find("endpoint", name).key) : undefined;
    const backends = fixedBackendsOf({ fixedRules, schedule: endpoint?.schedule, scope });
    const [routed, target] = [backends.flatMap(({ deployments }) => deployments), backends.map(stopped).find(Boolean)];
    if (!target || (endpoint && acceptsZero(endpoint))) return { routed, notChecked: [] };
    const effect = `requests to ${quote(target.name)} while that deployment is at 0 replicas`;
    const what = name
      ? `endpoint ${quote(name)} in ${quote(namespace || scope.name)}`
      : "a manifest that is not known yet";
    const reason = hasUnknownBackend
      ? `The plan does not show where it leads, so it may send ${effect}.`
      : `After this apply, it sends ${effect}. Change the route or the schedule, or accept routes-to-zero on the schedule.`;
    return { routed, notChecked: [{ what, reason }] };
  });
}

export function otherWrites(places: readonly LimitedPlace[], fleets: Fleets, horizon: Span): OtherWrites {
  const routes = new Map(places.map((place) => [place, newRoutes(place, fleets, horizon)]));
  const notChecked = [...routes].flatMap(([place, found]) => {
    const all = [...inPlace(place, fleets.after), ...found.flatMap((each) => each.notChecked)];
    return [...new Map(all.map((each) => [each.what, each])).values()];
  });
  return { notChecked, routed: [...routes.values()].flat().flatMap(({ routed }) => routed) };
}
