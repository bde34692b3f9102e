// A hold keeps a workload above zero, whatever its schedule says: while it has an endpoint's traffic, or while it is on
// demand and nothing can wake it, or just before on-demand ends. A hold is made of annotations, because a change of the
// spec would restart KEDA's scalers. Running controllers read them, so they must not change.

import { PREFIX, withKeys } from "./annotations.js";
import type { Labels, ScaledObject } from "./objects.js";
import { addOnNamespaceOf, FORCE_ACTIVATION, flagsOn, PAUSED_REPLICAS } from "./workload.js";

/** "hold", "accepted" or "on-demand". Absent on an object that an earlier release wrote, which is never held. */
export const AT_ZERO = `${PREFIX}at-zero`;
/** Says that mlsched added KEDA's annotation, and a person did not. It is "true", or the time when the hold ends. */
export const HELD = `${PREFIX}held`;

const annotationsOf = ({ metadata }: ScaledObject): Labels => metadata.annotations ?? {};
const isForced = (object: ScaledObject): boolean => flagsOn(object).includes(FORCE_ACTIVATION);

/** Whether the workload's schedule accepts `routes-to-zero`. */
export function isZeroAccepted(object: ScaledObject): boolean {
  return annotationsOf(object)[AT_ZERO] === "accepted";
}

/** A workload that is on demand must sleep, and a pinned count beats a hold. */
export function mayHold(object: ScaledObject): boolean {
  const { [AT_ZERO]: atZero, [PAUSED_REPLICAS]: pinned } = annotationsOf(object);
  return atZero === "hold" && pinned === undefined && addOnNamespaceOf(object) === undefined;
}

function isOnDemand(object: ScaledObject): boolean {
  const { [AT_ZERO]: atZero, [PAUSED_REPLICAS]: pinned } = annotationsOf(object);
  return atZero === "on-demand" && pinned === undefined;
}

/** How long a hold outlasts the last failed poll, and how much of that must be left. A failing poll can take 100 s. */
const HOLD_MS = { whole: 180_000, least: 120_000 };
/** An edit can make one poll fail. Reports that are closer than `apartMs` come from the same poll. */
const FAILED_POLLS = { least: 3, apartMs: 5000 };

/**
 * The on-demand workloads whose polls keep failing. While the add-on's scaler is down, no request wakes them, and with a
 * formula KEDA opens no window either. KEDA shows each failure only for a moment, so every version must be noted.
 */
export class FailedPolls {
  readonly #byName = new Map<string, { readonly count: number; readonly last: number }>();

  note(object: ScaledObject, now: Date): void {
    const ready = object.status?.conditions?.find(({ type }) => type === "Ready");
    if (!isOnDemand(object) || !ready?.reason?.endsWith("TriggerError")) return;
    const at = now.getTime();
    for (const [name, { last }] of this.#byName) if (at - last > HOLD_MS.least) this.#byName.delete(name);
    const { count = 0, last = -Infinity } = this.#byName.get(object.metadata.name) ?? {};
    if (at - last >= FAILED_POLLS.apartMs) this.#byName.set(object.metadata.name, { count: count + 1, last: at });
  }

  /** The time of the last failure, if there were enough of them. */
  lastOf({ metadata }: ScaledObject): number | undefined {
    const failed = this.#byName.get(metadata.name);
    return failed && failed.count >= FAILED_POLLS.least ? failed.last : undefined;
  }
}

/** The end only moves forward, so two replicas that saw different failures do not undo each other's writes. */
function endOfHold(object: ScaledObject, now: Date, neededAt = -Infinity): string | undefined {
  const stored = Date.parse(annotationsOf(object)[HELD] ?? "") || 0;
  const end = stored < neededAt + HOLD_MS.least ? neededAt + HOLD_MS.whole : stored;
  return isOnDemand(object) && end > now.getTime() ? new Date(end).toISOString() : undefined;
}

export function isHeld(object: ScaledObject): boolean {
  return HELD in annotationsOf(object) && isForced(object);
}

/**
 * The object with a hold if it needs one, or else without. It is the same object if nothing changes. An on-demand
 * workload is held for some minutes after `neededAt`.
 */
export function withHold(
  object: ScaledObject,
  hasTraffic: boolean,
  now: Date = new Date(),
  neededAt?: number,
): ScaledObject {
  const marked = annotationsOf(object)[HELD];
  const mark = hasTraffic && mayHold(object) ? "true" : endOfHold(object, now, neededAt);
  // A person's own annotation is left as it is.
  if (mark ? isForced(object) && (marked ?? mark) === mark : marked === undefined) return object;
  const annotations = withKeys(object.metadata.annotations, { [HELD]: mark, [FORCE_ACTIVATION]: mark && "true" });
  return { ...object, metadata: { ...object.metadata, annotations } };
}
