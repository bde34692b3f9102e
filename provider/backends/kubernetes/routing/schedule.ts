// EndpointSchedule on Kubernetes. Each write also moves the traffic, so it does not wait for the controller.

import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { type Diagnostic, errorAt, Failure, Fault, isError, warningAt } from "../../../core/diagnostic.js";
import { quote } from "../../../core/text.js";
import type { Minute } from "../../../core/time.js";
import { type Endpoint, shortId, targetsIn } from "../../../model/parents.js";
import {
  type Change,
  DUE_MOVE,
  type Freshness,
  type Live,
  type OutsideTraffic,
  type OverrideChange,
} from "../../backend.js";
import { stopSignal } from "../../request-context.js";
import { editedDuringRun, parentGone } from "../../reread.js";
import { FRESH } from "../../run-cache.js";
import { ifReadable } from "../annotations.js";
import { type Cluster, retryOnConflict, type ScheduleBackend } from "../cluster.js";
import { controllerFault, oldControllerFault } from "../controller/installed.js";
import type { Directory } from "../directory.js";
import { isZeroAccepted } from "../hold.js";
import { namespaceOf, SERVICES } from "../objects.js";
import { hasKeda } from "../scaling/supported.js";
import { isOtherKind } from "../workload.js";
import { rejectionOf, withGatewayStatus } from "./acceptance.js";
import { type CheckedSchedule, checkSchedule, staysAway } from "./checks.js";
import { type EndpointObject, getEndpoint, isService, nameInId, resourceOfId, switchOf } from "./endpoint.js";
import { fixedRulesOf, isOutsideRoute, outsideTraffic, readPools } from "./fixed-rules.js";
import {
  declaredScheduleOf,
  formatOf,
  isLabelled,
  isSameConfig,
  leftoversOf,
  type Schedule,
  scheduleOf,
  statusOf,
  targetsInUse,
  withLeftovers,
  withNames,
  withSchedule,
  withStatus,
  workloadsOn,
} from "./format.js";
import { findRule, HTTP_ROUTES } from "./http-route.js";
import { grantFault, rerouteOne } from "./interceptor.js";
import { controllerTrouble, detourOf, endpointOf, isMoveDue, liveOf, overrideAfter } from "./live.js";
import { keepOnlyOverride, withOverride, withoutOverride } from "./override.js";
import { takeOver, unschedule } from "./reconcile.js";
import { saveEndpoint, updateHolds } from "./save.js";
import {
  findInterceptor,
  findScaledObject,
  goesToZero,
  listNamespaceObjects,
  type NamespaceObjects,
  targetState,
} from "./targets.js";

const KIND = "EndpointSchedule";

const POLL_MS = 1000;
/** How long a delete waits for a stopped default target to get replicas. The same run may be deleting its schedule. */
const START_SECONDS = 15;

/** Stores and applies the schedule. If it moves to another rule, the old rule returns to the default target. */
export function applySchedule<T extends EndpointObject>(
  object: T,
  schedule: Schedule,
  objects: NamespaceObjects,
  now: Date,
): T {
  const previous = scheduleOf(object);
  const changesRule = previous && !isService(object) && findRule(object, previous) !== findRule(object, schedule);
  if (!changesRule && staysAway(object, schedule, now)) {
    return withSchedule(object, { ...schedule, original: previous?.original });
  }
  const free = changesRule ? unschedule(object, previous, objects, now) : object;
  const others = leftoversOf(free).filter(({ matches }) => !isDeepStrictEqual(matches, schedule.matches));
  const next = takeOver(withSchedule(withLeftovers(free, others), schedule), schedule, objects, now, "person");
  // The code now says where the traffic belongs.
  return withStatus(next, { backendRefs: [], ...statusOf(next), owners: undefined });
}

/** Throws unless the endpoint is still as it was read, or already as this write would leave it. */
function throwIfEditedElsewhere({ current, desired }: Change<typeof KIND>, live: Live<typeof KIND>): void {
  const isKnown = [current.config, desired].some((config) => isSameConfig(config, live.config));
  if (isKnown && (live.handEdits ?? []).every((edit) => current.handEdits?.includes(edit))) return;
  throw editedDuringRun(KIND, live.parent.name);
}

