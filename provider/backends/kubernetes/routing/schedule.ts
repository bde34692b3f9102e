// EndpointSchedule on Kubernetes. Each write also moves the traffic, so it does not wait for the controller.

import { isDeepStrictEqual } from "node:util";
import { type Diagnostic, errorAt, Failure, Fault, isError, warningAt } from "../../../core/diagnostic.js";
import { quote } from "../../../core/text.js";
import type { RoutingConfig } from "../../../model/config.js";
import { type Endpoint, shortId } from "../../../model/parents.js";
import type { Change, Freshness, Live } from "../../backend.js";
import { FRESH } from "../../run-cache.js";
import { ifReadable } from "../annotations.js";
import { type Cluster, editedElsewhere, type KindBackend, parentGone, retryOnConflict } from "../cluster.js";
import { controllerFault } from "../controller/manifest.js";
import { DEPLOYMENTS, idOf, namespaceOf } from "../objects.js";
import { type CheckedSchedule, checkSchedule, resolveTarget } from "./checks.js";
import { fixedRulesOf } from "./fixed-rules.js";
import {
  configOf,
  isLabelled,
  isSameConfig,
  leftoversOf,
  type Schedule,
  scheduleOf,
  statusOf,
  targetsOf,
  withLeftovers,
  withSchedule,
} from "./format.js";
import { backendRefsAt, chooseRule, findRule, HTTP_ROUTES, type HttpRoute } from "./http-route.js";
import { grantFault, rerouteOne } from "./interceptor.js";
import {
  activeWindowOf,
  currentBackend,
  findInterceptor,
  listNamespaceObjects,
  type NamespaceObjects,
  reconcile,
  unschedule,
} from "./reconcile.js";

const KIND = "EndpointSchedule";

/** Stores and applies the schedule. If it moves to another rule, the old rule returns to the default target. */
function applySchedule(route: HttpRoute, schedule: Schedule, objects: NamespaceObjects, now: Date): HttpRoute {
  const [previous, position] = [scheduleOf(route), findRule(route, schedule)];
  const free = previous && findRule(route, previous) !== position ? unschedule(route, previous, objects, now) : route;
  const others = leftoversOf(free).filter(({ matches }) => !isDeepStrictEqual(matches, schedule.matches));
  return reconcile(withSchedule(withLeftovers(free, others), schedule), schedule, objects, now);
}

/** Throws unless the route is still as it was read, or already as this write would leave it. */
function throwIfEditedElsewhere({ current, desired }: Change<typeof KIND>, live: Live<typeof KIND>): void {
  const isKnown = [current.config, desired].some((config) => isSameConfig(config, live.config));
  if (isKnown && (live.handEdits ?? []).every((edit) => current.handEdits?.includes(edit))) return;
  throw editedElsewhere(KIND, live.parent.name);
}

export class EndpointSchedules implements KindBackend<typeof KIND> {
  constructor(private readonly cluster: Cluster) {}

  async endpoints(scopeId: string, options?: Freshness): Promise<readonly Endpoint[]> {
    const routes = await this.cluster.list(HTTP_ROUTES, namespaceOf(scopeId), options);
    // Callers list without the cache just before they report an unknown name. Gateway API may be the real cause.
    const missing = options?.fresh && routes.length === 0 && (await this.cluster.missingKind(HTTP_ROUTES));
    if (missing) throw Failure.of(missing);
    if (routes.length === 0) return [];
    const objects = await listNamespaceObjects(this.cluster, namespaceOf(scopeId));
    return routes.map((route) => {
      const schedule = ifReadable(scheduleOf, route);
      return { ...endpointOf(route, schedule), fixedRules: fixedRulesOf(route, schedule, objects) };
    });
  }

  async read(parentId: string, options?: Freshness): Promise<Live<typeof KIND> | undefined> {
    const route = await this.#fetch(parentId);
    if (!route) return undefined;
    const load = async (freshness?: Freshness) =>
      liveOf(route, await listNamespaceObjects(this.cluster, route.metadata.namespace, freshness), new Date());
    const live = await load(options);
    // Read again without the cache: a Service that this run changed would look like a hand edit.
    return live.handEdits?.length && !options?.fresh ? load(FRESH) : live;
  }

