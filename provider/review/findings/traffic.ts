import { nextRoute } from "../../core/rules.js";
import type { Span } from "../../core/time.js";
import type { Segment, Timeline } from "../../core/timeline.js";
import { overlay } from "../../core/timeline.js";
import type { Level } from "../behaviour.js";
import type { TargetWindow } from "../fleet.js";
import type { Router, Workload } from "../subjects.js";

/**
 * Whether an endpoint would move onto a deployment. It is `starting` for the first minute after it had no replica,
 * because a pod is never ready at once, and `asleep` where H2O may have put it to sleep.
 */
export type Health = "up" | "starting" | "asleep" | "zero";

export function healthOf(levels: Timeline<Level>, { platform, onDemand }: Workload): Timeline<Health> {
  const segments: Segment<Health>[] = [];
  for (const { from, to, value } of levels) {
    const health = value.most === 0 ? "zero" : value.least === 0 && platform === "h2o" ? "asleep" : "up";
    const previous = segments.at(-1)?.value;
    const heldUntilReady = platform === "kubernetes" && onDemand?.enabled;
    const starts = health === "up" && (previous === "zero" || previous === "asleep") && !heldUntilReady;
    if (starts) segments.push({ from, to: from + 1, value: "starting" });
    if (from + Number(starts) < to) segments.push({ from: from + Number(starts), to, value: health });
  }
  return segments;
}

export interface Flow extends Span {
  readonly window: TargetWindow | undefined;
  /** Who has the traffic. Absent while the endpoint is detached. */
  readonly target: string | undefined;
  readonly health: Health;
  /** That of the window's target, while the move onto it waits. */
  readonly waitsOn: Health | undefined;
}

/** Stands for a default target that is not known. */
export const SOME_TARGET = "";

/** Where the traffic really goes, given that a move onto a window's target waits for it. A target left out is up. */
export function flowsOf(
  { defaultTarget }: Router,
  winners: Timeline<TargetWindow | undefined>,
  targets: ReadonlyMap<string, Timeline<Health>>,
): Flow[] {
  const places = new Map([...targets.keys()].map((id, index) => [id, index + 1]));
  const fallback = defaultTarget === undefined ? SOME_TARGET : defaultTarget?.id;
  let current = fallback;
  return overlay<[TargetWindow | undefined, ...Health[]]>(winners, ...targets.values()).map(({ from, to, value }) => {
    const [window] = value;
    const healthAt = (id = SOME_TARGET): Health => (value[places.get(id) ?? value.length] as Health) ?? "up";
    const { target, waitingFor } = nextRoute({
      windowTarget: window?.target.id,
      defaultTarget: fallback,
      current,
      exists: () => true,
      isHealthy: (id) => healthAt(id) === "up",
    });
    current = target;
    const waitsOn = waitingFor === undefined ? undefined : healthAt(waitingFor);
    return { from, to, window, target, health: healthAt(target), waitsOn };
  });
}
