// Where the routes of a plan will send requests, by the Services and Deployments that exist after the apply.

import type { FixedBackend } from "../../model/parents.js";
import type { PlannedRoute, PlannedRouting, PlannedTraffic } from "../backend.js";
import type { Cluster } from "./cluster.js";
import type { Directory } from "./directory.js";
import type { KubeDeployment, Service } from "./objects.js";
import { type Backends, backendOf, fixedRulesOf, readPools } from "./routing/fixed-rules.js";
import { type BackendRef, type HttpRoute, isServiceRef, ruleAt } from "./routing/http-route.js";
import { findService, listNamespaceObjects } from "./routing/targets.js";
import { idOfWorkload } from "./workload.js";

/** An object that leaves its namespace to its provider may be in this one. */
function servicesAfter(live: readonly Service[], planned: readonly PlannedRouting[], namespace: string): Service[] {
  const services = new Map(live.map((service) => [service.metadata.name, service]));
  for (const each of planned) {
    if (each.kind !== "Service" || (each.namespace || namespace) !== namespace) continue;
    const { name, selector } = each;
    const metadata = services.get(name)?.metadata ?? { name, namespace };
    if (selector === null) services.delete(name);
    else services.set(name, { metadata, spec: { selector } } as Service);
  }
  return [...services.values()];
}

/** Only with the parts that a Service selects by. */
function deploymentsAfter(live: readonly KubeDeployment[], planned: readonly PlannedRouting[], namespace: string) {
  const written = planned.flatMap((each) => {
    if (each.kind !== "Deployment" || !each.name || (each.namespace || namespace) !== namespace) return [];
    const { name, labels } = each;
    return { metadata: { name, namespace }, spec: { template: { metadata: { labels } } } } as KubeDeployment;
  });
  // The old pods of a Deployment serve until its rollout ends, so the live one stays in the list.
  return [...live, ...written];
}

const manifestOf = ({ name, namespace, rules }: PlannedRoute, fallback: string): HttpRoute =>
  ({ metadata: { name, namespace: namespace || fallback }, spec: { rules } }) as HttpRoute;

/** Hidden, or still to be made by something that the plan does not show, such as a Helm release. */
function isUnknown(route: HttpRoute, ref: BackendRef, backends: Backends): boolean {
  if (ref.weight === 0) return false;
  if (ref.namespace === "") return true;
  if ((ref.namespace ?? route.metadata.namespace) !== backends.namespace) return false;
  if (isServiceRef(ref)) return !findService(backends, ref.name);
  return ref.kind === "InferencePool" && !backends.pools.has(`${ref.group}/${ref.name}`);
}

export async function plannedTraffic(
  cluster: Cluster,
  directory: Directory,
  namespace: string,
  planned: readonly PlannedRouting[],
): Promise<PlannedTraffic[]> {
  const routes = planned.filter((each) => each.kind === "HTTPRoute");
  const manifests = routes.map((route) => manifestOf(route, namespace));
  const [listed, otherKinds, { pools }] = await Promise.all([
    listNamespaceObjects(cluster, namespace),
    directory.otherKinds(namespace),
    readPools(cluster, namespace, manifests),
  ]);
  const services = servicesAfter(listed.services, planned, namespace);
  const deployments = deploymentsAfter(listed.deployments, planned, namespace);
  const backends = { ...listed, services, deployments, otherKinds, namespace, pools };
  const any = [...deployments, ...otherKinds].map(
    ({ metadata }): FixedBackend => ({ deployments: [idOfWorkload(namespace, metadata.name)], wakes: false }),
  );
  return routes.map((route) => {
    const manifest = manifestOf(route, namespace);
    const rules = fixedRulesOf(manifest, undefined, backends).map((fixed, position) => {
      const rule = ruleAt(manifest, position);
      const refs = rule.backendRefs?.filter((ref) => !backendOf(manifest, rule, ref, backends)) ?? [];
      return refs.some((ref) => isUnknown(manifest, ref, backends))
        ? { ...fixed, backends: [...fixed.backends, ...any], isUnknown: true }
        : fixed;
    });
    return { route, fixedRules: rules, hasUnknownBackend: rules.some((rule) => "isUnknown" in rule) };
  });
}
