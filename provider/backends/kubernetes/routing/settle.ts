// Applies the routing rules to one route. The controller and the provider both move traffic with this, and only this.
import { isDeepStrictEqual } from "node:util";
import { parseCron } from "../../../core/cron.js";
import { Failure, Fault } from "../../../core/diagnostic.js";
import { isActive } from "../../../core/evaluate.js";
import { nextRoute, winningRoutingWindow } from "../../../core/rules.js";
import { quote } from "../../../core/text.js";
import { parseZoneName } from "../../../core/zone-name.js";
import { isHealthy } from "../workload.js";
import { refsTo, servedBy } from "./backend-refs.js";
import { backendRefsAt, type HttpRoute, withBackendRefs } from "./http-route.js";
import { findRule, matchesAt } from "./rule.js";
import {
  type Backend,
  leftoversOf,
  type Schedule,
  type Status,
  statusOf,
  targetsInUse,
  withLeftovers,
  withSchedule,
  withStatus,
} from "./stored.js";
import { interceptorNamed, type Surroundings, workloadNamed } from "./surroundings.js";

type Window = Schedule["windows"][number];

/** A fault when a window cannot be read, as after a hand edit, or on a Node.js that lacks its zone. */
export function windowInForce({ enabled, windows }: Schedule, now: Date): Window | undefined | Fault {
  if (!enabled) return undefined;
  for (const { name, startCron, endCron, timezone } of windows) {
    const fault = [parseCron(startCron), parseCron(endCron), parseZoneName(timezone)].find((x) => x instanceof Fault);
    if (fault) return new Fault(fault.code, `Window ${quote(name)} cannot be read. ${fault.problem}`, fault.fix);
  }
  return winningRoutingWindow(windows.filter((window) => isActive(window, now)));
}

/** The schedule's backend that has the traffic now. */
export function currentBackend(route: HttpRoute, schedule: Schedule): Backend | undefined {
  const position = findRule(route, schedule);
  if (position instanceof Fault) return undefined;
  return servedBy(backendRefsAt(route, position), route.metadata.namespace, schedule.backends);
}

function canServe(around: Surroundings, { deployment, service, port }: Backend): boolean {
  const workload = workloadNamed(around, deployment);
  const ports = around.services.find(({ metadata }) => metadata.name === service)?.spec.ports ?? [];
  return workload !== undefined && isHealthy(workload) && ports.some((each) => each.port === port);
}

/** The route as it should be now: the very same object when nothing is to be written. Throws when it cannot tell. */
export function settle(route: HttpRoute, schedule: Schedule, around: Surroundings, now: Date): HttpRoute {
  const position = findRule(route, schedule);
  if (position instanceof Fault) throw Failure.of(position);
  const backendOf = (target: string | undefined) => schedule.backends.find(({ deployment }) => deployment === target);
  const stranger = targetsInUse(schedule).find((target) => !backendOf(target));
  if (stranger !== undefined) {
    const problem = `The schedule on HTTPRoute ${quote(route.metadata.name)} was edited to name ${quote(stranger)}, and holds no Service for it.`;
    throw new Failure("bad-annotation", problem, "Make the change in the code, then refresh and apply again.");
  }

  const window = windowInForce(schedule, now);
  if (window instanceof Fault) throw Failure.of(window);
  const { target, waitingFor } = nextRoute({
    windowTarget: window?.target,
    defaultTarget: schedule.defaultTarget,
    current: currentBackend(route, schedule)?.deployment,
    exists: (name) => workloadNamed(around, name) !== undefined,
    isHealthy: (name) => schedule.backends.some((each) => each.deployment === name && canServe(around, each)),
  });

  const present = backendRefsAt(route, position);
  const backend = backendOf(target);
  // Backends that are no target's stay while a move waits, like any present target.
  const otherwise = waitingFor === undefined ? [] : present;
  const backendRefs = backend ? refsTo(backend, interceptorNamed(around, backend.deployment)) : otherwise;
  const settled = withStatus(withBackendRefs(route, position, backendRefs), {
    target,
    activeWindow: window?.name,
    waitingFor,
    backendRefs,
  } satisfies Status);
  const isSame = isDeepStrictEqual(backendRefs, present) && isDeepStrictEqual(statusOf(settled), statusOf(route));
  return isSame ? route : settled;
}

/** The route without its schedule, and with its rule, if that is still there, on the default target. */
export function release(route: HttpRoute, schedule: Schedule, around: Surroundings, now: Date): HttpRoute {
  const bare = (object: HttpRoute) => withStatus(withSchedule(object, undefined), undefined);
  const position = findRule(route, schedule);
  if (position instanceof Fault) return bare(route);

  const settled = settle(route, { ...schedule, enabled: false }, around, now);
  const backend = currentBackend(settled, schedule);
  if (!backend || !interceptorNamed(around, backend.deployment)) return bare(settled);
  return withLeftovers(bare(settled), [...leftoversOf(route), { matches: matchesAt(route, position), backend }]);
}
