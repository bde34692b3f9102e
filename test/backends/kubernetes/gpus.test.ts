import { expect, test } from "vitest";
import { getWorkload, gpusOf } from "../../../provider/backends/kubernetes/workload-kinds.js";

const pod = (limits = {}, more = {}) => ({ spec: { containers: [{ resources: { limits } }], ...more } });
const claims = { resourceClaims: [{ name: "gpu", resourceClaimTemplateName: "one-gpu" }] };

async function gpusOfKind(kind: string, spec: object) {
  const served = { name: "all", kind: kind.split(".")[0], namespaced: true };
  const cluster = {
    get: async () => ({ metadata: { namespace: "ml", name: "llm" }, spec }),
    versionsOf: async (group: string) => [`${group}/v1`],
    resourcesOf: async () => [served, { name: "all/scale" }],
  };
  return gpusOf((await getWorkload(cluster, "ml", kind === "Deployment" ? "llm" : `${kind}/llm`))!);
}

test.each([
  [pod({ cpu: "4", "nvidia.com/gpu": "2", "nvidia.com/gpumem": "3000" }), 2],
  [pod({ "amd.com/gpu": "1" }), 1],
  [pod({ "nvidia.com/mig-1g.5gb": "1" }), 1],
  [pod({ "nvidia.com/gpu.shared": "1" }), 1],
  [pod({ "gpu.intel.com/i915": "2", "gpu.intel.com/millicores": "500" }), 2],
  [pod({ cpu: "4" }), 0],
  [pod({}, claims), undefined],
  [pod({ "nvidia.com/gpu": "8" }, claims), 8],
])("the pod %j has %s GPUs", async (template, gpus) => {
  expect(await gpusOfKind("Deployment", { template })).toBe(gpus);
});

test("a group has the GPUs of its leader and its workers, if those are known", async () => {
  const group = (size: number, workerTemplate: object) =>
    gpusOfKind("LeaderWorkerSet", {
      leaderWorkerTemplate: { size, leaderTemplate: pod({ "nvidia.com/gpu": "1" }), workerTemplate },
    });
  expect(await group(3, pod({ "nvidia.com/gpu": "4" }))).toBe(9);
  expect(await group(3, pod({}, claims))).toBeUndefined();
});

test("a Rollout that takes its pods from a Deployment has an unknown count", async () => {
  const spec = { workloadRef: { kind: "Deployment", name: "llm" }, template: { spec: { containers: [] } } };
  expect(await gpusOfKind("Rollout.argoproj.io", spec)).toBeUndefined();
});
