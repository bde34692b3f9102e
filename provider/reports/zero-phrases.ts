import { subtract, totalMinutes } from "../core/spans.js";
import { listInWords, plural } from "../core/text.js";
import type { Span } from "../core/time.js";
import { overlay, spansWhere } from "../core/timeline.js";
import { type Behaviour, type Destination, type Level, valuesOver } from "../model/behaviour.js";
import type { WindowSpec } from "../model/spec.js";
import { timesOfWeek, weeklyInWords } from "./difference-phrases.js";
import type { Stop } from "./review-json.js";
import { stretchInWords } from "./time-phrases.js";
import type { View } from "./view.js";

// Says when a change takes a deployment to zero, or leaves an endpoint with no target.

type Value = Partial<Level & Destination>;

const MOST_TIMES = 3;

const IS_STOPPED: Readonly<Record<Stop["how"], (value: Value) => boolean>> = {
  zero: ({ most }) => most === 0,
  "zero-when-idle": ({ least, most }) => least === 0 && most !== 0,
  detached: ({ state }) => state === "detached",
};

function firstFew(times: readonly string[]): string {
  const more = times.length - MOST_TIMES;
  return [...times.slice(0, MOST_TIMES), ...(more > 0 ? [`and ${plural(more, "more time")}`] : [])].join("; ");
}

/** `added` is the part of the week that the change stops. `all` also has the part that was stopped before. */
function everyWeek(added: readonly Span[], all: readonly Span[], view: View): string[] {
  if (added.length === 0) return [];
  if (totalMinutes(all) === totalMinutes([view.week])) return ["all week"];
  const inWords = (spans: readonly Span[]): string[] =>
    timesOfWeek(spans, view).map((weekly) => weeklyInWords(weekly).replace("Every day", "every day"));
  const [stopped, running] = [inWords(added), inWords(subtract([view.week], all))];
  const isShorter = running.length < stopped.length && totalMinutes(added) > totalMinutes(all) / 2;
  return isShorter ? [`at all times except ${listInWords(running)}`] : stopped;
}

export function stopsOf<W extends WindowSpec>(
  before: Behaviour<W, Value>,
  after: Behaviour<W, Value>,
  view: View,
): Stop[] {
  const repeats = ({ times }: W): boolean => times.repeatsWeekly;
  const onlyWeekly = (side: typeof before): typeof before => ({ ...side, windows: side.windows.filter(repeats) });
  const [weeklyBefore, weeklyAfter] = [onlyWeekly(before), onlyWeekly(after)];
  const hasDates = ![...before.windows, ...after.windows].every(repeats);

  return (Object.keys(IS_STOPPED) as Stop["how"][]).flatMap((how) => {
    const isStopped = IS_STOPPED[how];
    if (![undefined, ...after.windows].some((winner) => isStopped(after.valueUnder(winner)))) return [];
    const added = (was: typeof before, now: typeof before, range: Span): Span[] =>
      spansWhere(
        overlay<[Value, Value]>(valuesOver(was, range), valuesOver(now, range)),
        ([old, current]) => isStopped(current) && !isStopped(old) && old.most !== 0,
      );
    const stoppedIn = (side: typeof before, range: Span): Span[] => spansWhere(valuesOver(side, range), isStopped);
    const all = stoppedIn(weeklyAfter, view.week);
    const weekly = everyWeek(added(weeklyBefore, weeklyAfter, view.week), all, view);
    const usual = weekly.length > 0 && hasDates ? added(weeklyBefore, weeklyAfter, view.horizon) : [];
    const dated = weekly.length === 0 || hasDates ? subtract(added(before, after, view.horizon), usual) : [];
    const also = weekly.length > 0 ? "also " : "";
    const times = [...weekly, ...dated.map(({ from, to }) => also + stretchInWords(view.wall(from), view.wall(to)))];
    const stillRuns = usual.length > 0 && subtract(usual, stoppedIn(after, view.horizon)).length > 0;
    return times.length > 0 ? { how, when: firstFew(times) + (stillRuns ? ", but not on every date" : "") } : [];
  });
}
