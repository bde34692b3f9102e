import { quote } from "../../core/text.js";
import type { LimitedPlace } from "../../load/whole-scopes.js";
import { type Fleet, targetsOf } from "../../model/fleet/index.js";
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

export function uncheckedWrites(places: readonly LimitedPlace[], after: Fleet): NotChecked[] {
  return places.flatMap((place) => inPlace(place, after));
}
