// Sends scheduled routes through KEDA's interceptor while their target is on demand, and directly otherwise.

import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { Fault } from "../../../core/diagnostic.js";
import { quote } from "../../../core/text.js";
import type { Interceptor } from "../../../model/kinds.js";
import type { Freshness } from "../../backend.js";
import { FRESH } from "../../run-cache.js";
import { ifReadable } from "../annotations.js";
import { type Cluster, retryOnConflict } from "../cluster.js";
import { GATEWAY_API, groupOf, type KubeObject, type Resource } from "../objects.js";
import { interceptorFor } from "../workload.js";
import { leftoversOf, scheduleOf, statusOf, withLeftovers, withStatus } from "./format.js";
import type { TargetService } from "./http-route.js";
import {
  backendRefsAt,
  findRule,
  HTTP_ROUTES,
  type HttpRoute,
  matchesAt,
  refsTo,
  rulesOf,
  servedBy,
  setsWakeHeader,
  withBackendRefs,
} from "./http-route.js";
import { currentBackend, findInterceptor, listNamespaceObjects, type NamespaceObjects } from "./reconcile.js";

/** With its default settings, Traefik needs up to two seconds to apply a change. */
const GATEWAY_DELAY_MS = 5000;

/** A rule whose backend mlsched wrote, and may therefore change. */
interface ManagedRule {
  readonly position: number;
  readonly backend: TargetService;
}

function scheduledRule(route: HttpRoute): ManagedRule | undefined {
  const schedule = ifReadable(scheduleOf, route);
  const [position, backend] = schedule ? [findRule(route, schedule), currentBackend(route, schedule)] : [];
  return typeof position === "number" && backend ? { position, backend } : undefined;
}

/** The rules that a removed schedule left on the interceptor, unless someone has changed them since. */
function leftoverRules(route: HttpRoute): ManagedRule[] {
  const { namespace } = route.metadata;
  return (ifReadable(leftoversOf, route) ?? []).flatMap(({ matches, backend }) => {
    const position = findRule(route, { matches, backends: [backend] });
    if (position instanceof Fault) return [];
    const refs = backendRefsAt(route, position);
    const isUnchanged =
      servedBy(refs, namespace, [backend]) && refs.some((ref) => setsWakeHeader(ref, namespace, backend.deployment));
    return isUnchanged ? [{ position, backend }] : [];
  });
}

function managedRules(route: HttpRoute): ManagedRule[] {
  const scheduled = scheduledRule(route);
  return [...(scheduled ? [scheduled] : []), ...leftoverRules(route)];
}

/** Switches each managed rule between the direct path and the interceptor. No rule changes its target. */
export function rerouted(route: HttpRoute, objects: NamespaceObjects): HttpRoute {
  const refsOf = ({ backend }: ManagedRule) => refsTo(backend, findInterceptor(objects, backend.deployment));
  const moved = managedRules(route).reduce((each, rule) => withBackendRefs(each, rule.position, refsOf(rule)), route);
  if (isDeepStrictEqual(moved.spec, route.spec)) return route;
  const left = leftoverRules(moved).map(({ position, backend }) => ({ matches: matchesAt(moved, position), backend }));
  const [scheduled, next] = [scheduledRule(route), withLeftovers(moved, left)];
  return scheduled ? withStatus(next, { ...ifReadable(statusOf, route), backendRefs: refsOf(scheduled) }) : next;
}

export function rerouteOne(cluster: Cluster, listed: HttpRoute): Promise<void> {
  const { namespace, name } = listed.metadata;
  return retryOnConflict(async () => {
    const route = await cluster.get(HTTP_ROUTES, namespace, name);
    const next = route && rerouted(route, await listNamespaceObjects(cluster, namespace, FRESH));
    if (next && next !== route) await cluster.replace(HTTP_ROUTES, next);
  });
}

