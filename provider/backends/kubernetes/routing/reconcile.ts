// Applies the routing rules to one route. The provider and the controller both use this to move traffic.

import { isDeepStrictEqual } from "node:util";
import { Failure, Fault } from "../../../core/diagnostic.js";
import { nextRoute } from "../../../core/rules.js";
import { quote } from "../../../core/text.js";
import { minuteOf } from "../../../core/time.js";
import type { Interceptor } from "../../../model/kinds.js";
import type { Freshness } from "../../backend.js";
import { ifReadable } from "../annotations.js";
import type { Cluster } from "../cluster.js";
import { hasOldController } from "../controller/installed.js";
import {
  DEPLOYMENTS,
  type KubeDeployment,
  SCALED_OBJECTS,
  type ScaledObject,
  SERVICES,
  type Service,
} from "../objects.js";
import { interceptorOf, isHealthy, isOtherKind, type Workload, workloadOf } from "../workload.js";
import { activeAt } from "./active.js";
import {
  leftoversOf,
  type Schedule,
  statusOf,
  targetsInUse,
  withLeftovers,
  withSchedule,
  withStatus,
} from "./format.js";
import {
  backendRefsAt,
  destinationAt,
  destinationOf,
  findRule,
  type HeaderPlace,
  type HttpRoute,
  matchesAt,
  needsRuleHeader,
  ruleAt,
  servedBy,
  type TargetService,
  withDestination,
} from "./http-route.js";
import { ENDPOINT_SLICES, type EndpointSlice, isOtherKindHealthy, otherKindInterceptor } from "./other-kinds.js";

/** The objects of a route's namespace that decide where its traffic can go. */
export interface NamespaceObjects {
  readonly deployments: readonly KubeDeployment[];
  readonly scaledObjects: readonly ScaledObject[];
  readonly services: readonly Service[];
  /** Listed only when a target is of another kind. */
  readonly endpointSlices?: readonly EndpointSlice[];
  /** Workloads of other kinds. Only the provider reads them, to find their Services. */
  readonly otherKinds?: readonly KubeDeployment[];
}

/** `targets` are the workloads whose health will be asked for. */
export async function listNamespaceObjects(
  api: Pick<Cluster, "list">,
  namespace: string,
  options?: Freshness,
  targets: readonly string[] = [],
): Promise<NamespaceObjects> {
  const [deployments, scaledObjects, services, endpointSlices] = await Promise.all([
    api.list(DEPLOYMENTS, namespace, options),
    api.list(SCALED_OBJECTS, namespace, options),
    api.list(SERVICES, namespace, options),
    targets.some(isOtherKind) ? api.list(ENDPOINT_SLICES, namespace, options) : undefined,
  ]);
  return { deployments, scaledObjects, services, endpointSlices };
}

export function findWorkload(objects: NamespaceObjects, name: string): Workload | undefined {
  const { deployments, scaledObjects, otherKinds = [] } = objects;
  const deployment = (isOtherKind(name) ? otherKinds : deployments).find(({ metadata }) => metadata.name === name);
  return deployment && workloadOf(deployment, scaledObjects);
}

export function findInterceptor(objects: NamespaceObjects, name: string): Interceptor | undefined {
  if (isOtherKind(name)) return otherKindInterceptor(name, objects.scaledObjects);
  const workload = findWorkload(objects, name);
  return workload && interceptorOf(workload);
}

/** Where a scheduled rule's wake header goes in this namespace. */
export function headerPlaceIn({ deployments }: NamespaceObjects): HeaderPlace {
  return hasOldController(deployments) ? "backend" : "rule";
}

/** The target that gets the rule's traffic now. */
export function currentBackend(route: HttpRoute, schedule: Schedule): TargetService | undefined {
  const position = findRule(route, schedule);
  if (position instanceof Fault) return undefined;
  return servedBy(ruleAt(route, position), route.metadata.namespace, schedule.backends);
}

function canServe(objects: NamespaceObjects, backend: TargetService): boolean {
  const { deployment, service, port } = backend;
  const ports = objects.services.find(({ metadata }) => metadata.name === service)?.spec.ports ?? [];
  if (!ports.some((each) => each.port === port)) return false;
  if (isOtherKind(deployment)) return isOtherKindHealthy(backend, objects.scaledObjects, objects.endpointSlices ?? []);
  const workload = findWorkload(objects, deployment);
  return workload !== undefined && isHealthy(workload);
}

/** A target of another kind exists for as long as its Service does. */
function targetExists(objects: NamespaceObjects, name: string, backend: TargetService | undefined): boolean {
  if (!isOtherKind(name)) return findWorkload(objects, name) !== undefined;
  return objects.services.some(({ metadata }) => metadata.name === backend?.service);
}

