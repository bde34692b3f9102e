import { Fault } from "./diagnostic.js";
import { clockHazards } from "./hazards.js";
import { memo } from "./memo.js";
import { cutAtMidnight, sameDayCandidates } from "./midnight.js";
import { subtract, totalMinutes, union } from "./spans.js";
import { plural, quote } from "./text.js";
import { DAY, formatMinute, HORIZON_DAYS, HOUR, type Minute, modulo, type Span, WEEK } from "./time.js";
import { formatWeekly, type Piece, type Weekly, weeklyCrons, weeklyOf, weeklyOpenSpans, weekSpans } from "./weekly.js";
import { openSpans, weekOf } from "./window.js";
import type { WeeklyTiming } from "./window-types.js";
import { type Zone, zoneOf } from "./zone.js";

/** What the cron windows must put up with where they will run. */
export interface Constraints {
  /** No window may cross midnight. */
  readonly sameDay: boolean;
  /** KEDA opens or closes an hour late at an edge in a repeated hour. */
  readonly refuseRepeatedHour: boolean;
}

interface Job extends Constraints {
  readonly zone: Zone;
  readonly range: Span;
}

function wrongMinutes(pieces: readonly Piece[], meant: readonly Span[], range: Span): Span[] {
  const actual = union(pieces.flatMap((piece) => openSpans(piece, range)));
  return union([...subtract(actual, meant), ...subtract(meant, actual)]);
}

function refusedEdge(week: readonly Span[], { zone, range, refuseRepeatedHour }: Job): Fault | undefined {
  return weeklyCrons(week, zone.name)
    .flatMap((piece) => clockHazards(piece, range))
    .find(({ kind }) => kind === "skipped" || refuseRepeatedHour)?.fault;
}

/** Nothing is returned on the strength of an argument: each candidate is compared with the declared window. */
function exactPieces(week: readonly Span[], job: Job): Piece[] | undefined {
  const { zone, range } = job;
  if (refusedEdge(week, job)) return undefined;
  const meant = weeklyOpenSpans(week, zone, range);
  for (const pieces of job.sameDay ? sameDayCandidates(week, zone, range) : [weeklyCrons(week, zone.name)]) {
    if (wrongMinutes(pieces, meant, range).length === 0) return pieces;
  }
  return undefined;
}

/** Moves that put an edge on a nearby hour or just before it, which is where every obstacle begins or ends. */
function movesOf(edge: number): number[] {
  const hours = [-3, -2, -1, 0, 1, 2, 3, 4].map((hour) => hour * HOUR - modulo(edge, HOUR));
  return [...new Set([0, ...hours, ...hours.map((move) => move - 1)])];
}

/** The window itself, and then the same with its edges moved a little, nearest first. */
export function nearbyWindows({ days, opens, length }: Weekly): Weekly[] {
  return movesOf(opens)
    .flatMap((open) => movesOf(opens + length).map((close) => ({ open, close })))
    .sort((a, b) => Math.abs(a.open) + Math.abs(a.close) - Math.abs(b.open) - Math.abs(b.close))
    .map(({ open, close }) => ({ days, opens: opens + open, length: length - open + close }));
}

function nearestThatWorks(weekly: Weekly, job: Job): Weekly | undefined {
  const longest = weekly.days.length === 1 ? WEEK : DAY;
  return nearbyWindows(weekly).find(
    (moved) => moved.length > 0 && moved.length <= longest && exactPieces(weekSpans(moved), job),
  );
}

/** Whether a week compiles exactly, whatever it is for and wherever it will run. */
export function compilesEverywhere(week: readonly Span[], zone: Zone, range: Span): boolean {
  return [true, false].every((sameDay) => exactPieces(week, { sameDay, refuseRepeatedHour: true, zone, range }));
}

function explain(timing: WeeklyTiming, job: Job): Fault {
  const { zone, range } = job;
  const week = weekOf(timing);
  const edge = refusedEdge(week, job);
  const attempt = edge || !job.sameDay ? weeklyCrons(week, zone.name) : cutAtMidnight(week, zone);
  const wrong = wrongMinutes(attempt, weeklyOpenSpans(week, zone, range), range);
  const cause =
    edge?.problem ??
    `H2O's scaling windows end by 23:59, and no other zone can cover the last minute of this one's day in ${zone.name}.`;
  const first = wrong[0];
  const cost = first
    ? ` It would be wrong from ${formatMinute(first.from, zone.name)} to ${formatMinute(first.to, zone.name)}, and for ${plural(totalMinutes(wrong), "minute")} in all over the next ${HORIZON_DAYS} days.`
    : "";

  const nearest = nearestThatWorks(weeklyOf(timing), job);
  const spelt = nearest && Object.entries(formatWeekly(nearest)).map(([key, value]) => `${key}: ${quote(value)}`);
  const fix = spelt
    ? `The nearest window that works is ${spelt.join(", ")}.`
    : 'Write it in a fixed-offset zone, such as "UTC".';
  return new Fault(edge ? "clock-change" : "inexact-window", cause + cost, fix);
}

const compiled = memo<readonly Piece[] | Fault>();

/**
 * Cron windows that together are open exactly when the weekly window is, at every minute of the next 400 days.
 * Failing that, the minutes that would be wrong and the nearest window that works.
 */
export function compileWeekly(timing: WeeklyTiming, constraints: Constraints, now: Minute): readonly Piece[] | Fault {
  // Whole days, so that all the resources of a run share their results.
  const today = now - modulo(now, DAY);
  const job = {
    ...constraints,
    zone: zoneOf(timing.timezone),
    range: { from: today, to: today + (HORIZON_DAYS + 1) * DAY },
  };
  const key = JSON.stringify([timing.days, timing.opensAt, timing.closesAt, job.zone.name, constraints, today]);
  return compiled(key, () => exactPieces(weekOf(timing), job) ?? explain(timing, job));
}