/** Updates the managed rules that serve a Deployment. It does not need the controller. */
export async function reroute(cluster: Cluster, namespace: string, deployment: string): Promise<void> {
  const routes = await cluster.list(HTTP_ROUTES, namespace, FRESH);
  const serving = routes.filter((route) =>
    managedRules(route).some(({ backend }) => backend.deployment === deployment),
  );
  await Promise.all(serving.map((route) => rerouteOne(cluster, route)));
}

/**
 * Waits for gateways to apply the latest change to the namespace's routes. A route's status does not help: it shows
 * that the gateway accepted a change, but not that its proxies use it.
 */
export async function waitForGateways(cluster: Cluster, namespace: string): Promise<void> {
  if ((await cluster.list(HTTP_ROUTES, namespace)).length > 0) await sleep(GATEWAY_DELAY_MS);
}

/** The routes in which someone else's rule sends the Deployment's requests through the interceptor. */
export async function routesThroughInterceptor(
  cluster: Cluster,
  namespace: string,
  deployment: string,
): Promise<string[]> {
  const usesInterceptor = (route: HttpRoute) => {
    const managed = managedRules(route).map(({ position }) => position);
    return rulesOf(route).some(
      (rule, position) =>
        !managed.includes(position) &&
        [rule, ...(rule.backendRefs ?? [])].some((part) => setsWakeHeader(part, namespace, deployment)),
    );
  };
  return (await cluster.list(HTTP_ROUTES, namespace, FRESH))
    .filter(usesInterceptor)
    .map(({ metadata }) => metadata.name);
}

/** Checks the ReferenceGrant, if any scheduled route has this Deployment as a target. */
export async function missingGrant(
  cluster: Cluster,
  namespace: string,
  deployment: string,
  kedaNamespace: string,
  options?: Freshness,
): Promise<Fault | undefined> {
  const routes = await cluster.list(HTTP_ROUTES, namespace, options);
  const backends = routes.flatMap((route) => ifReadable(scheduleOf, route)?.backends ?? []);
  if (!backends.some((backend) => backend.deployment === deployment)) return undefined;
  return grantFault(cluster, namespace, interceptorFor(namespace, deployment, kedaNamespace), options);
}

interface ReferenceGrant extends KubeObject {
  readonly spec: {
    readonly from: readonly { readonly group: string; readonly kind: string; readonly namespace: string }[];
    readonly to: readonly { readonly group: string; readonly kind: string; readonly name?: string }[];
  };
}

const REFERENCE_GRANTS: Resource<ReferenceGrant> = {
  apiVersion: "gateway.networking.k8s.io/v1beta1",
  kind: "ReferenceGrant",
  plural: "referencegrants",
  extension: GATEWAY_API,
};

/** Checks that a ReferenceGrant lets this namespace's routes use the interceptor. Without it, a gateway returns 500. */
export async function grantFault(
  cluster: Cluster,
  namespace: string,
  { backendRef }: Interceptor,
  options?: Freshness,
): Promise<Fault | undefined> {
  if (backendRef.namespace === namespace) return undefined;
  const from = { group: groupOf(HTTP_ROUTES), kind: HTTP_ROUTES.kind, namespace };
  const to = { group: "", kind: "Service", name: backendRef.name };
  const allows = ({ spec }: ReferenceGrant) =>
    spec.from.some((each) => each.group === from.group && each.kind === from.kind && each.namespace === namespace) &&
    spec.to.some(({ group, kind, name = to.name }) => group === to.group && kind === to.kind && name === to.name);
  if ((await cluster.list(REFERENCE_GRANTS, backendRef.namespace, options)).some(allows)) return undefined;
  return new Fault(
    "no-reference-grant",
    `Traffic to an on-demand target goes through KEDA's interceptor, but no ReferenceGrant allows that for the routes of namespace ${quote(namespace)}.`,
    `Create a ReferenceGrant in namespace ${quote(backendRef.namespace)} with the spec ${JSON.stringify({ from: [from], to: [to] })}.`,
  );
}
