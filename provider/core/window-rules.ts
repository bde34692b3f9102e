import { type Diagnostic, errorAt, Fault } from "./diagnostic.js";
import { stemOf } from "./piece-names.js";
import { quote } from "./text.js";
import { cronMeaning } from "./window-meaning.js";
import type { CronTiming, WeeklyTiming } from "./window-types.js";

// What every backend demands of windows, whatever the date.

const CRON_KEYS = ["startCron", "endCron"] as const;
const WEEKLY_KEYS = ["opensAt", "closesAt"] as const;
const FORMS = "Write days, opensAt and closesAt, or else startCron and endCron.";

/** A window has one of the two forms, and both of that form's edges. */
export function formFaults(window: { readonly [Key in keyof (CronTiming & WeeklyTiming)]?: unknown }): Diagnostic[] {
  const isCron = window.startCron !== undefined || window.endCron !== undefined;
  const isWeekly = window.days !== undefined || window.opensAt !== undefined || window.closesAt !== undefined;
  if (isCron === isWeekly) {
    const problem = isCron ? "It mixes the weekly form and the cron form." : "It has no times.";
    return [errorAt([], undefined, new Fault("window-form", problem, FORMS))];
  }
  return (isCron ? CRON_KEYS : WEEKLY_KEYS)
    .filter((key) => window[key] === undefined)
    .map((key) => errorAt([key], undefined, new Fault("missing", "It is required.", FORMS)));
}

export function sameEdges({ startCron, endCron }: CronTiming): Fault | undefined {
  if (cronMeaning(startCron) !== cronMeaning(endCron)) return undefined;
  return new Fault(
    "same-edges",
    "The start and the end fire at the same times, so the window never opens.",
    "Write the time at which it closes.",
  );
}

/** `weeklyNames` are those of the schedule's weekly windows, whose pieces take further names on the server. */
export function nameClash(name: string, earlier: readonly string[], weeklyNames: readonly string[]): Fault | undefined {
  if (earlier.includes(name)) {
    return new Fault("duplicate-name", "An earlier window has this name.", "Give each window a name of its own.");
  }
  const stem = stemOf(name);
  if (stem === name || !weeklyNames.includes(stem)) return undefined;
  return new Fault(
    "duplicate-name",
    `This name is kept for a piece of the weekly window ${quote(stem)}.`,
    "Choose one that does not end in -part and a number.",
  );
}