  async validate({ current, desired }: Change<typeof KIND>): Promise<readonly Diagnostic[]> {
    const { id, name } = current.parent;
    const load = async (options?: Freshness) => {
      const listed = options ? [] : await this.cluster.list(HTTP_ROUTES, namespaceOf(id));
      const route = listed.find(({ metadata }) => metadata.name === name) ?? (await this.#existing(id));
      const objects = await listNamespaceObjects(this.cluster, namespaceOf(id), options);
      return (await this.#check(route, desired, objects, options)).diagnostics;
    };
    // Check again without the cache, because this run may have fixed the cause.
    const found = await load();
    return found.length > 0 ? load(FRESH) : found;
  }

  write(change: Change<typeof KIND>): Promise<Live<typeof KIND>> {
    return retryOnConflict(async () => {
      const route = await this.#existing(change.current.parent.id);
      const objects = await listNamespaceObjects(this.cluster, route.metadata.namespace, FRESH);
      const now = new Date();
      throwIfEditedElsewhere(change, liveOf(route, objects, now));
      const { schedule, diagnostics } = await this.#check(route, change.desired, objects, FRESH);
      if (!schedule) throw Failure.of(diagnostics.find(isError) as Diagnostic);
      const next = applySchedule(route, schedule, objects, now);
      return liveOf(
        isDeepStrictEqual(next, route) ? route : await this.cluster.replace(HTTP_ROUTES, next),
        objects,
        now,
      );
    });
  }

  async remove({ parent }: Pick<Live<typeof KIND>, "parent">): Promise<void> {
    const released = await retryOnConflict(async () => {
      const route = await this.#fetch(parent.id);
      const schedule = route && scheduleOf(route);
      if (!schedule) return route;
      const objects = await listNamespaceObjects(this.cluster, route.metadata.namespace, FRESH);
      return this.cluster.replace(HTTP_ROUTES, unschedule(route, schedule, objects, new Date()));
    });
    // Another run may have just disabled on-demand, and the controller ignores a route with no schedule.
    if (released && leftoversOf(released).length > 0) await rerouteOne(this.cluster, released);
  }

  #fetch(id: string): Promise<HttpRoute | undefined> {
    return this.cluster.get(HTTP_ROUTES, namespaceOf(id), shortId(id));
  }

  async #existing(id: string): Promise<HttpRoute> {
    const route = await this.#fetch(id);
    if (!route) throw parentGone(`HTTPRoute ${namespaceOf(id)}/${shortId(id)}`);
    return route;
  }

  async #check(
    route: HttpRoute,
    desired: RoutingConfig,
    objects: NamespaceObjects,
    options?: Freshness,
  ): Promise<CheckedSchedule> {
    const { namespace } = route.metadata;
    const { schedule, diagnostics } = checkSchedule(route, desired, objects, new Date());
    // Disabling a schedule must work even when the checks below would fail.
    const isDisabling = schedule && !schedule.enabled && scheduleOf(route)?.defaultTarget === schedule.defaultTarget;
    if (isDisabling) return { schedule, diagnostics };
    const interceptor = schedule?.backends.map(({ deployment }) => findInterceptor(objects, deployment)).find(Boolean);
    const grant = interceptor && (await grantFault(this.cluster, namespace, interceptor, options));
    const controller = desired.enabled && controllerFault(namespace, objects.deployments);
    return {
      schedule: grant ? undefined : schedule,
      diagnostics: [
        ...diagnostics,
        ...(grant ? [errorAt(["namespace"], namespace, grant)] : []),
        ...(controller ? [warningAt(["namespace"], namespace, controller)] : []),
      ],
    };
  }
}

function targetId({ metadata }: HttpRoute, name: string | undefined): string | undefined {
  return name === undefined ? undefined : idOf(DEPLOYMENTS, metadata.namespace, name);
}

function endpointOf(route: HttpRoute, schedule: Schedule | undefined): Endpoint {
  const { namespace, name } = route.metadata;
  return {
    id: idOf(HTTP_ROUTES, namespace, name),
    name,
    defaultTarget: targetId(route, schedule?.defaultTarget),
    effectiveTarget: targetId(route, schedule && currentBackend(route, schedule)?.deployment),
  };
}

/** State stores these phrases and compares them as text: do not reword them. */
function* handEdits(route: HttpRoute, schedule: Schedule, objects: NamespaceObjects): Iterable<string> {
  if (!isLabelled(route)) yield "the label that the controller looks for is gone";
  const position = findRule(route, schedule);
  if (position instanceof Fault) {
    yield "the scheduled rule has changed or gone";
  } else {
    if (position !== chooseRule(route, schedule.rule)) yield `the scheduled rule is now at position ${position}`;
    // Compare with the last write, not with the clock: a move that is due or waiting is not a hand edit.
    const written = statusOf(route)?.backendRefs;
    if (!isDeepStrictEqual(backendRefsAt(route, position), written)) yield "the rule's backendRefs were edited";
  }
  const targets = targetsOf(schedule);
  for (const stored of schedule.backends.filter(({ deployment }) => targets.includes(deployment))) {
    const found = resolveTarget(stored.deployment, schedule, objects);
    if (found instanceof Fault || isDeepStrictEqual(found, stored)) continue;
    yield `${quote(stored.deployment)} is now served by ${found.service}:${found.port}, not ${stored.service}:${stored.port}`;
  }
}

export function liveOf(route: HttpRoute, objects: NamespaceObjects, now: Date): Live<typeof KIND> {
  const schedule = scheduleOf(route);
  const known = { parent: endpointOf(route, schedule), config: configOf(schedule, route.metadata.namespace) };
  if (!schedule) return { ...known, exists: false };
  // No error for a window that cannot be parsed: it differs from the code, so it shows as drift.
  const found = activeWindowOf(schedule, now);
  const window = found instanceof Fault ? undefined : found;
  return {
    ...known,
    exists: true,
    handEdits: [...handEdits(route, schedule, objects)],
    trouble: schedule.enabled ? controllerFault(route.metadata.namespace, objects.deployments) : undefined,
    lastModifiedTime: schedule.modified,
    activeWindow: window?.name,
    activeTarget: targetId(route, window?.target),
  };
}
