import { subtract, union } from "../../core/spans.js";
import { plural, quote } from "../../core/text.js";
import type { Span } from "../../core/time.js";
import type { Timeline } from "../../core/timeline.js";
import { spansWhere } from "../../core/timeline.js";
import { openSpans } from "../../core/window.js";
import type { ScalingWindow, Window } from "../../core/window-types.js";
import type { Routing, Scaling, TargetWindow } from "../fleet.js";
import { resourcesOf, type Workload } from "../subjects.js";
import type { Found } from "./found.js";

// Windows that do nothing.

function shadowed(schedule: Scaling | Routing, window: Window, open: Span[], winners: Timeline<Window | undefined>) {
  const first = open[0]?.from ?? 0;
  const rival = winners.find(({ to }) => to > first)?.value?.name;
  const [why, fix] =
    schedule.kind === "EndpointSchedule"
      ? ["an earlier one in the list", `Move it above ${quote(rival)}, change its times, or remove it.`]
      : ["one with a higher count", "The highest count wins: shorten the other window, or remove this one."];
  return {
    code: "shadowed-window",
    resources: [schedule],
    subjects: [schedule.parent.id],
    window: window.name,
    problem: `Window ${quote(window.name)} never wins: whenever it is open, so is ${why}, such as ${quote(rival)}.`,
    fix,
    when: open,
  } satisfies Found;
}

export function shadowedRoutes(
  schedule: Routing,
  windows: readonly TargetWindow[],
  winners: Timeline<TargetWindow | undefined>,
  horizon: Span,
): Found[] {
  const won = new Set(winners.map(({ value }) => value));
  return windows
    .filter((window) => !won.has(window))
    .map((window) => shadowed(schedule, window, openSpans(window, horizon), winners));
}

/** Why on-demand leaves the window nothing to do, if it does. */
function pointlessFloor(window: ScalingWindow, windows: readonly ScalingWindow[], workload: Workload, horizon: Span) {
  const { name, platform, replicas = 0, onDemand } = workload;
  const count = window.desiredReplicas;
  if (!onDemand?.enabled) return undefined;
  if (count === 0) {
    return {
      problem: `Window ${quote(window.name)} asks for 0 replicas, but ${quote(name)} is on demand, where a window is only a floor. A request still wakes it.`,
      fix: "Remove the window, as the deployment already sleeps when idle. To hold it at 0, disable on-demand.",
    };
  }
  if (platform !== "kubernetes" || count > replicas) return undefined;
  const lower = windows.filter(({ desiredReplicas }) => desiredReplicas > 0 && desiredReplicas < count);
  const warm = union(lower.flatMap((other) => openSpans(other, horizon)));
  if (subtract(openSpans(window, horizon), warm).length > 0) return undefined;
  return {
    problem: `Window ${quote(window.name)} raises the floor of ${quote(name)} to ${count}, but on Kubernetes the lower floor around it already keeps all ${plural(replicas, "replica")} warm.`,
    fix: `Remove the window, or ask for more than ${replicas}.`,
  };
}

export function pointlessCounts(
  workload: Workload,
  schedule: Scaling,
  windows: readonly ScalingWindow[],
  winners: Timeline<ScalingWindow | undefined>,
  horizon: Span,
): Found[] {
  const won = new Set(winners.map(({ value }) => value));
  return windows.flatMap((window): Found[] => {
    const floor = pointlessFloor(window, windows, workload, horizon);
    if (floor) {
      const resources = [schedule, ...resourcesOf(workload).slice(1)] as const;
      const place = { resources, subjects: [workload.id], window: window.name };
      return [{ code: "floor-has-no-effect", ...place, ...floor, when: openSpans(window, horizon) }];
    }
    if (won.has(window)) return [];
    // A tie counts as a win, since the order of scaling windows means nothing.
    const outbid = spansWhere(winners, (winner) => (winner?.desiredReplicas ?? 0) > window.desiredReplicas);
    const open = openSpans(window, horizon);
    return subtract(open, outbid).length === 0 ? [shadowed(schedule, window, open, winners)] : [];
  });
}
