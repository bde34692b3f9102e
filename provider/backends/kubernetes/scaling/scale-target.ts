// The `scaleTargetRef` of mlsched's ScaledObject. A workload's name has no API version, so an annotation stores the
// version that the cluster preferred at the last write. A Deployment needs none.

import { z } from "zod";
import { readWorkload } from "../../../model/workloads.js";
import { formatAnnotation, PREFIX, readAnnotation } from "../annotations.js";
import type { Cluster } from "../cluster.js";
import { type KubeObject, type Labels, SCALED_OBJECTS, type ScaleTargetRef } from "../objects.js";
import { isOtherKind } from "../workload.js";
import { apiVersionOf } from "../workload-kinds.js";

const WORKLOAD = { key: `${PREFIX}workload`, version: 1, schema: z.object({ apiVersion: z.string() }) };

/** Empty for a Deployment, and for a kind that the cluster has lost. */
export async function scaleTargetAnnotation(cluster: Cluster, workload: string): Promise<Labels> {
  const apiVersion = isOtherKind(workload) ? await apiVersionOf(cluster, workload) : undefined;
  return apiVersion === undefined ? {} : { [WORKLOAD.key]: formatAnnotation(WORKLOAD, { apiVersion }) };
}

export function scaleTargetOf(workload: string, object: KubeObject): ScaleTargetRef {
  const other = isOtherKind(workload) ? readWorkload(workload) : undefined;
  if (!other) return { name: workload };
  const apiVersion = readAnnotation(SCALED_OBJECTS, object, WORKLOAD)?.value.apiVersion;
  return { apiVersion, kind: other.kind, name: other.name };
}
