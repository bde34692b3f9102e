// An override on an HTTPRoute. It is stored with the schedule, and the controller ends it.

import { isDeepStrictEqual } from "node:util";
import { Failure, Fault, throwErrors } from "../../../core/diagnostic.js";
import { quote } from "../../../core/text.js";
import type { Override } from "../../../model/override.js";
import { shortId } from "../../../model/parents.js";
import { timestamp } from "../annotations.js";
import { controllerFault, oldControllerFault, rolloutFault } from "../controller/installed.js";
import { resolveTarget, sharedServiceFault, takeoverDiagnostics } from "./checks.js";
import {
  declaredScheduleOf,
  leftoversOf,
  type Schedule,
  scheduleOf,
  targetsInUse,
  targetsOf,
  withLeftovers,
  withSchedule,
} from "./format.js";
import { chooseRule, destinationAt, findRule, type HttpRoute, matchesAt, rulesOf } from "./http-route.js";
import { leftoverRules } from "./interceptor.js";
import { currentBackend, type NamespaceObjects, reconcile, unschedule } from "./reconcile.js";

/** Throws unless a controller is running that can end an override. */
export function requireController(namespace: string, { deployments }: NamespaceObjects): void {
  const fault =
    oldControllerFault(namespace, deployments, "which knows no overrides") ??
    controllerFault(namespace, deployments, "so an override could not end by itself") ??
    rolloutFault(namespace, deployments);
  if (fault) throw Failure.of(fault);
}

/** The fix of `chooseRule` names a resource's input, and an override has a flag. */
function chooseRuleByFlag(route: HttpRoute, rule: string | undefined): number {
  const chosen = chooseRule(route, rule);
  if (typeof chosen === "number") return chosen;
  const choices = rulesOf(route).map(({ name }, position) => quote(name ?? `${position}`));
  const fix = choices.length > 0 ? `Set --rule to one of: ${choices.join(", ")}.` : chosen.fix;
  throw new Failure(chosen.code, chosen.problem, fix);
}

/** For a route with no schedule: an empty schedule that returns the rule to its backends when the override ends. */
function emptySchedule(route: HttpRoute, rule: string | undefined, now: Date): Schedule {
  const position = chooseRuleByFlag(route, rule);
  throwErrors(takeoverDiagnostics(route, position).map((diagnostic) => ({ ...diagnostic, path: [] })));
  // A rule that mlsched left on the interceptor must go direct if on-demand ends during the override.
  const left = leftoverRules(route).find((each) => each.position === position)?.backend;
  return {
    enabled: false,
    windows: [],
    rule,
    matches: matchesAt(route, position),
    ...(left
      ? { defaultTarget: left.deployment, backends: [left] }
      : { original: destinationAt(route, position), backends: [] }),
    modified: timestamp(now),
    onlyOverride: true,
  };
}

/** Keeps the backends that the schedule can use, and the one that has the traffic. */
function withoutUnusedBackends(route: HttpRoute, schedule: Schedule): Schedule {
  const used = [...targetsInUse(schedule), currentBackend(route, schedule)?.deployment];
  return { ...schedule, backends: schedule.backends.filter(({ deployment }) => used.includes(deployment)) };
}

function withBackend(schedule: Schedule, target: string, objects: NamespaceObjects): Schedule {
  const found = resolveTarget(target, schedule, objects);
  const others = schedule.backends.filter(({ deployment }) => deployment !== target);
  const fault = found instanceof Fault ? found : sharedServiceFault(found, others);
  if (fault?.code === "unknown-target") throw Failure.of(fault);
  if (found instanceof Fault || fault) {
    const fix = `Choose another target, or give ${quote(target)} a Service of its own, with one port. An EndpointSchedule on this route can also choose one, in \`services\`.`;
    throw new Failure((fault as Fault).code, (fault as Fault).problem, fix);
  }
  // For a target of the schedule, a stored backend that is out of date is drift, which an apply must show.
  const staysStored = others.length < schedule.backends.length && targetsOf(schedule).includes(target);
  return staysStored ? schedule : { ...schedule, backends: [...others, found] };
}

/** The route with this override in place of any other. Throws when it cannot be held. */
export function withOverride(
  route: HttpRoute,
  { from, to, reason, target: id = "" }: Override,
  rule: string | undefined,
  objects: NamespaceObjects,
  now: Date,
): HttpRoute {
  const held = scheduleOf(route) ?? emptySchedule(route, rule, now);
  const position = findRule(route, held);
  if (position instanceof Fault) throw Failure.of(position);
  if (rule !== undefined && chooseRuleByFlag(route, rule) !== position) {
    const [what, first] = held.onlyOverride
      ? ["an override", " To change the rule, run --clear first."]
      : ["a schedule", ""];
    const problem = `HTTPRoute ${quote(route.metadata.name)} has ${what} on its rule at position ${position}, and mlsched controls only one rule of a route.`;
    throw new Failure("unknown-rule", problem, `Leave out --rule.${first}`);
  }
  const target = shortId(id);
  const pruned = withoutUnusedBackends(route, { ...held, override: { from, to, reason, target } });
  const schedule = withBackend(pruned, target, objects);
  const others = leftoversOf(route).filter(({ matches }) => !isDeepStrictEqual(matches, schedule.matches));
  return reconcile(withSchedule(withLeftovers(route, others), schedule), schedule, objects, now);
}

/** It needs no controller, and works when the rule is gone. */
export function withoutOverride(route: HttpRoute, objects: NamespaceObjects, now: Date): HttpRoute {
  const held = scheduleOf(route);
  if (!held?.override) return route;
  if (!declaredScheduleOf(route)) return unschedule(route, held, objects, now);
  const schedule = { ...held, override: undefined };
  if (findRule(route, schedule) instanceof Fault) return withSchedule(route, schedule);
  const moved = reconcile(route, schedule, objects, now);
  return withSchedule(moved, withoutUnusedBackends(moved, schedule));
}

/** Removes the schedule and keeps its override. The rule goes to the default target when the override ends. */
export function keepOnlyOverride(route: HttpRoute, held: Schedule, objects: NamespaceObjects, now: Date): HttpRoute {
  const emptied: Schedule = { ...held, enabled: false, windows: [], exceptions: undefined, onlyOverride: true };
  const schedule = withoutUnusedBackends(route, emptied);
  return reconcile(withSchedule(route, schedule), schedule, objects, now);
}
