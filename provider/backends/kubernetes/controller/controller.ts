import { randomBytes } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import pLimit from "p-limit";
import { quote } from "../../../core/text.js";
import { FRESH } from "../../run-cache.js";
import { ifReadable } from "../annotations.js";
import type { Cluster } from "../cluster.js";
import { EVENTS, type KubeObject } from "../objects.js";
import { isConflict } from "../replies.js";
import { SCHEDULED_ROUTES, type Status, scheduleOf, statusOf, workloadsOn } from "../routing/format.js";
import { HTTP_ROUTES, type HttpRoute } from "../routing/http-route.js";
import { listNamespaceObjects, type NamespaceObjects, reconcile } from "../routing/reconcile.js";
import { CONTROLLER } from "./installed.js";

export type ControllerApi = Pick<Cluster, "list" | "create" | "replace">;
export type Log = (message: string, fields: Readonly<Record<string, unknown>>) => void;

/** How long the lists of Deployments, Services and ScaledObjects are cached while every route is stable. */
const CACHE_MS = 60_000;
const MAX_PARALLEL_WRITES = 8;

function reconcileStored(route: HttpRoute, objects: NamespaceObjects, now: Date): HttpRoute {
  const schedule = scheduleOf(route);
  return schedule ? reconcile(route, schedule, objects, now) : route;
}

/** Whether the route needs no write, and waits for no target. */
function isStable(route: HttpRoute, objects: NamespaceObjects, now: Date): boolean {
  const check = () => {
    const { target, waitingFor, activeWindow, override } = statusOf(route) ?? {};
    const lacksDefault = (activeWindow ?? override) === undefined && target !== scheduleOf(route)?.defaultTarget;
    return waitingFor === undefined && !lacksDefault && reconcileStored(route, objects, now) === route;
  };
  return ifReadable(check, route) ?? true;
}

/** Keeps one namespace's routes on their schedules. All state is on the routes, so a restart loses nothing. */
export class Controller {
  readonly #limit = pLimit(MAX_PARALLEL_WRITES);
  #cached: { readonly objects: NamespaceObjects; readonly at: number } | undefined;
  /** The last warning reported for each route, by uid, so that a warning is not repeated on every pass. */
  #warnings = new Map<string | undefined, string>();

  constructor(
    private readonly api: ControllerApi,
    private readonly namespace: string,
    private readonly log: Log,
  ) {}

  /** Returns false after a write conflict: the next pass should then start soon. Throws when a list fails. */
  async pass(now: Date): Promise<boolean> {
    const routes = await this.api.list(HTTP_ROUTES, this.namespace, { labelSelector: SCHEDULED_ROUTES, fresh: true });
    if (routes.length === 0) return true;
    const objects = await this.#namespaceObjects(routes, now);
    const outcomes = await this.#limit.map(routes, (route) => this.#move(route, objects, now));

    // Record the Events last, because moving traffic is more urgent.
    const reported = this.#warnings;
    this.#warnings = new Map();
    await this.#limit.map(outcomes, async ({ route, change, warning }) => {
      if (change) await this.#report(route, change, now);
      if (!warning) return;
      this.#warnings.set(route.metadata.uid, warning.message);
      if (warning.message !== reported.get(route.metadata.uid)) await this.#report(route, warning, now);
    });
    return !outcomes.some(({ conflict }) => conflict);
  }

  /** Uses the cached lists only when they show that no write is needed. A write always uses new lists. */
  async #namespaceObjects(routes: readonly HttpRoute[], now: Date): Promise<NamespaceObjects> {
    const cached = this.#cached;
    const isRecent = cached && Math.abs(now.getTime() - cached.at) < CACHE_MS;
    if (isRecent && routes.every((route) => isStable(route, cached.objects, now))) return cached.objects;
    this.#cached = undefined;
    const objects = await listNamespaceObjects(this.api, this.namespace, FRESH, routes.flatMap(workloadsOn));
    this.#cached = { objects, at: now.getTime() };
    return objects;
  }

  async #move(route: HttpRoute, objects: NamespaceObjects, now: Date): Promise<Outcome> {
    try {
      const next = reconcileStored(route, objects, now);
      const warning = waitingEvent(next);
      if (next === route) return { route, warning };
      // A target may change between the read and the write, so the next pass reads again.
      this.#cached = undefined;
      await this.api.replace(HTTP_ROUTES, next);
      return { route, warning, change: moveEvent(ifReadable(statusOf, route), route, next) };
    } catch (error) {
      if (isConflict(error)) return { route, conflict: true };
      return { route, warning: { type: "Warning", reason: "Failed", message: (error as Error).message } };
    }
  }

  async #report(route: HttpRoute, event: RouteEvent, now: Date): Promise<void> {
    const { name } = route.metadata;
    this.log(event.message, { route: name, reason: event.reason });
    await this.api.create(EVENTS, eventObject(route, event, now)).catch((error: Error) => {
      this.log("An Event could not be recorded.", { route: name, error: error.message });
    });
  }
}

