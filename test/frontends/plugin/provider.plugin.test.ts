import { readFile, rm } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { execa } from "execa";
import { expect, test, vi } from "vitest";
import { parse, stringify } from "yaml";
import { setChildClock } from "../../support/clock.js";
import { projectFile } from "../../support/docs.js";
import { scratchFolder } from "../../support/package.js";
import { pathWithHost } from "../../support/pulumi/plugin.js";
import { createStack } from "../../support/pulumi.js";
import { type TestSandbox, testSandbox } from "../../support/sandbox.js";
import { SUBJECTS, thrice, trios } from "../pulumi/trio.js";
import { actionsIn, reportOf } from "./reports.js";
import { pluginFolder } from "./versions.js";

async function pluginStack({ env }: TestSandbox, files?: Record<string, string>) {
  const stack = await createStack({ env, files });
  await stack.usePlugin();
  return stack;
}

const idOf = (kind: string, name: string) => `workspaces/fraud/${SUBJECTS[kind].parentKey}s/${name}`;
const explainer = { type: "OnDemandConfig", name: "explainer", args: { workspace: "fraud", deployment: "explainer" } };

test("the import option adopts a config, `get` and the lookups read one, and neither deletes it", async () => {
  const sandbox = await testSandbox();
  const t = trios(sandbox, "same", "differs", "read");
  for (const trio of Object.values(t)) trio.edit(3);
  const stack = await pluginStack(sandbox);
  const importing = (label: string, level: number) =>
    t[label].declare(level, {
      args: (kind) => kind === "EndpointSchedule" && { defaultTarget: "scorer-cpu" },
      opts: (kind) => ({ import: idOf(kind, t[label].name(kind)) }),
    });
  const getting = (label: string) =>
    t[label]
      .declare(3)
      .map(({ type, name }) => `exports["${name}"] = mlsched.${type}.get("${name}", "${idOf(type, name)}").status;`)
      .join("\n");
  const lookups = `
    const workspace = "fraud";
    exports.found = mlsched.getDeploymentSchedule({ workspace, deployment: "read-DeploymentSchedule" });
    exports.missing = mlsched.getOnDemandConfig({ workspace, deployment: "explainer" });
    exports.hidden = mlsched.getEndpointScheduleOutput({ workspace, endpoint: pulumi.secret("read-EndpointSchedule") });
    exports.presets = mlsched.getSchedulePresets();`;

  await stack.declare([...importing("same", 3), ...importing("differs", 4)], getting("read") + lookups);
  const review = await reportOf("review", stack, await stack.plan());
  expect(actionsIn(review)).toEqual(Object.fromEntries(t.differs.names.map((name) => [name, "update"])));
  expect(review.notChecked).toEqual([]);
  const taken = review.diagnostics.filter(({ code }) => code === "takes-config").map(({ resource }) => resource.name);
  expect(taken.sort()).toEqual([...t.differs.names, ...t.same.names]);
  await stack.up();
  expect(Object.values(t).map((trio) => trio.writes())).toEqual([0, 1, 0].map(thrice));
  expect(t.differs.levels()).toEqual(thrice(4));
  const outputs = await stack.outputs();
  expect(t.read.in(outputs)).toEqual(thrice(expect.stringMatching(/^(active|enabled)$/)));
  expect(outputs).toMatchObject({
    found: { exists: true, id: t.read.ids()[0], windows: [{ startCron: "0 9 * * *", desiredReplicas: 3 }] },
    missing: { exists: false, enabled: false },
    hidden: { exists: true, windows: [{ targetDeployment: "scorer-gpu" }] },
    presets: { presets: expect.arrayContaining([expect.objectContaining({ windows: expect.any(Array) })]) },
  });
  // This update only records the new owner.
  expect(t.same.in((await stack.up()).steps)).toEqual(thrice("update"));
  expect(t.same.writes()).toEqual(thrice(0));
  await stack.preview(["--refresh", "--expect-no-changes", "--diff"]);

  // One trio goes from managed to only read, and the one that was read leaves the program.
  sandbox.clearRequests();
  await stack.declare(t.differs.declare(4), getting("same"));
  expect((await reportOf("review", stack, await stack.plan())).exitCode).toBe(0);
  await stack.up();
  expect(sandbox.writes()).toEqual([]);

  await stack.program(`mlsched.OnDemandConfig.get("none", "${idOf("OnDemandConfig", "explainer")}");`);
  expect((await stack.fail(["preview"])).output).toContain("[nothing-to-import]");
});

