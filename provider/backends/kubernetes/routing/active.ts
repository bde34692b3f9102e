// Which override, exception or window of a stored schedule applies at a time.

import { parseCron } from "../../../core/cron.js";
import { parseDateRange, parseDateTime } from "../../../core/date-text.js";
import { readDated } from "../../../core/dates.js";
import { Fault, inTerms } from "../../../core/diagnostic.js";
import { isActive } from "../../../core/evaluate.js";
import { winningRoutingWindow } from "../../../core/rules.js";
import { quote } from "../../../core/text.js";
import { minuteOf } from "../../../core/time.js";
import { parseZoneName } from "../../../core/zone-name.js";
import type { Schedule } from "./format.js";

export interface Active {
  readonly target: string;
  /** The name of the window or the exception. Absent for an override. */
  readonly name?: string;
  /** The override's reason. */
  readonly reason?: string;
}

function firstFault(subject: string, parsed: readonly unknown[]): Fault[] {
  const fault = parsed.find((each) => each instanceof Fault);
  if (!fault) return [];
  const { problem, fix } = fault.messages;
  return [new Fault(fault.code, (t) => `${subject} cannot be read. ${inTerms(problem, t)}`, fix)];
}

/** An exception cannot be read after a hand edit, or when this Node.js lacks its zone. */
export function exceptionFault({ exceptions = [] }: Schedule): Fault | undefined {
  return exceptions.flatMap(({ name, timezone, dates, opensAt = "", closesAt = "" }) => {
    const times = dates?.map((text) => parseDateRange(text)) ?? [parseDateTime(opensAt), parseDateTime(closesAt)];
    return firstFault(`Exception ${quote(name)}`, [...times, parseZoneName(timezone)]);
  })[0];
}

function windowFault({ windows }: Schedule): Fault | undefined {
  return windows.flatMap(({ name, startCron, endCron, timezone }) =>
    firstFault(`Window ${quote(name)}`, [parseCron(startCron), parseCron(endCron), parseZoneName(timezone)]),
  )[0];
}

/** An override applies even when the schedule is disabled, or cannot be read. */
export function activeAt(schedule: Schedule, now: Date): Active | undefined | Fault {
  const { enabled, override, exceptions = [], windows } = schedule;
  const minute = minuteOf(now);
  if (override && override.from <= minute && minute < override.to) return override;
  if (!enabled) return undefined;
  return (
    exceptionFault(schedule) ??
    windowFault(schedule) ??
    winningRoutingWindow<Active>([
      ...exceptions.filter((exception) => readDated(exception).isOpen(minute)),
      ...windows.filter((window) => isActive(window, now)),
    ])
  );
}
