// What an endpoint holds, in the terms of `Backend`: its config, its hand edits, and why its traffic is not where the
// schedule says.

import { isDeepStrictEqual } from "node:util";
import { Failure, Fault } from "../../../core/diagnostic.js";
import { quote } from "../../../core/text.js";
import { type Minute, minuteOf } from "../../../core/time.js";
import { type Endpoint, shortId, targetsIn } from "../../../model/parents.js";
import { clearCommand } from "../../../model/renewal.js";
import { asTroubles, type Live } from "../../backend.js";
import { ifReadable } from "../annotations.js";
import { controllerFault, oldControllerFault, rolloutFault } from "../controller/installed.js";
import { idOf } from "../objects.js";
import { idOfWorkload, SCHEDULE_KEY } from "../workload.js";
import { rejectionOf } from "./acceptance.js";
import { resolveTarget } from "./checks.js";
import { activeAt, exceptionFault } from "./choose.js";
import { currentBackend, type EndpointObject, endpointInWords, isService, resourceOf } from "./endpoint.js";
import { configOf, formatOf, isLabelled, type Schedule, scheduleOf, statusOf } from "./format.js";
import { chooseRule, destinationAt, findRule } from "./http-route.js";
import { hasLetGo, reconcile } from "./reconcile.js";
import { emptyServiceOf, type NamespaceObjects, targetState } from "./targets.js";

function targetId({ metadata }: EndpointObject, name: string | undefined): string | undefined {
  return name === undefined ? undefined : idOfWorkload(metadata.namespace, name);
}

export function endpointOf(object: EndpointObject, schedule: Schedule | undefined): Endpoint {
  const id = idOf(resourceOf(object), object.metadata.namespace, object.metadata.name);
  return {
    id,
    name: shortId(id),
    defaultTarget: targetId(object, schedule?.onlyOverride ? undefined : schedule?.defaultTarget),
    effectiveTarget: targetId(object, schedule && currentBackend(object, schedule)?.deployment),
  };
}

/** The stored override, unless it has ended. */
export function overrideAfter(object: EndpointObject, now: Minute): Schedule["override"] {
  const override = scheduleOf(object)?.override;
  return override && override.to > now ? override : undefined;
}

/** State stores these phrases and compares them as text: do not reword them. */
function* handEdits(
  object: EndpointObject,
  schedule: Schedule,
  objects: NamespaceObjects,
  now: Date,
): Iterable<string> {
  if (!isLabelled(object)) yield "the label that the controller looks for is gone";
  if (hasLetGo(object, schedule, now)) return;
  // Compare with the last write, not with the clock: a move that is due or waiting is not a hand edit.
  const written = statusOf(object);
  if (isService(object)) {
    if (!isDeepStrictEqual(object.spec.selector, written?.selector)) yield "the Service's selector was edited";
    return;
  }
  const position = findRule(object, schedule);
  if (position instanceof Fault) {
    yield "the scheduled rule has changed or gone";
  } else {
    if (position !== chooseRule(object, schedule.rule)) yield `the scheduled rule is now at position ${position}`;
    const { backendRefs, wakeHeader } = destinationAt(object, position);
    if (!isDeepStrictEqual(backendRefs, written?.backendRefs)) yield "the rule's backendRefs were edited";
    if ((written?.wakeHeader ?? wakeHeader) !== wakeHeader) yield "the rule's wake header was edited";
  }
  const targets = targetsIn(schedule);
  for (const stored of schedule.backends.filter(({ deployment }) => targets.includes(deployment))) {
    const found = resolveTarget(object, stored.deployment, schedule, objects);
    if (found instanceof Fault || (found.service === stored.service && found.port === stored.port)) continue;
    yield `${quote(stored.deployment)} is now served by ${found.service}:${found.port}, not ${stored.service}:${stored.port}`;
  }
}

