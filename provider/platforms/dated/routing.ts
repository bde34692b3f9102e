import { nextFire } from "../../core/fires.js";
import { clip, union } from "../../core/spans.js";
import { DAY, dateOf, HORIZON_DAYS, type Minute, type Span } from "../../core/time.js";
import type { Piece } from "../../core/weekly.js";
import { edgesOf, openSpans } from "../../core/window.js";
import { type Zone, zoneOf } from "../../core/zone.js";
import { zoneCaution } from "../../core/zone-name.js";
import type { Config } from "../../model/config.js";
import { RENEWAL_DAYS } from "../../model/renewal.js";
import { alreadyOpen } from "./already-open.js";
import { firstWrongSpan, heldValues, inexact, meantValues, winners } from "./exactness.js";
import { type Clock, type Plan, type Refusal, type Rule, timesOfException, timesOfPiece } from "./plan.js";
import { sendable } from "./sendable.js";

// The first open routing window wins, so each span of an exception is one dated window before the schedule's own.

/** One of the last two moves any time on 29 February to another date. */
const SPARE_ZONES = ["UTC", "Etc/GMT+12", "Etc/GMT-12"];

function datedWindow({ from, to }: Span, zone: Zone): Piece {
  const cron = (at: Minute): string => {
    const wall = dateOf(at + zone.stretchAt(at).offset);
    return `${wall.getUTCMinutes()} ${wall.getUTCHours()} ${wall.getUTCDate()} ${wall.getUTCMonth() + 1} *`;
  };
  return { startCron: cron(from), endCron: cron(to), timezone: zone.name };
}

/** Windows that are open from `now` on exactly during `span`, and whose crons all fire by its end. */
export function routingWindowsFor(span: Span, home: Zone, now: Minute): Piece[] {
  if (span.to <= now) return [];
  if (span.from <= now) {
    const { piece, handover } = alreadyOpen(now, span.to);
    return [piece, ...(handover < span.to ? routingWindowsFor({ from: handover, to: span.to }, home, now) : [])];
  }
  // The servers' cron library misreads some zones when their clocks change.
  const isSafe = !zoneCaution(home.name) || home.clockChanges({ from: now, to: span.to + 2 * DAY }).length === 0;
  // An end that did not fire last year, as on 29 February, would leave the window open since last year's start.
  const isExact = (piece: Piece): boolean => {
    const [open, ...more] = openSpans(piece, { from: now, to: span.to + DAY });
    return open?.from === span.from && open.to === span.to && more.length === 0;
  };
  const zones = [...(isSafe ? [home] : []), ...SPARE_ZONES.map((name) => zoneOf(name))];
  return zones
    .map((zone) => datedWindow(span, zone))
    .filter(isExact)
    .slice(0, 1);
}

/** When the first of these windows, which all close by `until`, opens again in a later year. */
export function repeatsAt(pieces: readonly Piece[], until: Minute): Minute {
  return Math.min(...pieces.map(edgesOf).map(({ start, zone }) => nextFire(start, zone, until + 1)));
}

export function planRouting({ exceptions = [] }: Config, rules: readonly Rule[], clock: Clock): Plan | Refusal {
  const { now, writtenAt } = clock;
  const parts = exceptions.map(timesOfException).map(({ spans, zone }) => ({ zone, ...sendable(spans, writtenAt) }));
  const made = parts.flatMap(({ sent, zone }, index) =>
    sent
      .flatMap((span) => routingWindowsFor(span, zone, now))
      .map((piece) => ({ piece, origin: { list: "exceptions", index } as const })),
  );
  const lastEnd = union(parts.flatMap(({ sent }) => sent)).at(-1)?.to ?? now;
  const repeat = repeatsAt(
    made.map(({ piece }) => piece),
    lastEnd,
  );
  const validUntil = Math.min(repeat, ...parts.map(({ unsent }) => unsent[0]?.from ?? Infinity));
  const dueAt = Math.min(repeat - RENEWAL_DAYS * DAY, ...parts.map(({ nextAt }) => nextAt));

  // With no dated window, the server has the schedule's own windows, and no exception opens before `validUntil`.
  const [range] = clip([{ from: now, to: validUntil }], {
    from: now,
    to: repeat === Infinity ? now + HORIZON_DAYS * DAY : repeat,
  });
  const held = [
    ...made.map(({ piece, origin }) => ({ times: timesOfPiece(piece), value: (rules[origin.index] as Rule).value })),
    ...rules.slice(exceptions.length),
  ];
  const wrong =
    range &&
    firstWrongSpan(heldValues("routing", held, range), meantValues(winners("routing", rules, range), undefined));
  if (wrong) return { fault: inexact(wrong, exceptions[0]?.timezone ?? "UTC") };
  const renewal = validUntil === Infinity ? undefined : { writtenAt, dueAt, validUntil };
  return { made, replaced: [], renewal, sent: parts.map(({ sent }) => sent) };
}
