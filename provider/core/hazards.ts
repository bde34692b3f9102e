import type { Cron } from "./cron.js";
import { Fault } from "./diagnostic.js";
import { firstMatch, lastFire, nextFire } from "./fires.js";
import { formatMinute, type Minute, type Span } from "./time.js";
import { edgesOf } from "./window.js";
import type { CronTiming } from "./window-types.js";
import type { ClockChange, Zone } from "./zone.js";

/** A way in which a window can behave otherwise than it reads. */
export interface Hazard {
  readonly edge: "start" | "end";
  /** The first time that it bites. */
  readonly at: Minute;
  readonly fault: Fault;
}

export interface ClockHazard extends Hazard {
  readonly kind: ClockChange["kind"];
}

function clockHazard(edge: Hazard["edge"], cron: Cron, zone: Zone, { at, kind, wall }: ClockChange): ClockHazard[] {
  const match = firstMatch(cron, wall.from, wall.to);
  if (match === Infinity) return [];
  const [when, first, after] = [match, wall.from, wall.to].map((minute) => formatMinute(minute, "UTC"));
  const effect =
    kind === "skipped" ? `the window's ${edge} does not fire that day` : `the window's ${edge} fires twice`;
  const problem = `${when} is ${kind} in ${zone.name} when the clocks change, so ${effect}.`;
  const fix = `Move it before ${first?.slice(-5)}, or to ${after?.slice(-5)} or later.`;
  return [{ edge, kind, at, fault: new Fault("clock-change", problem, fix) }];
}

/** The edges that fall in a skipped or repeated hour within `range`, earliest first. */
export function clockHazards(window: CronTiming, range: Span): ClockHazard[] {
  const { start, end, zone } = edgesOf(window);
  return zone
    .clockChanges(range)
    .flatMap((change) => [...clockHazard("start", start, zone, change), ...clockHazard("end", end, zone, change)]);
}

/**
 * H2O asks which edge fired last, and KEDA which fires next. They differ exactly between two fires of one kind,
 * a tie counting as an end.
 */
export function engineDisagreement(window: CronTiming, range: Span): Hazard | undefined {
  const { start, end, zone } = edgesOf(window);
  const [started, ended] = [lastFire(start, zone, range.from), lastFire(end, zone, range.from)];
  let edge: Hazard["edge"] = started > ended ? "start" : "end";
  for (let at = range.from; at < range.to; ) {
    const nextStart = nextFire(start, zone, at + 1);
    const nextEnd = nextFire(end, zone, at + 1);
    const nextEdge = nextStart < nextEnd ? "start" : "end";
    const next = Math.min(nextStart, nextEnd);
    if (nextEdge === edge && next !== Infinity) {
      const [other, byH2o, byKeda] = edge === "start" ? ["an end", "open", "closed"] : ["a start", "closed", "open"];
      const stretch = `${formatMinute(at, zone.name)} to ${formatMinute(next, zone.name)} (${zone.name})`;
      const problem = `The ${edge} repeats without ${other}: from ${stretch} H2O's rule has the window ${byH2o} and KEDA's has it ${byKeda}.`;
      const fix = "Make starts and ends alternate, or write the weekly form (days, opensAt, closesAt).";
      return { edge, at, fault: new Fault("engine-disagreement", problem, fix) };
    }
    [edge, at] = [nextEdge, next];
  }
  return undefined;
}
