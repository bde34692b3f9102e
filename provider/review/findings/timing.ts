import type { FindingCode } from "../../core/finding-codes.js";
import { clockHazards, engineDisagreement, type Hazard } from "../../core/hazards.js";
import { memo } from "../../core/memo.js";
import { quote } from "../../core/text.js";
import { DAY, modulo, type Span } from "../../core/time.js";
import type { Timeline } from "../../core/timeline.js";
import { weeklyCrons } from "../../core/weekly.js";
import { isOpen, weekOf } from "../../core/window.js";
import { timingMeaning } from "../../core/window-meaning.js";
import { isCronTiming, type Window } from "../../core/window-types.js";
import { zoneOf } from "../../core/zone.js";
import type { Behaviour } from "../behaviour.js";
import type { Routing, Scaling } from "../fleet.js";
import type { Found } from "./found.js";

// Findings in the times of one schedule's windows.

const hazards = memo<readonly Hazard[]>();

function hazardsOf(window: Window, horizon: Span): readonly Hazard[] {
  return hazards(`${timingMeaning(window)} ${window.timezone} ${isCronTiming(window)} ${horizon.from}`, () => {
    const crons = isCronTiming(window) ? [window] : weeklyCrons(weekOf(window), zoneOf(window.timezone).name);
    const [clock] = crons.flatMap((cron) => clockHazards(cron, horizon)).sort((a, b) => a.at - b.at);
    const disagreement = isCronTiming(window) ? engineDisagreement(window, horizon) : undefined;
    return [clock, disagreement].filter((hazard) => hazard !== undefined);
  });
}

export function hazardFindings(schedule: Scaling | Routing, windows: readonly Window[], horizon: Span): Found[] {
  return windows.flatMap((window) =>
    hazardsOf(window, horizon).map(({ at, fault }) => ({
      code: fault.code as FindingCode,
      resources: [schedule],
      subjects: [schedule.parent.id],
      window: window.name,
      problem: `Window ${quote(window.name)}: ${fault.problem}`,
      fix: fault.fix,
      when: at,
    })),
  );
}

/** From 23:59 or 00:00, to 00:00 or 00:01. */
function hugsMidnight({ from, to }: Span, { timezone }: Window): boolean {
  if (to - from > 2) return false;
  const sinceLastMinute = modulo(from + zoneOf(timezone).stretchAt(from).offset + 1, DAY);
  return sinceLastMinute + to - from <= 2;
}

/** One window closes at the end of a day and one opens at the start of the next, and the moment between is unlike both. */
export function midnightHoles<W extends Window>(
  schedule: Scaling | Routing,
  { valueUnder }: Behaviour<W, { readonly label: string }>,
  winners: Timeline<W | undefined>,
): Found[] {
  const found = new Map<W, Found & { when: Span[] }>();
  winners.forEach((hole, index) => {
    const closing: W | undefined = winners[index - 1]?.value;
    const opening: W | undefined = winners[index + 1]?.value;
    if (!closing || !opening || !hugsMidnight(hole, closing) || isOpen(closing, hole.from)) return;
    const between = valueUnder(hole.value);
    if (between === valueUnder(closing) || between === valueUnder(opening)) return;
    const next = opening === closing ? "it opens again" : `${quote(opening.name)} opens`;
    const finding = found.get(closing) ?? {
      code: "midnight-hole",
      resources: [schedule],
      subjects: [schedule.parent.id],
      window: closing.name,
      problem: `Window ${quote(closing.name)} closes at midnight just before ${next}. In between, ${quote(schedule.parent.name)} jumps to ${between.label === "detached" ? "being detached" : between.label}.`,
      fix: 'Write one weekly window across midnight, such as days: "mon-fri", opensAt: "20:00", closesAt: "07:00", or close at "24:00".',
      when: [],
    };
    finding.when.push(hole);
    found.set(closing, finding);
  });
  return [...found.values()];
}
