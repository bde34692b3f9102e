import { HOUR, type Minute } from "../core/time.js";
import type { Timeline } from "../core/timeline.js";
import type { Peak, Range, Total, Totals, Usage } from "../reports/review-json.js";
import { type Level, scalingOf, valuesOver } from "./behaviour.js";
import type { Subjects, Workload } from "./subjects.js";
import type { View } from "./view.js";

// Sums are kept in whole replica-minutes, and become hours or money once, at the end.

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
class Tally {
  replicas = NOTHING;
  gpus = NOTHING;
  /** By how much the demand for GPUs changes at each minute. */
  private readonly steps = new Map<Minute, Range>();

  addGpus(levels: Timeline<Level>, each: number): void {
    for (const { from, to, value } of each > 0 ? levels : []) {
      const [least, most] = [(value.least ?? 0) * each, (value.most ?? 0) * each];
      this.steps.set(from, add(this.steps.get(from), { least, most }));
      this.steps.set(to, add(this.steps.get(to), { least: -least, most: -most }));
    }
  }

  peak(view: View): Peak {
    let [demand, least, most, at] = [NOTHING, 0, 0, view.week.from];
    for (const [minute, step] of [...this.steps].sort(([a], [b]) => a - b)) {
      demand = add(demand, step);
      least = Math.max(least, demand.least);
      if (demand.most > most) [most, at] = [demand.most, minute];
    }
    return { least, most, at: view.instant(at) };
  }
}

function add(a: Range | undefined, b: Range): Range {
  return { least: (a?.least ?? 0) + b.least, most: (a?.most ?? 0) + b.most };
}

/** Both sides count the same deployments, so that they can be compared even when some are left out. */
export function totalsOf(before: Subjects, after: Subjects, view: View, price: number | undefined): Totals {
  const tallies = [new Tally(), new Tally()] as const;
  const counted = { replicas: 0, gpus: 0 };
  for (const [id, workload] of after.workloads) {
    const pair = [before.workloads.get(id) as Workload, workload];
    if (pair.some(({ opaque }) => opaque)) continue;
    const sides = pair.map((side, index) => {
      const levels = valuesOver(scalingOf(side), view.week);
      const minutes = { replicas: replicaMinutes(levels), gpus: gpuMinutes(levels, side.gpus) };
      return { tally: tallies[index] as Tally, levels, each: side.gpus ?? 0, minutes };
    });
    for (const figure of ["replicas", "gpus"] as const) {
      if (sides.some(({ minutes }) => minutes[figure] === null)) continue;
      counted[figure]++;
      for (const { tally, levels, each, minutes } of sides) {
        tally[figure] = add(tally[figure], minutes[figure] as Range);
        if (figure === "gpus") tally.addGpus(levels, each);
      }
    }
  }

  const deployments = after.workloads.size;
  function total<Figure>(known: number, read: (tally: Tally) => Figure | null): Total<Figure> {
    const [before = null, after = null] = known > 0 ? tallies.map(read) : [];
    return { before, after, leftOut: deployments - known };
  }
  return {
    deployments,
    replicaHours: total(counted.replicas, ({ replicas }) => inHours(replicas)),
    gpuHours: total(counted.gpus, ({ gpus }) => inHours(gpus)),
    ...(price !== undefined && { cost: total(counted.gpus, ({ gpus }) => inHours(gpus, price)) }),
    peakGpus: total(counted.gpus, (tally) => tally.peak(view)),
  };
}