function cannotHold(target: string): Fault {
  return new Fault(
    "keda-cannot-hold",
    `This KEDA is older than 2.18, so mlsched cannot keep ${quote(target)} running while it has the traffic. If the controller is down or the next target is not ready, its schedule stops it and requests fail.`,
    "Upgrade KEDA to 2.18 or later.",
  );
}

export class EndpointSchedules implements ScheduleBackend<typeof KIND> {
  /** The ids of the Services that this run has named as endpoints. */
  readonly #named = new Set<string>();

  constructor(
    private readonly cluster: Cluster,
    private readonly directory: Directory,
    private readonly waitSeconds: () => number,
  ) {}

  /** Most Services are no endpoints, so `endpoints` lists one only if it has a schedule or this call has named it. */
  async lookUpService(namespace: string, name: string): Promise<Fault | undefined> {
    this.#named.add(`${namespace}/${name}`);
    for (const options of [undefined, FRESH]) {
      const services = await this.cluster.list(SERVICES, namespace, options);
      if (services.some(({ metadata }) => metadata.name === name)) return undefined;
    }
    const fix = "Create the Service first, with ports and no selector, or correct the name.";
    return new Fault("unknown-endpoint", `The namespace has no Service ${quote(name)}.`, fix);
  }

  async endpoints(scopeId: string, options?: Freshness): Promise<readonly Endpoint[]> {
    const namespace = namespaceOf(scopeId);
    const [routes, services] = await Promise.all([
      this.cluster.list(HTTP_ROUTES, namespace, options),
      this.cluster.list(SERVICES, namespace, options),
    ]);
    const scheduled = services
      .filter((service) => isLabelled(service) || this.#named.has(`${namespace}/${service.metadata.name}`))
      .map((service) => ({ ...endpointOf(service, ifReadable(scheduleOf, service)), fixedRules: [] }));
    // Callers list without the cache just before they report an unknown name. Gateway API may be the real cause.
    const isEmpty = routes.length + scheduled.length === 0;
    const missing = options?.fresh && isEmpty && (await this.cluster.missingKind(HTTP_ROUTES));
    if (missing) throw Failure.of(missing);
    if (routes.length === 0) return scheduled;
    const [listed, { pools }] = await Promise.all([
      this.#listAll(namespace),
      readPools(this.cluster, namespace, routes),
    ]);
    const objects = { ...listed, namespace, pools };
    const routed = routes.map((route) => {
      const schedule = ifReadable(scheduleOf, route);
      return { ...endpointOf(route, schedule), fixedRules: fixedRulesOf(route, schedule, objects) };
    });
    return [...routed, ...scheduled];
  }

  outsideTraffic(namespace: string): Promise<OutsideTraffic> {
    return outsideTraffic(this.cluster, namespace, () => this.#listAll(namespace));
  }

  async #listAll(namespace: string): Promise<NamespaceObjects> {
    const [listed, otherKinds] = await Promise.all([
      listNamespaceObjects(this.cluster, namespace),
      this.directory.otherKinds(namespace),
    ]);
    return { ...listed, otherKinds };
  }

  async read(parentId: string, options?: Freshness): Promise<Live<typeof KIND> | undefined> {
    const object = isOutsideRoute(parentId) ? undefined : await getEndpoint(this.cluster, parentId);
    if (!object) return undefined;
    const live = await this.#liveOf(object, options);
    // Read again without the cache: a Service that this run changed would look like a hand edit.
    const mayBeStale = live.handEdits?.length || live.dueMove || live.trouble?.code === "target-gone";
    return mayBeStale && !options?.fresh ? this.#liveOf(object, FRESH) : live;
  }

  async validate(change: Change<typeof KIND>): Promise<readonly Diagnostic[]> {
    const { id } = change.current.parent;
    const load = async (options?: Freshness) => {
      const listed = options ? [] : await this.cluster.list(resourceOfId(id), namespaceOf(id));
      const object = listed.find(({ metadata }) => metadata.name === nameInId(id)) ?? (await this.#existing(id));
      const objects = await this.#objectsFor(object, targetsIn(withNames(change.desired)), options);
      return (await this.#check(object, change, objects, options)).diagnostics;
    };
    // Check again without the cache, because this run may have fixed the cause.
    const found = await load();
    return found.length > 0 ? load(FRESH) : found;
  }

  write(change: Change<typeof KIND>): Promise<Live<typeof KIND>> {
    return this.#update(
      change.current.parent.id,
      targetsIn(withNames(change.desired)),
      async (object, objects, now) => {
        throwIfEditedElsewhere(change, liveOf(object, objects, now));
        const { schedule, diagnostics } = await this.#check(object, change, objects, FRESH);
        if (!schedule) throw Failure.of(diagnostics.find(isError) as Diagnostic);
        return applySchedule(object, schedule, objects, now);
      },
    );
  }

  /** It needs no controller. Its `trouble` then says what will not happen by itself. */
  async override({ current, override, rule, dryRun }: OverrideChange<typeof KIND>): Promise<Live<typeof KIND>> {
    const targets = override?.target ? [shortId(override.target)] : [];
    const change = async (object: EndpointObject, objects: NamespaceObjects, now: Date) => {
      if (!override) return withoutOverride(object, objects, now);
      const next = withOverride(object, override, rule, objects, now);
      const interceptor = findInterceptor(objects, shortId(override.target ?? ""));
      const grant = interceptor && (await grantFault(this.cluster, object.metadata.namespace, interceptor, FRESH));
      if (grant) throw Failure.of(grant);
      return next;
    };
    if (!dryRun) return this.#update(current.parent.id, targets, change);
    const object = await this.#existing(current.parent.id);
    await change(object, await this.#objectsFor(object, [...targets, ...workloadsOn(object)], FRESH), new Date());
    return current;
  }

  /** Waits for a default target that is starting, because the same run may delete the controller next. */
  async remove({ parent }: Pick<Live<typeof KIND>, "parent">, now: Minute): Promise<Fault | undefined> {
    const began = performance.now();
    for (;;) {
      const { object, objects } = (await retryOnConflict(() => this.#release(parent.id, now))) ?? {};
      if (!object || !objects) return undefined;
      const schedule = scheduleOf(object);
      const waitingFor = schedule && !schedule.override ? statusOf(object)?.waitingFor : undefined;
      if (!schedule || waitingFor === undefined) {
        // Another run may have just disabled on-demand, and the controller ignores a route with no schedule.
        if (!isService(object) && leftoversOf(object).length > 0) await rerouteOne(this.cluster, object);
        return undefined;
      }
      const isStopped = ["stopping", "stopped"].includes(targetState(object, schedule, objects, waitingFor));
      const mostSeconds = Math.min(this.waitSeconds(), isStopped ? START_SECONDS : Number.POSITIVE_INFINITY);
      if (performance.now() - began > mostSeconds * 1000 || stopSignal()?.aborted) {
        return detourOf(object, schedule, objects);
      }
      await sleep(POLL_MS);
    }
  }

  async #release(id: string, now: Minute): Promise<{ object: EndpointObject; objects: NamespaceObjects } | undefined> {
    const object = await getEndpoint(this.cluster, id);
    if (!object) return undefined;
    const [schedule, workloads] = [scheduleOf(object), workloadsOn(object)];
    const objects = await listNamespaceObjects(this.cluster, object.metadata.namespace, FRESH, workloads);
    if (!schedule) return { object, objects };
    const keepsOverride = overrideAfter(object, now) && !(switchOf(object, schedule) instanceof Fault);
    const next = (keepsOverride ? keepOnlyOverride : unschedule)(object, schedule, objects, new Date());
    return { object: await this.#save(object, next), objects };
  }

  /** Reads the endpoint, writes what `change` makes of it, and waits for the gateways' answer. */
  #update(
    id: string,
    targets: readonly string[],
    change: (object: EndpointObject, objects: NamespaceObjects, now: Date) => Promise<EndpointObject>,
  ): Promise<Live<typeof KIND>> {
    return retryOnConflict(async () => {
      const object = await this.#existing(id);
      const objects = await this.#objectsFor(object, [...targets, ...workloadsOn(object)], FRESH);
      const now = new Date();
      const written = await this.#save(object, await change(object, objects, now));
      if (written === object || isService(written)) return liveOf(written, objects, now);
      const judged = await withGatewayStatus(this.cluster, written);
      return { ...liveOf(judged, objects, now), rejection: rejectionOf(judged) };
    });
  }

  /** Returns `before` if it needs no write. */
  async #save(before: EndpointObject, next: EndpointObject): Promise<EndpointObject> {
    const written = isDeepStrictEqual(next, before) ? before : await saveEndpoint(this.cluster, next);
    await updateHolds(this.cluster, before.metadata.namespace, [before, next].flatMap(workloadsOn));
    return written;
  }

  async #liveOf(object: EndpointObject, options?: Freshness): Promise<Live<typeof KIND>> {
    const { waitingFor } = ifReadable(statusOf, object) ?? {};
    // Another kind would need the permission to list EndpointSlices, which a reader may lack.
    const awaited = waitingFor === undefined || isOtherKind(waitingFor) ? [] : [waitingFor];
    const [objects, now] = [await this.#objectsFor(object, awaited, options), new Date()];
    const [live, schedule] = [liveOf(object, objects, now), declaredScheduleOf(object)];
    const trouble = schedule && controllerTrouble(object, schedule, objects, now);
    // A released schedule must show no change after an upgrade, also in a namespace that never had a controller.
    if (!schedule || !trouble || (trouble.code !== "controller-down" && formatOf(object) < 3)) return live;
    const isDue = isMoveDue(object, schedule, await this.#objectsFor(object, workloadsOn(object), options), now);
    return isDue ? { ...live, dueMove: DUE_MOVE } : live;
  }

  /** `targets` are the workloads that the traffic may move to. */
  async #objectsFor(
    object: EndpointObject,
    targets: readonly string[],
    options?: Freshness,
  ): Promise<NamespaceObjects> {
    const { namespace } = object.metadata;
    const [objects, otherKinds] = await Promise.all([
      listNamespaceObjects(this.cluster, namespace, options, targets),
      this.directory.get(namespace, [...targets, ...workloadsOn(object)], options),
    ]);
    return { ...objects, otherKinds };
  }

  async #existing(id: string): Promise<EndpointObject> {
    const object = await getEndpoint(this.cluster, id);
    if (!object) throw parentGone(KIND, `${namespaceOf(id)}/${nameInId(id)}`);
    return object;
  }

  async #check(
    object: EndpointObject,
    { desired, now }: Change<typeof KIND>,
    objects: NamespaceObjects,
    options?: Freshness,
  ): Promise<CheckedSchedule> {
    const { namespace } = object.metadata;
    const { schedule, diagnostics } = checkSchedule(object, desired, objects, new Date(), overrideAfter(object, now));
    const isDisabling = !schedule?.enabled && declaredScheduleOf(object)?.defaultTarget === schedule?.defaultTarget;
    // Disabling must work even when the checks below would fail, unless the controller still has an override to end.
    if (!schedule || (isDisabling && !schedule.override)) return { schedule, diagnostics };
    const interceptor = schedule.backends.map(({ deployment }) => findInterceptor(objects, deployment)).find(Boolean);
    const format = Math.max(formatOf(withSchedule(object, schedule)), interceptor ? 2 : 1);
    const errors = [
      interceptor && !isDisabling && (await grantFault(this.cluster, namespace, interceptor, options)),
      oldControllerFault(namespace, objects.deployments, format),
    ].filter((fault) => fault instanceof Fault);
    const stoppable = targetsInUse(schedule).find((target) => {
      const scaled = findScaledObject(objects, target);
      return scaled && goesToZero(scaled) && !isZeroAccepted(scaled) && !findInterceptor(objects, target);
    });
    const needsHold = stoppable !== undefined && schedule.enabled && !schedule.acceptsZero;
    const warnings = [
      schedule.enabled && controllerFault(namespace, objects.deployments),
      needsHold && !(await hasKeda(this.cluster, "2.18")) && cannotHold(stoppable),
    ].filter((fault) => fault instanceof Fault);
    return {
      schedule: errors.length > 0 ? undefined : schedule,
      diagnostics: [
        ...diagnostics,
        ...errors.map((fault) => errorAt(["namespace"], namespace, fault)),
        ...warnings.map((fault) => warningAt(["namespace"], namespace, fault)),
      ],
    };
  }
}
