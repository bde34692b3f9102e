import { Fault } from "./diagnostic.js";
import { LIMITS, tooLong } from "./limits.js";
import { nearest, quote } from "./text.js";
import { DAY, HOUR } from "./time.js";

/** A weekday's number is its index in this list, as in a cron. */
export const FULL_DAY_NAMES: readonly string[] = [
  "sunday",
  "monday",
  "tuesday",
  "wednesday",
  "thursday",
  "friday",
  "saturday",
];
export const DAY_NAMES: readonly string[] = FULL_DAY_NAMES.map((name) => name.slice(0, 3));

const GROUPS = new Map([
  ["daily", "sun-sat"],
  ["weekday", "mon-fri"],
  ["weekdays", "mon-fri"],
  ["weekend", "sat-sun"],
  ["weekends", "sat-sun"],
]);
const EXAMPLES = 'Write names or ranges, such as "mon-fri", "sat,sun" or "daily".';

const ONE_DAY = 'Write one day, such as "fri 20:00". For several days, write them in `days`, and only the time here.';

/** Accepts `thu`, `Thurs.`, `Thursday` and `Thursdays`. `groups` are the other words that may stand in its place. */
function parseDay(text: string, groups: Iterable<string> = [], examples = EXAMPLES): number | Fault {
  const word = text.toLowerCase().replace(/\.$/, "");
  const day = FULL_DAY_NAMES.findIndex((name) => word.length >= 3 && `${name}s`.startsWith(word));
  if (day >= 0) return day;
  // "mon thru fri" is a range, and not three days.
  const likely = word === "thru" ? undefined : nearest(word, [...FULL_DAY_NAMES, ...DAY_NAMES, ...groups]);
  return new Fault("bad-days", `${quote(text)} is not a day.`, likely ? `Did you mean ${quote(likely)}?` : examples);
}

function notARange(item: string): Fault {
  const names = item.split("-");
  const isList = names.every((name) => !(parseDay(name) instanceof Fault));
  const fix = isList ? `For a list, write ${quote(names.join(","))}.` : EXAMPLES;
  return new Fault("bad-days", `${quote(item)} is not a range.`, fix);
}

/** Ascending weekdays, from a list of names and ranges. A range may wrap, as `fri-mon` does. */
export function parseDays(text: string): number[] | Fault {
  const long = tooLong(text, LIMITS.textLength);
  if (long) return long;
  const items = text
    .toLowerCase()
    .replace(/\s*\p{Dash}\s*|\s+to\s+/gu, "-")
    .split(/[\s,;]+/)
    .filter((item) => item !== "" && item !== "and");
  if (items.length === 0) return new Fault("bad-days", "No day is given.", EXAMPLES);

  const days = new Set<number>();
  for (const item of items) {
    const [firstName = "", lastName = firstName, ...more] = (GROUPS.get(item) ?? item).split("-");
    if (more.length > 0) return notARange(item);
    const [first, last] = [parseDay(firstName, item === firstName ? GROUPS.keys() : []), parseDay(lastName)];
    if (first instanceof Fault) return first;
    if (last instanceof Fault) return last;
    for (let day = first; day !== last; day = (day + 1) % 7) days.add(day);
    days.add(last);
  }
  return [...days].sort((a, b) => a - b);
}

/** Ascending numbers as a list, with three or more in a row as a range. */
export function formatRuns(values: readonly number[], spell: (value: number) => string): string {
  const runs: number[][] = [];
  for (const value of values) {
    const run = runs.at(-1);
    if (run?.at(-1) === value - 1) run.push(value);
    else runs.push([value]);
  }
  const words = runs.map((run) => run.map(spell));
  return words.map((run) => (run.length > 2 ? `${run[0]}-${run.at(-1)}` : run.join(","))).join(",");
}

/** As `days` is written, Monday first. */
export function formatDays(days: readonly number[]): string {
  const fromMonday = days.map((day) => day || 7).sort((a, b) => a - b);
  return days.length === 7 ? "daily" : formatRuns(fromMonday, (day) => DAY_NAMES[day % 7] as string);
}

/** As a cron's weekday field is written. */
export function formatCronDays(days: readonly number[]): string {
  return days.length === 7
    ? "*"
    : formatRuns(
        days.toSorted((a, b) => a - b),
        String,
      );
}

/** A time on the wall clock, as in `20:00` or `fri 20:00`. */
interface ClockTime {
  readonly day?: number;
  /** Minutes since midnight. `24:00` is 1440. */
  readonly minute: number;
}

const CLOCK_TIME =
  /^(?:(?<day>[a-z]+\.?),? ?)?(?<hour>\d\d?)(?:[:.](?<minute>\d\d)(?::00)?)? ?(?:(?<half>[ap])\.?m\.?)?$/;

export function parseClockTime(text: string): ClockTime | Fault {
  const long = tooLong(text, LIMITS.textLength);
  if (long) return long;
  const parts = CLOCK_TIME.exec(text.trim().toLowerCase().replace(/\s+/g, " "))?.groups;
  const [hour, pastHour] = [Number(parts?.hour), Number(parts?.minute ?? 0)];
  const minute = (parts?.half ? (hour % 12) + (parts.half === "p" ? 12 : 0) : hour) * HOUR + pastHour;
  const readable = parts?.half ? hour >= 1 && hour <= 12 : parts?.minute !== undefined;
  if (!readable || pastHour >= HOUR || minute > DAY) {
    return new Fault(
      "bad-time",
      "This is not a time of day.",
      'Write hours and minutes from "00:00" to "24:00", such as "07:30" or "fri 20:00".',
    );
  }
  if (parts?.day === undefined) return { minute };
  const day = parseDay(parts.day, [], ONE_DAY);
  return day instanceof Fault ? day : { day, minute };
}

export function formatClock(minuteOfDay: number): string {
  const pad = (value: number): string => String(value).padStart(2, "0");
  return `${pad(Math.floor(minuteOfDay / HOUR))}:${pad(minuteOfDay % HOUR)}`;
}
