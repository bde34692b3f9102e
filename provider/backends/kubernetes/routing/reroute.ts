// What an on-demand config needs from the routes that reach its Deployment.
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { Fault } from "../../../core/diagnostic.js";
import type { Freshness } from "../../backend.js";
import { readable } from "../annotations.js";
import { FRESH } from "../api.js";
import { type Cluster, untilNoConflict } from "../cluster.js";
import { interceptorFor } from "../workload.js";
import { refsTo, servedBy, wakes } from "./backend-refs.js";
import { grantFault } from "./grant.js";
import { backendRefsAt, HTTP_ROUTES, type HttpRoute, rulesOf, withBackendRefs } from "./http-route.js";
import { findRule, matchesAt } from "./rule.js";
import { currentBackend } from "./settle.js";
import { type Backend, leftoversOf, scheduleOf, statusOf, withLeftovers, withStatus } from "./stored.js";
import { interceptorNamed, listSurroundings, type Surroundings } from "./surroundings.js";

/** Traefik, as it comes, takes up to two seconds. */
const GATEWAY_LAG_MILLISECONDS = 5000;

/** A rule whose backend mlsched wrote, and may therefore change. */
interface OurRule {
  readonly position: number;
  readonly backend: Backend;
}

function scheduledRule(route: HttpRoute): OurRule | undefined {
  const schedule = readable(scheduleOf, route);
  const [position, backend] = schedule ? [findRule(route, schedule), currentBackend(route, schedule)] : [];
  return typeof position === "number" && backend ? { position, backend } : undefined;
}

/** Those that a schedule left on the interceptor, and that nobody has changed since. */
function leftoverRules(route: HttpRoute): OurRule[] {
  const { namespace } = route.metadata;
  return (readable(leftoversOf, route) ?? []).flatMap(({ matches, backend }) => {
    const position = findRule(route, { matches, backends: [backend] });
    if (position instanceof Fault) return [];
    const refs = backendRefsAt(route, position);
    const isAsLeft =
      servedBy(refs, namespace, [backend]) && refs.some((ref) => wakes(ref, namespace, backend.deployment));
    return isAsLeft ? [{ position, backend }] : [];
  });
}

function ourRules(route: HttpRoute): OurRule[] {
  const scheduled = scheduledRule(route);
  return [...(scheduled ? [scheduled] : []), ...leftoverRules(route)];
}

/** Every target keeps its traffic. Only the way to it changes: direct, or through the interceptor. */
export function rerouted(route: HttpRoute, around: Surroundings): HttpRoute {
  const refsOf = ({ backend }: OurRule) => refsTo(backend, interceptorNamed(around, backend.deployment));
  const moved = ourRules(route).reduce((each, rule) => withBackendRefs(each, rule.position, refsOf(rule)), route);
  if (isDeepStrictEqual(moved.spec, route.spec)) return route;
  const left = leftoverRules(moved).map(({ position, backend }) => ({ matches: matchesAt(moved, position), backend }));
  const [scheduled, next] = [scheduledRule(route), withLeftovers(moved, left)];
  return scheduled ? withStatus(next, { ...readable(statusOf, route), backendRefs: refsOf(scheduled) }) : next;
}

export function rerouteOne(cluster: Cluster, listed: HttpRoute): Promise<void> {
  const { namespace, name } = listed.metadata;
  return untilNoConflict(async () => {
    const route = await cluster.get(HTTP_ROUTES, namespace, name);
    const next = route && rerouted(route, await listSurroundings(cluster, namespace, FRESH));
    if (next && next !== route) await cluster.replace(HTTP_ROUTES, next);
  });
}

/** Moves our rules that serve a Deployment onto or off the interceptor, whether the controller is up or down. */
export async function reroute(cluster: Cluster, namespace: string, deployment: string): Promise<void> {
  const routes = await cluster.list(HTTP_ROUTES, namespace, FRESH);
  const serving = routes.filter((route) => ourRules(route).some(({ backend }) => backend.deployment === deployment));
  await Promise.all(serving.map((route) => rerouteOne(cluster, route)));
}

/**
 * Gives gateways time to follow the latest change to the namespace's routes, whoever made it. A route's status cannot
 * tell: it says that a gateway has accepted a change, not that its proxies have it.
 */
export async function letGatewaysCatchUp(cluster: Cluster, namespace: string): Promise<void> {
  if ((await cluster.list(HTTP_ROUTES, namespace)).length > 0) await sleep(GATEWAY_LAG_MILLISECONDS);
}

/** The names of the routes that send a Deployment's requests through the interceptor by someone else's rule. */
export async function routesThroughInterceptor(
  cluster: Cluster,
  namespace: string,
  deployment: string,
): Promise<string[]> {
  const isUser = (route: HttpRoute) => {
    const ours = ourRules(route).map(({ position }) => position);
    return rulesOf(route).some(
      (rule, position) =>
        !ours.includes(position) &&
        [rule, ...(rule.backendRefs ?? [])].some((part) => wakes(part, namespace, deployment)),
    );
  };
  return (await cluster.list(HTTP_ROUTES, namespace, FRESH)).filter(isUser).map(({ metadata }) => metadata.name);
}

/** Why a scheduled route could not reach the Deployment once it is on demand, if one could not. */
export async function missingGrant(
  cluster: Cluster,
  namespace: string,
  deployment: string,
  kedaNamespace: string,
  options?: Freshness,
): Promise<Fault | undefined> {
  const routes = await cluster.list(HTTP_ROUTES, namespace, options);
  const backends = routes.flatMap((route) => readable(scheduleOf, route)?.backends ?? []);
  if (!backends.some((backend) => backend.deployment === deployment)) return undefined;
  return grantFault(cluster, namespace, interceptorFor(namespace, deployment, kedaNamespace), options);
}
