import fc from "fast-check";
import { expect, test } from "vitest";
import type { ScaledObjectSpec } from "../../../provider/backends/kubernetes/objects.js";
import { LATEST_RENDERER } from "../../../provider/backends/kubernetes/scaling/format.js";

import { objectNameFor } from "../../../provider/backends/kubernetes/workload.js";
import { toleranceRefusal } from "../../../provider/platforms/kubernetes.js";

/**
 * The count that KEDA and the HPA reach from `running`, after every cooldown. The cluster tests check a few schedules
 * against the real programs. This model checks thousands.
 */
function simulate(spec: ScaledObjectSpec, isOpen: (start: string) => boolean, requested: boolean, running: number) {
  const values = spec.triggers.map(({ type, metadata }) => {
    if (type !== "cron") return requested ? 1e-6 : 0;
    return isOpen(metadata.start!) ? Number(metadata.desiredReplicas) : 0;
  });
  const formula = spec.advanced?.scalingModifiers?.formula;
  const names = spec.triggers.map(({ name }) => name!);
  const metrics: number[] = formula ? [Function("float", ...names, `return ${formula}`)(Number, ...values)] : values;
  if (spec.idleReplicaCount === 0 && metrics.every((metric) => metric === 0)) return 0;
  let count = running;
  for (let cycle = 0; cycle < 3; cycle++) {
    const proposed = metrics.map((metric) => (Math.abs(metric - count) * 10 <= count ? count : Math.ceil(metric)));
    const isInBounds = count >= spec.minReplicaCount! && count <= spec.maxReplicaCount!;
    count = Math.min(
      spec.maxReplicaCount!,
      Math.max(spec.minReplicaCount!, isInBounds ? Math.max(...proposed) : count),
    );
  }
  return count;
}

const count = fc.oneof(fc.nat(4), fc.nat(30));
const cases = fc.record({
  replicas: count,
  counts: fc.array(count, { maxLength: 5 }),
  enabled: fc.boolean(),
  onDemand: fc.boolean(),
  moments: fc.array(fc.record({ open: fc.subarray([0, 1, 2, 3, 4]), requested: fc.boolean() }), { minLength: 8 }),
});

test("every valid schedule runs at exactly the count that the scaling rules give", () => {
  const property = fc.property(cases, ({ replicas, counts, enabled, onDemand, moments }) => {
    const all = [replicas, ...counts];
    fc.pre(!all.some((each) => toleranceRefusal(each, all)) && (replicas > 0 || !onDemand));
    const windows = counts.map((desiredReplicas, at) => ({
      name: `${at}`,
      startCron: `${at} 9 * * *`,
      endCron: "0 17 * * *",
      timezone: "UTC",
      desiredReplicas,
    }));
    const entries = {
      DeploymentSchedule: { modified: "", config: { enabled, replicas, windows } },
      OnDemandConfig: onDemand
        ? { modified: "", kedaNamespace: "keda", config: { enabled: true, replicas } }
        : undefined,
    };
    const spec = LATEST_RENDERER.scaledObjectSpec("scorer", entries, replicas);
    let running = replicas;
    for (const { open, requested } of moments) {
      const active = windows.filter((_, at) => enabled && open.includes(at));
      const highest = Math.max(...active.map(({ desiredReplicas }) => desiredReplicas));
      const awake = requested || highest > 0 ? Math.max(highest, replicas) : 0;
      const isOpen = (start: string) => open.some((at) => windows[at]?.startCron === start);
      running = simulate(spec, isOpen, requested, running);
      expect(running).toBe(onDemand ? awake : active.length > 0 ? highest : replicas);
    }
  });
  fc.assert(property, { seed: 5, numRuns: 3000 });
});

test("long names with the same start get different object names, short enough for KEDA's prefix", () => {
  const stem = `${"a".repeat(44)}.${"b".repeat(100)}`;
  const names = [`${stem}-1`, `${stem}-2`].map(objectNameFor);
  expect(new Set(names).size).toBe(2);
  for (const name of names) expect(`keda-hpa-${name}`).toMatch(/^[a-z-]{9}a{44}-[0-9a-f]{8}$/);
  expect(objectNameFor("a".repeat(54))).toBe("a".repeat(54));
});