test("a diff names each property that changes, and leaves out a new spelling", async () => {
  const sandbox = await testSandbox();
  const stack = await pluginStack(sandbox);
  const window = { name: "day", days: "mon-fri", opensAt: "09:00", closesAt: "17:00", desiredReplicas: 2 };
  const schedule = (args: object) => ({
    type: "DeploymentSchedule",
    name: "gpu",
    args: { workspace: "fraud", deployment: "scorer-gpu", ...args },
  });
  await stack.declare([schedule({ windows: [window], preset: "office-hours" }), explainer]);
  await stack.up();

  await stack.declare([
    schedule({ windows: [{ ...window, opensAt: "9:00", desiredReplicas: 3 }], timezone: "Europe/Berlin" }),
    { ...explainer, args: { ...explainer.args, deployment: "scorer-cpu" } },
  ]);
  const { steps } = JSON.parse(await stack.plan());
  const diffOf = (op: string) =>
    Object.entries(steps.find((step) => step.op === op).detailedDiff).map(([path, { kind }]) => `${kind} ${path}`);
  expect(diffOf("update")).toEqual(["delete preset", "add timezone", "update windows[0].desiredReplicas"]);
  expect(diffOf("replace")).toEqual(["update-replace deployment"]);
});

test("a schedule with dates is renewed by a plain up, once its renewal is overdue", async () => {
  const now = "2027-01-04T12:00:00Z";
  const sandbox = await testSandbox({ now });
  const stack = await pluginStack(sandbox);
  setChildClock(stack.env, now);
  const exceptions = [{ name: "holidays", dates: ["2027-03-26", "2028-04-14"], desiredReplicas: 0 }];
  const windows = [{ name: "work", days: "mon-fri", opensAt: "08:00", closesAt: "19:00", desiredReplicas: 2 }];
  const args = { workspace: "fraud", deployment: "scorer-gpu", defaultReplicas: 0, windows, exceptions };
  await stack.declare([{ type: "DeploymentSchedule", name: "gpu", args }], "exports.until = resources.gpu.validUntil;");
  await stack.up();
  const first = Date.parse((await stack.outputs()).until);

  const due = new Date(first - 86_400_000).toISOString();
  sandbox.advanceClock({ to: due });
  setChildClock(stack.env, due);
  sandbox.clearRequests();
  expect((await stack.preview()).output).toMatch(/The apply renews the schedule.*\[renewal-overdue]/);
  expect((await stack.up()).steps).toEqual({ gpu: "update" });
  expect(sandbox.writes()).toHaveLength(1);
  expect(Date.parse((await stack.outputs()).until)).toBeGreaterThan(first);
  await stack.preview(["--expect-no-changes"]);
});

test("customTimeouts and Ctrl-C end a step that hangs, it sends no more writes, and the next run converges", async () => {
  const sandbox = await testSandbox();
  const t = trios(sandbox, "late", "fine", "cancelled");
  const stack = await pluginStack(sandbox);
  // With no deadline, each hanging request would wait for an hour.
  const env = { MLSCHED_REQUEST_TIMEOUT: "1h" };
  const opts = { customTimeouts: { create: "2s" } };

  for (const path of t.late.ids()) sandbox.addFault({ fault: "hang", method: "PATCH", path, afterWrite: true });
  await stack.declare([...t.late.declare(3, { opts }), ...t.fine.declare(3)]);
  const late = await stack.fail(["up", "--skip-preview", "--continue-on-error", "--parallel", "32"], { env });
  expect(t.late.messages(late)).toEqual(thrice(expect.stringMatching(/timeout of 2s.*\[timed-out\]/)));
  expect(t.fine.levels()).toEqual(thrice(3));

  await stack.declare(Object.values(t).flatMap((trio) => trio.declare(3)));
  for (const path of t.cancelled.ids()) sandbox.addFault({ fault: "hang", method: "PATCH", path });
  const run = stack.start(["up", "--skip-preview", "--parallel", "32"], { env });
  await vi.waitFor(() => expect(t.cancelled.writes()).toEqual(thrice(1)), { timeout: 300_000 });
  run.kill("SIGINT");
  const cancelled = await run.result;
  expect(cancelled.exitCode).not.toBe(0);
  expect(cancelled.output).toContain("[cancelled]");
  expect(JSON.parse(await stack.exportState()).deployment.pending_operations ?? []).toEqual([]);

  await stack.up();
  expect(Object.values(t).map((trio) => trio.levels())).toEqual(thrice(thrice(3)));
});

