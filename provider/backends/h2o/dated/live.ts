import { isDeepStrictEqual } from "node:util";
import { type Diagnostic, Failure, hasCode } from "../../../core/diagnostic.js";
import { clip, DAY, HOUR, type Minute, minuteOf, type Span } from "../../../core/time.js";
import type { Config, Override } from "../../../model/config.js";
import { DEFINITIONS, type Kind, type Purpose } from "../../../model/kinds.js";
import { isDue, isOverdue, OVERDUE_DAYS, type Renewal } from "../../../model/renewal.js";
import { compact } from "../../../model/unknown.js";
import { compileDated } from "../../../platforms/h2o/dated/index.js";
import { hasRole, isOld, isOwn } from "../../../platforms/h2o/dated/own-names.js";
import { isBetterKept } from "../../../platforms/h2o/dated/renewals.js";
import type { Change, Live } from "../../backend.js";
import { activeName, fromSent, type Received, withoutOverride } from "./receive.js";
import { type Save, type Sent, toSent } from "./send.js";

// When a renewal writes, and when it leaves a schedule as it is.

/** A renewal that would change no window, only its own due date, writes at most once a night. */
const LEAST_BETWEEN_EQUAL_WRITES = 20 * HOUR;

/** The stored renewal. It is not overdue if, on one of the last days, a renewal would have left the schedule alone. */
export function renewalAt(purpose: Purpose, onServer: Sent, received: Received, now: Minute): Renewal | undefined {
  const { renewal, config, record, handEdits } = received;
  const own = record?.renewal;
  if (!renewal || !isOverdue(renewal, now) || purpose !== "scaling" || handEdits.length > 0) return renewal;
  if (own === undefined || own.validUntil <= now - OVERDUE_DAYS * DAY || !config.enabled) return renewal;
  for (let at = now; at >= now - OVERDUE_DAYS * DAY; at -= DAY) {
    const fresh = compileDated(purpose, config, at, { waits: record?.waits });
    const kept = { windows: withoutOverride(onServer).windows, renewal: own };
    if (!("severity" in fresh) && isBetterKept(config, kept, fresh, at)) return { ...renewal, dueAt: at + 1 };
  }
  return renewal;
}

/** Whether time alone gives a renewal something to do. */
export function isTimeToRenew(onServer: Sent, { renewal }: Received, now: Minute): boolean {
  return isDue(renewal, now) || onServer.windows.some(isOld);
}

/** Whether the routes or the on-demand config have changed since the write, so that other windows are right now. */
export function isOutOfDate({ record }: Received, { now, waits = [], isOnDemand = false }: Save): boolean {
  if (record === undefined) return false;
  const coming = (spans: readonly Span[]): Span[] => clip(spans, { from: now, to: Infinity });
  return (record.isOnDemand && !isOnDemand) || !isDeepStrictEqual(coming(record.waits), coming(waits));
}

/** Whether sending `fresh` in place of `onServer` is worth a write. */
export function isImprovement(purpose: Purpose, onServer: Sent, received: Received, fresh: Sent, now: Minute): boolean {
  const own = received.record?.renewal;
  if (own === undefined || !received.config.enabled) return true;
  const real = ({ windows }: Sent): Sent["windows"] => windows.filter((window) => !hasRole(window, "data"));
  if (now < own.writtenAt + LEAST_BETWEEN_EQUAL_WRITES && isDeepStrictEqual(real(onServer), real(fresh))) return false;
  if (purpose === "routing") return true;
  const kept = { windows: withoutOverride(onServer).windows, renewal: own };
  const next = { windows: fresh.windows, renewal: fromSent(purpose, fresh).record?.renewal };
  return !isBetterKept(received.config, kept, next, now);
}

// Where the rest of the backend meets the windows that mlsched makes.

type Reply = Omit<Live<Kind>, "parent">;

/** H2O's reply, with the config and the override that mlsched's own windows stand for. */
export function decoded<R extends Reply>(kind: Kind, reply: R, time: Date = new Date()): R {
  const { purpose } = DEFINITIONS[kind];
  const { enabled, windows = [], preset }: Config = reply.config;
  if (purpose === undefined || !windows.some(isOwn)) return reply;
  const received = fromSent(purpose, { enabled, windows });
  const { exists, config, handEdits, override, record } = received;
  const now = minuteOf(time);
  const renewal = renewalAt(purpose, { enabled, windows }, received, now);
  const waits = record?.waits.filter(({ to }) => to > now) ?? [];
  const active = windows.find(({ name }) => name === reply.activeWindow);
  return {
    ...reply,
    ...compact({ handEdits: handEdits.length > 0 ? handEdits : undefined, override, renewal }),
    ...(waits.length > 0 && { waitsForRoute: waits }),
    exists,
    config: { ...config, ...(exists && preset && { preset }) },
    sentWindows: windows,
    activeWindow: active && activeName(received, active, now),
  };
}

/** For one of the two kinds of schedule. */
export const purposeOf = (kind: Kind): Purpose => DEFINITIONS[kind].purpose as Purpose;

export function unended({ override }: Reply, now: Minute): Override | undefined {
  return override && override.to > now ? override : undefined;
}

/** A renewal changes no field, so the preview has not compiled it. */
export function compileErrors<K extends Kind>(kind: K, { current, desired, now }: Change<K>): readonly Diagnostic[] {
  const { purpose } = DEFINITIONS[kind];
  try {
    if (purpose) toSent(desired, { purpose, now, override: unended(current, now) });
    return [];
  } catch (error) {
    if (error instanceof Failure) return error.diagnostics;
    throw error;
  }
}

const SCALING_FIX = "If H2O allows fewer windows, use fewer exceptions, counts and times of day.";

/** Each save sends every window again, so one deleted target blocks an apply. */
const ROUTING_FIX =
  "If a target was deleted, `mlsched status` shows what routes to it. If that is an override, remove it with `mlsched override --clear`. If it is a window or an exception, correct the code and apply it. If H2O allows fewer windows, use fewer exceptions.";

/** Adds to H2O's refusal of these windows what the user cannot know: they are not the ones in the code. */
export function explained(error: unknown, { windows = [] }: Partial<Sent>): unknown {
  if (!(error instanceof Failure && hasCode(error, "refused") && windows.some(isOwn))) return error;
  const isRouting = windows.some(({ target }) => target !== undefined);
  return new Failure(
    "refused",
    `${error.fault.problem} mlsched sent ${windows.length} cron windows, to hold the exceptions, the default count or an override. The windows that H2O had before are still in force.`,
    `${isRouting ? ROUTING_FIX : SCALING_FIX} Otherwise, correct what H2O's message describes.`,
  );
}
