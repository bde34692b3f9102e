import { FULL_DAY_NAMES, formatClock } from "../core/days.js";
import { capitalized } from "../core/text.js";
import { DAY, dateOf, type Minute, minuteOf, modulo } from "../core/time.js";

// How reports write times. A wall-clock time is a `Minute` plus its zone's offset. An instant is RFC 3339 text.

/** For example `Friday`. Sunday is both 0 and 7. */
export function dayName(day: number): string {
  return capitalized(FULL_DAY_NAMES[day % 7] as string);
}

/** The wall-clock time of an instant, in the instant's own offset. */
export function wallOf(instant: string): Minute {
  return minuteOf(new Date(`${instant.slice(0, 16)}Z`));
}

/** For example `Fri 2027-11-26 09:00`. */
export function wallInWords(wall: Minute): string {
  const date = dateOf(wall);
  return `${dayName(date.getUTCDay()).slice(0, 3)} ${date.toISOString().slice(0, 16).replace("T", " ")}`;
}

export function instantInWords(instant: string): string {
  return wallInWords(wallOf(instant));
}

/** For example `Mon 2027-01-04`. */
export function dateInWords(date: string): string {
  return instantInWords(`${date}T00:00`).slice(0, -6);
}

/** From one wall-clock time to another. The date is written only once if both times are on the same day. */
export function stretchInWords(from: Minute, to: Minute): string {
  const sameDay = Math.floor(from / DAY) === Math.floor((to - 1) / DAY);
  return `${wallInWords(from)} to ${sameDay ? formatClock(modulo(to, DAY) || DAY) : wallInWords(to)}`;
}
