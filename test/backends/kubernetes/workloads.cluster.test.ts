import { beforeAll, describe, expect, type TestContext, test } from "vitest";
import { addressOf, hcl } from "../../frontends/terraform/hcl.js";
import { Module } from "../../frontends/terraform/module.js";
import { mlsched } from "../../support/cli.js";
import { admin, createWorkload, freshNamespace, ref, removeNamespace } from "../../support/cluster/index.js";
import {
  createInferenceService,
  createLeaderWorkerSet,
  createRollout,
  createStatefulSet,
  installWorkloadKinds,
  predictorOf,
  reachesCount,
  withManualsRole,
} from "../../support/cluster/workload-kinds.js";
import { fencedBlocks } from "../../support/docs.js";
import { unknown } from "../../support/pulumi/program.js";
import { createStack } from "../../support/pulumi.js";
import { between, inMinutes, openWindow } from "./scaling/world.js";

beforeAll(installWorkloadKinds);

async function newNamespace({ onTestFinished }: TestContext) {
  const namespace = await freshNamespace("kinds");
  onTestFinished(() => removeNamespace(namespace));
  return namespace;
}

async function json(args: string[], options: object) {
  const { stdout, stderr, exitCode } = await mlsched([...args, "--format", "json"], options);
  expect(stderr).toBe("");
  return { exitCode, ...JSON.parse(stdout) };
}

const isKind = (resource: string) => resource !== "horizontalpodautoscalers";

