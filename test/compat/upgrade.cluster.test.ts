// Today's mlsched over the cluster objects and the states that the releases wrote. No controller runs here.
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { describe, type TestContext, test } from "vitest";
import { parse, stringify } from "yaml";
import { reaches } from "../backends/kubernetes/scaling/world.js";
import { mlsched } from "../support/cli.js";
import {
  admin,
  createWorkload,
  eventually,
  freshNamespace,
  ownInterceptor,
  podsOf,
  ref,
  removeNamespace,
} from "../support/cluster/index.js";
import { pulumi, terraform } from "./engines.js";
import { lostFrom } from "./kept.js";
import { RELEASES, type Release, released } from "./release.js";
import { startTraffic } from "./traffic.js";

const env = { KUBECONFIG: process.env.KUBECONFIG };

/** A copy of the default kubeconfig with a second context, "own", so that only this file can serve that context. */
async function ownKubeconfig({ onTestFinished }: TestContext) {
  const folder = await mkdtemp(join(tmpdir(), "mlsched-kubeconfig-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  const config = parse(await readFile(env.KUBECONFIG!, "utf8"));
  const file = join(folder, "kubeconfig");
  await writeFile(
    file,
    stringify({ ...config, contexts: [...config.contexts, { ...config.contexts[0], name: "own" }] }),
  );
  return file;
}

const WORKLOADS = {
  "3b28c52": { cpu: 1, gpu: 1, sleeper: 1, idle: 1 },
  "2bb56f7": { cpu: 1, gpu: 2, llm: 1, sleeper: 1, bare: 1 },
};

/** A namespace as the release left it. `stored` returns a fixture with this namespace and cluster in it. */
async function appliedNamespace(context: TestContext, release: Release, engine = "pulumi") {
  const [namespace, kubeconfig] = await Promise.all([freshNamespace("upgrade"), ownKubeconfig(context)]);
  context.onTestFinished(() => removeNamespace(namespace));
  const kedaNamespace = await ownInterceptor(namespace);
  const stored = (file: string) =>
    released(file, release)
      .replaceAll("recorded-namespace", namespace)
      .replaceAll(/(?<="|scaler\.)keda(?=\\*"|:9090)/g, kedaNamespace)
      .replaceAll("https://cluster.example.com", admin.server)
      .replaceAll("/own/kubeconfig", kubeconfig);
  const secondService = { selector: { app: "sleeper" }, ports: [{ port: 9090 }] };
  await Promise.all([
    ...Object.entries(WORKLOADS[release]).map(([name, replicas]) => createWorkload(namespace, name, { replicas })),
    release === "3b28c52" && admin.apply({ ...ref("Service", namespace, "sleeper-metrics"), spec: secondService }),
  ]);
  // Since 2bb56f7 an object records its owner, so each engine's state has its own objects.
  const objects = release === "3b28c52" ? "objects" : `${engine}-objects`;
  // In reverse, each InterceptorRoute comes before the ScaledObject that names it.
  for (const object of JSON.parse(stored(`kubernetes/${objects}.json`)).reverse()) await admin.apply(object);
  return { namespace, kubeconfig, stored };
}

/**
 * The objects by kind and name. KEDA and the gateway keep writing their status, which changes each resourceVersion.
 * So a write by mlsched shows in `writtenByMlsched`, from the API server's own record of who wrote each field.
 */
async function objectsIn(namespace: string) {
  const objects = {};
  for (const kind of ["ScaledObject", "InterceptorRoute", "HTTPRoute"] as const) {
    for (const { metadata, spec } of await admin.list(ref(kind, namespace))) {
      const { name, uid, generation, labels, annotations, managedFields } = metadata;
      const writtenByMlsched = managedFields.some(({ manager }) => manager === "mlsched");
      objects[`${kind} ${name}`] = { uid, generation, labels, annotations, spec, writtenByMlsched };
    }
  }
  return objects;
}

/** The edits that the states of 3b28c52 named "drifted" have seen. */
async function editByHand(namespace: string) {
  await admin.patch(ref("ScaledObject", namespace, "gpu"), { spec: { maxReplicaCount: 9 } });
  await admin.patch(ref("HTTPRoute", namespace, "numbered"), [
    { op: "replace", path: "/spec/rules/1/backendRefs", value: [{ name: "gpu", port: 80 }] },
  ]);
}

/** Names another context of the same cluster. The engine then updates every resource, although that needs no write. */
function withOtherContext(program: string) {
  return program
    .replace(/^ +context\b.*\n/gm, "")
    .replace(/^ +namespace( *=|:) ".*"(,?)$/gm, '$&\n  context$1 "test"$2');
}

const ENGINES = [
  ["Pulumi", pulumi],
  ["Terraform", terraform],
] as const;

describe.concurrent("what 3b28c52 applied to a cluster", () => {
  test.for(ENGINES)(
    "shows no change, drift or write in %s, and can be updated and destroyed",
    async ([, start], context) => {
      const { expect } = context;
      const { namespace, kubeconfig, stored } = await appliedNamespace(context, "3b28c52");
      const engine = await start(env, { KUBECONFIG: kubeconfig });
      const program = stored(`kubernetes/${engine.programFile}`);
      const state = (name: string) => stored(`kubernetes/${engine.name}-${name}.json`);
      const applied = await objectsIn(namespace);
      // Who serves the other rules depends on the time of day, or on the edit below.
      const steadyTraffic = await startTraffic(context, namespace, { "named/live": "cpu", "numbered/a": "cpu" });
      const wakingTraffic = await startTraffic(context, namespace, { "numbered/b": "idle" });

      await engine.load(program, state("state"));
      const { verdict, resources } = await engine.drift("--unmanaged");
      expect(resources).toMatchObject(Array(8).fill({ result: "clean" }));
      expect(verdict).toBe("clean");
      await engine.expectNoChanges();
      expect(await objectsIn(namespace)).toEqual(applied);
      await wakingTraffic.expectNoneFailed();

      // The update undoes the two edits that this state has seen, and moves the end of two windows.
      await editByHand(namespace);
      const changed = withOtherContext(program).replace('"07:00"', '"08:00"').replace('"01:00"', '"01:30"');
      await engine.load(changed, state("state-drifted"));
      expect(await engine.apply()).toBe(8);
      const updated = await objectsIn(namespace);
      const written = Object.keys(applied).filter((name) => !isDeepStrictEqual(updated[name], applied[name]));
      expect(written).toEqual(["ScaledObject cpu", "ScaledObject gpu", "HTTPRoute named", "HTTPRoute numbered"]);
      expect(written.filter((name) => !updated[name].writtenByMlsched)).toEqual([]);
      // A write generates the newest form of the ScaledObject, so only the edited field is as it was.
      expect(updated["ScaledObject gpu"].spec.maxReplicaCount).toBe(applied["ScaledObject gpu"].spec.maxReplicaCount);
      expect(updated["HTTPRoute numbered"].spec.rules[1].backendRefs).not.toMatchObject([{ name: "gpu" }]);
      const annotation = (object: string, key: string) => JSON.parse(updated[object].annotations[`mlsched/${key}`]);
      expect(annotation("ScaledObject cpu", "deployment-schedule").config.windows).toMatchObject([
        { endCron: "0 8 * * 2-6" },
      ]);
      expect(annotation("HTTPRoute named", "endpoint-schedule").windows).toMatchObject([{ endCron: "30 1 * * 2-6" }]);
      await steadyTraffic.expectNoneFailed();

      await engine.load(program, state("state"));
      await engine.destroy();
      const left = Object.entries(await objectsIn(namespace)).map(([name, { labels, annotations, spec }]) => [
        name,
        Object.keys({ ...labels, ...annotations }),
        spec.rules?.map(({ backendRefs = [] }) => backendRefs.map(({ name }) => name).join()),
      ]);
      expect(left).toEqual([
        ["HTTPRoute named", [], ["cpu", ""]],
        ["HTTPRoute numbered", [], ["cpu", "idle"]],
        ["HTTPRoute score", [], ["cpu"]],
      ]);
    },
  );
});

describe.concurrent("what 2bb56f7 applied to a cluster", () => {
  test.for(ENGINES)(
    "shows no change or drift in %s, and its next write stops no pod and fails no request",
    async ([, start], context) => {
      const { expect } = context;
      const engine = await start(env);
      const { namespace, stored } = await appliedNamespace(context, "2bb56f7", engine.name);
      const program = stored(`kubernetes/${engine.programFile}`);
      const state = (name: string) => stored(`kubernetes/${engine.name}-${name}.json`);
      const servingPods = async () => {
        const pods = await Promise.all(["gpu", "sleeper"].map((name) => podsOf(namespace, name)));
        return pods
          .flat()
          .map(({ metadata }) => metadata!.name)
          .sort();
      };
      const applied = await objectsIn(namespace);
      const served = { score: "gpu", waking: "sleeper", plain: "cpu" };
      const trafficBefore = await startTraffic(context, namespace, served);

      await engine.load(program, state("state"));
      expect(await engine.drift()).toMatchObject({ verdict: "clean", resources: Array(6).fill({ result: "clean" }) });
      await engine.expectNoChanges();
      expect(await objectsIn(namespace)).toEqual(applied);
      await trafficBefore.expectNoneFailed();

      // This release's objects have no wait before zero, so KEDA can stop the pods while it takes in a hand edit.
      await admin.patch(ref("ScaledObject", namespace, "gpu"), { spec: { maxReplicaCount: 9 } });
      const autoscaler = ref("HorizontalPodAutoscaler", namespace, "keda-hpa-gpu");
      await eventually(async () => expect(await admin.get(autoscaler)).toMatchObject({ spec: { maxReplicas: 9 } }));
      await sleep(3000);
      await reaches(namespace, "gpu", 2);
      const traffic = await startTraffic(context, namespace, served);
      const pods = await servingPods();

      // The update undoes that edit, which this state has seen, and moves a date in every schedule.
      await engine.load(program.replaceAll("2098-", "2097-"), state("state-drifted"));
      expect(await engine.apply()).toBe(5);
      const updated = await objectsIn(namespace);
      const moved = Object.keys(updated).filter((name) =>
        JSON.stringify(updated[name].annotations ?? {}).includes("2097-"),
      );
      expect(moved).toEqual([
        "ScaledObject gpu",
        "ScaledObject llm",
        "ScaledObject sleeper",
        "HTTPRoute score",
        "HTTPRoute waking",
      ]);
      expect(updated["ScaledObject gpu"].spec.maxReplicaCount).toBe(applied["ScaledObject gpu"].spec.maxReplicaCount);
      expect(await engine.drift()).toMatchObject({ verdict: "clean" });
      await traffic.expectNoneFailed();
      expect(await servingPods()).toEqual(pods);

      await engine.destroy();
      const left = Object.entries(await objectsIn(namespace)).filter(([, { annotations }]) => annotations);
      // An override with no schedule under it belongs to no resource, so it stays.
      const onlyOverrides = Object.entries(applied).filter(
        ([name, { annotations }]) => annotations && !moved.includes(name),
      );
      expect(left).toEqual(onlyOverrides);
    },
  );
});

test.concurrent.for(RELEASES)(
  "status and import keep every key and value of %s in their JSON",
  async (release, context) => {
    const { stored } = await appliedNamespace(context, release);
    for (const name of ["status", "import"]) {
      const { command, exitCode, report } = JSON.parse(stored(`reports/${name}-kubernetes.json`));
      const result = await mlsched([...command.split(" "), "--format", "json"], { env });
      context.expect(result).toMatchObject({ exitCode });
      context.expect(lostFrom(report, JSON.parse(result.stdout))).toEqual([]);
    }
  },
);
