import { clockHazards } from "./hazards.js";
import { clip, subtract } from "./spans.js";
import { DAY, HOUR, type Span } from "./time.js";
import { aroundTheWeek, type Piece, weeklyCrons } from "./weekly.js";
import { edgesOf } from "./window.js";
import { type Zone, zoneOf } from "./zone.js";

// H2O's scaling windows must end by 23:59, so an overnight window is cut there. A bridge covers the missing minute:
// it is one more window, in a zone where that minute is not midnight.

/** How many minutes the bridge covers on each side of midnight. Wider cuts are for clocks that change at midnight. */
const CUTS = [
  { before: 1, after: 0 },
  { before: 1, after: HOUR },
  { before: HOUR + 1, after: 0 },
  { before: HOUR + 1, after: HOUR },
];

/**
 * Tried first, because their rules never change. A bridge in one of them moves by an hour when the window's own zone
 * changes its clocks, so the window must be long enough for that.
 */
export const FIXED_ZONES: readonly string[] = ["UTC", "Etc/GMT+6", "Etc/GMT-6"];

/** Each changes its clocks on the same nights as some other zones. The servers' cron library handles them correctly. */
export const COMPANION_ZONES: readonly string[] = [
  "Europe/London",
  "Europe/Berlin",
  "America/Chicago",
  "America/New_York",
  "America/Denver",
  "America/Anchorage",
  "America/Los_Angeles",
  "Australia/Adelaide",
  "Australia/Sydney",
];

const MIDNIGHTS = [0, 1, 2, 3, 4, 5, 6].map((day) => day * DAY);

function hazardCount(pieces: readonly Piece[], range: Span): number {
  return clockHazards(pieces.map(edgesOf), range).length;
}

function offsetRange(zone: Zone, range: Span): [number, number] {
  const offsets = zone.stretches(range).map(({ offset }) => offset);
  return [Math.min(...offsets), Math.max(...offsets)];
}

/** Windows in the zone `away` that cover `holes` all year and stay inside `open`, if that is possible. */
function bridge(
  holes: readonly Span[],
  open: readonly Span[],
  home: Zone,
  away: Zone,
  range: Span,
): Piece[] | undefined {
  const [[homeLow, homeHigh], [awayLow, awayHigh]] = [offsetRange(home, range), offsetRange(away, range)];
  const leads = [homeLow - awayLow, homeHigh - awayHigh];
  const [least, most] = [Math.min(...leads), Math.max(...leads)];
  const slide = most - least;
  if (holes.some(({ from, to }) => subtract([{ from: from - slide, to: to + slide }], open).length > 0))
    return undefined;

  const spans = holes.map(({ from, to }) => ({ from: from - most, to: to - least }));
  if (spans.some(({ from, to }) => Math.floor(from / DAY) !== Math.floor(to / DAY))) return undefined;
  const pieces = weeklyCrons(spans, away.name);
  return hazardCount(pieces, range) > 0 ? undefined : pieces;
}

/** Ways to write the week in windows that each stay within one day, best first. Not all of them are exact. */
export function* sameDayCandidates(week: readonly Span[], home: Zone, range: Span): Generator<Piece[]> {
  const open = aroundTheWeek(week);
  const ownHazards = hazardCount(weeklyCrons(week, home.name), range);
  for (const { before, after } of CUTS) {
    const days = MIDNIGHTS.flatMap((midnight) => clip(open, { from: midnight + after, to: midnight + DAY - before }));
    const holes = MIDNIGHTS.flatMap((midnight) => clip(open, { from: midnight - before, to: midnight + after }));
    const pieces = weeklyCrons(days, home.name);
    // H2O may pass the windows to KEDA, and KEDA gets a cut in a skipped or repeated hour wrong.
    if (hazardCount(pieces, range) > ownHazards) continue;
    if (holes.length === 0) {
      yield pieces;
      continue;
    }
    for (const name of [...FIXED_ZONES, ...COMPANION_ZONES]) {
      const bridges = bridge(holes, open, home, zoneOf(name), range);
      if (bridges) yield [...pieces, ...bridges];
    }
  }
}

/** The week cut at 23:59 with no bridge, as a user would cut it by hand. */
export function cutAtMidnight(week: readonly Span[], home: Zone): Piece[] {
  const open = aroundTheWeek(week);
  return weeklyCrons(
    MIDNIGHTS.flatMap((midnight) => clip(open, { from: midnight, to: midnight + DAY - 1 })),
    home.name,
  );
}