describe.concurrent("workloads of other kinds", () => {
  test("five kinds follow their own schedules, also where they share a name, under the manual's Role", async (context) => {
    const namespace = await newNamespace(context);
    await createWorkload(namespace, "llm");
    // A LeaderWorkerSet creates a StatefulSet with its own name, so those two cannot share a name.
    const all = [
      { name: "plain", workload: ref("Deployment", namespace, "llm"), count: 2 },
      { name: "set", workloadKind: "StatefulSet", workload: await createStatefulSet(namespace, "llm"), count: 3 },
      {
        name: "groups",
        workloadKind: "LeaderWorkerSet",
        deployment: "big",
        workload: await createLeaderWorkerSet(namespace, "big"),
        count: 2,
      },
      {
        name: "served",
        workloadKind: "InferenceService",
        workload: await predictorOf(await createInferenceService(namespace, "llm")),
        count: 4,
      },
      {
        name: "custom",
        workloadKind: { apiVersion: "argoproj.io/v1alpha1", kind: "Rollout" },
        workload: await createRollout(namespace, "llm"),
        count: 5,
      },
    ];
    const env = { KUBECONFIG: (await withManualsRole(namespace, isKind)).kubeconfig };
    const stack = await createStack({ env });
    const declare = (windowFor: (count: number) => object) =>
      stack.declare(
        all.map(({ name, workloadKind, deployment = "llm", count }) => ({
          type: "DeploymentSchedule",
          name,
          args: { namespace, deployment, workloadKind, replicas: 1, windows: [windowFor(count)] },
        })),
        `exports.ids = Object.values(resources).map(({ id }) => id);
        exports.found = resources.set.id.apply(() => mlsched.getDeploymentSchedule({ namespace: "${namespace}", deployment: "llm", workloadKind: "StatefulSet" }));`,
      );

    await declare(() => openWindow(0));
    const review = await json(["review", "-"], { env: stack.env, input: await stack.plan() });
    const gpusIn = ({ gpuHours, replicaHours }) => Math.round(gpuHours.most / replicaHours.most);
    expect(review.changes.map(({ subject, after }) => [subject.name, gpusIn(after.usage)]).sort()).toEqual([
      ["LeaderWorkerSet/big", 9],
      ["Rollout.argoproj.io/llm", 5],
      ["StatefulSet/llm", 2],
      ["llm", 0],
      ["llm-predictor", 3],
    ]);
    await stack.up();
    await Promise.all(all.map(({ workload }) => reachesCount(workload, 0)));

    const opens = inMinutes(1);
    await declare((count) => between("open", opens, inMinutes(180), count));
    await stack.up();
    await Promise.all(all.map(({ workload, count }) => reachesCount(workload, count)));
    const paths = [
      "deployments/llm",
      "statefulsets/llm",
      "leaderworkersets/big",
      "deployments/llm-predictor",
      "Rollout.argoproj.io/llm",
    ];
    const ids = paths.map((path) => `namespaces/${namespace}/${path}`);
    expect(await stack.outputs()).toMatchObject({ ids, found: { id: ids[1], windows: [{ desiredReplicas: 3 }] } });

    const status = await json(["status", "--namespace", namespace], { env });
    expect(Object.fromEntries(status.deployments.map(({ id, replicas }) => [id, replicas.most]))).toEqual(
      Object.fromEntries(all.map(({ count }, index) => [ids[index], count])),
    );
    const { resources } = await json(["import", "--namespace", namespace], { env });
    expect(resources.map(({ inputs }) => `${inputs.workloadKind} ${inputs.deployment}`).sort()).toEqual([
      "InferenceService llm",
      "LeaderWorkerSet big",
      "Rollout.argoproj.io llm",
      "StatefulSet llm",
      "undefined llm",
    ]);
    const savings = await json(["savings", "--namespace", namespace], { env });
    expect(Object.fromEntries(savings.deployments.map(({ id, gpus }) => [id, gpus]))).toEqual(
      Object.fromEntries([0, 2, 9, 3, 5].map((gpus, index) => [ids[index], gpus])),
    );
    const onlyDeployments = { KUBECONFIG: (await withManualsRole(namespace, () => false)).kubeconfig };
    const seen = await json(["status", "--namespace", namespace], { env: onlyDeployments });
    expect(seen.deployments.map(({ name }) => name)).toEqual(["llm", "llm-predictor"]);

    const input = await stack.plan(["--refresh", "--expect-no-changes"]);
    const scaledObjects = await admin.list(ref("ScaledObject", namespace));
    const ofSet = scaledObjects.find(({ spec }) => spec.scaleTargetRef.kind === "StatefulSet")!;
    await admin.patch(ofSet, { spec: { maxReplicaCount: 9 } });
    const drift = await json(["drift", "-"], { env: stack.env, input });
    expect(drift.resources.filter(({ result }) => result !== "clean")).toMatchObject([
      { name: "set", result: "edited" },
    ]);

    await stack.destroy();
    await Promise.all(all.map(({ workload }) => reachesCount(workload, 1)));
    expect(await admin.list(ref("ScaledObject", namespace))).toEqual([]);
  });

  test("the plugin takes a kind in both forms, and an override reaches only the kind that it names", async (context) => {
    const namespace = await newNamespace(context);
    await createWorkload(namespace, "llm");
    const [set, rollout] = [await createStatefulSet(namespace, "llm"), await createRollout(namespace, "llm")];
    const env = { KUBECONFIG: (await withManualsRole(namespace, isKind)).kubeconfig };
    const stack = await createStack({ env });
    await stack.usePlugin();
    const windows = [openWindow(2)];
    const apply = async (workloadKind: unknown) => {
      const args = { namespace, deployment: "llm", workloadKind, replicas: 1, windows };
      await stack.declare([{ type: "DeploymentSchedule", name: "llm", args }]);
      await stack.up();
    };
    await apply({ apiVersion: "argoproj.io/v1alpha1", kind: "Rollout" });
    await reachesCount(rollout, 2);
    await apply("StatefulSet");
    await Promise.all([reachesCount(set, 2), reachesCount(rollout, 1)]);

    const override = (deployment: string, ...flags: string[]) =>
      json(["override", "--namespace", namespace, "--deployment", deployment, ...flags], { env });
    const toThree = ["--replicas", "3", "--for", "1h", "--reason", "INC-412"];
    expect(await override("statefulset/llm", ...toThree)).toMatchObject({
      subject: { id: `namespaces/${namespace}/statefulsets/llm` },
    });
    await override("Rollout.argoproj.io/llm", ...toThree);
    await Promise.all([reachesCount(set, 3), reachesCount(rollout, 3)]);
    await reachesCount(ref("Deployment", namespace, "llm"), 1);
    await stack.preview(["--refresh", "--expect-no-changes"]);
    await override("Rollout.argoproj.io/llm", "--clear");
    await reachesCount(rollout, 1);
    expect(await admin.list(ref("ScaledObject", namespace))).toHaveLength(1);
  });

  test("Terraform applies, imports and moves a schedule between two kinds", async (context) => {
    const namespace = await newNamespace(context);
    await createWorkload(namespace, "llm");
    const [set, rollout] = [await createStatefulSet(namespace, "llm"), await createRollout(namespace, "llm")];
    const predictor = await predictorOf(await createInferenceService(namespace, "llm"));
    const windows = [openWindow(2)];
    const declared = (...kinds: string[]) =>
      kinds.map((workloadKind, index) => ({
        type: "DeploymentSchedule",
        name: `s${index}`,
        args: { namespace, deployment: "llm", workloadKind, replicas: 1, windows },
      }));
    const module = await Module.create({ KUBECONFIG: process.env.KUBECONFIG });
    await module.write(hcl(declared("Deployment", "argoproj.io/v1alpha1/Rollout", "InferenceService")));
    await module.apply();
    const moved = declared("statefulset", "argoproj.io/v1/Rollout", "InferenceService");
    await module.write(hcl(moved));
    expect(await module.applyCounts()).toMatchObject({ add: 0, remove: 0 });
    await Promise.all([set, rollout, predictor].map((workload) => reachesCount(workload, 2)));
    await reachesCount(ref("Deployment", namespace, "llm"), 1);

    await module.succeed("state", "rm", ...moved.map(addressOf));
    const { stdout } = await module.mlsched("import", "--namespace", namespace, "--format", "hcl");
    expect(stdout).toMatch(/workload_kind += "StatefulSet"/);
    await module.write(stdout);
    expect(await module.applyCounts()).toMatchObject({ add: 3, change: 0, remove: 0 });
  });

  test("a preview refuses what cannot work, with the reason, and accepts the manual's example", async (context) => {
    const namespace = await newNamespace(context);
    await createLeaderWorkerSet(namespace, "llm");
    await createInferenceService(namespace, "own-hpa", "hpa");
    await createInferenceService(namespace, "own-keda", "keda");
    await createInferenceService(namespace, "serverless", "external", "Knative");
    await createWorkload(namespace, "owner");
    const [replicaSet] = await admin.list(
      { apiVersion: "apps/v1", kind: "ReplicaSet", metadata: { namespace } },
      "app=owner",
    );
    const cases = {
      knative: [
        { apiVersion: "serving.knative.dev/v1", kind: "Service" },
        /Knative's own autoscaler.*\[unsupported-workload\]/s,
      ],
      ray: ["RayService", /KubeRay.*\[unsupported-workload\]/s],
      "own-hpa": ["InferenceService", /serving.kserve.io\/autoscalerClass: "hpa".*\[unsupported-workload\]/s],
      serverless: ["InferenceService", /"Knative" mode.*\[unsupported-workload\]/s],
      "own-keda": ["InferenceService", /"external".*kubectl delete -n \S+ scaledobject own-keda-predictor`/s],
      qwen: ["serving.kserve.io/v1alpha1/LLMInferenceService", /Deployment "qwen-kserve".*`replicas`.*unset/s],
      daemon: ["apps/v1/DaemonSet", /no \/scale.*\[unsupported-workload\]/s],
      [replicaSet!.metadata!.name!]: [
        "apps/v1/ReplicaSet",
        /belongs to the Deployment "owner".*\[unsupported-workload\]/s,
      ],
      typo: ["StatefullSet", /Did you mean "StatefulSet".*\[bad-workload-kind\]/s],
      half: [{ kind: "Rollout" }, /apiVersion and kind.*\[wrong-type\]/s],
    };
    const schedule = (name: string, workloadKind: unknown) => ({
      type: "DeploymentSchedule",
      name,
      args: { namespace, deployment: name, workloadKind, replicas: 1, windows: [openWindow(2)] },
    });
    const stack = await createStack({ env: { KUBECONFIG: process.env.KUBECONFIG } });
    await stack.declare(
      [
        ...Object.entries(cases).map(([name, [workloadKind]]) => schedule(name, workloadKind)),
        schedule("later", { apiVersion: unknown("apps/v1"), kind: "StatefulSet" }),
        schedule("absent", "StatefulSet"),
      ],
      fencedBlocks("docs/workloads.md", "ts")[0]!.replace('"ml"', `"${namespace}"`),
    );
    const { diagnostics, steps } = await stack.fail(["preview"]);
    const said = (name: string, severity: string) =>
      (diagnostics[name] ?? []).flatMap((each) => (each.severity === severity ? each.message : [])).join("\n");
    for (const [name, [, reason]] of Object.entries(cases)) expect(said(name, "error"), name).toMatch(reason as RegExp);
    expect(said("absent", "warning")).toContain('no StatefulSet "absent"');
    expect(steps).toMatchObject({ llm: "create", later: "create" });
    expect(diagnostics.llm).toBeUndefined();
  });
});
