// Applies the routing rules to one route. The provider and the controller both use this to move traffic.

import { isDeepStrictEqual } from "node:util";
import { parseCron } from "../../../core/cron.js";
import { Failure, Fault, inTerms } from "../../../core/diagnostic.js";
import { isActive } from "../../../core/evaluate.js";
import { nextRoute, winningRoutingWindow } from "../../../core/rules.js";
import { quote } from "../../../core/text.js";
import { parseZoneName } from "../../../core/zone-name.js";
import type { Interceptor } from "../../../model/kinds.js";
import type { Freshness } from "../../backend.js";
import type { Cluster } from "../cluster.js";
import {
  DEPLOYMENTS,
  type KubeDeployment,
  SCALED_OBJECTS,
  type ScaledObject,
  SERVICES,
  type Service,
} from "../objects.js";
import { interceptorOf, isHealthy, type Workload, workloadOf } from "../workload.js";
import type { Schedule, Status } from "./format.js";
import { leftoversOf, statusOf, targetsInUse, withLeftovers, withSchedule, withStatus } from "./format.js";
import type { TargetService } from "./http-route.js";
import { backendRefsAt, findRule, type HttpRoute, matchesAt, refsTo, servedBy, withBackendRefs } from "./http-route.js";

/** The objects of a route's namespace that decide where its traffic can go. */
export interface NamespaceObjects {
  readonly deployments: readonly KubeDeployment[];
  readonly scaledObjects: readonly ScaledObject[];
  readonly services: readonly Service[];
}

export async function listNamespaceObjects(
  api: Pick<Cluster, "list">,
  namespace: string,
  options?: Freshness,
): Promise<NamespaceObjects> {
  const [deployments, scaledObjects, services] = await Promise.all([
    api.list(DEPLOYMENTS, namespace, options),
    api.list(SCALED_OBJECTS, namespace, options),
    api.list(SERVICES, namespace, options),
  ]);
  return { deployments, scaledObjects, services };
}

export function findWorkload({ deployments, scaledObjects }: NamespaceObjects, name: string): Workload | undefined {
  const deployment = deployments.find(({ metadata }) => metadata.name === name);
  return deployment && workloadOf(deployment, scaledObjects);
}

export function findInterceptor(objects: NamespaceObjects, name: string): Interceptor | undefined {
  const workload = findWorkload(objects, name);
  return workload && interceptorOf(workload);
}

type Window = Schedule["windows"][number];

/** Returns a fault for a window that cannot be parsed: after a hand edit, or when this Node.js lacks its zone. */
export function activeWindowOf({ enabled, windows }: Schedule, now: Date): Window | undefined | Fault {
  if (!enabled) return undefined;
  for (const { name, startCron, endCron, timezone } of windows) {
    const fault = [parseCron(startCron), parseCron(endCron), parseZoneName(timezone)].find((x) => x instanceof Fault);
    if (!fault) continue;
    const { problem, fix } = fault.messages;
    return new Fault(fault.code, (t) => `Window ${quote(name)} cannot be read. ${inTerms(problem, t)}`, fix);
  }
  return winningRoutingWindow(windows.filter((window) => isActive(window, now)));
}

/** The target that gets the rule's traffic now. */
export function currentBackend(route: HttpRoute, schedule: Schedule): TargetService | undefined {
  const position = findRule(route, schedule);
  if (position instanceof Fault) return undefined;
  return servedBy(backendRefsAt(route, position), route.metadata.namespace, schedule.backends);
}

function canServe(objects: NamespaceObjects, { deployment, service, port }: TargetService): boolean {
  const workload = findWorkload(objects, deployment);
  const ports = objects.services.find(({ metadata }) => metadata.name === service)?.spec.ports ?? [];
  return workload !== undefined && isHealthy(workload) && ports.some((each) => each.port === port);
}

/** The route as it should be now. Returns the same object when no write is needed. Throws for a broken schedule. */
export function reconcile(route: HttpRoute, schedule: Schedule, objects: NamespaceObjects, now: Date): HttpRoute {
  const position = findRule(route, schedule);
  if (position instanceof Fault) throw Failure.of(position);
  const backendOf = (target: string | undefined) => schedule.backends.find(({ deployment }) => deployment === target);
  const unknown = targetsInUse(schedule).find((target) => !backendOf(target));
  if (unknown !== undefined) {
    const problem = `The schedule on HTTPRoute ${quote(route.metadata.name)} was edited by hand: it has the target ${quote(unknown)}, but no Service for that target.`;
    throw new Failure("bad-annotation", problem, (t) => `Make the change in your code. ${t.refresh} afterwards.`);
  }

  const window = activeWindowOf(schedule, now);
  if (window instanceof Fault) throw Failure.of(window);
  const { target, waitingFor } = nextRoute({
    windowTarget: window?.target,
    defaultTarget: schedule.defaultTarget,
    current: currentBackend(route, schedule)?.deployment,
    exists: (name) => findWorkload(objects, name) !== undefined,
    isHealthy: (name) => schedule.backends.some((each) => each.deployment === name && canServe(objects, each)),
  });

  const present = backendRefsAt(route, position);
  const backend = backendOf(target);
  // While a move waits, keep the present backends, even if they are not a target of the schedule.
  const otherwise = waitingFor === undefined ? [] : present;
  const backendRefs = backend ? refsTo(backend, findInterceptor(objects, backend.deployment)) : otherwise;
  const reconciled = withStatus(withBackendRefs(route, position, backendRefs), {
    target,
    activeWindow: window?.name,
    waitingFor,
    backendRefs,
  } satisfies Status);
  const isSame = isDeepStrictEqual(backendRefs, present) && isDeepStrictEqual(statusOf(reconciled), statusOf(route));
  return isSame ? route : reconciled;
}

/** Removes the schedule from the route. If the rule still exists, points it at the default target. */
export function unschedule(route: HttpRoute, schedule: Schedule, objects: NamespaceObjects, now: Date): HttpRoute {
  const withoutAnnotations = (object: HttpRoute) => withStatus(withSchedule(object, undefined), undefined);
  const position = findRule(route, schedule);
  if (position instanceof Fault) return withoutAnnotations(route);

  const reconciled = reconcile(route, { ...schedule, enabled: false }, objects, now);
  const backend = currentBackend(reconciled, schedule);
  if (!backend || !findInterceptor(objects, backend.deployment)) return withoutAnnotations(reconciled);
  return withLeftovers(withoutAnnotations(reconciled), [
    ...leftoversOf(route),
    { matches: matchesAt(route, position), backend },
  ]);
}