test("a kubeconfig with several contexts needs mlsched:context, whatever kubernetes:context says", async () => {
  const server = (await testSandbox()).url;
  const kubeconfig = JSON.stringify({
    clusters: [{ name: "one", cluster: { server } }],
    contexts: ["staging", "production"].map((name) => ({ name, context: { cluster: "one", user: "me" } })),
    "current-context": "staging",
  });
  const stack = await createStack({ files: { kubeconfig }, env: { KUBECONFIG: "kubeconfig" } });
  await stack.usePlugin();
  await stack.setConfig("kubernetes:context", "production");
  await stack.declare([{ ...explainer, args: { namespace: "fraud", deployment: "explainer", replicas: 1 } }]);
  expect((await stack.fail(["preview"])).output).toContain(
    'Set the config key mlsched:context to one of "staging", "production". [bad-setting]',
  );
});

test("a missing node, another version and a missing plugin each give the message that the manual quotes", async () => {
  const sandbox = await testSandbox();
  const stack = await pluginStack(sandbox);
  const quotes = projectFile("docs/pulumi-plugin.md").split("### When it does not start")[1]!.split("\n## ")[0]!;
  const [notDownloaded, missing, noNode, otherVersion] = [...quotes.matchAll(/^\| `(.*?)` \|/gm)].map(
    ([, text]) => text!,
  );
  const program = join(pluginFolder(stack), "pulumi-resource-mlsched");

  const withoutNode = await execa(program, { env: { PATH: stack.directory }, extendEnv: false, reject: false });
  expect([withoutNode.exitCode, withoutNode.stderr.split("\n")]).toEqual([1, [expect.stringContaining(noNode)]]);
  await stack.write({ "old.js": 'Object.defineProperty(process.versions, "node", { value: "18.20.0" });' });
  const old = await execa(program, { env: { NODE_OPTIONS: `-r ${join(stack.directory, "old.js")}` }, reject: false });
  expect([old.exitCode, old.stderr.split("\n")]).toEqual([1, [expect.stringContaining(noNode)]]);

  await stack.declare([{ ...explainer, opts: { version: "0.3.0" } }]);
  const env = { PATH: pluginFolder(stack) + delimiter + stack.env.PATH };
  expect((await stack.fail(["preview"], { env })).output).toContain(otherVersion);

  await stack.declare([explainer]);
  await rm(pluginFolder(stack), { recursive: true });
  expect((await stack.fail(["preview"])).output).toContain(missing);

  // The sandbox stands in for a download server that has no such plugin.
  await stack.declare([{ ...explainer, opts: { pluginDownloadURL: sandbox.url } }]);
  const downloads = { env: { PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: undefined } };
  expect((await stack.fail(["preview"], downloads)).output).toContain(notDownloaded);
});

test("in Pulumi YAML, a config value that looks like a number is still text", async () => {
  const stack = await pluginStack(await testSandbox());
  stack.env.PATH = await pathWithHost("yaml", await scratchFolder(), stack.env.PATH);
  const triggers = [{ type: "prometheus", metadata: { threshold: `\${limit}` } }];
  const properties = { namespace: "ml", deployment: "llm", replicas: 1, autoscaling: { maxReplicas: 4, triggers } };
  const { name } = parse(await readFile(join(stack.directory, "Pulumi.yaml"), "utf8"));
  const resources = { llm: { type: "mlsched:DeploymentSchedule", properties } };
  await stack.write({ "Pulumi.yaml": stringify({ name, runtime: "yaml", resources }) });
  await stack.setConfig("limit", "0.85");
  const { steps } = JSON.parse(await stack.plan());
  expect(steps.at(-1).newState.inputs.autoscaling.triggers).toMatchObject([{ metadata: { threshold: "0.85" } }]);
});
