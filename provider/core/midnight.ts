import { clockHazards } from "./hazards.js";
import { clip, subtract } from "./spans.js";
import { DAY, HOUR, type Span } from "./time.js";
import { aroundTheWeek, type Piece, weeklyCrons } from "./weekly.js";
import { type Zone, zoneOf } from "./zone.js";

// H2O's scaling windows end by 23:59, so an overnight one is cut there, and the minute left over is covered by a
// "bridge": one more window, in a zone where it is not midnight.

/** Minutes left to the bridge on each side of midnight. The wider cuts are for zones that change their clocks there. */
const CUTS = [
  { before: 1, after: 0 },
  { before: 1, after: HOUR },
  { before: HOUR + 1, after: 0 },
  { before: HOUR + 1, after: HOUR },
];

/** These come first, because no change of law moves them. They need room for the bridge to slide with the seasons. */
const FIXED_ZONES = ["UTC", "Etc/GMT+6", "Etc/GMT-6"];

/** Each changes its clocks on the same nights as some other zone. The servers' cron library is right in all of them. */
const COMPANION_ZONES = [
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

function offsetRange(zone: Zone, range: Span): [number, number] {
  const offsets = zone.stretches(range).map(({ offset }) => offset);
  return [Math.min(...offsets), Math.max(...offsets)];
}

/** Windows in `away` that cover `holes` in every season and stay inside `open`, if there can be any. */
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
  return pieces.some((piece) => clockHazards(piece, range).length > 0) ? undefined : pieces;
}

/** Ways to write the week in windows that each stay within one day, best first. Not all of them are exact. */
export function* sameDayCandidates(week: readonly Span[], home: Zone, range: Span): Generator<Piece[]> {
  const open = aroundTheWeek(week);
  const ownHazards = weeklyCrons(week, home.name).flatMap((piece) => clockHazards(piece, range)).length;
  for (const { before, after } of CUTS) {
    const days = MIDNIGHTS.flatMap((midnight) => clip(open, { from: midnight + after, to: midnight + DAY - before }));
    const holes = MIDNIGHTS.flatMap((midnight) => clip(open, { from: midnight - before, to: midnight + after }));
    const pieces = weeklyCrons(days, home.name);
    // A cut in a changed hour can be exact by H2O's rule and still wrong by KEDA's, which H2O may hand it to.
    if (pieces.flatMap((piece) => clockHazards(piece, range)).length > ownHazards) continue;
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

/** The week cut at 23:59 with no bridge, as one would cut it by hand. */
export function cutAtMidnight(week: readonly Span[], home: Zone): Piece[] {
  const open = aroundTheWeek(week);
  return weeklyCrons(
    MIDNIGHTS.flatMap((midnight) => clip(open, { from: midnight, to: midnight + DAY - 1 })),
    home.name,
  );
}
