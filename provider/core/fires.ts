import { type Cron, firesOnDay } from "./cron.js";
import { DAY, type Minute } from "./time.js";
import type { Zone } from "./zone.js";

// A cron fires at every instant whose wall clock matches: never in a skipped hour, and twice in a repeated one.
// A search that finds nothing returns Infinity or -Infinity, so results can be compared with no special case.

/** The 29th of February can be eight years away. */
const LONGEST_WAIT = 9 * 366 * DAY;

/** How many of the ascending `times` are below `limit`. */
function countBelow(times: readonly number[], limit: number): number {
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((times[middle] as number) < limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The first matching wall-clock time from `from` and before `to`. */
export function firstMatch(cron: Cron, from: Minute, to: Minute): Minute {
  for (let day = Math.floor(from / DAY); day * DAY < to; day++) {
    if (!firesOnDay(cron, day)) continue;
    const index = countBelow(cron.times, from - day * DAY);
    if (index === cron.times.length) continue;
    const match = day * DAY + (cron.times[index] as number);
    return match < to ? match : Infinity;
  }
  return Infinity;
}

function lastMatch(cron: Cron, latest: Minute, earliest: Minute): Minute {
  for (let day = Math.floor(latest / DAY); (day + 1) * DAY > earliest; day--) {
    if (!firesOnDay(cron, day)) continue;
    const count = countBelow(cron.times, latest + 1 - day * DAY);
    if (count === 0) continue;
    const match = day * DAY + (cron.times[count - 1] as number);
    return match >= earliest ? match : -Infinity;
  }
  return -Infinity;
}

/** The first fire at or after `from`, and before `to`. */
export function nextFire(cron: Cron, zone: Zone, from: Minute, to: Minute = from + LONGEST_WAIT): Minute {
  for (let at = from; at < to; ) {
    const { to: end, offset } = zone.stretchAt(at);
    const match = firstMatch(cron, at + offset, Math.min(end, to) + offset);
    if (match !== Infinity) return match - offset;
    at = end;
  }
  return Infinity;
}

/** The last fire at or before `latest`, and no earlier than `earliest`. */
export function lastFire(cron: Cron, zone: Zone, latest: Minute, earliest: Minute = latest - LONGEST_WAIT): Minute {
  for (let at = latest; at >= earliest; ) {
    const { from, offset } = zone.stretchAt(at);
    const match = lastMatch(cron, at + offset, Math.max(from, earliest) + offset);
    if (match !== -Infinity) return match - offset;
    at = from - 1;
  }
  return -Infinity;
}
