import { subtract, union } from "../../core/spans.js";
import { DAY, type Minute, type Span } from "../../core/time.js";
import { MUST_FIRE_WITHIN_DAYS } from "../h2o-windows.js";
import { CLOCK_SKEW_MINUTES } from "./already-open.js";

// When H2O can be sent a routing exception. A scaling exception that follows its route obeys the same rule, so one
// renewal sends both.

const REACH = MUST_FIRE_WITHIN_DAYS * DAY - CLOCK_SKEW_MINUTES;

/** A longer span is sent in steps of this length. That leaves 17 days to send each step before it begins. */
const STEP = 14 * DAY;

export interface Sendable {
  /** It leaves out what ended before the write. */
  readonly sent: readonly Span[];
  readonly unsent: readonly Span[];
  /** When more can be sent. Infinity when nothing is left. */
  readonly nextAt: Minute;
}

export function sendable(spans: readonly Span[], writtenAt: Minute): Sendable {
  const coming = spans.filter(({ to }) => to > writtenAt);
  const reach = writtenAt + REACH;
  const wholeSteps = (from: Minute): Minute => from + Math.max(0, Math.floor((reach - from) / STEP)) * STEP;
  const sent = union(coming.map(({ from, to }) => ({ from, to: to <= reach ? to : wholeSteps(from) })));
  const unsent = subtract(coming, sent);
  const [next] = unsent;
  return { sent, unsent, nextAt: next ? Math.min(next.to, next.from + STEP) - REACH : Infinity };
}

/**
 * The same for a scaling exception that follows its route. Where only the first steps of a span are sent, it ends a day
 * before the route does. If nobody renews, the deployment is then running again when the traffic comes back.
 */
export function sendableWithRoute(spans: readonly Span[], writtenAt: Minute): Sendable {
  const route = sendable(spans, writtenAt);
  const isCut = ({ to }: Span): boolean => to === route.unsent[0]?.from;
  return { ...route, sent: route.sent.map((span) => (isCut(span) ? { from: span.from, to: span.to - DAY } : span)) };
}
