import { parseDateRange, WRITE_DATE_AS_TEXT } from "../date-text.js";
import { checkDatedForm, checkSpan } from "../dates.js";
import { errorAt, Failure, Fault, type Path, throwErrors, under } from "../diagnostic.js";
import { type Minute, minuteOf } from "../time.js";
import { parseWeekly } from "../weekly.js";
import type { DatedTiming } from "../window.js";
import { type CronTiming, checkForm, type Timing, type WeeklyTiming } from "../window.js";
import { zoneOf } from "../zone.js";

// Checks of the arguments of `mlsched/core`, which plain JavaScript can call with anything.

const YEAR_10000 = Date.UTC(10_000, 0);

export function refuse(path: Path, value: unknown, fault: Fault | undefined): void {
  if (fault) throw new Failure([errorAt(path, value, fault)]);
}

function refuseType(path: Path, value: unknown, wanted: string, example: string): void {
  const fix = `Write a value such as ${example}.`;
  if (value === undefined) refuse(path, value, new Fault("missing", "This argument is required.", fix));
  refuse(path, value, new Fault("wrong-type", `The value must be ${wanted}.`, fix));
}

export function requireText(path: Path, value: unknown, example: string): void {
  if (value instanceof Date)
    refuse(path, value, new Fault("wrong-type", "The value must be text.", WRITE_DATE_AS_TEXT));
  if (typeof value !== "string") refuseType(path, value, "text", `"${example}"`);
}

/** `key` may be left out of the object at `path`. */
export function allowText(path: Path, key: string, value: unknown, example: string): void {
  if (value !== undefined && typeof value !== "string") requireText([...path, key], value, example);
}

export function requireObject(path: Path, value: unknown, example: string): void {
  if (typeof value !== "object" || value === null) refuseType(path, value, "an object", example);
}

/** Unknown keys are allowed, except one that looks like `timezone`: ignoring it would silently mean UTC. */
export function allowZone(path: Path, given: { readonly timezone?: string }): void {
  allowText(path, "timezone", given.timezone, "Europe/Berlin");
  if (given.timezone !== undefined) return;
  const misspelt = Object.entries(given).find(([key]) => key !== "timezone" && /zone|^tz$/i.test(key));
  if (misspelt === undefined) return;
  const [key, value] = misspelt;
  refuse([...path, key], value, new Fault("unknown-key", "There is no such input.", "Did you mean timezone?"));
}

export function minuteGiven(name: string, date: Date): Minute {
  if (typeof date?.getTime !== "function") refuseType([name], date, "a Date", 'new Date("2027-01-04T09:00Z")');
  if (Math.abs(date.getTime()) < YEAR_10000) return minuteOf(date);
  const problem = "This is an invalid Date, or thousands of years away.";
  throw new Failure([errorAt([name], undefined, new Fault("bad-time", problem, "Give a valid Date."))]);
}

/** Checks only the types. `parseTimes` checks the values. */
export function requireWindow(path: Path, window: Timing): void {
  requireObject(path, window, '{ days: "mon-fri", opensAt: "09:00", closesAt: "17:00" }');
  const { dates } = window as DatedTiming;
  if (dates !== undefined) {
    refuse([...path, "dates"], dates, new Fault("unknown-key", "A window has no dates.", "Put them in an exception."));
  }
  const errors = checkForm(window);
  if (errors.length > 0) throw new Failure(under(path, errors));
  const { startCron, endCron, days, opensAt, closesAt } = window as Partial<CronTiming & WeeklyTiming>;
  allowText(path, "startCron", startCron, "0 9 * * 1-5");
  allowText(path, "endCron", endCron, "0 17 * * 1-5");
  allowText(path, "days", days, "mon-fri");
  allowText(path, "opensAt", opensAt, "09:00");
  allowText(path, "closesAt", closesAt, "17:00");
  allowZone(path, window);
}

export function requireWindows(windows: readonly Timing[]): void {
  if (!Array.isArray(windows)) refuseType(["windows"], windows, "a list", "[window]");
  for (const [index, window] of windows.entries()) {
    requireWindow(["windows", index], window);
    const { days, opensAt, closesAt } = window as WeeklyTiming;
    const weekly = opensAt === undefined ? undefined : parseWeekly({ days, opensAt, closesAt });
    if (weekly instanceof Fault) refuse(["windows", index], { days, opensAt, closesAt }, weekly);
  }
}

export function requireRoutes(windows: readonly (Timing & { readonly targetDeployment: string })[]): void {
  requireWindows(windows);
  for (const [index, { targetDeployment }] of windows.entries()) {
    requireText(["windows", index, "targetDeployment"], targetDeployment, "scorer-gpu");
  }
}

/** An exception has dates, or an opening time that names a year. */
export function isException(given: Timing | DatedTiming): boolean {
  const { dates, opensAt } = (given ?? {}) as DatedTiming;
  return dates !== undefined || (typeof opensAt === "string" && /\d{4}/.test(opensAt) && !("days" in given));
}

/** `zone` is the schedule's. */
export function requireException(path: Path, exception: DatedTiming, zone?: string): void {
  requireObject(path, exception, '{ dates: ["2027-03-26"] }');
  throwErrors(under(path, checkDatedForm(exception)));
  allowZone(path, exception);
  const { dates, opensAt = "", closesAt = "", timezone = zone } = exception;
  if (dates === undefined) {
    requireText([...path, "opensAt"], opensAt, "2027-11-25 22:00");
    requireText([...path, "closesAt"], closesAt, "2027-11-26 06:00");
    throwErrors(under(path, checkSpan(opensAt, closesAt, zoneOf(timezone))));
    return;
  }
  if (!Array.isArray(dates)) refuseType([...path, "dates"], dates, "a list", '["2027-03-26"]');
  for (const [index, date] of dates.entries()) {
    requireText([...path, "dates", index], date, "2027-03-26");
    const range = parseDateRange(date);
    if (range instanceof Fault) refuse([...path, "dates", index], date, range);
  }
}

/** Ignoring one of these keys would give a wrong answer. */
const MISSPELT = [
  ["exceptions", /^(exceptions?|holidays?)$/i],
  ["defaultReplicas", /^default_?replicas?$/i],
] as const;

/** The exceptions and the zone of a schedule. */
export function requireSchedule(schedule: {
  readonly exceptions?: readonly DatedTiming[];
  readonly timezone?: string;
}): void {
  // A list here is the exceptions themselves. Ignoring them would give a wrong answer.
  requireObject(["schedule"], Array.isArray(schedule) ? "a list" : schedule, "{ exceptions }");
  allowZone([], schedule);
  for (const [key, value] of Object.entries(schedule)) {
    const meant = MISSPELT.find(([name, pattern]) => key !== name && pattern.test(key))?.[0];
    if (meant) refuse([key], value, new Fault("unknown-key", "There is no such input.", `Did you mean ${meant}?`));
  }
  const { exceptions = [], timezone } = schedule;
  if (!Array.isArray(exceptions)) refuseType(["exceptions"], exceptions, "a list", "[exception]");
  for (const [index, exception] of exceptions.entries()) requireException(["exceptions", index], exception, timezone);
}

export function requireRouting(schedule: {
  readonly exceptions?: readonly (DatedTiming & { readonly targetDeployment: string })[];
  readonly timezone?: string;
}): void {
  requireSchedule(schedule);
  for (const [index, { targetDeployment }] of (schedule.exceptions ?? []).entries()) {
    requireText(["exceptions", index, "targetDeployment"], targetDeployment, "scorer-cpu");
  }
}
