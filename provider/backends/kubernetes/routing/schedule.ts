// EndpointSchedule on Kubernetes. Each write also moves the traffic, so it does not wait for the controller.

import { isDeepStrictEqual } from "node:util";
import { type Diagnostic, errorAt, Failure, Fault, isError, warningAt } from "../../../core/diagnostic.js";
import { quote } from "../../../core/text.js";
import { type Minute, minuteOf } from "../../../core/time.js";
import { type Endpoint, shortId } from "../../../model/parents.js";
import type { Change, Freshness, Live, OverrideChange } from "../../backend.js";
import { FRESH } from "../../run-cache.js";
import { ifReadable } from "../annotations.js";
import { type Cluster, editedElsewhere, parentGone, retryOnConflict, type ScheduleBackend } from "../cluster.js";
import { controllerFault, oldControllerFault, rolloutFault } from "../controller/installed.js";
import type { Directory } from "../directory.js";
import { idOf, namespaceOf } from "../objects.js";
import { idOfWorkload } from "../workload.js";
import { rejectionOf, withGatewayStatus } from "./acceptance.js";
import { activeAt, exceptionFault } from "./active.js";
import { type CheckedSchedule, checkSchedule, resolveTarget } from "./checks.js";
import { fixedRulesOf } from "./fixed-rules.js";
import {
  configOf,
  declaredScheduleOf,
  isLabelled,
  isSameConfig,
  leftoversOf,
  needsNewController,
  newerInput,
  SCHEDULE_KEY,
  type Schedule,
  scheduleOf,
  statusOf,
  targetsOf,
  withLeftovers,
  withNames,
  withSchedule,
  workloadsOn,
} from "./format.js";
import { chooseRule, destinationAt, findRule, HTTP_ROUTES, type HttpRoute } from "./http-route.js";
import { grantFault, rerouteOne } from "./interceptor.js";
import { keepOnlyOverride, requireController, withOverride, withoutOverride } from "./override.js";
import {
  currentBackend,
  findInterceptor,
  listNamespaceObjects,
  type NamespaceObjects,
  reconcile,
  unschedule,
} from "./reconcile.js";

const KIND = "EndpointSchedule";

const BACKEND_FILTER_EFFECT =
  "so an on-demand target needs a filter on the backend. Few gateways support that, and Traefik 3.7.0 to 3.7.5 can then send requests to the wrong model";

/** Stores and applies the schedule. If it moves to another rule, the old rule returns to the default target. */
function applySchedule(route: HttpRoute, schedule: Schedule, objects: NamespaceObjects, now: Date): HttpRoute {
  const [previous, position] = [scheduleOf(route), findRule(route, schedule)];
  const free = previous && findRule(route, previous) !== position ? unschedule(route, previous, objects, now) : route;
  const others = leftoversOf(free).filter(({ matches }) => !isDeepStrictEqual(matches, schedule.matches));
  return reconcile(withSchedule(withLeftovers(free, others), schedule), schedule, objects, now);
}

/** The stored override, unless it has ended. */
function overrideAfter(route: HttpRoute, now: Minute): Schedule["override"] {
  const override = scheduleOf(route)?.override;
  return override && override.to > now ? override : undefined;
}

/** Throws unless the route is still as it was read, or already as this write would leave it. */
function throwIfEditedElsewhere({ current, desired }: Change<typeof KIND>, live: Live<typeof KIND>): void {
  const isKnown = [current.config, desired].some((config) => isSameConfig(config, live.config));
  if (isKnown && (live.handEdits ?? []).every((edit) => current.handEdits?.includes(edit))) return;
  throw editedElsewhere(KIND, live.parent.name);
}

export class EndpointSchedules implements ScheduleBackend<typeof KIND> {
  constructor(
    private readonly cluster: Cluster,
    private readonly directory: Directory,
  ) {}

  async endpoints(scopeId: string, options?: Freshness): Promise<readonly Endpoint[]> {
    const routes = await this.cluster.list(HTTP_ROUTES, namespaceOf(scopeId), options);
    // Callers list without the cache just before they report an unknown name. Gateway API may be the real cause.
    const missing = options?.fresh && routes.length === 0 && (await this.cluster.missingKind(HTTP_ROUTES));
    if (missing) throw Failure.of(missing);
    if (routes.length === 0) return [];
    const namespace = namespaceOf(scopeId);
    const [listed, otherKinds] = await Promise.all([
      listNamespaceObjects(this.cluster, namespace),
      this.directory.otherKinds(namespace),
    ]);
    const objects = { ...listed, otherKinds };
    return routes.map((route) => {
      const schedule = ifReadable(scheduleOf, route);
      return { ...endpointOf(route, schedule), fixedRules: fixedRulesOf(route, schedule, objects) };
    });
  }

