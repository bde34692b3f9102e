import { Failure } from "../../../core/diagnostic.js";
import { untilNoConflict } from "../cluster.js";
import { differences } from "../differences.js";
import type { InterceptorRoute } from "../objects.js";
import { INTERCEPTOR_ROUTES } from "../resources.js";
import { isOurs, OUR_LABELS, objectNameFor } from "../workload.js";
import { nameTaken } from "./rivals.js";
import type { Site } from "./site.js";

// The InterceptorRoute of an on-demand config. It stays while the config is disabled, so that a route which goes
// through the interceptor keeps working.

type Spec = InterceptorRoute["spec"];

/** Whatever has our name. */
export function fetchRoute({ cluster, namespace, deployment }: Site): Promise<InterceptorRoute | undefined> {
  return cluster.get(INTERCEPTOR_ROUTES, namespace, objectNameFor(deployment));
}

export function routeEdits({ deployment }: Site, route: InterceptorRoute | undefined, wanted: Spec): string[] {
  const edits = route ? differences(route.spec, wanted, ["spec"]) : ["it was deleted"];
  return edits.map((edit) => `InterceptorRoute ${objectNameFor(deployment)}: ${edit}`);
}

export function putRoute(site: Site, spec: Spec): Promise<InterceptorRoute> {
  const { cluster, namespace, deployment } = site;
  return untilNoConflict(async () => {
    const route = await fetchRoute(site);
    if (!route) {
      const metadata = { namespace, name: objectNameFor(deployment), labels: OUR_LABELS };
      return cluster.create(INTERCEPTOR_ROUTES, { metadata, spec });
    }
    if (!isOurs(route)) throw Failure.of(nameTaken(INTERCEPTOR_ROUTES, route));
    return routeEdits(site, route, spec).length === 0 ? route : cluster.replace(INTERCEPTOR_ROUTES, { ...route, spec });
  });
}

export function deleteRoute(site: Site): Promise<void> {
  return untilNoConflict(async () => {
    const route = await fetchRoute(site);
    if (route && isOurs(route)) await site.cluster.delete(INTERCEPTOR_ROUTES, route);
  });
}
