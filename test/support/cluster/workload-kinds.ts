// Workloads of other kinds than a Deployment. With MLSCHED_TEST_CONTROLLERS, the real controllers of LeaderWorkerSet
// and KServe run. Without it, these helpers write the few objects and fields that those controllers would.
import { expect } from "vitest";
import { parse } from "yaml";
import { accessTo } from "../../../tools/cluster/access.js";
import type { Manifest, Reference } from "../../../tools/cluster/api.js";
import { installCrds } from "../../../tools/cluster/control-plane.js";
import { currentRig, ports } from "../../../tools/cluster/rig.js";
import { fencedBlocks } from "../docs.js";
import { admin, ref, serviceAccount } from "./admin.js";
import { eventually } from "./eventually.js";

export const hasRealControllers = currentRig().programs.workloadControllers !== undefined;

const anyObject = { type: "object", "x-kubernetes-preserve-unknown-fields": true };

/** Installs the two projects' CRDs, and a Rollout that keeps its count in an unusual field. */
export async function installWorkloadKinds(): Promise<void> {
  const scale = {
    specReplicasPath: ".spec.size",
    statusReplicasPath: ".status.size",
    labelSelectorPath: ".status.selector",
  };
  await admin.apply({
    ...ref("CustomResourceDefinition", undefined, "rollouts.argoproj.io"),
    spec: {
      group: "argoproj.io",
      scope: "Namespaced",
      names: { kind: "Rollout", plural: "rollouts" },
      versions: [
        {
          name: "v1alpha1",
          served: true,
          storage: true,
          schema: { openAPIV3Schema: anyObject },
          subresources: { scale },
        },
      ],
    },
  });
  await installCrds(accessTo(ports.apiServer), "leaderWorkerSet", "kserve");
}

/** Access under the manual's Role. `isNeeded` picks from the rules that docs/workloads.md adds. */
export function withManualsRole(namespace: string, isNeeded: (resource: string) => boolean) {
  const { rules } = parse(fencedBlocks("docs/kubernetes.md", "yaml").find((text) => text.includes("kind: Role"))!);
  const added = parse(fencedBlocks("docs/workloads.md", "yaml")[0]!).filter(({ resources }) => isNeeded(resources[0]));
  return serviceAccount(namespace, [...rules, ...added]);
}

function podWith(labels: object, gpus: number) {
  const resources = { limits: { "nvidia.com/gpu": `${gpus}` } };
  const container = { name: "model", image: "model-server", ports: [{ containerPort: 8080 }], resources };
  return { metadata: { labels }, spec: { containers: [container] } };
}

function createService(namespace: string, name: string, selector: object, more = {}) {
  return admin.apply({
    ...ref("Service", namespace, name),
    spec: { selector, ports: [{ port: 80, targetPort: 8080 }], ...more },
  });
}

/** One replica with 2 GPUs, a headless Service, and the Service `NAME-set`. */
export async function createStatefulSet(namespace: string, name: string): Promise<Reference> {
  const labels = { set: name };
  await createService(namespace, `${name}-peers`, labels, { clusterIP: "None" });
  await createService(namespace, `${name}-set`, labels);
  const spec = {
    replicas: 1,
    serviceName: `${name}-peers`,
    selector: { matchLabels: labels },
    template: podWith(labels, 2),
  };
  await admin.apply({ ...ref("StatefulSet", namespace, name), spec });
  return ref("StatefulSet", namespace, name);
}

/** One group of a leader with 1 GPU and two workers with 4 each, and the Service `NAME-leader`. */
export async function createLeaderWorkerSet(namespace: string, name: string): Promise<Reference> {
  const set = ref("LeaderWorkerSet", namespace, name);
  const leaderWorkerTemplate = {
    size: 3,
    leaderTemplate: podWith({ role: "leader" }, 1),
    workerTemplate: podWith({}, 4),
  };
  await admin.apply({ ...set, spec: { replicas: 1, leaderWorkerTemplate } });
  await createService(namespace, `${name}-leader`, { "leaderworkerset.sigs.k8s.io/name": name, role: "leader" });
  if (!hasRealControllers)
    await admin.patch(set, { status: { hpaPodSelector: `leaderworkerset.sigs.k8s.io/name=${name}` } }, "status");
  return set;
}

/** Returns the predictor's Deployment, once it exists. */
export async function predictorOf(service: Reference): Promise<Reference> {
  const { apiVersion, kind, metadata, spec } = await admin.get<Manifest & { spec: { predictor: object } }>(service);
  const { namespace, name, uid, annotations } = metadata!;
  const predictor = ref("Deployment", namespace, `${name}-predictor`);
  if (!hasRealControllers) {
    const labels = { app: `isvc.${name}-predictor` };
    await admin.apply({
      ...predictor,
      metadata: {
        ...predictor.metadata,
        annotations,
        ownerReferences: [{ apiVersion, kind, name: name!, uid: uid!, controller: true }],
      },
      spec: {
        replicas: 1,
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: spec.predictor },
      },
    });
    await createService(namespace!, `${name}-predictor`, labels);
  }
  await eventually(() => admin.get(predictor));
  return predictor;
}

/** Its predictor has 3 GPUs. */
export async function createInferenceService(
  namespace: string,
  name: string,
  autoscalerClass = "external",
  mode = "Standard",
) {
  const annotations = {
    "serving.kserve.io/deploymentMode": mode,
    "serving.kserve.io/autoscalerClass": autoscalerClass,
  };
  const containers = podWith({}, 3).spec.containers.map((container) => ({ ...container, name: "kserve-container" }));
  return admin.apply({
    ...ref("InferenceService"),
    metadata: { namespace, name, annotations },
    spec: { predictor: { containers } },
  });
}

/** One replica with 5 GPUs. No controller runs its pods. */
export async function createRollout(namespace: string, name: string): Promise<Reference> {
  const rollout = { apiVersion: "argoproj.io/v1alpha1", kind: "Rollout", metadata: { namespace, name } };
  await admin.apply({
    ...rollout,
    spec: { size: 1, template: podWith({ rollout: name }, 5) },
    status: { selector: `rollout=${name}` },
  });
  return rollout;
}

/** Waits for the count that is asked for. Where a controller runs, it also waits for that many ready replicas. */
export function reachesCount(workload: Reference, count: number): Promise<void> {
  const hasController = workload.kind !== "Rollout" && (workload.kind !== "LeaderWorkerSet" || hasRealControllers);
  return eventually(async () => {
    const { spec, status } = await admin.get<{
      spec: { replicas?: number; size?: number };
      status?: { readyReplicas?: number };
    }>(workload);
    expect(spec.replicas ?? spec.size, workload.kind).toBe(count);
    if (hasController) expect(status?.readyReplicas ?? 0, workload.kind).toBe(count);
  }, 180);
}
