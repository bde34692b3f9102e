// Today's mlsched over the cluster objects and the states that 3b28c52 wrote.
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { describe, type TestContext, test } from "vitest";
import { parse, stringify } from "yaml";
import { mlsched } from "../support/cli.js";
import {
  admin,
  createWorkload,
  freshNamespace,
  ownInterceptor,
  ref,
  removeNamespace,
} from "../support/cluster/index.js";
import { pulumi, terraform } from "./engines.js";
import { lostFrom } from "./kept.js";
import { released } from "./release.js";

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

/** A namespace as 3b28c52 left it. `stored` returns a fixture with this namespace and cluster in it. */
async function appliedNamespace(context: TestContext) {
  const [namespace, kubeconfig] = await Promise.all([freshNamespace("upgrade"), ownKubeconfig(context)]);
  context.onTestFinished(() => removeNamespace(namespace));
  const kedaNamespace = await ownInterceptor(namespace);
  const stored = (file: string) =>
    released(file)
      .replaceAll("recorded-namespace", namespace)
      .replaceAll(/(?<="|scaler\.)keda(?=\\*"|:9090)/g, kedaNamespace)
      .replaceAll("https://cluster.example.com", admin.server)
      .replaceAll("/own/kubeconfig", kubeconfig);
  const secondService = { selector: { app: "sleeper" }, ports: [{ port: 9090 }] };
  await Promise.all([
    ...["cpu", "gpu", "sleeper", "idle"].map((name) => createWorkload(namespace, name)),
    admin.apply({ ...ref("Service", namespace, "sleeper-metrics"), spec: secondService }),
  ]);
  // In reverse, each InterceptorRoute comes before the ScaledObject that names it.
  for (const object of JSON.parse(stored("kubernetes/objects.json")).reverse()) await admin.apply(object);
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

/** The edits that the states named "drifted" have seen. */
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

describe.concurrent("what 3b28c52 applied to a cluster", () => {
  test.for([
    ["Pulumi", pulumi],
    ["Terraform", terraform],
  ] as const)("shows no change, drift or write in %s, and can be updated and destroyed", async ([, start], context) => {
    const { expect } = context;
    const { namespace, kubeconfig, stored } = await appliedNamespace(context);
    const engine = await start(env, { KUBECONFIG: kubeconfig });
    const program = stored(`kubernetes/${engine.programFile}`);
    const state = (name: string) => stored(`kubernetes/${engine.name}-${name}.json`);
    const applied = await objectsIn(namespace);

    await engine.load(program, state("state"));
    const { verdict, resources } = await engine.drift("--unmanaged");
    expect(resources).toMatchObject(Array(8).fill({ result: "clean" }));
    expect(verdict).toBe("clean");
    await engine.expectNoChanges();
    expect(await objectsIn(namespace)).toEqual(applied);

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
  });

  test("keeps every key and value in the JSON of status and import", async (context) => {
    const { stored } = await appliedNamespace(context);
    for (const name of ["status", "import"]) {
      const { command, exitCode, report } = JSON.parse(stored(`reports/${name}-kubernetes.json`));
      const result = await mlsched([...command.split(" "), "--format", "json"], { env });
      context.expect(result).toMatchObject({ exitCode });
      context.expect(lostFrom(report, JSON.parse(result.stdout))).toEqual([]);
    }
  });
});