  async read(parentId: string, options?: Freshness): Promise<Live<typeof KIND> | undefined> {
    const route = await this.#fetch(parentId);
    if (!route) return undefined;
    const load = async (freshness?: Freshness) =>
      liveOf(route, await this.#objectsFor(route, [], freshness), new Date());
    const live = await load(options);
    // Read again without the cache: a Service that this run changed would look like a hand edit.
    return live.handEdits?.length && !options?.fresh ? load(FRESH) : live;
  }

  async validate(change: Change<typeof KIND>): Promise<readonly Diagnostic[]> {
    const { id, name } = change.current.parent;
    const load = async (options?: Freshness) => {
      const listed = options ? [] : await this.cluster.list(HTTP_ROUTES, namespaceOf(id));
      const route = listed.find(({ metadata }) => metadata.name === name) ?? (await this.#existing(id));
      const objects = await this.#objectsFor(route, targetsOf(withNames(change.desired)), options);
      return (await this.#check(route, change, objects, options)).diagnostics;
    };
    // Check again without the cache, because this run may have fixed the cause.
    const found = await load();
    return found.length > 0 ? load(FRESH) : found;
  }

  write(change: Change<typeof KIND>): Promise<Live<typeof KIND>> {
    return this.#update(change.current.parent.id, targetsOf(withNames(change.desired)), async (route, objects, now) => {
      throwIfEditedElsewhere(change, liveOf(route, objects, now));
      const { schedule, diagnostics } = await this.#check(route, change, objects, FRESH);
      if (!schedule) throw Failure.of(diagnostics.find(isError) as Diagnostic);
      return applySchedule(route, schedule, objects, now);
    });
  }

  async override({ current, override, rule, dryRun }: OverrideChange<typeof KIND>): Promise<Live<typeof KIND>> {
    const targets = override?.target ? [shortId(override.target)] : [];
    const live = await this.#update(current.parent.id, targets, async (route, objects, now) => {
      if (!override) return dryRun ? route : withoutOverride(route, objects, now);
      const { namespace } = route.metadata;
      requireController(namespace, objects);
      const next = withOverride(route, override, rule, objects, now);
      const interceptor = findInterceptor(objects, shortId(override.target ?? ""));
      const grant = interceptor && (await grantFault(this.cluster, namespace, interceptor, FRESH));
      if (grant) throw Failure.of(grant);
      return dryRun ? route : next;
    });
    return dryRun ? current : live;
  }

  async remove({ parent }: Pick<Live<typeof KIND>, "parent">, now: Minute): Promise<void> {
    const released = await retryOnConflict(async () => {
      const route = await this.#fetch(parent.id);
      const schedule = route && scheduleOf(route);
      if (!schedule) return route;
      const objects = await listNamespaceObjects(this.cluster, route.metadata.namespace, FRESH, workloadsOn(route));
      const keepsOverride = overrideAfter(route, now) && typeof findRule(route, schedule) === "number";
      const release = keepsOverride ? keepOnlyOverride : unschedule;
      return this.cluster.replace(HTTP_ROUTES, release(route, schedule, objects, new Date()));
    });
    // Another run may have just disabled on-demand, and the controller ignores a route with no schedule.
    if (released && leftoversOf(released).length > 0) await rerouteOne(this.cluster, released);
  }

  /** Reads the route, writes what `change` makes of it, and waits for the gateways' answer. */
  #update(
    id: string,
    targets: readonly string[],
    change: (route: HttpRoute, objects: NamespaceObjects, now: Date) => Promise<HttpRoute>,
  ): Promise<Live<typeof KIND>> {
    return retryOnConflict(async () => {
      const route = await this.#existing(id);
      const objects = await this.#objectsFor(route, [...targets, ...workloadsOn(route)], FRESH);
      const now = new Date();
      const next = await change(route, objects, now);
      if (isDeepStrictEqual(next, route)) return liveOf(route, objects, now);
      const written = await this.cluster.replace(HTTP_ROUTES, next);
      const judged = await withGatewayStatus(this.cluster, written);
      return { ...liveOf(judged, objects, now), rejection: rejectionOf(judged) };
    });
  }

  /** `targets` are the workloads that the traffic may move to. */
  async #objectsFor(route: HttpRoute, targets: readonly string[], options?: Freshness): Promise<NamespaceObjects> {
    const { namespace } = route.metadata;
    const [objects, otherKinds] = await Promise.all([
      listNamespaceObjects(this.cluster, namespace, options, targets),
      this.directory.get(namespace, [...targets, ...workloadsOn(route)], options),
    ]);
    return { ...objects, otherKinds };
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
    { desired, now }: Change<typeof KIND>,
    objects: NamespaceObjects,
    options?: Freshness,
  ): Promise<CheckedSchedule> {
    const { namespace } = route.metadata;
    const { schedule, diagnostics } = checkSchedule(route, desired, objects, new Date(), overrideAfter(route, now));
    // Disabling a schedule must work even when the checks below would fail.
    const previous = declaredScheduleOf(route);
    const isDisabling = schedule && !schedule.enabled && previous?.defaultTarget === schedule.defaultTarget;
    const newer = newerInput(desired);
    if (isDisabling && (!newer || (previous && newerInput(previous)))) return { schedule, diagnostics };
    const interceptor = schedule?.backends.map(({ deployment }) => findInterceptor(objects, deployment)).find(Boolean);
    const grant = interceptor && (await grantFault(this.cluster, namespace, interceptor, options));
    const tooOld = newer && oldControllerFault(namespace, objects.deployments, `which knows no ${newer.words}`);
    const controller = desired.enabled && controllerFault(namespace, objects.deployments);
    const oldFilter =
      interceptor && !tooOld && oldControllerFault(namespace, objects.deployments, BACKEND_FILTER_EFFECT);
    return {
      schedule: grant || tooOld ? undefined : schedule,
      diagnostics: [
        ...diagnostics,
        ...(grant ? [errorAt(["namespace"], namespace, grant)] : []),
        ...(tooOld ? [errorAt([newer.key], undefined, tooOld)] : []),
        ...[controller, oldFilter].flatMap((fault) => (fault ? [warningAt(["namespace"], namespace, fault)] : [])),
      ],
    };
  }
}

