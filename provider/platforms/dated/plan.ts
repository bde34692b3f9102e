import { type DatedTimes, readDated } from "../../core/dates.js";
import type { Fault } from "../../core/diagnostic.js";
import { clip } from "../../core/spans.js";
import type { Minute, Span } from "../../core/time.js";
import type { Piece } from "../../core/weekly.js";
import { readTimes, type Times } from "../../core/window.js";
import type { ConfigException } from "../../model/config.js";
import type { Renewal } from "../../model/renewal.js";

// What the two compilers share. A plan has no names and no targets, so that similar schedules can share one.

/** A place in a config. */
export interface Origin {
  readonly list: "exceptions" | "windows" | "defaultReplicas";
  readonly index: number;
}

/** A window or an exception. Its value is a count, or a number that stands for a target. */
export interface Rule {
  readonly origin: Origin;
  readonly times: Times;
  readonly value: number;
}

export interface Plan {
  /** The windows that the compiler made. Routing windows are in order, and go before the config's own. */
  readonly made: readonly { readonly piece: Piece; readonly origin: Origin }[];
  /** The indexes of the config's windows that are not sent as they are. */
  readonly replaced: readonly number[];
  /** A count that some window holds at all times. */
  readonly baseCount?: number;
  /** Absent when the windows are exact for ever. */
  readonly renewal?: Renewal;
  /** For each exception, the spans that the windows hold. */
  readonly sent: readonly (readonly Span[])[];
}

/** With no origin, it is about the whole schedule. */
export interface Refusal {
  readonly origin?: Origin;
  readonly fault: Fault;
}

/** When a schedule is compiled. */
export interface Clock {
  /** The windows are exact from then on. */
  readonly now: Minute;
  /** Decides which routing exceptions are sent. It is before `now` when a write must not renew the schedule. */
  readonly writtenAt: Minute;
}

export function timesOfException({ dates, opensAt, closesAt, timezone }: ConfigException): DatedTimes {
  return readDated({ dates, opensAt, closesAt, timezone });
}

export function timesOfPiece({ startCron, endCron, timezone }: Piece): Times {
  return readTimes({ startCron, endCron, timezone });
}

/** The same exception, open only in `spans`. */
export function limitedTo(times: Times, spans: readonly Span[]): Times {
  return { ...times, openSpans: (range) => clip(spans, range) };
}
