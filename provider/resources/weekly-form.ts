import type { Platform } from "../core/rules.js";
import { shift } from "../core/spans.js";
import { DAY, type Minute, minuteOfWeek, WEEK } from "../core/time.js";
import { formatWeekly, groupByTimes, mergeWeek, neverCloses } from "../core/weekly.js";
import { isUnreadable, openSpans } from "../core/window.js";
import type { WeeklyTiming } from "../core/window-types.js";
import { zoneOf } from "../core/zone.js";
import type { Kind } from "../model/config.js";
import type { AnyWindow } from "./inputs.js";
import { differing, intentOf } from "./meaning.js";
import { compile } from "./plan.js";

/** How the pieces' coming weeks might be written. One of the two weeks has no clock change in it. */
function candidates(pieces: readonly AnyWindow[], now: Minute): WeeklyTiming[] {
  const zone = zoneOf(pieces[0]?.timezone);
  return [now, now + 6 * WEEK].flatMap((from) => {
    const open = pieces.flatMap((piece) => openSpans(piece, { from, to: from + WEEK }));
    const week = mergeWeek(shift(open, minuteOfWeek(from + zone.stretchAt(from).offset) - from));
    if (neverCloses(week)) return [{ days: "daily", opensAt: "00:00", closesAt: "24:00" }];
    const [only, other] = groupByTimes(week);
    return only && !other && (only.length <= DAY || only.days.length === 1) ? [formatWeekly(only)] : [];
  });
}

/** The weekly window that compiles to exactly these cron windows, if there is one. */
export function weeklyForm(
  kind: Kind,
  pieces: readonly AnyWindow[],
  platform: Platform,
  now: Minute,
): AnyWindow | undefined {
  const [first] = pieces;
  if (!first || pieces.some(isUnreadable)) return undefined;
  const { name, timezone, desiredReplicas, targetDeployment } = first;
  const held = intentOf({ windows: pieces }, ["windows"]);
  return candidates(pieces, now)
    .map((times) => ({ name, ...times, timezone, desiredReplicas, targetDeployment }))
    .find(
      (window) => differing(kind, held, compile(kind, { windows: [window] }, platform, now), ["windows"]).length === 0,
    );
}
