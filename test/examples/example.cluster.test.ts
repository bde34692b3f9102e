import { cp } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { afterAll, expect, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { root } from "../../tools/paths.js";
import { reaches } from "../backends/kubernetes/scaling/world.js";
import { CLI, mlsched } from "../support/cli.js";
import { admin, eventually, ref, removeNamespace, request, serviceAccount } from "../support/cluster/index.js";
import { fencedBlocks, projectFile } from "../support/docs.js";
import { createStack } from "../support/pulumi.js";

const PAGE = "docs/kubernetes.md";
const namespace = "fraud";
const workloads = projectFile("examples/kubernetes/workloads.yaml");
const block = (word: string) => fencedBlocks(PAGE, "yaml").find((text) => text.includes(word))!;

afterAll(() => removeNamespace(namespace));

test("the page's route is the example's", () => {
  expect(workloads).toContain(block("ReferenceGrant"));
});

test("the example runs by the page's commands and with the page's Role, and changes only what the page says", async () => {
  const stack = await createStack({ files: { "Pulumi.yaml": projectFile("examples/kubernetes/Pulumi.yaml") } });
  await cp(join(root, "examples/kubernetes"), stack.directory, { recursive: true });
  const commands = fencedBlocks(PAGE, "sh")[0]!.trim().split("\n");
  expect(commands.pop()).toBe("pulumi up");
  for (const command of commands) {
    const line = command.replace(/^mlsched/, '"$NODE" "$CLI"');
    await execa("bash", ["-o", "pipefail", "-c", line], { cwd: stack.directory, env: { NODE: process.execPath, CLI } });
  }

  const { ignoreDifferences } = parse(block("ignoreDifferences")).spec;
  const objects = parseAllDocuments(workloads).map((document) => document.toJS());
  const specsAsArgoSeesThem = () =>
    Promise.all(
      objects.map(async (object) => {
        const { spec } = await admin.get<{ spec: object }>(object);
        const ignored = ignoreDifferences.find(
          ({ kind, name }) => kind === object.kind && name === object.metadata.name,
        );
        return Object.entries(spec).filter(([key]) => !ignored?.jsonPointers.includes(`/spec/${key}`));
      }),
    );
  const before = await specsAsArgoSeesThem();

  const { rules } = parse(block("kind: Role"));
  stack.env.KUBECONFIG = (await serviceAccount(namespace, rules)).kubeconfig;
  await stack.succeed(["up"]);
  expect(await stack.outputs()).toEqual({
    interceptor: {
      backendRef: { namespace: "keda", name: "keda-add-ons-http-interceptor-proxy", port: 8080 },
      header: { name: "x-wake-target", value: "fraud.explainer" },
    },
  });
  await eventually(async () => expect(await request("explain.example.com")).toMatchObject({ deployment: "explainer" }));
  await eventually(async () => expect((await request("score.example.com")).deployment).toMatch(/^scorer-/));
  expect(await specsAsArgoSeesThem()).toEqual(before);

  const reading = rules
    .map((rule) => ({ ...rule, verbs: rule.verbs.filter((verb: string) => ["get", "list"].includes(verb)) }))
    .filter(({ verbs }) => verbs.length > 0);
  const env = { ...stack.env, KUBECONFIG: (await serviceAccount(namespace, reading)).kubeconfig };
  const input = await stack.plan(["--refresh", "--expect-no-changes"], { env });
  for (const args of [
    ["review", "-"],
    ["drift", "-"],
    ["status", "--namespace", namespace],
    ["import", "--namespace", namespace],
  ]) {
    expect(await mlsched(args, { env, input })).toMatchObject({ exitCode: 0 });
  }

  await admin.delete(ref("HTTPRoute", namespace, "explain"));
  await stack.destroy();
  await Promise.all([reaches(namespace, "scorer-gpu", 2), reaches(namespace, "explainer", 1)]);
  await eventually(async () => expect(await request("score.example.com")).toMatchObject({ deployment: "scorer-cpu" }));
});
