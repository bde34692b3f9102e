import type { Deployment } from "../backends/backend.js";
import { windowName } from "../core/piece-names.js";
import { shortId } from "../model/ids.js";
import type { AnyConfig } from "../resources/meaning.js";
import { matching } from "../resources/names.js";
import type { Remembered } from "../resources/state.js";

/** A deployment that an endpoint's config names, and that cannot take traffic. */
export interface BrokenTarget {
  /** Absent for the default target. */
  readonly window?: string;
  readonly target: string;
  readonly state: "deleted" | "paused";
}

/** `remembered` gives the deleted ones their names. */
export function brokenTargets(
  config: AnyConfig,
  deployments: readonly Deployment[],
  remembered: readonly Remembered[] = [],
): BrokenTarget[] {
  const uses = new Map((config.windows ?? []).map(({ name, target }) => [windowName(name, config.windows), target]));
  return [...uses, [undefined, config.defaultTarget] as const].flatMap(([window, id]): BrokenTarget[] => {
    if (id === undefined) return [];
    const [found] = matching(id, deployments);
    if (found) return found.paused ? [{ window, target: found.name, state: "paused" }] : [];
    return [{ window, target: remembered.find((each) => each.id === id)?.name ?? shortId(id), state: "deleted" }];
  });
}
