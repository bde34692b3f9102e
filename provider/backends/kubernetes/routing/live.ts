import { isDeepStrictEqual } from "node:util";
import { Fault } from "../../../core/diagnostic.js";
import { quote } from "../../../core/text.js";
import type { Endpoint, Live } from "../../backend.js";
import { DEPLOYMENTS, idOf } from "../resources.js";
import { configOf } from "./config.js";
import { lookUpBackend } from "./draft.js";
import { backendRefsAt, HTTP_ROUTES, type HttpRoute } from "./http-route.js";
import { controllerFault } from "./presence.js";
import { chooseRule, findRule } from "./rule.js";
import { currentBackend, windowInForce } from "./settle.js";
import { isLabelled, type Schedule, scheduleOf, statusOf, targetsOf } from "./stored.js";
import type { Surroundings } from "./surroundings.js";

function targetId({ metadata }: HttpRoute, name: string | undefined): string | undefined {
  return name === undefined ? undefined : idOf(DEPLOYMENTS, metadata.namespace, name);
}

export function endpointOf(route: HttpRoute, schedule: Schedule | undefined): Endpoint {
  const { namespace, name } = route.metadata;
  return {
    id: idOf(HTTP_ROUTES, namespace, name),
    name,
    defaultTarget: targetId(route, schedule?.defaultTarget),
    effectiveTarget: targetId(route, schedule && currentBackend(route, schedule)?.deployment),
  };
}

function* handEdits(route: HttpRoute, schedule: Schedule, around: Surroundings): Iterable<string> {
  if (!isLabelled(route)) yield "the label that the controller looks for is gone";
  const position = findRule(route, schedule);
  if (position instanceof Fault) {
    yield "the scheduled rule has changed or gone";
  } else {
    if (position !== chooseRule(route, schedule.rule)) yield `the scheduled rule is now at position ${position}`;
    // Not compared with the clock: a move that is due, or that waits, is no edit.
    const left = statusOf(route)?.backendRefs;
    if (!isDeepStrictEqual(backendRefsAt(route, position), left)) yield "the rule's backendRefs were edited";
  }
  const targets = targetsOf(schedule);
  for (const stored of schedule.backends.filter(({ deployment }) => targets.includes(deployment))) {
    const found = lookUpBackend(stored.deployment, schedule, around);
    if (found instanceof Fault || isDeepStrictEqual(found, stored)) continue;
    yield `${quote(stored.deployment)} is now served by ${found.service}:${found.port}, not ${stored.service}:${stored.port}`;
  }
}

export function liveOf(route: HttpRoute, around: Surroundings, now: Date): Live<"EndpointSchedule"> {
  const schedule = scheduleOf(route);
  const known = { parent: endpointOf(route, schedule), config: configOf(schedule, route.metadata.namespace) };
  if (!schedule) return { ...known, exists: false };
  // A window that cannot be read differs from the code, and shows as drift.
  const found = windowInForce(schedule, now);
  const window = found instanceof Fault ? undefined : found;
  return {
    ...known,
    exists: true,
    handEdits: [...handEdits(route, schedule, around)],
    trouble: schedule.enabled ? controllerFault(route.metadata.namespace, around.deployments) : undefined,
    lastModifiedTime: schedule.modified,
    activeWindow: window?.name,
    activeTarget: targetId(route, window?.target),
  };
}
