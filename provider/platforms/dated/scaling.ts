import { firstInstantFrom } from "../../core/dates.js";
import { Fault, type Message } from "../../core/diagnostic.js";
import { clip, subtract, union } from "../../core/spans.js";
import { plural } from "../../core/text.js";
import {
  DAY,
  dateOf,
  formatMinute,
  HORIZON_DAYS,
  horizonFrom,
  type Minute,
  minuteOf,
  type Span,
} from "../../core/time.js";
import { spansWhere, type Timeline } from "../../core/timeline.js";
import type { Piece } from "../../core/weekly.js";
import { edgesOf } from "../../core/window.js";
import { type Zone, zoneOf } from "../../core/zone.js";
import type { Config } from "../../model/config.js";
import { RENEWAL_DAYS } from "../../model/renewal.js";
import { h2oDistantFire, h2oScalingRefusal } from "../h2o-windows.js";
import { alreadyOpen } from "./already-open.js";
import { type CoverWindow, cover } from "./cover.js";
import { firstWrongSpan, heldValues, inexact, meantValues, winners } from "./exactness.js";
import {
  type Clock,
  limitedTo,
  type Origin,
  type Plan,
  type Refusal,
  type Rule,
  timesOfException,
  timesOfPiece,
} from "./plan.js";
import { sendableWithRoute } from "./sendable.js";
import { overlaps, spanAfter } from "./shapes.js";

// The highest open scaling window wins, and a window of 0 replicas may not name a date. So a holiday cannot be laid over
// the week. The lowest count is laid over all time instead, and each higher count covers the times at which it applies.

/** A schedule's own windows do not count. */
const MOST_MADE_WINDOWS = 200;

/** Each time of day takes windows of its own, so a count that changes more often is refused before any are made. */
const MOST_OPENINGS_A_DAY = 48;

/** A date comes round again in a year, so the windows cover this month and the next ten: 303 days or more. */
const EXACT_MONTHS = 11;

/** Together they are always open. They overlap, so a late start leaves no gap. */
const ALL_THE_TIME: readonly Piece[] = ["UTC", "Etc/GMT-12"].map((timezone) => ({
  startCron: "0 6 * * *",
  endCron: "0 19 * * *",
  timezone,
}));

const DEFAULT_COUNT: Origin = { list: "defaultReplicas", index: 0 };

interface Job {
  /** The exceptions that have a span to send, and then the windows. */
  readonly rules: readonly Rule[];
  readonly defaultReplicas: number | undefined;
  /** The count that is laid over all time. Absent when the configured count applies at some times. */
  readonly base: Pick<Rule, "origin" | "value"> | undefined;
  readonly zones: readonly Zone[];
}

type Windows = Pick<Plan, "made" | "replaced">;

const isWindow = ({ origin }: Rule): boolean => origin.list === "windows";
const isWeekly = (piece: Piece): boolean => timesOfPiece(piece).repeatsWeekly;

export function exactRange(now: Minute, zone: Zone): Span {
  const today = dateOf(now + zone.stretchAt(now).offset);
  const end = new Date(Date.UTC(today.getUTCFullYear(), today.getUTCMonth() + EXACT_MONTHS));
  return { from: now, to: firstInstantFrom(minuteOf(end), zone) };
}

/** The window, or others that H2O accepts even if its 31-day rule binds scaling crons, and that keep it open. */
export function keptOpen(window: CoverWindow, range: Span): Piece[] {
  const { start, zone } = edgesOf(window.piece);
  const [span, ...later] = window.spans;
  if (span?.from !== range.from || later.length > 0 || !h2oDistantFire(start, zone, range.from)) return [window.piece];
  const { piece, handover } = alreadyOpen(range.from, span.to);
  const needed = union([{ from: handover, to: span.to }]);
  const rest = cover({ needed, allowed: needed, range, zones: [zone] });
  return rest ? [piece, ...rest.map((each) => each.piece)] : [window.piece];
}

