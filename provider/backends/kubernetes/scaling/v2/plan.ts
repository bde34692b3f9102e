// The counts that a ScaledObject's entries ask for, and when. index.ts says why this must not change.

import { readDated } from "../../../../core/dates.js";
import type { Span } from "../../../../core/time.js";
import type { CronTiming } from "../../../../core/window.js";
import { type Autoscaling, type Bounds, ceilingOf, overrideBounds } from "../../../../model/autoscaling.js";
import { levelsOf } from "../../../../platforms/kubernetes.js";
import type { Entries, Entry } from "../entries.js";

/** The fewest and the most replicas. They differ only on demand or with autoscaling. */
export interface Range {
  readonly floor: number;
  readonly ceiling: number;
}

export interface PlannedWindow extends Range {
  readonly timing: Required<CronTiming>;
}

/** The first of `dated` and `windows` that is open applies. */
export interface Plan {
  /** The override, and then the exceptions. */
  readonly dated: readonly (Range & { readonly spans: readonly Span[] })[];
  readonly windows: readonly PlannedWindow[];
  readonly otherwise: Range;
  /** All of the above. */
  readonly ranges: readonly Range[];
  /** The counts above zero that the HPA must reach, lowest first. */
  readonly levels: readonly number[];
  readonly autoscaling?: Autoscaling;
  /** Absent unless it is enabled. */
  readonly onDemand?: Entry<"OnDemandConfig">;
}

/** A disabled schedule keeps its autoscaling, with the configured count as the floor. */
export function planOf(entries: Entries, configured: number): Plan {
  const stored = entries.DeploymentSchedule?.config;
  const { windows = [], exceptions = [], defaultReplicas } = stored?.enabled ? stored : {};
  const autoscaling = stored?.autoscaling;
  const onDemand = entries.OnDemandConfig?.config.enabled ? entries.OnDemandConfig : undefined;
  // KEDA has one minimum for every count above zero. On demand, that is the count to which a request wakes it.
  const awake = onDemand ? configured : 0;

  const rangeOf = (bounds: Bounds): Range => ({
    floor: bounds.desiredReplicas === 0 ? 0 : Math.max(awake, bounds.desiredReplicas),
    ceiling: Math.max(awake, autoscaling ? ceilingOf(bounds, autoscaling, Boolean(onDemand)) : bounds.desiredReplicas),
  });
  const overrides = (entries.Override ? [entries.Override.override] : []).map(({ from, to, desiredReplicas }) => ({
    spans: [{ from, to }],
    ...rangeOf(overrideBounds(desiredReplicas, autoscaling, [...exceptions, ...windows])),
  }));
  const dated = [...overrides, ...exceptions.map((each) => ({ spans: readDated(each).spans, ...rangeOf(each) }))];
  const planned = windows
    .map((timing) => ({ timing, ...rangeOf(timing) }))
    .sort((a, b) => b.timing.desiredReplicas - a.timing.desiredReplicas || b.ceiling - a.ceiling);
  const otherwise = rangeOf({ desiredReplicas: defaultReplicas ?? (onDemand ? 0 : configured) });

  const ranges = [...dated, ...planned, otherwise];
  const levels = levelsOf(
    ranges.flatMap(({ floor, ceiling }) => [floor || Math.min(ceiling, Math.max(awake, 1)), ceiling]),
  );
  return { dated, windows: planned, otherwise, ranges, levels, autoscaling, onDemand };
}

/**
 * The metric value that gives `count` replicas. For the lowest and highest level, the value is outside the HPA's
 * bounds. The HPA then uses the bound itself, to which its 10% tolerance does not apply.
 */
export function metricFor(count: number, { levels }: Plan): number {
  if (count === 0) return 0;
  if (count <= (levels[0] ?? 0)) return 1;
  return count === levels.at(-1) ? 2 * count : count;
}
