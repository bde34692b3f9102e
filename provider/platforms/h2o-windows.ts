import { type Cron, isWeekly } from "../core/cron.js";
import { formatClock } from "../core/days.js";
import { Fault } from "../core/diagnostic.js";
import { nextFire } from "../core/fires.js";
import { DAY, type Minute } from "../core/time.js";
import type { Edges } from "../core/window.js";
import type { Zone } from "../core/zone.js";

// The windows that H2O refuses. The sandbox refuses them too.

/** H2O's own words. */
export const NO_WINDOWS = "an enabled schedule must have at least one window";

const MUST_FIRE_WITHIN_DAYS = 31;

/** Why H2O would refuse this scaling window. */
export function h2oScalingRefusal({ start, end }: Edges, desiredReplicas: number | undefined): Fault | undefined {
  const [lastStart, lastEnd] = [Math.max(...start.times), Math.max(...end.times)];
  if (lastStart > lastEnd) {
    const times = { opensAt: formatClock(lastStart), closesAt: formatClock(Math.min(...end.times)) };
    return new Fault(
      "crosses-midnight",
      "H2O refuses a scaling window that crosses midnight.",
      ({ code }) => `Write the weekly form, which mlsched splits at midnight for you: days, ${code(times)}.`,
    );
  }
  if (start.daysMeaning !== end.daysMeaning) {
    return new Fault(
      "day-fields-differ",
      "H2O refuses a scaling window whose start and end have different day fields.",
      ({ code }) =>
        `Write the same days in both crons. For a window of several days, write the weekly form, such as ${code({ opensAt: "fri 20:00", closesAt: "mon 07:00" })}.`,
    );
  }
  if (desiredReplicas === 0 && !isWeekly(start)) {
    return new Fault(
      "dated-zero-window",
      "H2O refuses a window of 0 replicas that restricts the day of the month or the month.",
      ({ input }) =>
        `Write "*" in both fields, or the weekly form (days, ${input("opensAt")}, ${input("closesAt")}), or a count above 0.`,
    );
  }
  return undefined;
}

/** H2O refuses this in a routing cron. It is not known whether it also refuses it in a scaling cron. */
export function h2oDistantFire(cron: Cron, zone: Zone, now: Minute): Fault | undefined {
  if (nextFire(cron, zone, now + 1, now + 1 + MUST_FIRE_WITHIN_DAYS * DAY) !== Infinity) return undefined;
  return new Fault(
    "cron-too-distant",
    `The cron does not fire in the next ${MUST_FIRE_WITHIN_DAYS} days, which H2O requires when a schedule is saved.`,
    "Add the window closer to its date.",
  );
}