/** Whether a window can be sent as it is: H2O accepts it, and no exception asks for less while it is open. */
function isKept({ times, value }: Rule, meant: Timeline<number | undefined>, range: Span): boolean {
  if (times.edges.some((edges) => h2oScalingRefusal(edges, value))) return false;
  const lower = spansWhere(meant, (count = value) => count < value);
  return lower.length === 0 || !times.openSpans(range).some((span) => overlaps(span, lower));
}

function tooManyWindows(): Fault {
  return new Fault(
    "too-many",
    `This schedule takes too many windows on H2O. mlsched makes at most ${MOST_MADE_WINDOWS}, for at most ${MOST_OPENINGS_A_DAY} openings a day.`,
    "Use fewer different counts and times of day, or fewer exceptions.",
  );
}

function zeroNeedsDates(): Fault {
  return new Fault(
    "inexact-window",
    "H2O can hold this window exactly only with crons that name dates, and it refuses those for 0 replicas.",
    ({ input }) => `Give ${input("defaultReplicas")}: the count while no window is open.`,
  );
}

/** Windows that are checked at every minute of `range`. With `isWeeklyOnly`, none of them names a date. */
function windowsFor(job: Job, range: Span, isWeeklyOnly: boolean): Windows | Refusal {
  const { rules, defaultReplicas, base, zones } = job;
  const ruling = winners("scaling", rules, range);
  const meant = meantValues(ruling, defaultReplicas);
  const kept = rules.filter((rule) => isWindow(rule) && isKept(rule, meant, range));
  const zone = zones[0]?.name ?? "UTC";
  const made = base ? ALL_THE_TIME.map((piece) => ({ piece, ...base })) : [];

  const counts = new Set(meant.flatMap(({ value }) => (value === undefined || value === base?.value ? [] : value)));
  for (const value of [...counts].sort((a, b) => a - b)) {
    const given = union(kept.flatMap((rule) => (rule.value === value ? rule.times.openSpans(range) : [])));
    const needed = subtract(
      spansWhere(meant, (count) => count === value),
      given,
    );
    if (needed.length > (MOST_OPENINGS_A_DAY * (range.to - range.from)) / DAY + 1) return { fault: tooManyWindows() };
    const allowed = spansWhere(meant, (count = -1) => count >= value);
    const originAt = (at: Minute): Origin => spanAfter(ruling, at)?.value?.origin ?? DEFAULT_COUNT;
    let refusal: Refusal | undefined;
    const windows = cover({ needed, allowed, range, zones }, (soFar) => {
      const dated = (isWeeklyOnly || value === 0) && soFar.find(({ piece }) => !isWeekly(piece));
      if (dated) refusal = { origin: originAt(dated.madeFor), fault: zeroNeedsDates() };
      else if (made.length + soFar.length > MOST_MADE_WINDOWS) refusal = { fault: tooManyWindows() };
      return refusal === undefined;
    });
    if (windows === undefined) return refusal ?? { fault: inexact(needed[0] as Span, zone) };
    for (const window of windows) {
      made.push(...keptOpen(window, range).map((piece) => ({ piece, origin: originAt(window.madeFor), value })));
    }
  }

  const held = [...kept, ...made.map(({ piece, value }) => ({ times: timesOfPiece(piece), value }))];
  const wrong = firstWrongSpan(heldValues("scaling", held, range), meant);
  if (wrong) return { origin: spanAfter(ruling, wrong.from)?.value?.origin, fault: inexact(wrong, zone) };
  const replaced = rules.filter((rule) => isWindow(rule) && !kept.includes(rule));
  return { made, replaced: replaced.map(({ origin }) => origin.index) };
}

/** The first time in `spans` at which one of `windows` asks for more than `count`. */
export function firstHigherWindow<W extends Pick<Rule, "times" | "value">>(
  windows: readonly W[],
  spans: readonly Span[],
  count: number,
): { window: W; at: Minute } | undefined {
  for (const span of spans) {
    const range = { from: span.from, to: Math.min(span.to, span.from + HORIZON_DAYS * DAY) };
    const open = windows
      .filter(({ value }) => value > count)
      .flatMap((window) => window.times.openSpans(range).map(({ from }) => ({ window, at: from })));
    if (open.length > 0) return open.reduce((first, each) => (each.at < first.at ? each : first));
  }
  return undefined;
}

