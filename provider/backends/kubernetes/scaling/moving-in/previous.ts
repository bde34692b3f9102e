// The stored format of an autoscaler that mlsched took over. It is an annotation on mlsched's ScaledObject.
//
// KEDA allows one autoscaler for a workload, but the original must be stored somewhere at every moment. So while both
// exist, mlsched's ScaledObject is "parked": it points at a Deployment that does not exist.

import { z } from "zod";
import { hasCode } from "../../../../core/diagnostic.js";
import { formatAnnotation, PREFIX, readAnnotation } from "../../annotations.js";
import {
  type KubeObject,
  type Labels,
  SCALED_OBJECTS,
  type ScaledObject,
  type ScaledObjectSpec,
} from "../../objects.js";
import { entriesOf } from "../format.js";

const labels = z.record(z.string(), z.string()).optional();

const schema = z.object({
  kind: z.enum(["HorizontalPodAutoscaler", "ScaledObject"]),
  name: z.string(),
  labels,
  annotations: labels,
  spec: z.looseObject({ minReplicas: z.number().optional() }),
});

export type Previous = z.infer<typeof schema>;

const PREVIOUS = { key: `${PREFIX}previous-autoscaler`, version: 1, schema };

export function previousOf(object: KubeObject | undefined): Previous | undefined {
  return object && readAnnotation(SCALED_OBJECTS, object, PREVIOUS)?.value;
}

export function previousAnnotation(kind: Previous["kind"], { metadata, spec }: KubeObject & { spec: object }): Labels {
  const { name, labels, annotations } = metadata;
  return {
    [PREVIOUS.key]: formatAnnotation<Previous>(PREVIOUS, { kind, name, labels, annotations, spec: { ...spec } }),
  };
}

/** Whether a takeover has stored the original, and has not yet written the schedule. */
export function isUnfinishedTakeover(object: ScaledObject | undefined): boolean {
  return !Object.values(entriesOf(object)).some(Boolean) && previousOf(object) !== undefined;
}

/** A ScaledObject that has the name of mlsched's own is changed in place, and never deleted. */
export function isInPlace({ kind, name }: Pick<Previous, "kind" | "name">, ownName: string): boolean {
  return kind === "ScaledObject" && name === ownName;
}

/** With this option, KEDA scales the workload to its earlier count when the ScaledObject is deleted. */
export function withRestore(object: ScaledObject, restoreToOriginalReplicaCount: boolean): ScaledObject {
  return { ...object, spec: { ...object.spec, advanced: { ...object.spec.advanced, restoreToOriginalReplicaCount } } };
}

export function hasRestore({ spec }: { readonly spec: object }): boolean {
  return Boolean((spec as ScaledObjectSpec).advanced?.restoreToOriginalReplicaCount);
}

/** Whether a takeover turned that option off in the original, and then did not delete the original. */
export function hasLostRestore(original: KubeObject & { spec: object }, previous: Previous | undefined): boolean {
  return previous?.name === original.metadata.name && hasRestore(previous) && !hasRestore(original);
}

const PARKED = "mlsched-parked-";

/** `name` is the ScaledObject's own. */
export function parkedSpec(name: string): ScaledObjectSpec {
  const times = { start: "0 0 1 1 *", end: "1 0 1 1 *", timezone: "UTC", desiredReplicas: "1" };
  return { scaleTargetRef: { name: PARKED + name }, triggers: [{ type: "cron", metadata: times }] };
}

export function isParked({ metadata, spec }: ScaledObject): boolean {
  return spec.scaleTargetRef.name === PARKED + metadata.name;
}

/** KEDA's webhook checks against a cache, so it can refuse a write because of an autoscaler that was just removed. */
export function isStaleRefusal(error: unknown): boolean {
  return hasCode(error, "refused") && (error as Error).message.includes("is already managed by the");
}
