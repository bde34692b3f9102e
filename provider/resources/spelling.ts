import { isDeepStrictEqual } from "node:util";
import { parseClockTime, parseDays } from "../core/days.js";
import { Fault } from "../core/diagnostic.js";
import { parseDuration } from "../core/duration.js";
import { cronMeaning } from "../core/window-meaning.js";
import { zoneMeaning } from "../core/zone-name.js";

const MEANINGS: Readonly<Record<string, (text: string) => unknown>> = {
  startCron: cronMeaning,
  endCron: cronMeaning,
  days: parseDays,
  opensAt: parseClockTime,
  closesAt: parseClockTime,
  timezone: zoneMeaning,
  idleTimeout: parseDuration,
  coldStartTimeout: parseDuration,
};

/** Whether one value of the input `key` can stand for the other, whatever the inputs around them are. */
export function isRespelt(key: string, one: unknown, other: unknown): boolean {
  const meaningOf = MEANINGS[key];
  if (meaningOf === undefined || typeof one !== "string" || typeof other !== "string") return false;
  const meaning = meaningOf(one);
  return !(meaning instanceof Fault) && isDeepStrictEqual(meaning, meaningOf(other));
}
