import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { METRICS } from "../../../provider/model/metrics.js";
import { mlsched } from "../../support/cli.js";
import { createdBy } from "../../support/controller.js";
import { fencedBlocks, projectFile } from "../../support/docs.js";
import { scratchFolder } from "../../support/package.js";
import { testSandbox } from "../../support/sandbox.js";
import { scrape, soon, urlIn } from "./watcher.js";

async function manifest(...args: string[]) {
  const { stdout, stderr } = await mlsched(["watch", "manifest", ...args]);
  expect(stderr).toBe("");
  const objects = parseAllDocuments(stdout).map((document) => document.toJS());
  const all = (wanted: string) => objects.filter(({ kind }) => kind === wanted);
  return { objects, all, container: all("Deployment")[0].spec.template.spec.containers[0] };
}

test("the files of the ConfigMaps run alone, with the pod's arguments and the policy", async () => {
  const [folder, sandbox] = [await scratchFolder(), await testSandbox()];
  const policy = join(await scratchFolder(), "rules.yml");
  await writeFile(policy, "version: 1\nrules: [{ name: quota, workspace: fraud, maxGpus: 1 }]");
  const { all, container } = await manifest("-w", "fraud", "--install-in", "ops", "--renew", "--policy", policy);
  for (const { data = {}, binaryData = {} } of all("ConfigMap")) {
    for (const [file, text] of Object.entries<string>(data)) await writeFile(join(folder, file), text);
    for (const [file, text] of Object.entries<string>(binaryData)) await writeFile(join(folder, file), text, "base64");
  }
  const [, ...args] = [...container.command, ...container.args].map((word) => word.replace("/app", folder));
  const running = execa(process.execPath, [...args, "--listen=0"], {
    env: sandbox.env,
    extendEnv: false,
    reject: false,
  });
  onTestFinished(() => void running.kill("SIGKILL"));
  let log = "";
  running.stderr.on("data", (text) => (log += text));
  await soon(async () => {
    const { by } = await scrape(urlIn(log));
    expect([by("findings", "code"), by("renew_success", "scope")]).toEqual([{ "over-gpu-limit": 1 }, { fraud: 1 }]);
  });
  running.kill("SIGTERM");
  expect((await running).exitCode).toBe(0);
});

test("each object fits in the annotation of kubectl apply", async () => {
  const { objects } = await manifest("-n", "ml", "--prometheus-operator");
  expect(Math.max(...objects.map((object) => JSON.stringify(object).length))).toBeLessThan(250_000);
});

test("it may only read, in each watched namespace and in no other", async () => {
  const { all, container } = await manifest("-n", "ml", "-n", "ads", "--install-in", "ops");
  expect(all("RoleBinding").map(({ metadata, subjects }) => [metadata.namespace, subjects])).toEqual(
    ["ml", "ads"].map((namespace) => [
      namespace,
      [{ kind: "ServiceAccount", name: "mlsched-watch", namespace: "ops" }],
    ]),
  );
  const rules = all("Role").flatMap(({ rules }) => rules);
  expect(new Set(rules.flatMap(({ verbs }) => verbs))).toEqual(new Set(["get", "list"]));
  expect(rules.flatMap(({ resources }) => resources).join()).not.toMatch(/secrets|configmaps|\*/);
  expect(container.envFrom).toBeUndefined();
});

test("a workspace's name stays text in the pod's arguments", async () => {
  const { container } = await manifest("--workspace=-$(H2O_CLOUD_CLIENT_PLATFORM_TOKEN)", "--install-in", "ops");
  expect(container.args[0]).toBe("--workspace=-$$(H2O_CLOUD_CLIENT_PLATFORM_TOKEN)");
});

test("for the Prometheus Operator, it has a monitor of the pod's port, and the same rules", async () => {
  const link = ["--runbook-url", "https://wiki.example.com/on-call#top"];
  const { all, container } = await manifest("-n", "ml", "--prometheus-operator", ...link);
  const [{ spec }] = all("PrometheusRule");
  expect(spec).toEqual(parse((await mlsched(["watch", "rules", ...link])).stdout));
  expect(spec.groups[0].rules[0].annotations.runbook_url).toBe("https://wiki.example.com/on-call#mlschedmodeldown");
  expect(all("PodMonitor")[0].spec).toMatchObject({
    selector: all("Deployment")[0].spec.selector,
    podMetricsEndpoints: [{ port: container.ports[0].name }],
  });
});

test("the Pulumi component creates the objects that the command prints", async () => {
  const { objects } = await manifest("-n", "ml", "-n", "ads", "-w", "fraud", "--renew", "--prometheus-operator");
  const args = {
    namespaces: ["ml", "ads"],
    workspaces: ["fraud"],
    renew: true,
    interval: "30s",
    prometheusOperator: true,
  };
  expect(await createdBy((require) => new (require("mlsched/kubernetes").Watcher)("ml", args))).toEqual(objects);
});

test.for([
  [["-w", "fraud"], "Add --install-in"],
  [["-n", "ML"], "not a valid namespace name"],
  [["-w", "fraud", "-n", "ml", "--secret", "eyJhbGci"], "and not the token"],
  [["-n", "ml", "--runbook-url", "wiki"], "Write a URL"],
] as const)("watch manifest %j is refused", async ([args, message]) => {
  const stderr = expect.stringContaining(message);
  expect(await mlsched(["watch", "manifest", ...args])).toMatchObject({ exitCode: 1, stdout: "", stderr });
});

test("each alert links to its row of the on-call page, and each row has an alert", async () => {
  const command = fencedBlocks("docs/watch.md", "sh")[1]!.split(" > ")[0]!;
  const [{ rules }] = parse((await mlsched(command.split(" ").slice(1))).stdout).groups;
  const rows = [...projectFile("docs/on-call.md").matchAll(/^\| <a id="(\w+)"><\/a>`(\w+)` \|/gm)];
  expect(rules.map(({ alert, annotations }) => [alert, annotations.runbook_url])).toEqual(
    rows.map(([, anchor, alert]) => [alert, `docs/on-call.md#${anchor}`]),
  );
});

test("the manual lists every metric, and no label has a name that a scrape adds", () => {
  const listed = new Set(projectFile("docs/watch.md").match(/(?<=`)mlsched_\w+/g));
  expect(listed).toEqual(new Set(Object.values(METRICS).map(({ name }) => name)));
  const labels = Object.values(METRICS).flatMap(({ labels }): readonly string[] => labels);
  expect(labels.filter((label) => /^(namespace|endpoint|job|instance|pod|service|container)$/.test(label))).toEqual([]);
});
