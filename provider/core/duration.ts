import { Fault } from "./diagnostic.js";
import { LIMITS, tooLong } from "./limits.js";

const UNITS: readonly [RegExp, number][] = [
  [/^(ms|milliseconds?)$/, 0.001],
  [/^(s|secs?|seconds?)$/, 1],
  [/^(m|mins?|minutes?)$/, 60],
  [/^(h|hrs?|hours?)$/, 3600],
  [/^(d|days?)$/, 86_400],
];
const PART = /(\d+(?:\.\d+)?) *([a-z]+) */gy;
const EXAMPLES = '"90s", "15m" or "1h30m"';

/** Whole seconds, from text such as `90s`, `1h30m` or `15 minutes`. */
export function parseDuration(text: string): number | Fault {
  const long = tooLong(text, LIMITS.textLength);
  if (long) return long;
  const tidy = text.trim().toLowerCase().replace(/\s+/g, " ");
  if (/^\d+$/.test(tidy)) {
    const isInRange = Number(tidy) > 0 && Number(tidy) * 60 <= LIMITS.durationSeconds;
    const fix = isInRange ? `Write "${tidy}s" or "${tidy}m".` : `Write a duration such as ${EXAMPLES}.`;
    return new Fault("bad-duration", "The duration has no unit.", fix);
  }

  const parts = [...tidy.matchAll(PART)];
  const unitOf = (name = ""): number => UNITS.find(([pattern]) => pattern.test(name))?.[1] ?? Number.NaN;
  const exact = parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * unitOf(unit), 0);
  if (tidy === "" || Number.isNaN(exact) || parts.map(([part]) => part).join("") !== tidy) {
    return new Fault("bad-duration", "This is not a duration.", `Write a duration such as ${EXAMPLES}.`);
  }
  if (exact > LIMITS.durationSeconds) {
    return new Fault(
      "bad-duration",
      "The duration is too long.",
      `Write at most "${formatDuration(LIMITS.durationSeconds)}".`,
    );
  }
  const seconds = Math.round(exact);
  if (Math.abs(exact - seconds) < 1e-6) return seconds;
  return new Fault(
    "bad-duration",
    "The duration is not a whole number of seconds.",
    `Write "${formatDuration(Math.ceil(exact))}".`,
  );
}

export function formatDuration(seconds: number): string {
  const parts = [`${Math.floor(seconds / 3600)}h`, `${Math.floor(seconds / 60) % 60}m`, `${seconds % 60}s`];
  return parts.filter((part) => !/^0\D/.test(part)).join("") || "0s";
}
