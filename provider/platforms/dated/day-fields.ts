import { formatCronDays, formatRuns } from "../../core/days.js";
import { groupBy } from "../../core/groups.js";

// Writes a set of days as the three day fields of as few crons as possible.

export interface CalendarDay {
  /** From 1 to 12. */
  readonly month: number;
  readonly date: number;
  /** Sunday is 0. */
  readonly weekday: number;
}

/** A day that is in neither list may fire or not. */
export interface WantedDays {
  readonly required: readonly CalendarDay[];
  readonly forbidden: readonly CalendarDay[];
}

const WEEKDAYS = [0, 1, 2, 3, 4, 5, 6];
const MONTHS = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12];

/** A weekday that is required this often in a month is written as a weekday, even if it is rare in the other months. */
const MOST_OF_A_MONTH = 3;

const countOn = (days: readonly CalendarDay[], weekday: number): number =>
  days.reduce((count, day) => count + (day.weekday === weekday ? 1 : 0), 0);

/**
 * A cron with both dates and weekdays fires on either. So a weekday that no forbidden day touches stays a weekday, and
 * is right in every year. Only the other days of that month are listed as dates.
 */
export function dayFields({ required, forbidden }: WantedDays): string[] {
  const usual = WEEKDAYS.filter((weekday) => countOn(required, weekday) > countOn(forbidden, weekday));
  const months = MONTHS.map((month) => {
    const [wanted = [], unwanted = []] = [required, forbidden].map((days) => days.filter((day) => day.month === month));
    const weekdays = WEEKDAYS.filter(
      (weekday) =>
        countOn(unwanted, weekday) === 0 && (usual.includes(weekday) || countOn(wanted, weekday) >= MOST_OF_A_MONTH),
    );
    const dates = new Set(wanted.filter(({ weekday }) => !weekdays.includes(weekday)).map(({ date }) => date));
    return { month, weekdays, dates: [...dates].sort((a, b) => a - b) };
  });
  const firing = months.filter(({ dates, weekdays }) => dates.length + weekdays.length > 0);
  return [...groupBy(firing, ({ dates, weekdays }) => `${dates} ${weekdays}`).values()].map((group) => {
    const { dates, weekdays } = group[0] as (typeof group)[number];
    const inMonths = group.map(({ month }) => month);
    const monthField = inMonths.length === MONTHS.length ? "*" : formatRuns(inMonths, String);
    return `${formatRuns(dates, String) || "*"} ${monthField} ${formatCronDays(weekdays) || "*"}`;
  });
}
