import type { Diagnostic } from "../../../core/diagnostic.js";
import { Failure, hasCode } from "../../../core/diagnostic.js";
import { type Minute, minuteOf } from "../../../core/time.js";
import type { Config } from "../../../model/config.js";
import { DEFINITIONS, type Kind } from "../../../model/kinds.js";
import type { Override } from "../../../model/override.js";
import { hasMoreThanWindows } from "../../../model/spec.js";
import { compact } from "../../../model/unknown.js";
import { isOwn } from "../../../platforms/dated/own-names.js";
import type { Change, Live } from "../../backend.js";
import { activeName, fromSent } from "./receive.js";
import { type Sent, toSent } from "./send.js";

// Where the rest of the backend meets the windows that mlsched makes.

type Reply = Omit<Live<Kind>, "parent">;

/** H2O's reply, with the config and the override that mlsched's own windows stand for. */
export function decoded<R extends Reply>(kind: Kind, reply: R): R {
  const { purpose } = DEFINITIONS[kind];
  const { enabled, windows = [], preset }: Config = reply.config;
  if (purpose === undefined || !windows.some(isOwn)) return reply;
  const received = fromSent(purpose, { enabled, windows });
  const { exists, config, handEdits, override, renewal } = received;
  const active = windows.find(({ name }) => name === reply.activeWindow);
  return {
    ...reply,
    ...compact({ handEdits: handEdits.length > 0 ? handEdits : undefined, override, renewal }),
    exists,
    config: { ...config, ...(exists && preset && { preset }) },
    sentWindows: windows,
    activeWindow: active && activeName(received, active, minuteOf(new Date())),
  };
}

function unended({ override }: Reply, now: Minute): Override | undefined {
  return override && override.to > now ? override : undefined;
}

/**
 * The flag and the windows that a change must send. Undefined when neither the config nor the server has more than
 * plain windows. Throws when H2O cannot hold the config.
 */
export function sentFor<K extends Kind>(kind: K, { current, desired, now }: Change<K>): Sent | undefined {
  const { purpose } = DEFINITIONS[kind];
  const config: Config = desired;
  if (purpose === undefined || !(hasMoreThanWindows(config) || current.sentWindows)) return undefined;
  return toSent(config, { purpose, now, override: unended(current, now) });
}

/** A renewal changes no field, so the preview has not compiled it. */
export function compileErrors<K extends Kind>(kind: K, change: Change<K>): readonly Diagnostic[] {
  try {
    sentFor(kind, change);
    return [];
  } catch (error) {
    if (error instanceof Failure) return error.diagnostics;
    throw error;
  }
}

const SCALING_FIX =
  "If H2O allows fewer windows, use fewer exceptions, counts and times of day. If it wants each scaling cron to fire within 31 days, remove the dates that are further away.";

/** Each save sends every window again, so one deleted target blocks both an apply and an override. */
const ROUTING_FIX =
  "If a target was deleted, `mlsched status` shows what routes to it. If that is an override, remove it with `mlsched override --clear`. If it is a window or an exception, correct the code and apply it. If H2O allows fewer windows, use fewer exceptions.";

/** Adds to H2O's refusal of these windows what the user cannot know: they are not the ones in the code. */
export function explained(error: unknown, { windows }: Sent): unknown {
  if (!(error instanceof Failure && hasCode(error, "refused") && windows.some(isOwn))) return error;
  const isRouting = windows.some(({ target }) => target !== undefined);
  return new Failure(
    "refused",
    `${error.fault.problem} mlsched sent ${windows.length} cron windows, to hold the exceptions, the default count or an override. The windows that H2O had before are still in force.`,
    `${isRouting ? ROUTING_FIX : SCALING_FIX} Otherwise, correct what H2O's message describes.`,
  );
}