const giveDefault: Message = ({ code, input }) =>
  `Give ${input("defaultReplicas")}: the count while no window is open. For example, ${code({ defaultReplicas: 0 })} turns the deployment off at those times.`;

/** Why this exception needs a default count. It looks at every span to come, so that no later renewal is refused. */
function needsDefault({ origin, times, value }: Rule, windows: readonly Rule[], now: Minute): Refusal | undefined {
  const spans = times.openSpans({ from: now, to: Infinity });
  const higher = firstHigherWindow(windows, spans, value);
  if (spans.length === 0 || (value > 0 && !higher)) return undefined;
  const what = higher
    ? `lowers the count from ${higher.window.value} to ${value} on ${formatMinute(higher.at, times.zone.name)}`
    : `asks for ${plural(value, "replica")}`;
  const problem: Message = ({ input }) =>
    `This exception ${what}. On H2O, an exception that lowers the count needs ${input("defaultReplicas")}.`;
  return { origin, fault: new Fault("needs-default-replicas", problem, giveDefault) };
}

function isAlwaysOpen(windows: readonly Rule[], now: Minute): boolean {
  const range = horizonFrom(now);
  const weekly = windows.filter(({ times }) => times.repeatsWeekly);
  return subtract([range], union(weekly.flatMap(({ times }) => times.openSpans(range)))).length === 0;
}

/** `overrides` is 1 when the first exception is an override, which may lower the count with no default count. */
export function planScaling(config: Config, rules: readonly Rule[], clock: Clock, overrides: number): Plan | Refusal {
  const { exceptions = [], defaultReplicas } = config;
  const { now, writtenAt } = clock;
  const windows = rules.filter(isWindow);
  const hasBase = defaultReplicas !== undefined || isAlwaysOpen(windows, now);
  for (const rule of hasBase ? [] : rules.slice(overrides, exceptions.length)) {
    const refusal = needsDefault(rule, windows, now);
    if (refusal) return refusal;
  }

  const coming = exceptions.map((exception) => {
    const { spans } = timesOfException(exception);
    const { sent, nextAt } = exception.followsRoute
      ? sendableWithRoute(spans, writtenAt)
      : { sent: spans, nextAt: Infinity };
    return { spans: sent.filter(({ to }) => to > now), nextAt };
  });
  const own = [...windows, ...rules.slice(overrides, exceptions.length)];
  const zones = [...new Set(own.map(({ times }) => times.zone.name))].map((name) => zoneOf(name));
  const range = exactRange(now, zones[0] ?? zoneOf());
  const sent = coming.map(({ spans }) => clip(spans, { from: -Infinity, to: range.to }));
  const live = [
    ...sent.flatMap((spans, index) => {
      const rule = rules[index] as Rule;
      return spans.length === 0 ? [] : { ...rule, times: limitedTo(rule.times, spans) };
    }),
    ...windows,
  ];
  const counts = [
    ...(defaultReplicas === undefined ? [] : [{ origin: DEFAULT_COUNT, value: defaultReplicas }]),
    ...live,
  ];
  const [lowest] = counts.toSorted((a, b) => a.value - b.value);
  const base = hasBase && lowest ? { origin: lowest.origin, value: lowest.value } : undefined;
  const job = { rules: live, defaultReplicas, base, zones: zones.length > 0 ? zones : [zoneOf()] };

  // A window that names dates and is below the default count must be left out of the default's windows.
  const isTimeless =
    coming.every(({ spans, nextAt }) => spans.length === 0 && nextAt === Infinity) &&
    windows.every(({ times, value }) => times.repeatsWeekly || value >= (defaultReplicas ?? 0));
  const forEver = isTimeless ? windowsFor(job, horizonFrom(now), true) : undefined;
  if (forEver && "made" in forEver) return { ...forEver, baseCount: base?.value, sent };

  const dated = windowsFor(job, range, false);
  if ("fault" in dated) return dated;
  const dueAt = Math.min(range.to - RENEWAL_DAYS * DAY, ...coming.map(({ nextAt }) => nextAt));
  return { ...dated, baseCount: base?.value, renewal: { writtenAt, dueAt, validUntil: range.to }, sent };
}