/** Points the rule at the target that applies now, and records that in the status. */
function moved(
  route: HttpRoute,
  schedule: Schedule,
  objects: NamespaceObjects,
  now: Date,
  place: HeaderPlace,
): HttpRoute {
  const position = findRule(route, schedule);
  if (position instanceof Fault) throw Failure.of(position);
  const backendOf = (target: string | undefined) => schedule.backends.find(({ deployment }) => deployment === target);
  const unknown = targetsInUse(schedule).find((target) => !backendOf(target));
  if (unknown !== undefined) {
    const problem = `The schedule on HTTPRoute ${quote(route.metadata.name)} was edited by hand: it has the target ${quote(unknown)}, but no Service for that target.`;
    throw new Failure("bad-annotation", problem, (t) => `Make the change in your code. ${t.refresh} afterwards.`);
  }

  const active = activeAt(schedule, now);
  if (active instanceof Fault) throw Failure.of(active);
  const { target, waitingFor } = nextRoute({
    windowTarget: active?.target,
    defaultTarget: schedule.original ? undefined : schedule.defaultTarget,
    current: currentBackend(route, schedule)?.deployment,
    exists: (name) => targetExists(objects, name, backendOf(name)),
    isHealthy: (name) => schedule.backends.some((each) => each.deployment === name && canServe(objects, each)),
  });

  const backend = backendOf(target);
  const destination = backend
    ? destinationOf(backend, findInterceptor(objects, backend.deployment), place)
    : (schedule.original ?? { backendRefs: [] });
  // While a move waits, keep the present backends, even if they are not a target of the schedule.
  const keepsPresent = !backend && waitingFor !== undefined;
  const next = withStatus(keepsPresent ? route : withDestination(route, position, destination), {
    target,
    activeWindow: active?.name,
    waitingFor,
    override: active?.reason,
    ...(keepsPresent ? { backendRefs: backendRefsAt(route, position) } : destination),
  });
  const isSame = next.spec === route.spec && isDeepStrictEqual(statusOf(next), statusOf(route));
  return isSame ? route : next;
}

/** On a route with no EndpointSchedule, the destination that its owner writes during an override applies afterwards. */
function withOwnersEdit(route: HttpRoute, schedule: Schedule): Schedule {
  const [position, written] = schedule.onlyOverride ? [findRule(route, schedule), ifReadable(statusOf, route)] : [];
  if (typeof position !== "number" || !written) return schedule;
  const { backendRefs, wakeHeader } = destinationAt(route, position);
  const isOwnersHeader = wakeHeader !== undefined && wakeHeader !== written.wakeHeader;
  if (!isDeepStrictEqual(backendRefs, written.backendRefs)) {
    const keepsHeader = isOwnersHeader || backendRefs.some(needsRuleHeader);
    return { ...schedule, original: { backendRefs, wakeHeader: keepsHeader ? wakeHeader : undefined } };
  }
  const { original } = schedule;
  if (!original || !isOwnersHeader || wakeHeader === original.wakeHeader) return schedule;
  return { ...schedule, original: { ...original, wakeHeader } };
}

/** The route as it should be now. Returns the same object when no write is needed. Throws for a broken schedule. */
export function reconcile(route: HttpRoute, stored: Schedule, objects: NamespaceObjects, now: Date): HttpRoute {
  if (stored.onlyOverride && (stored.override?.to ?? 0) <= minuteOf(now))
    return unschedule(route, stored, objects, now);
  const schedule = withOwnersEdit(route, stored);
  return moved(
    schedule === stored ? route : withSchedule(route, schedule),
    schedule,
    objects,
    now,
    headerPlaceIn(objects),
  );
}

/** Removes the schedule and any override. If the rule still exists, it goes to the default target or its original backends. */
export function unschedule(route: HttpRoute, stored: Schedule, objects: NamespaceObjects, now: Date): HttpRoute {
  const withoutAnnotations = (object: HttpRoute) => withStatus(withSchedule(object, undefined), undefined);
  const position = findRule(route, stored);
  if (position instanceof Fault) return withoutAnnotations(route);

  const schedule = { ...withOwnersEdit(route, stored), enabled: false, override: undefined };
  // No controller looks at the rule afterwards, so even an old one does not limit where the header goes.
  const released = moved(route, schedule, objects, now, "rule");
  const backend = schedule.original ? undefined : currentBackend(released, schedule);
  if (!backend || !findInterceptor(objects, backend.deployment)) return withoutAnnotations(released);
  return withLeftovers(withoutAnnotations(released), [
    ...leftoversOf(route),
    { matches: matchesAt(route, position), backend },
  ]);
}
