// KEDA takes the highest of its triggers, so a cron trigger is a floor. Where floors alone can carry out a plan, no
// formula is used, because one failing trigger stops a formula. index.ts says why this must not change.

import { shift, subtract, union } from "../../../../core/spans.js";
import { minuteOf, WEEK } from "../../../../core/time.js";
import { mergeWeek, weeklyCrons } from "../../../../core/weekly.js";
import { type CronTiming, openSpans, parseTimes } from "../../../../core/window.js";
import { measuresPods } from "../../../../model/autoscaling.js";
import type { Plan } from "./plan.js";

type Timing = Required<CronTiming>;

export interface Floor {
  readonly timing: Timing;
  readonly floor: number;
}

const A_SUNDAY = minuteOf(new Date("2023-01-01T00:00Z"));
const MOST_TRIGGERS_BETWEEN = 20;

/** Cron windows that are open exactly while none of these is. Undefined if that cannot be written, or needs many. */
function timesBetween([first, ...others]: readonly [Timing, ...Timing[]]): Timing[] | undefined {
  const { timezone } = first;
  if (others.length === 0) return [{ startCron: first.endCron, endCron: first.startCron, timezone }];
  const all = [first, ...others];
  if (!all.every((each) => each.timezone === timezone && parseTimes(each).repeatsWeekly)) return undefined;
  // No window opens or closes in a skipped or repeated hour, so a week in UTC shows the times on any wall clock.
  const week = { from: A_SUNDAY, to: A_SUNDAY + WEEK };
  const open = union(all.flatMap(({ startCron, endCron }) => openSpans({ startCron, endCron }, week)));
  const between = weeklyCrons(mergeWeek(shift(subtract([week], open), -A_SUNDAY)), timezone);
  return between.length <= MOST_TRIGGERS_BETWEEN ? between : undefined;
}

/** Whether the HPA's own maximum is the only ceiling that is needed. */
function hasOneCeiling({ autoscaling, onDemand, ranges }: Plan): boolean {
  if (!autoscaling?.triggers.length) return true;
  const canLeaveZero = onDemand || !autoscaling.triggers.every(measuresPods);
  const ceilings = new Set(ranges.flatMap(({ floor, ceiling }) => (floor > 0 || canLeaveZero ? ceiling : [])));
  return ceilings.size === 1 && !ceilings.has(0);
}

/** The cron triggers that carry out the plan. Undefined if it needs a formula. */
export function floorsOf(plan: Plan): Floor[] | undefined {
  const { dated, windows, otherwise, autoscaling, onDemand } = plan;
  if (!(autoscaling?.triggers.length || onDemand) || dated.length > 0 || !hasOneCeiling(plan)) return undefined;
  const floors = windows.filter(({ floor }) => floor > 0);
  const [low, ...lower] = windows.filter(({ floor }) => floor < otherwise.floor).map(({ timing }) => timing);
  // With no window below it, the default floor is the HPA's minimum.
  if (!low) return floors;
  const between = timesBetween([low, ...lower]);
  return between && [...floors, ...between.map((timing) => ({ timing, floor: otherwise.floor }))];
}
