import { type Cron, cronFields, isWeekly } from "../core/cron.js";
import { formatClock } from "../core/days.js";
import { Fault } from "../core/diagnostic.js";
import { nextFire } from "../core/fires.js";
import { DAY, type Minute } from "../core/time.js";
import { edgesOf } from "../core/window.js";
import type { CronTiming } from "../core/window-types.js";
import type { Zone } from "../core/zone.js";

/** H2O's own words. */
export const NO_WINDOWS = "an enabled schedule must have at least one window";

const MUST_FIRE_WITHIN_DAYS = 31;

/** Why H2O would refuse this scaling window. */
export function h2oScalingRefusal(window: CronTiming, desiredReplicas: number | undefined): Fault | undefined {
  const { start, end } = edgesOf(window);
  const [lastStart, lastEnd] = [Math.max(...start.times), Math.max(...end.times)];
  if (lastStart > lastEnd) {
    return new Fault(
      "crosses-midnight",
      "H2O refuses a scaling window that crosses midnight.",
      `Write the weekly form, which is cut at midnight for you: days, opensAt: "${formatClock(lastStart)}", closesAt: "${formatClock(Math.min(...end.times))}".`,
    );
  }
  if (start.daysMeaning !== end.daysMeaning) {
    return new Fault(
      "day-fields-differ",
      "H2O refuses a scaling window whose start and end have different day fields.",
      'Write the same days in both, or the weekly form for one that spans days: opensAt: "fri 20:00", closesAt: "mon 07:00".',
    );
  }
  if (desiredReplicas === 0 && !isWeekly(start)) {
    return new Fault(
      "dated-zero-window",
      "H2O refuses a window of 0 replicas that restricts the day of the month or the month.",
      'Write "*" in both fields, or the weekly form (days, opensAt, closesAt), or a count above 0.',
    );
  }
  return undefined;
}

/** H2O does not say whether it compares day fields by meaning or by spelling. */
export function h2oScalingDoubt({ startCron, endCron }: CronTiming): Fault | undefined {
  const dayFields = (cron: string): string => cronFields(cron).slice(2).join(" ");
  if (dayFields(startCron) === dayFields(endCron)) return undefined;
  return new Fault(
    "day-fields-respelt",
    "The start and the end spell the same days differently, which H2O may refuse.",
    `End both with "${dayFields(startCron)}".`,
  );
}

/** H2O refuses this of a routing cron, and may of a scaling cron. */
export function h2oDistantFire(cron: Cron, zone: Zone, now: Minute): Fault | undefined {
  if (nextFire(cron, zone, now + 1, now + 1 + MUST_FIRE_WITHIN_DAYS * DAY) !== Infinity) return undefined;
  return new Fault(
    "cron-too-distant",
    `It does not fire in the next ${MUST_FIRE_WITHIN_DAYS} days, which H2O demands when a schedule is saved.`,
    "Add the window nearer its date.",
  );
}
