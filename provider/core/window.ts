import { type Cron, parseCron } from "./cron.js";
import { Fault, orThrow } from "./diagnostic.js";
import { lastFire, nextFire } from "./fires.js";
import { memo } from "./memo.js";
import type { Minute, Span } from "./time.js";
import { weeklyOf, weeklyOpenSpans, weekSpans } from "./weekly.js";
import { type CronTiming, isCronTiming, type Timing, type WeeklyTiming } from "./window-types.js";
import { type Zone, zoneOf } from "./zone.js";
import { DEFAULT_ZONE, parseZoneName } from "./zone-name.js";

/** A server can hold a cron window that would be refused in code. Everything else here throws on one. */
export function isUnreadable(timing: Timing): boolean {
  if (!isCronTiming(timing)) return false;
  const { startCron, endCron, timezone = DEFAULT_ZONE } = timing;
  return [parseCron(startCron), parseCron(endCron), parseZoneName(timezone)].some((part) => part instanceof Fault);
}

export interface Edges {
  readonly start: Cron;
  readonly end: Cron;
  readonly zone: Zone;
}

export function edgesOf({ startCron, endCron, timezone }: CronTiming): Edges {
  return {
    start: orThrow(parseCron(startCron), startCron),
    end: orThrow(parseCron(endCron), endCron),
    zone: zoneOf(timezone),
  };
}

const weeks = memo<readonly Span[]>();

export function weekOf(timing: WeeklyTiming): readonly Span[] {
  return weeks(JSON.stringify([timing.days, timing.opensAt, timing.closesAt]), () => weekSpans(weeklyOf(timing)));
}

/** Open when the start has fired more recently than the end. A tie is closed. */
function startIsLatest({ start, end, zone }: Edges, at: Minute): boolean {
  const started = lastFire(start, zone, at);
  return started !== -Infinity && lastFire(end, zone, at, started) === -Infinity;
}

// Hops from edge to edge, so a cron that fires every minute costs no more than the changes that it makes.
function cronOpenSpans(edges: Edges, range: Span): Span[] {
  const { start, end, zone } = edges;
  const spans: Span[] = [];
  let from = startIsLatest(edges, range.from) ? range.from : nextFire(start, zone, range.from, range.to);
  while (from < range.to) {
    const to = Math.min(nextFire(end, zone, from, range.to), range.to);
    if (to > from) spans.push({ from, to });
    from = nextFire(start, zone, to + 1, range.to);
  }
  return spans;
}

/** When the window is open within `range`, in order. */
export function openSpans(timing: Timing, range: Span): Span[] {
  if (isCronTiming(timing)) return cronOpenSpans(edgesOf(timing), range);
  return weeklyOpenSpans(weekOf(timing), zoneOf(timing.timezone), range);
}

export function isOpen(timing: Timing, at: Minute): boolean {
  if (isCronTiming(timing)) return startIsLatest(edgesOf(timing), at);
  return openSpans(timing, { from: at, to: at + 1 }).length > 0;
}