function targetId({ metadata }: HttpRoute, name: string | undefined): string | undefined {
  return name === undefined ? undefined : idOfWorkload(metadata.namespace, name);
}

function endpointOf(route: HttpRoute, schedule: Schedule | undefined): Endpoint {
  const { namespace, name } = route.metadata;
  return {
    id: idOf(HTTP_ROUTES, namespace, name),
    name,
    defaultTarget: targetId(route, schedule?.onlyOverride ? undefined : schedule?.defaultTarget),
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
    const [written, { backendRefs, wakeHeader }] = [statusOf(route), destinationAt(route, position)];
    if (!isDeepStrictEqual(backendRefs, written?.backendRefs)) yield "the rule's backendRefs were edited";
    if ((written?.wakeHeader ?? wakeHeader) !== wakeHeader) yield "the rule's wake header was edited";
  }
  const targets = targetsOf(schedule);
  for (const stored of schedule.backends.filter(({ deployment }) => targets.includes(deployment))) {
    const found = resolveTarget(stored.deployment, schedule, objects);
    if (found instanceof Fault || isDeepStrictEqual(found, stored)) continue;
    yield `${quote(stored.deployment)} is now served by ${found.service}:${found.port}, not ${stored.service}:${stored.port}`;
  }
}

function waitingFault({ metadata }: HttpRoute, target: string): Fault {
  return new Fault(
    "override-waiting",
    `The override's target ${quote(target)} is not healthy, so the traffic of HTTPRoute ${quote(metadata.name)} stays where it is.`,
    "Start the target, or choose another. The traffic moves as soon as the target is healthy.",
  );
}

/** Why the traffic will not follow the stored schedule. The most urgent reason comes first. */
function troubleOf(
  route: HttpRoute,
  schedule: Schedule,
  { deployments }: NamespaceObjects,
  now: Date,
): Fault | undefined {
  const { namespace } = route.metadata;
  const rejection = rejectionOf(route);
  const hasOverride = overrideAfter(route, minuteOf(now)) !== undefined;
  if (rejection || !(schedule.enabled || hasOverride || schedule.onlyOverride)) return rejection;
  const { override, waitingFor } = statusOf(route) ?? {};
  const tooOld =
    oldControllerFault(namespace, deployments, `so it does not move HTTPRoute ${quote(route.metadata.name)}`) ??
    rolloutFault(namespace, deployments);
  return (
    controllerFault(namespace, deployments, schedule.enabled ? undefined : "so the override will not end") ??
    (needsNewController(route) ? tooOld : undefined) ??
    (hasOverride && override !== undefined && waitingFor !== undefined ? waitingFault(route, waitingFor) : undefined)
  );
}

export function liveOf(route: HttpRoute, objects: NamespaceObjects, now: Date): Live<typeof KIND> {
  const schedule = scheduleOf(route);
  const known = { parent: endpointOf(route, schedule), config: configOf(schedule, route.metadata.namespace) };
  if (!schedule) return { ...known, exists: false };
  const unreadable = exceptionFault(schedule);
  if (unreadable) {
    const { namespace, name } = route.metadata;
    const problem = `The schedule on HTTPRoute ${quote(name)} was edited by hand. ${unreadable.problem}`;
    const command = `kubectl annotate -n ${namespace} httproute ${name} ${SCHEDULE_KEY}-`;
    throw new Failure("bad-annotation", problem, (t) => `Remove it with \`${command}\`. ${t.refresh} afterwards.`);
  }
  const override = schedule.override && { ...schedule.override, target: targetId(route, schedule.override.target) };
  const held = { ...known, ...(override && { override }), trouble: troubleOf(route, schedule, objects, now) };
  if (schedule.onlyOverride) return { ...held, exists: false };
  // No error for a window that cannot be parsed: it differs from the code, so it shows as drift.
  const found = activeAt(schedule, now);
  const window = found instanceof Fault || found?.name === undefined ? undefined : found;
  return {
    ...held,
    exists: true,
    handEdits: [...handEdits(route, schedule, objects)],
    lastModifiedTime: schedule.modified,
    activeWindow: window?.name,
    activeTarget: targetId(route, window?.target),
  };
}
