import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { formatWorkload, readWorkload } from "../model/parent-kinds.js";
import type { PlannedWorkload } from "../model/policy/limits.js";
import { isGpu, requestsOf } from "../platforms/kubernetes/gpus.js";

// The workloads, autoscalers and routes that a plan writes with the engine's Kubernetes provider. They can break a policy.

const container = z.object({
  resources: z.object({ limits: z.record(z.string(), z.union([z.string(), z.number()])).optional() }).optional(),
  restartPolicy: z.string().optional(),
});
const pod = z.object({
  spec: z.object({
    containers: z.array(container),
    initContainers: z.array(container).optional(),
    resourceClaims: z.array(z.object({})).optional(),
    priorityClassName: z.string().optional(),
  }),
});
const pods = z.object({
  template: pod.optional(),
  leaderWorkerTemplate: z
    .object({ size: z.number().optional(), leaderTemplate: pod.optional(), workerTemplate: pod })
    .optional(),
});
const metadata = z.object({ name: z.string(), namespace: z.string().optional().catch(undefined) });
const manifest = z.object({
  kind: z.enum(["Deployment", "StatefulSet", "LeaderWorkerSet"]),
  metadata,
  spec: z.looseObject({ replicas: z.unknown().optional() }).optional().catch(undefined),
});

const backend = z.object({
  kind: z.string().default("Service"),
  namespace: z.string().optional(),
  name: z.string(),
  weight: z.unknown().optional(),
});
const route = z.object({
  kind: z.literal("HTTPRoute"),
  metadata,
  spec: z
    .object({ rules: z.array(z.object({ backendRefs: z.array(backend).default([]) })) })
    .optional()
    .catch(undefined),
});

function backendsOf({ metadata, spec }: z.infer<typeof route>): string[] {
  return (spec?.rules ?? [])
    .flatMap(({ backendRefs }) => backendRefs.filter(({ weight }) => String(weight) !== "0"))
    .map(({ kind, name, namespace }) => `${kind} ${name} ${namespace === metadata.namespace ? "" : (namespace ?? "")}`);
}

/** The backends that a route already has are checked on the server, so only other ones matter. */
function routeChanges(before: unknown, after: unknown): PlannedWorkload[] {
  const [was, next] = [route.safeParse(before).data, route.safeParse(after).data];
  if (!was) return [];
  const [old, backends] = [backendsOf(was), next ? backendsOf(next) : []];
  const isGone = next ? !isSameObject(was.metadata, next.metadata) : !after;
  const isKept = backends.length > 0 ? backends.every((each) => old.includes(each)) : old.length === 0;
  return isKept && !isGone ? [] : [{ ...was.metadata, isRoute: true, step: isGone ? "delete" : "update" }];
}

/** A new manifest may leave its namespace to its provider. */
const isSameObject = (was: z.infer<typeof metadata>, next: z.infer<typeof metadata>): boolean =>
  was.name === next.name && (next.namespace ?? was.namespace) === was.namespace;

/** Null for a count that is not known. */
const countOf = (given: unknown): number | null => (/^\d+$/.test(String(given)) ? Number(given) : null);

const autoscaler = z.object({
  kind: z.enum(["HorizontalPodAutoscaler", "ScaledObject"]),
  metadata: z.object({
    namespace: metadata.shape.namespace,
    annotations: z.record(z.string(), z.unknown()).catch({}),
  }),
  spec: z.looseObject({
    scaleTargetRef: z.object({ kind: z.string().default("Deployment"), name: z.string() }),
    triggers: z.array(z.looseObject({ type: z.unknown() })).catch([]),
  }),
});

/** `rest` is whatever decides the count, apart from the bounds and the load. */
function autoscalerOf(object: unknown) {
  const { kind, metadata, spec } = autoscaler.safeParse(object).data ?? {};
  const target = spec && readWorkload(`${spec.scaleTargetRef.kind}/${spec.scaleTargetRef.name}`);
  if (!metadata || !target) return undefined;
  const [least, most] =
    kind === "ScaledObject"
      ? [spec.idleReplicaCount ?? spec.minReplicaCount ?? 0, spec.maxReplicaCount ?? 100]
      : [spec.minReplicas ?? 1, spec.maxReplicas];
  const rest = [
    ...spec.triggers.filter(({ type }) => type === "cron"),
    ...Object.entries(metadata.annotations).filter(([key]) => key.startsWith("autoscaling.keda.sh/paused")),
  ];
  const counts = { least: countOf(least), most: countOf(most), rest };
  return { name: formatWorkload(target), namespace: metadata.namespace || undefined, counts };
}

function autoscalerChanges(before: unknown, after: unknown): PlannedWorkload[] {
  const [was, next] = [autoscalerOf(before), autoscalerOf(after)];
  const stays = was && next && isSameObject(was, next);
  if (stays && isDeepStrictEqual(was.counts, next.counts)) return [];
  const changes: PlannedWorkload[] = [];
  if (was && !stays) {
    const autoscaler = after && !next ? "unknown" : "removed";
    changes.push({ name: was.name, namespace: was.namespace, step: "update", autoscaler });
  }
  if (next) {
    const { least, most, rest } = next.counts;
    const autoscaler = least === null || most === null || rest.length > 0 ? "unknown" : { least, most };
    changes.push({ name: next.name, namespace: next.namespace ?? was?.namespace, step: "update", autoscaler });
  }
  return changes;
}

function workloadOf(object: unknown) {
  const { kind, metadata, spec } = manifest.safeParse(object).data ?? {};
  const name = metadata && readWorkload(`${kind}/${metadata.name}`);
  return name && { name: formatWorkload(name), namespace: metadata.namespace || undefined, spec };
}

/** A patch sets some fields of a workload that someone else creates. */
export function patchChanges(patch: unknown): PlannedWorkload[] {
  const { spec = {}, ...workload } = workloadOf(patch) ?? {};
  if (!("name" in workload)) return [];
  const replicas = spec.replicas === undefined ? undefined : countOf(spec.replicas);
  // A patch has only some of the containers, so their sum is not known.
  const keys = JSON.stringify(spec).match(/[^"]+(?=":)/g) ?? [];
  return [{ ...workload, step: "update", replicas, requests: keys.some(isGpu) ? null : undefined }];
}

/** Both are manifests, or absent. */
export function workloadChanges(before: unknown, after: unknown): PlannedWorkload[] {
  const [was, next] = [workloadOf(before), workloadOf(after)];
  if (!was && !next) return [...routeChanges(before, after), ...autoscalerChanges(before, after)];
  const stays = was && next && isSameObject(was, next);
  const deleted: PlannedWorkload[] =
    was && !stays ? [{ name: was.name, namespace: was.namespace, step: "delete" }] : [];
  // A workload whose new name is hidden stays, but nothing is known of it.
  if (!next)
    return after ? deleted.map((each) => ({ ...each, step: "update", replicas: null, requests: null })) : deleted;
  const [given, spec] = [next.spec?.replicas, pods.safeParse(next.spec).data];
  const keepsCount = stays && String(given) === String(was.spec?.replicas);
  return [
    ...deleted,
    {
      name: next.name,
      namespace: next.namespace ?? was?.namespace,
      step: stays ? "update" : "create",
      // Kubernetes also sets the count to 1 when a manifest stops giving it.
      replicas: keepsCount ? undefined : countOf(given ?? 1),
      requests: (spec && requestsOf(spec)) ?? null,
    },
  ];
}
