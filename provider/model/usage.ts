import { HOUR, type Minute, type Span } from "../core/time.js";
import type { Timeline } from "../core/timeline.js";
import { type Level, scalingOf, valuesOver } from "./behaviour.js";
import type { FleetDeployment, Fleets } from "./fleet.js";

// How many replica-hours, GPU-hours and how much money a fleet uses. Null stands for a figure that is not known.
// Sums are kept in whole minutes, and become hours or money only at the end.

/** The two ends differ under on-demand: the low end assumes no traffic, and the high end constant traffic. */
export interface Range {
  readonly least: number;
  readonly most: number;
}

export interface Usage {
  /** The hours with at least one replica. */
  readonly runningHours: Range | null;
  readonly replicaHours: Range | null;
  readonly gpuHours: Range | null;
  /** Present when a price is given. */
  readonly cost?: Range | null;
}

/** A sum over the deployments whose figure is known on both sides of a change. */
export interface Total<Figure = Range> {
  readonly before: Figure | null;
  readonly after: Figure | null;
  readonly leftOut: number;
}

export interface Peak extends Range {
  /** When `most` is first reached. */
  readonly at: string;
}

export interface Totals {
  /** Every deployment that a resource names, before or after. */
  readonly deployments: number;
  readonly replicaHours: Total;
  readonly gpuHours: Total;
  readonly cost?: Total;
  readonly peakGpus: Total<Peak>;
}

/** The time to sum over, and how to write a minute in it. */
interface Period {
  readonly week: Span;
  instant(minute: Minute): string;
}

const NOTHING: Range = { least: 0, most: 0 };

function minutesOf(levels: Timeline<Level>, weigh: (count: number) => number): Range | null {
  let [least, most] = [0, 0];
  for (const { from, to, value } of levels) {
    if (value.least === null || value.most === null) return null;
    least += (to - from) * weigh(value.least);
    most += (to - from) * weigh(value.most);
  }
  return { least, most };
}

const replicaMinutes = (levels: Timeline<Level>): Range | null => minutesOf(levels, (count) => count);

function gpuMinutes(levels: Timeline<Level>, gpus: number | undefined): Range | null {
  if (gpus === undefined) return null;
  return gpus === 0 ? NOTHING : minutesOf(levels, (count) => count * gpus);
}

function inHours(minutes: Range | null, price = 1): Range | null {
  return minutes && { least: (minutes.least * price) / HOUR, most: (minutes.most * price) / HOUR };
}

export function usageOf(levels: Timeline<Level>, gpus: number | undefined, price: number | undefined): Usage {
  const onGpus = gpuMinutes(levels, gpus);
  return {
    runningHours: inHours(minutesOf(levels, Math.sign)),
    replicaHours: inHours(replicaMinutes(levels)),
    gpuHours: inHours(onGpus),
    ...(price !== undefined && { cost: inHours(onGpus, price) }),
  };
}

/** One side's running sums. */
class Sums {
  replicas = NOTHING;
  gpus = NOTHING;
  /** How much the demand for GPUs changes at each minute. */
  private readonly steps = new Map<Minute, Range>();

  addGpus(levels: Timeline<Level>, each: number): void {
    for (const { from, to, value } of each > 0 ? levels : []) {
      const [least, most] = [(value.least ?? 0) * each, (value.most ?? 0) * each];
      this.steps.set(from, add(this.steps.get(from), { least, most }));
      this.steps.set(to, add(this.steps.get(to), { least: -least, most: -most }));
    }
  }

  peak(period: Period): Peak {
    let [demand, least, most, at] = [NOTHING, 0, 0, period.week.from];
    for (const [minute, step] of [...this.steps].sort(([a], [b]) => a - b)) {
      demand = add(demand, step);
      least = Math.max(least, demand.least);
      if (demand.most > most) [most, at] = [demand.most, minute];
    }
    return { least, most, at: period.instant(at) };
  }
}

function add(a: Range | undefined, b: Range): Range {
  return { least: (a?.least ?? 0) + b.least, most: (a?.most ?? 0) + b.most };
}

/** Both sides count the same deployments, so that they can be compared even when some are left out. */
export function totalsOf({ before, after }: Fleets, period: Period, price: number | undefined): Totals {
  const bothSums = [new Sums(), new Sums()] as const;
  const counted = { replicas: 0, gpus: 0 };
  for (const [key, deployment] of after.deployments) {
    const pair = [before.deployments.get(key) as FleetDeployment, deployment];
    if (pair.some(({ isUnknown }) => isUnknown)) continue;
    const sides = pair.map((side, index) => {
      const levels = valuesOver(scalingOf(side), period.week);
      const minutes = { replicas: replicaMinutes(levels), gpus: gpuMinutes(levels, side.gpus) };
      return { sums: bothSums[index] as Sums, levels, each: side.gpus ?? 0, minutes };
    });
    for (const figure of ["replicas", "gpus"] as const) {
      if (sides.some(({ minutes }) => minutes[figure] === null)) continue;
      counted[figure]++;
      for (const { sums, levels, each, minutes } of sides) {
        sums[figure] = add(sums[figure], minutes[figure] as Range);
        if (figure === "gpus") sums.addGpus(levels, each);
      }
    }
  }

  const deployments = after.deployments.size;
  function total<Figure>(known: number, read: (sums: Sums) => Figure | null): Total<Figure> {
    const [before = null, after = null] = known > 0 ? bothSums.map(read) : [];
    return { before, after, leftOut: deployments - known };
  }
  return {
    deployments,
    replicaHours: total(counted.replicas, ({ replicas }) => inHours(replicas)),
    gpuHours: total(counted.gpus, ({ gpus }) => inHours(gpus)),
    ...(price !== undefined && { cost: total(counted.gpus, ({ gpus }) => inHours(gpus, price)) }),
    peakGpus: total(counted.gpus, (sums) => sums.peak(period)),
  };
}