/** Why the traffic is not with the target that the schedule names. A wait for a window's pods is no fault. */
export function detourOf(object: EndpointObject, schedule: Schedule, objects: NamespaceObjects): Fault | undefined {
  const { target, activeWindow, override, waitingFor, fallback } = statusOf(object) ?? {};
  const [subject, place] = [endpointInWords(object), target === undefined ? "its present backends" : quote(target)];
  const wanted = waitingFor ?? target;
  if (wanted !== undefined && !schedule.original && targetState(object, schedule, objects, wanted) === "gone") {
    const now = waitingFor === undefined ? "No other target is running" : `The traffic of ${subject} goes to ${place}`;
    return new Fault(
      "target-gone",
      `The target ${quote(wanted)}, its Service or its port no longer exists. ${now}.`,
      "If a release has renamed the target, write the new name in the schedule. Otherwise create it again.",
    );
  }
  const { namespace } = object.metadata;
  const empty = waitingFor !== undefined && emptyServiceOf(object, schedule, objects, waitingFor);
  if (empty) {
    return new Fault(
      override === undefined ? "target-waiting" : "override-waiting",
      `The traffic of ${subject} stays on ${place}, because Service ${quote(empty)} leads to none of the ready pods of ${quote(waitingFor)}.`,
      `If this lasts more than a minute, compare the Service's selector with \`kubectl get pods -n ${namespace} --show-labels\`.`,
    );
  }
  if (fallback) {
    return new Fault(
      "fell-back",
      `The traffic of ${subject} fell back to ${place}, because ${quote(fallback.from)} ${fallback.cause}.`,
      `Find out why the pods of ${quote(fallback.from)} are not ready. The traffic returns when ${quote(waitingFor)} has been ready for a while.`,
    );
  }
  if (waitingFor === undefined || activeWindow !== undefined) return undefined;
  // With no controller, the status annotation still waits for a target that has long been ready.
  const state = targetState(object, schedule, objects, waitingFor);
  if (state === "running") return undefined;
  if (override !== undefined) {
    return new Fault(
      "override-waiting",
      `The override's target ${quote(waitingFor)} is not healthy, so the traffic of ${subject} stays where it is.`,
      "Start the target, or choose another. The traffic moves as soon as the target is healthy.",
    );
  }
  const finish = schedule.onlyOverride
    ? ` With no controller, then run \`${clearCommand({ namespace }, "endpoint", endpointOf(object, schedule).name)}\`.`
    : "";
  return new Fault(
    "target-waiting",
    `The traffic of ${subject} stays on ${place}, because ${quote(waitingFor)} ${state === "stopping" ? "is about to stop" : "has no ready pod"}.`,
    `Start ${quote(waitingFor)}. The controller moves the traffic when a pod is ready.${finish}`,
  );
}

/** Why no controller will move this endpoint. */
export function controllerTrouble(
  object: EndpointObject,
  schedule: Schedule,
  { deployments }: NamespaceObjects,
  now: Date,
) {
  const { namespace } = object.metadata;
  const { waitingFor } = ifReadable(statusOf, object) ?? {};
  const effects = [
    overrideAfter(object, minuteOf(now)) && "the override will not end",
    waitingFor !== undefined && `traffic will not move when ${quote(waitingFor)} is ready`,
    schedule.enabled && "traffic will not move when a window opens or closes",
  ].filter(Boolean);
  const effect = `so ${effects.join(", and ") || "the override will not end"}`;
  const format = formatOf(object);
  return (
    controllerFault(namespace, deployments, effect) ??
    oldControllerFault(namespace, deployments, format, `and cannot read ${endpointInWords(object)}, ${effect}`) ??
    (format > 1 ? rolloutFault(namespace, deployments) : undefined)
  );
}

/** Why the traffic will not follow the stored schedule. The most urgent reason comes first. */
function troublesOf(
  object: EndpointObject,
  schedule: Schedule,
  objects: NamespaceObjects,
  now: Date,
): (Fault | undefined)[] {
  const rejection = isService(object) ? undefined : rejectionOf(object);
  if (hasLetGo(object, schedule, now)) return [rejection];
  const [detour, controller] = [detourOf(object, schedule, objects), controllerTrouble(object, schedule, objects, now)];
  // A missing target is the cause of the gateway's rejection.
  return detour?.code === "target-gone" ? [detour, controller] : [rejection, controller, detour];
}

/** Whether a write would move the traffic now. */
export function isMoveDue(object: EndpointObject, schedule: Schedule, objects: NamespaceObjects, now: Date): boolean {
  return (
    (ifReadable((each) => reconcile(each, schedule, objects, now, "person"), object) ?? object).spec !== object.spec
  );
}

export function liveOf(object: EndpointObject, objects: NamespaceObjects, now: Date): Live<"EndpointSchedule"> {
  const schedule = scheduleOf(object);
  const { namespace, name } = object.metadata;
  const known = { parent: endpointOf(object, schedule), config: configOf(schedule, namespace) };
  if (!schedule) return { ...known, exists: false };
  const unreadable = exceptionFault(schedule);
  if (unreadable) {
    const problem = `The schedule on ${endpointInWords(object)} was edited by hand. ${unreadable.problem}`;
    const command = `kubectl annotate -n ${namespace} ${resourceOf(object).kind.toLowerCase()} ${name} ${SCHEDULE_KEY}-`;
    throw new Failure("bad-annotation", problem, (t) => `Remove it with \`${command}\`. ${t.refresh} afterwards.`);
  }
  const override = schedule.override && { ...schedule.override, target: targetId(object, schedule.override.target) };
  const held = { ...known, ...(override && { override }), ...asTroubles(troublesOf(object, schedule, objects, now)) };
  if (schedule.onlyOverride) return { ...held, exists: false };
  // No error for a window that cannot be parsed: it differs from the code, so it shows as drift.
  const found = activeAt(schedule, now);
  const window = found instanceof Fault || found?.name === undefined ? undefined : found;
  return {
    ...held,
    exists: true,
    handEdits: [...handEdits(object, schedule, objects, now)],
    lastModifiedTime: schedule.modified,
    activeWindow: window?.name,
    activeTarget: targetId(object, window?.target),
  };
}
