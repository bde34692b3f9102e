import { parseClockTime, parseDays } from "../core/days.js";
import { type Diagnostic, errorAt, Fault, orThrow, under, warningAt } from "../core/diagnostic.js";
import { combineWeekly } from "../core/weekly.js";
import { formFaults, nameClash, sameEdges } from "../core/window-rules.js";
import type { CronTiming, WeeklyTiming } from "../core/window-types.js";
import { zoneCaution } from "../core/zone-name.js";
import { h2oScalingDoubt, h2oScalingRefusal } from "../platforms/h2o-windows.js";
import { type AnyWindow, type Draft, inZone } from "./inputs.js";
import type { Use } from "./prepare.js";
import { type Holed, hasUnknown, known, UNKNOWN } from "./unknown.js";

// The checks of windows that span several values, and need neither a clock nor a server.

type DraftWindow = Partial<Holed<CronTiming & WeeklyTiming & Omit<AnyWindow, "timezone">>>;

const weeklyValues = ({ days, opensAt, closesAt }: DraftWindow): unknown[] => [days, opensAt, closesAt];
const isGiven = (value: unknown): boolean => value !== undefined;
const isWeekly = (window: DraftWindow): boolean => weeklyValues(window).some(isGiven);

function draftWindows({ windows }: Draft): { index: number; window: DraftWindow }[] {
  return (known(windows) ?? []).flatMap((window, index) => (window === UNKNOWN ? [] : [{ index, window }]));
}

function checkForm(window: DraftWindow): Diagnostic[] {
  // A value that is not known may turn out to be null, as in a `dynamic` block that serves both forms.
  const forms = [[window.startCron, window.endCron], weeklyValues(window)];
  const mayBeAbsent = (values: unknown[]): boolean => !values.map(known).some(isGiven);
  if (forms.every((values) => values.some(isGiven)) && forms.some(mayBeAbsent)) return [];
  const faults = formFaults(window);
  if (faults.length > 0) return faults;
  const { days, opensAt, closesAt } = window;
  if (typeof opensAt !== "string" || typeof closesAt !== "string" || days === UNKNOWN) return [];
  const weekly = combineWeekly(
    days === undefined ? undefined : orThrow(parseDays(days), days),
    orThrow(parseClockTime(opensAt), opensAt),
    orThrow(parseClockTime(closesAt), closesAt),
  );
  return weekly instanceof Fault ? [errorAt([], { days, opensAt, closesAt }, weekly)] : [];
}

function checkCrons({ startCron, endCron, desiredReplicas }: DraftWindow, use: Partial<Use>): Diagnostic[] {
  if (typeof startCron !== "string" || typeof endCron !== "string") return [];
  const crons = { startCron, endCron };
  const same = sameEdges(crons);
  if (same) return [errorAt(["endCron"], endCron, same)];
  if (use.purpose !== "scaling" || use.platform !== "h2o") return [];
  const refusal = h2oScalingRefusal(crons, known(desiredReplicas));
  if (refusal) return [errorAt([], crons, refusal)];
  const doubt = h2oScalingDoubt(crons);
  return doubt ? [warningAt(["endCron"], endCron, doubt)] : [];
}

function checkZone({ timezone }: Pick<Draft, "timezone">): Diagnostic[] {
  const caution = typeof timezone === "string" && zoneCaution(timezone);
  return caution ? [warningAt(["timezone"], timezone, caution)] : [];
}

export function checkWindows(draft: Draft, use: Partial<Use>): Diagnostic[] {
  const windows = draftWindows(draft);
  const namesOf = (some: typeof windows): string[] => some.flatMap(({ window }) => known(window.name) ?? []);
  const weeklyNames = namesOf(windows.filter(({ window }) => isWeekly(window)));
  const each = windows.flatMap(({ index, window }, position) => {
    const name = known(window.name);
    const clash = name && nameClash(name, namesOf(windows.slice(0, position)), weeklyNames);
    const form = checkForm(window);
    return under(
      ["windows", index],
      [
        ...(clash ? [errorAt(["name"], name, clash)] : []),
        ...(form.length > 0 ? form : checkCrons(window, use)),
        ...checkZone(window),
      ],
    );
  });
  return [...checkZone(draft), ...each];
}

export function hasMalformedWindow(draft: Draft): boolean {
  return draftWindows(draft).some(({ window }) => checkForm(window).length > 0);
}

/** The windows whose times are known and well formed, each in its zone. Their other values may be holes. */
export function timedWindows(draft: Draft): { index: number; window: AnyWindow }[] {
  return draftWindows(draft).flatMap(({ index, window }) => {
    const { days, opensAt, closesAt, startCron, endCron, timezone = draft.timezone } = window;
    if (hasUnknown([days, opensAt, closesAt, startCron, endCron, timezone]) || checkForm(window).length > 0) return [];
    return [{ index, window: inZone({ ...window, name: known(window.name) ?? "" } as AnyWindow, known(timezone)) }];
  });
}
