import { dateOf, HOUR, type Minute, modulo } from "../../core/time.js";
import type { Piece } from "../../core/weekly.js";
import { zoneOf } from "../../core/zone.js";

// Each cron must fire within 31 days of a save, but the start of a dated window that is open is a year away. So such a
// window is sent as two. The first opened earlier in this hour, and both of its crons fire again in a few minutes. The
// second takes over from it.

/** How long a request may take to reach the server, and how far the server's clock may be behind. */
const HANDOVER_MINUTES = 10;
export const CLOCK_SKEW_MINUTES = 5;

/** It is half an hour from UTC all year. So in one of the two zones, the hour has room on both sides of `now`. */
const HALF_HOUR_ZONE = "Asia/Kolkata";

/** A window that is open from before `now` until `handover`, and never from `until` on. */
export function alreadyOpen(now: Minute, until: Minute): { piece: Piece; handover: Minute } {
  const timezone = modulo(now - CLOCK_SKEW_MINUTES, HOUR) < HOUR / 2 ? "UTC" : HALF_HOUR_ZONE;
  const wall = dateOf(now + zoneOf(timezone).stretchAt(now).offset);
  const cron = (...minutes: number[]): string =>
    `${minutes.join(",")} ${wall.getUTCHours()} ${wall.getUTCDate()} ${wall.getUTCMonth() + 1} *`;
  const minute = (at: Minute): number => wall.getUTCMinutes() + at - now;

  const handover = Math.min(now + HANDOVER_MINUTES, until - 2);
  if (handover > now) {
    // It closes, opens and closes again, because KEDA needs starts and ends to alternate.
    const end = minute(handover);
    return { piece: { startCron: cron(0, end + 1), endCron: cron(end, end + 2), timezone }, handover };
  }
  // There is no time to open again. A start in the same minute as an end opens nothing, and one more end makes sure.
  const end = minute(until);
  return { piece: { startCron: cron(0, end), endCron: cron(end, end + 1), timezone }, handover: until };
}
