import type { Minute, Span } from "../core/time.js";

// A server whose crons have no year holds dated schedules only for a time. They must be written again before then.

/** How long before `validUntil` a renewal is due, at the latest. */
export const RENEWAL_DAYS = 60;

export interface Renewal {
  readonly writtenAt: Minute;
  /** From then on, an apply writes the schedule again even if its code has not changed. */
  readonly dueAt: Minute;
  /** The server's windows are exact at every minute before this. */
  readonly validUntil: Minute;
}

export function isDue(renewal: Renewal | undefined, now: Minute): boolean {
  return renewal !== undefined && now >= renewal.dueAt;
}

/** What a server holds after one write of a schedule, if nobody ever renews it. */
export interface Held {
  readonly renewal: Renewal;
  /** For each exception, in order: those of its spans that the write sends. */
  readonly sent: readonly (readonly Span[])[];
  /** The first time at which the server differs from the code. A value is a count or a target. */
  firstFault(): (Span & { readonly held?: number | string; readonly meant?: number | string }) | undefined;
}