interface Outcome {
  readonly route: HttpRoute;
  readonly change?: RouteEvent;
  readonly warning?: RouteEvent;
  readonly conflict?: true;
}

/** An Event for a route's owner. Do not change the reasons: users alert on them. */
interface RouteEvent {
  readonly type: "Normal" | "Warning";
  readonly reason: "Moved" | "Detached" | "Restored" | "Waiting" | "Failed";
  readonly message: string;
}

/** The override, exception or window that the route's status names, as the subject of a sentence. */
function causeOf(route: HttpRoute): string | undefined {
  const { activeWindow, override } = statusOf(route) ?? {};
  if (override !== undefined) return `Override ${quote(override)}`;
  if (activeWindow === undefined) return undefined;
  const isException = scheduleOf(route)?.exceptions?.some(({ name }) => name === activeWindow);
  return `${isException ? "Exception" : "Window"} ${quote(activeWindow)}`;
}

/** The Event for a write that moved traffic. `before` is the route's status before the write. */
function moveEvent(before: Status | undefined, route: HttpRoute, reconciled: HttpRoute): RouteEvent | undefined {
  if (isDeepStrictEqual(route.spec, reconciled.spec)) return undefined;
  const after = statusOf(reconciled);
  if (!after) {
    return {
      type: "Normal",
      reason: "Moved",
      message: "The override has ended, and the rule has its own backends again.",
    };
  }
  if (isDeepStrictEqual(before?.backendRefs, after.backendRefs) && before?.wakeHeader === after.wakeHeader) {
    return {
      type: "Warning",
      reason: "Restored",
      message: "The rule's backendRefs or its wake header were edited, and are now put back.",
    };
  }
  if (after.target === undefined) {
    const message = "No window is open and there is no default target, so the rule serves nothing.";
    return { type: "Normal", reason: "Detached", message };
  }
  const cause = causeOf(reconciled)?.replace(/^./, (letter) => letter.toLowerCase());
  const why = cause === undefined ? "as no window is open" : `in ${cause}`;
  return { type: "Normal", reason: "Moved", message: `Traffic goes to ${quote(after.target)}, ${why}.` };
}

function waitingEvent(route: HttpRoute): RouteEvent | undefined {
  const waitingFor = statusOf(route)?.waitingFor;
  if (waitingFor === undefined) return undefined;
  const message = `${causeOf(route)} is open, and traffic stays where it is until ${quote(waitingFor)} is healthy.`;
  return { type: "Warning", reason: "Waiting", message };
}

function eventObject({ metadata: { namespace, name, uid } }: HttpRoute, event: RouteEvent, now: Date): KubeObject {
  const { apiVersion, kind } = HTTP_ROUTES;
  const object = {
    metadata: { namespace, name: `${CONTROLLER}.${randomBytes(8).toString("hex")}` },
    involvedObject: { apiVersion, kind, namespace, name, uid },
    source: { component: CONTROLLER },
    firstTimestamp: now,
    lastTimestamp: now,
    count: 1,
    ...event,
  };
  return object;
}
