// Where a route sends the traffic that no schedule controls.

import type { FixedBackend, FixedRule } from "../../../model/parents.js";
import type { KubeDeployment } from "../objects.js";
import { idOfWorkload, selects } from "../workload.js";
import type { Schedule } from "./format.js";
import { type BackendRef, findRule, type HttpRoute, type Rule, rulesOf } from "./http-route.js";
import type { NamespaceObjects } from "./reconcile.js";
import { setsWakeHeader } from "./wake-header.js";

/** Undefined for a backend that is not a workload of the route's namespace. */
function backendOf(
  rule: Rule,
  ref: BackendRef,
  namespace: string,
  objects: NamespaceObjects,
): FixedBackend | undefined {
  const idsOf = (deployments: readonly KubeDeployment[]): string[] =>
    deployments.map(({ metadata }) => idOfWorkload(namespace, metadata.name));
  const workloads = [...objects.deployments, ...(objects.otherKinds ?? [])];
  const filters = [...(rule.filters ?? []), ...(ref.filters ?? [])];
  const woken = workloads.filter(({ metadata }) => setsWakeHeader({ filters }, namespace, metadata.name));
  if (woken.length > 0) return { deployments: idsOf(woken), wakes: true };

  const isLocal = (ref.namespace ?? namespace) === namespace && (ref.kind ?? "Service") === "Service";
  const service = isLocal && objects.services.find(({ metadata }) => metadata.name === ref.name);
  const selected = service ? workloads.filter((deployment) => selects(service, deployment)) : [];
  return selected.length > 0 ? { deployments: idsOf(selected), wakes: false } : undefined;
}

export function fixedRulesOf(route: HttpRoute, schedule: Schedule | undefined, objects: NamespaceObjects): FixedRule[] {
  const scheduled = schedule && findRule(route, schedule);
  const rules = rulesOf(route);
  return rules.flatMap((rule, position) => {
    if (position === scheduled) return [];
    const backends = (rule.backendRefs ?? [])
      .filter(({ weight }) => weight !== 0)
      .flatMap((ref) => backendOf(rule, ref, route.metadata.namespace, objects) ?? []);
    return { chosenBy: [String(position), rule.name ?? [], rules.length === 1 ? undefined : []].flat(), backends };
  });
}
