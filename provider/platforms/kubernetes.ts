import { Fault } from "../core/diagnostic.js";

/** On Kubernetes, for an on-demand config that names none. */
export const KEDA_DEFAULT_SECONDS = { idle: 900, coldStart: 120 } as const;

/** An autoscaler that runs `running` replicas ignores a wish that is within 10% of that. */
function withinTolerance(wanted: number, running: number): boolean {
  return wanted !== running && 10 * wanted >= 9 * running && 10 * wanted <= 11 * running;
}

/** The distinct counts above zero, lowest first. */
export function levelsOf(counts: readonly number[]): number[] {
  return [...new Set(counts)].filter((count) => count > 0).sort((a, b) => a - b);
}

/** The lowest and highest levels are the autoscaler's bounds, which it keeps exactly. Those between are only wishes. */
function isMiddleLevel(count: number, levels: readonly number[]): boolean {
  return levels.slice(1, -1).includes(count);
}

function stuckAt(count: number, levels: readonly number[]): number | undefined {
  return isMiddleLevel(count, levels) ? levels.find((level) => withinTolerance(count, level)) : undefined;
}

/** Why KEDA would not always reach `count`, in a schedule whose windows and configured count are `counts`. */
export function toleranceRefusal(count: number, counts: readonly number[]): Fault | undefined {
  const from = stuckAt(count, levelsOf(counts));
  if (from === undefined) return undefined;
  const others = levelsOf(counts).filter((level) => level !== count);
  const works = (instead: number): boolean => stuckAt(instead, levelsOf([...others, instead])) === undefined;
  // Each search ends at a bound, if not before.
  const nearestBy = (step: number, at = count + step): number => {
    while (!works(at)) at += step;
    return at;
  };
  return new Fault(
    "hpa-tolerance",
    `Kubernetes ignores a change of 10% or less, so from ${from} replicas it would never move to ${count}. Only the lowest and the highest count are exempt.`,
    `Write ${nearestBy(-1)} or ${nearestBy(1)}.`,
  );
}
