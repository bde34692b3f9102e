import { Fault } from "../core/diagnostic.js";
import { parseDuration } from "../core/duration.js";
import { FINDING_CODES } from "../core/finding-codes.js";
import { checkWhole, LIMITS, tooLong } from "../core/limits.js";
import { nearest, quote } from "../core/text.js";

// Checks of the single values that have no parser of their own in the core.

export function checkName(text: string): Fault | undefined {
  if (text.trim() === "") return new Fault("blank", "It is blank.", "Write a name.");
  return tooLong(text, LIMITS.nameLength);
}

export function checkPort(value: number): Fault | undefined {
  return checkWhole(value, "bad-port", 1, 65_535);
}

export function checkTimeout(text: string): Fault | number {
  const seconds = parseDuration(text);
  if (seconds !== 0) return seconds;
  return new Fault(
    "bad-duration",
    "A timeout cannot be zero.",
    'Write at least "1s", or leave it out for the default.',
  );
}

export function checkFindingCode(code: string): Fault | undefined {
  if (FINDING_CODES.some((each) => each === code)) return undefined;
  const likely = nearest(code, FINDING_CODES);
  const fix = likely ? `Did you mean ${quote(likely)}?` : `Write one of ${FINDING_CODES.join(", ")}.`;
  return new Fault("unknown-finding", "No finding has this code.", fix);
}
