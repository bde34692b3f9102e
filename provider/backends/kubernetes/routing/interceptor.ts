// Sends scheduled routes through KEDA's interceptor while their target is on demand, and directly otherwise.

import { setTimeout as sleep } from "node:timers/promises";
import { Fault } from "../../../core/diagnostic.js";
import { quote } from "../../../core/text.js";
import type { Interceptor } from "../../../model/kinds.js";
import type { Freshness } from "../../backend.js";
import { FRESH } from "../../run-cache.js";
import { ifReadable } from "../annotations.js";
import { type Cluster, retryOnConflict } from "../cluster.js";
import { oldControllerFault } from "../controller/installed.js";
import { DEPLOYMENTS, groupOf, SERVICES } from "../objects.js";
import { interceptorFor, wakeHeader } from "../workload.js";
import { GATEWAY_DELAY_MS, rejectionOf, withGatewayStatus } from "./acceptance.js";
import { currentBackend } from "./endpoint.js";
import { allows, REFERENCE_GRANTS } from "./fixed-rules.js";
import { leftoversOf, scheduleOf, statusOf, withLeftovers, withStatus, workloadsOn } from "./format.js";
import {
  backendRefsAt,
  type Destination,
  destinationOf,
  findRule,
  HTTP_ROUTES,
  type HttpRoute,
  matchesAt,
  ruleAt,
  rulesOf,
  servedBy,
  setsWakeHeader,
  type TargetService,
  wakes,
  withDestination,
} from "./http-route.js";
import { saveEndpoint } from "./save.js";
import { onDemandTargetFault } from "./service-checks.js";
import { findInterceptor, listNamespaceObjects, type NamespaceObjects } from "./targets.js";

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
export function leftoverRules(route: HttpRoute): ManagedRule[] {
  const { namespace } = route.metadata;
  return (ifReadable(leftoversOf, route) ?? []).flatMap(({ matches, backend }) => {
    const position = findRule(route, { matches, backends: [backend] });
    if (position instanceof Fault) return [];
    const rule = ruleAt(route, position);
    const isUnchanged =
      servedBy(rule, namespace, [backend]) &&
      backendRefsAt(route, position).some((ref) => wakes(rule, ref, namespace, backend.deployment));
    return isUnchanged ? [{ position, backend }] : [];
  });
}

function managedRules(route: HttpRoute): ManagedRule[] {
  const scheduled = scheduledRule(route);
  return [...(scheduled ? [scheduled] : []), ...leftoverRules(route)];
}

/** The backend by which a managed rule of this route serves a workload. */
export function managedBackend(route: HttpRoute, deployment: string): TargetService | undefined {
  return managedRules(route).find(({ backend }) => backend.deployment === deployment)?.backend;
}

/** Switches each managed rule between the direct path and the interceptor. No rule changes its target. */
export function rerouted(route: HttpRoute, objects: NamespaceObjects): HttpRoute {
  const destination = ({ backend }: ManagedRule): Destination =>
    destinationOf(backend, findInterceptor(objects, backend.deployment));
  const scheduled = scheduledRule(route);
  const moved = leftoverRules(route).reduce(
    (each, rule) => withDestination(each, rule.position, destination(rule)),
    scheduled ? withDestination(route, scheduled.position, destination(scheduled)) : route,
  );
  if (moved === route) return route;
  const left = leftoverRules(moved).map(({ position, backend }) => ({ matches: matchesAt(moved, position), backend }));
  const next = withLeftovers(moved, left);
  if (!scheduled) return next;
  return withStatus(next, { ...ifReadable(statusOf, route), wakeHeader: undefined, ...destination(scheduled) });
}

/** Returns the route if it had to be written. */
export function rerouteOne(cluster: Cluster, listed: HttpRoute): Promise<HttpRoute | undefined> {
  const { namespace, name } = listed.metadata;
  return retryOnConflict(async () => {
    const route = await cluster.get(HTTP_ROUTES, namespace, name);
    const next = route && rerouted(route, await listNamespaceObjects(cluster, namespace, FRESH));
    return next && next !== route ? saveEndpoint(cluster, next) : undefined;
  });
}

/** Updates the managed rules that serve a Deployment, and returns the routes written. It does not need the controller. */
export async function reroute(cluster: Cluster, namespace: string, deployment: string): Promise<HttpRoute[]> {
  const routes = await cluster.list(HTTP_ROUTES, namespace, FRESH);
  const serving = routes.filter((route) => managedBackend(route, deployment));
  return (await Promise.all(serving.map((route) => rerouteOne(cluster, route)))).flatMap((route) => route ?? []);
}

/** Waits for the gateways' answer to these writes, and returns the first rejection. */
export async function firstRejection(cluster: Cluster, written: readonly HttpRoute[]): Promise<Fault | undefined> {
  const judged = await Promise.all(written.map((route) => withGatewayStatus(cluster, route)));
  return judged.map(rejectionOf).find(Boolean);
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
    // An override returns its rule to these backends when it ends.
    const original = ifReadable(scheduleOf, route)?.original;
    if (original?.wakeHeader === wakeHeader(namespace, deployment).value) return true;
    if (original?.backendRefs.some((ref) => setsWakeHeader(ref, namespace, deployment))) return true;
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

/** Why the scheduled endpoints that have this Deployment as a target could not send their traffic through the interceptor. */
export async function missingGrant(
  cluster: Cluster,
  namespace: string,
  deployment: string,
  kedaNamespace: string,
  options?: Freshness,
): Promise<Fault | undefined> {
  const [routes, services] = await Promise.all([
    cluster.list(HTTP_ROUTES, namespace, options),
    cluster.list(SERVICES, namespace, options),
  ]);
  const service = services.find((each) => workloadsOn(each).includes(deployment));
  if (service) return onDemandTargetFault(service, deployment);
  if (!routes.some((route) => workloadsOn(route).includes(deployment))) return undefined;
  // The wake header on a rule needs format 2.
  const tooOld = oldControllerFault(namespace, await cluster.list(DEPLOYMENTS, namespace, options), 2);
  return tooOld ?? grantFault(cluster, namespace, interceptorFor(namespace, deployment, kedaNamespace), options);
}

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
  const grants = await cluster.list(REFERENCE_GRANTS, backendRef.namespace, options);
  if (grants.some((grant) => allows(grant, namespace, backendRef))) return undefined;
  return new Fault(
    "no-reference-grant",
    `Traffic to an on-demand target goes through KEDA's interceptor, but no ReferenceGrant allows that for the routes of namespace ${quote(namespace)}.`,
    `Create a ReferenceGrant in namespace ${quote(backendRef.namespace)} with the spec ${JSON.stringify({ from: [from], to: [to] })}.`,
  );
}
