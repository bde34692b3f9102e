import { memo } from "../core/memo.js";
import { onDemandReplicas, scheduledReplicas, winningRoutingWindow, winningScalingWindow } from "../core/rules.js";
import { plural, printable } from "../core/text.js";
import type { Span } from "../core/time.js";
import { type Timeline, timeline } from "../core/timeline.js";
import type { ScalingWindow, Window } from "../core/window-types.js";
import type { Count, Target } from "../reports/review-json.js";
import type { TargetWindow } from "./fleet.js";
import type { Router, Workload } from "./subjects.js";

// Equal levels and equal destinations are one object, so that timelines can compare them with ===.

export type Level = Omit<Count, keyof Span>;
export type Destination = Omit<Target, keyof Span>;

/** How a deployment or an endpoint turns its windows into a count or a target. */
export interface Behaviour<W extends Window, Value> {
  /** None while the schedule is disabled. */
  readonly windows: readonly W[];
  winner(open: readonly W[]): W | undefined;
  valueUnder(winner: W | undefined): Value;
}

const levels = memo<Level>();

function levelLabel(least: number | null, most: number | null): string {
  if (least === null) return "the configured count";
  if (most === null) return `${least} to the configured count, on demand`;
  return least === most ? plural(most, "replica") : `${least} to ${plural(most, "replica")}, on demand`;
}

function level(idle: number, awake: number): Level {
  const [least, most] = [Number.isNaN(idle) ? null : idle, Number.isNaN(awake) ? null : awake];
  return levels(`${least} ${most}`, () => ({ label: levelLabel(least, most), least, most }));
}

export function scalingOf(workload: Workload): Behaviour<ScalingWindow, Level> {
  // NaN carries a count that is not known through the rules, to whichever results depend on it.
  const { schedule, onDemand, paused, platform, replicas = Number.NaN } = workload;
  const known = new Map<ScalingWindow | undefined, Level>();
  const windows = schedule?.enabled && !paused ? schedule.windows : [];
  for (const winner of [undefined, ...windows]) {
    const count = paused ? 0 : scheduledReplicas(winner, replicas);
    const { idle, awake } =
      onDemand?.enabled && !paused ? onDemandReplicas(winner, replicas, platform) : { idle: count, awake: count };
    known.set(winner, level(idle, awake));
  }
  return { windows, winner: winningScalingWindow, valueUnder: (winner) => known.get(winner) as Level };
}

const DETACHED: Destination = { label: "detached", state: "detached" };
const UNKNOWN_DEFAULT: Destination = { label: "the default target", state: "unknown" };
const destinations = new WeakMap<Workload, Destination>();

/** `workloads` gives each target one name, so pass the same for two endpoints that are to be compared. */
export function routingOf(
  { schedule, defaultTarget }: Router,
  workloads: ReadonlyMap<string, Workload>,
): Behaviour<TargetWindow, Destination> {
  return {
    windows: schedule?.enabled ? schedule.windows : [],
    winner: winningRoutingWindow,
    valueUnder(winner) {
      const target = winner?.target ?? defaultTarget;
      if (!target) return target === null ? DETACHED : UNKNOWN_DEFAULT;
      const workload = workloads.get(target.id) as Workload;
      const destination = destinations.get(workload) ?? {
        label: printable(workload.name),
        state: "routed",
        target: target.id,
      };
      destinations.set(workload, destination);
      return destination;
    },
  };
}

export function valuesOver<W extends Window, Value>(behaviour: Behaviour<W, Value>, range: Span): Timeline<Value> {
  return timeline(behaviour.windows, range, (open) => behaviour.valueUnder(behaviour.winner(open)));
}
