import { checkDatedForm, checkSpan } from "../core/dates.js";
import { type Diagnostic, errorAt, Fault } from "../core/diagnostic.js";
import { LIMITS } from "../core/limits.js";
import { zoneOf } from "../core/zone.js";
import type { Draft } from "./shape.js";
import { UNKNOWN } from "./unknown.js";

// The checks of exceptions that look at more than one value. `parse` runs them.

const isKnown = (value: unknown): boolean => value !== undefined && value !== UNKNOWN;

/** `zone` is the exception's own zone, or else the schedule's. Paths start at the exception. */
export function checkExceptionTimes(exception: Draft, zone: unknown): Diagnostic[] {
  if (Object.keys(exception).length === 0) return [];
  const { dates, opensAt, closesAt } = exception;
  // An unknown value may turn out to be null, as in a Terraform `dynamic` block that serves both forms.
  const hasBothForms = dates !== undefined && (opensAt ?? closesAt) !== undefined;
  if (hasBothForms && !(isKnown(dates) && [opensAt, closesAt].some(isKnown))) return [];
  const ofForm = checkDatedForm(exception);
  if (ofForm.length > 0 || typeof opensAt !== "string" || typeof closesAt !== "string" || zone === UNKNOWN)
    return ofForm;
  return checkSpan(opensAt, closesAt, zoneOf(zone as string | undefined));
}

/** `earlier` are the schedule's windows, and the exceptions before this one. */
export function checkExceptionName({ name }: Draft, earlier: readonly Draft[]): Diagnostic[] {
  if (typeof name !== "string" || !earlier.some((other) => other.name === name)) return [];
  const fault = new Fault(
    "duplicate-name",
    "A window or an earlier exception has this name.",
    "Give each window and each exception its own name.",
  );
  return [errorAt(["name"], name, fault)];
}

export function checkDateCount(exceptions: readonly Draft[]): Diagnostic[] {
  const count = exceptions.reduce((sum, { dates }) => sum + (Array.isArray(dates) ? dates.length : 1), 0);
  if (count <= LIMITS.dates) return [];
  const fault = new Fault(
    "too-many",
    `The exceptions have ${count} dates and ranges in total.`,
    `Write at most ${LIMITS.dates}. Remove the past dates, or write days in a row as one range.`,
  );
  return [errorAt(["exceptions"], undefined, fault)];
}
