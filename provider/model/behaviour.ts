import { isDated } from "../core/dates.js";
import { memo } from "../core/memo.js";
import { orDefault, scheduledReplicas, winningRoutingWindow, winningScaling } from "../core/rules.js";
import { plural, printable } from "../core/text.js";
import type { Span } from "../core/time.js";
import { type Timeline, timeline } from "../core/timeline.js";
import type { Fleet, FleetDeployment, FleetEndpoint } from "./fleet.js";
import type { RoutingWindowSpec, ScalingWindowSpec, WindowSpec } from "./spec.js";

// How a fleet's deployments and endpoints turn their windows into counts and targets over time.
// Equal levels and equal destinations are the same object, so that timelines can compare them with ===.

/** A replica count. Under on-demand it is a range. Null stands for a count that is not known. */
export interface Level {
  readonly label: string;
  readonly least: number | null;
  readonly most: number | null;
}

/** Where an endpoint sends its traffic. */
export interface Destination {
  readonly label: string;
  readonly state: "routed" | "detached" | "unknown";
  /** A deployment's key. */
  readonly target?: string;
}

export interface Behaviour<W extends WindowSpec, Value> {
  /** The exceptions, and then the windows. Empty while the schedule is disabled. */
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

const isException = ({ times }: WindowSpec): boolean => isDated(times);
const winningCount = (open: readonly ScalingWindowSpec[]): ScalingWindowSpec | undefined =>
  winningScaling(open, isException);

export function scalingOf(deployment: FleetDeployment): Behaviour<ScalingWindowSpec, Level> {
  // An unknown count is NaN, so every result that depends on it is NaN too.
  const { schedule, onDemand, paused, scope, replicas = Number.NaN } = deployment;
  const active = schedule?.enabled && !paused ? schedule : undefined;
  const windows = [...(active?.exceptions ?? []), ...(active?.windows ?? [])];
  const levelUnder = (open?: ScalingWindowSpec): Level => {
    const winner = orDefault(open, active?.defaultReplicas);
    if (paused) return level(0, 0);
    if (!onDemand?.enabled) return level(scheduledReplicas(winner, replicas), scheduledReplicas(winner, replicas));
    const { idle, awake } = scope.platform.onDemandReplicas(winner, replicas);
    return level(idle, awake);
  };
  const byWinner = new Map([undefined, ...windows].map((winner) => [winner, levelUnder(winner)]));
  return { windows, winner: winningCount, valueUnder: (winner) => byWinner.get(winner) as Level };
}

const DETACHED: Destination = { label: "detached", state: "detached" };
const UNKNOWN_DEFAULT: Destination = { label: "the default target", state: "unknown" };
const destinations = new WeakMap<FleetDeployment, Destination>();

function destinationOf(deployment: FleetDeployment): Destination {
  const { label, key } = deployment;
  const destination = destinations.get(deployment) ?? { label: printable(label), state: "routed", target: key };
  destinations.set(deployment, destination);
  return destination;
}

/** To compare the two sides of a change, pass the same `fleet` for both. */
export function routingOf(endpoint: FleetEndpoint, fleet: Fleet): Behaviour<RoutingWindowSpec, Destination> {
  const { schedule, defaultTarget } = endpoint;
  return {
    windows: schedule?.enabled ? [...(schedule.exceptions ?? []), ...schedule.windows] : [],
    winner: winningRoutingWindow,
    valueUnder(winner) {
      const target = winner?.target ?? defaultTarget;
      if (!target) return target === null ? DETACHED : UNKNOWN_DEFAULT;
      return destinationOf(fleet.deployments.get(target) as FleetDeployment);
    },
  };
}

export function valuesOver<W extends WindowSpec, Value>(behaviour: Behaviour<W, Value>, range: Span): Timeline<Value> {
  return timeline(behaviour.windows, range, (open) => behaviour.valueUnder(behaviour.winner(open)));
}
