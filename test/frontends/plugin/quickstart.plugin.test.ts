import { cp, rm } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { execa } from "execa";
import { beforeAll, expect, test } from "vitest";
import { COMPILER_FLAGS } from "../../../tools/go-tool.js";
import { root } from "../../../tools/paths.js";
import { languagesModule } from "../../../tools/pulumi/languages.js";
import { mypyPython } from "../../../tools/suite-tools.js";
import { HOSTILE_NAMES } from "../../reports/hostile.js";
import { fencedBlocks, projectFile } from "../../support/docs.js";
import { packedTarball, scratchFolder } from "../../support/package.js";
import { pathWithHost } from "../../support/pulumi/plugin.js";
import { createStack, type Stack } from "../../support/pulumi.js";
import { type TestSandbox, testSandbox } from "../../support/sandbox.js";
import { expectEveryInputWorks } from "./every-input.js";
import { actionsIn, resultsIn } from "./reports.js";

// Each quickstart by the manual's commands, with Pulumi's language host and a package installed outside the checkout.

const PAGE = "docs/pulumi-plugin.md";
const [, pythonSdk, goSdk, nodeSdk, importCommand] = fencedBlocks(PAGE, "sh") as string[];
// The release suite runs the page's first block, which installs the standalone program.
const install = "npm install --global ./mlsched-0.2.0.tgz\nmlsched pulumi install\n";
const [installPackage, installPlugin] = install.trim().split("\n");
let prefix: string;

beforeAll(async () => {
  prefix = await scratchFolder();
  await cp(await packedTarball(), join(prefix, "mlsched-0.2.0.tgz"));
  const env = { npm_config_prefix: prefix, npm_config_audit: "false", npm_config_prefer_offline: "true" };
  await execa("bash", ["-ec", installPackage!], { cwd: prefix, env });
});

function shell({ directory, env }: Stack, script: string, reject = true) {
  return execa("bash", ["-ec", script], { cwd: directory, env, extendEnv: false, reject });
}

async function project(language: string, sandbox: TestSandbox, example = language) {
  const directory = await scratchFolder();
  await cp(join(root, "examples", example), directory, { recursive: true });
  const stack = await createStack({ directory, env: sandbox.env });
  stack.env.PATH =
    join(prefix, "bin") + delimiter + (await pathWithHost(language, await scratchFolder(), stack.env.PATH));
  await shell(stack, installPlugin!);
  return stack;
}

function expectApplied(sandbox: TestSandbox) {
  expect(sandbox.deployment("scorer-gpu").schedule?.windows).toContainEqual(
    expect.objectContaining({ name: "serving", startCron: "45 8 * * 1-5", desiredReplicas: 2 }),
  );
  expect(sandbox.endpoint("score").schedule?.windows).toMatchObject([{ timezone: "Europe/Berlin" }]);
  expect(sandbox.deployment("explainer").onDemand).toMatchObject({ enabled: true });
}

function expectDestroyed(sandbox: TestSandbox) {
  const [gpu, score, explainer] = [
    sandbox.deployment("scorer-gpu"),
    sandbox.endpoint("score"),
    sandbox.deployment("explainer"),
  ];
  expect([gpu.schedule, score.schedule, explainer.onDemand].filter(Boolean)).toEqual([]);
}

/** Preview, review, up and drift. */
async function applyQuickstart(stack: Stack, sandbox: TestSandbox) {
  const report = async (command: string) => {
    const { stdout, stderr, exitCode } = await shell(stack, `mlsched ${command} --format json`, false);
    expect(stderr).toBe("");
    return { exitCode, ...JSON.parse(stdout) };
  };
  const created = { scoring: "create", gpu: "create", explainer: "create" };
  expect((await stack.preview()).steps).toEqual(created);
  const review = await report("review");
  expect([review.exitCode, actionsIn(review), review.notChecked]).toEqual([0, created, []]);
  await stack.up();
  expectApplied(sandbox);

  sandbox.setOnDemand({ deployment: "explainer", idleTimeout: "1h" });
  const drift = await report("drift");
  expect([drift.exitCode, resultsIn(drift)]).toEqual([2, { scoring: "clean", gpu: "clean", explainer: "edited" }]);
}

/** Forgets the resources, and manages them and some with awkward names from the printed program. Its destroy leaves them. */
async function importAndDestroy(stack: Stack, sandbox: TestSandbox, command: string) {
  const office = { startCron: "0 9 * * 1-5", endCron: "0 17 * * 1-5" };
  const names = [...HOSTILE_NAMES, "$$5 ##[x] \u{1f600}\u{e0001}", "true", "007", "pulumi"];
  for (const [index, name] of names.entries()) {
    sandbox.addDeployment({ name, schedule: { windows: [{ ...office, name, desiredReplicas: 2 }] } });
    sandbox.addEndpoint({ name, path: `path-${index}`, schedule: { windows: [{ ...office, name, target: name }] } });
  }
  sandbox.addDeployment({ name: "broken\nname" });
  sandbox.setDeploymentSchedule({ deployment: "broken\nname", enabled: true, windows: [], force: true });
  await stack.succeed(["state", "delete", "--all", "--yes", "--force"]);
  expect((await shell(stack, command)).stderr).toMatch(/1 of \d+ resources cannot be adopted/);

  sandbox.clearRequests();
  expect(Object.values((await stack.up()).steps)).toContain("create");
  const { resources } = JSON.parse(await stack.exportState()).deployment;
  expect(resources.filter(({ type }) => type.startsWith("mlsched:"))).toHaveLength(3 + 2 * names.length);
  expect((await stack.destroy()).output).toContain("[left-on-server]");
  expect(sandbox.configWrites()).toEqual([]);
}

test("Python", async () => {
  const sandbox = await testSandbox();
  const stack = await project("python", sandbox);
  await shell(stack, pythonSdk!);
  await applyQuickstart(stack, sandbox);
  const source = projectFile("examples/python/__main__.py");
  await stack.write({ "example.py": source, "wrong.py": source.replace("replicas=2", 'replicas="2"') });
  await importAndDestroy(stack, sandbox, "mlsched import --workspace fraud --format python > __main__.py");

  const files = ["example.py", "wrong.py", "__main__.py"];
  const flags = ["--strict", "--python-executable", "venv/bin/python", "--no-error-summary"];
  const { stdout } = await execa(await mypyPython(), ["-m", "mypy", ...flags, ...files], {
    cwd: stack.directory,
    reject: false,
  });
  expect(stdout.split("\n")).toEqual([expect.stringMatching(/^wrong.py:\d+: error: Argument "replicas"/)]);

  await expectEveryInputWorks(stack, "__main__.py");
});

test("YAML", async () => {
  const sandbox = await testSandbox();
  const stack = await project("yaml", sandbox);
  await applyQuickstart(stack, sandbox);

  await stack.succeed(["state", "delete", "--yes", (await stack.state()).explainer.urn]);
  expect((await shell(stack, importCommand!)).stdout).toMatch(/type: mlsched:OnDemandConfig.*idleTimeout: 1h/s);
  const head = "name: quickstart\nruntime: yaml\n";
  await stack.write({ "head.yaml": head });
  await importAndDestroy(
    stack,
    sandbox,
    "cp head.yaml Pulumi.yaml && mlsched import --workspace fraud --format yaml >> Pulumi.yaml",
  );

  await expectEveryInputWorks(stack, "Pulumi.yaml");

  const eu = await testSandbox();
  await stack.write({ "Pulumi.yaml": head + fencedBlocks(PAGE, "yaml")[0] });
  await stack.setConfig("euUrl", eu.url);
  await stack.setConfig("euToken", eu.env.H2O_CLOUD_CLIENT_PLATFORM_TOKEN, { secret: true });
  await stack.up();
  expect(eu.deployment("explainer").onDemand?.enabled).toBe(true);
  expect(sandbox.configWrites()).toEqual([]);
});

test("the TypeScript quickstart moves to YAML with no change, and TypeScript compiles against the plugin's SDK", async () => {
  const sandbox = await testSandbox();
  const stack = await createStack({
    env: sandbox.env,
    files: { "Pulumi.yaml": "name: quickstart\nruntime: nodejs\n" },
  });
  const source = projectFile("examples/quickstart/index.ts");
  await stack.write({ "index.ts": source });
  await stack.up([], { env: { PULUMI_NODEJS_TRANSPILE_ONLY: "true" } });
  const path = join(prefix, "bin") + delimiter + stack.env.PATH;

  stack.env.PATH = await pathWithHost("nodejs", await scratchFolder(), path);
  await shell(stack, `${installPlugin}\n${nodeSdk}`);
  await stack.write({ "index.ts": source.replace('from "mlsched";', 'from "./sdks/nodejs";') });
  const flags = ["--noEmit", "--strict", "--skipLibCheck", "--module", "node16", "--target", "es2022"];
  await execa(join(root, "node_modules/.bin/tsc"), [...flags, "index.ts"], { cwd: stack.directory });

  stack.env.PATH = await pathWithHost("yaml", await scratchFolder(), path);
  await rm(join(stack.directory, "node_modules"), { recursive: true });
  await stack.write({ "Pulumi.yaml": projectFile("examples/yaml/Pulumi.yaml") });
  sandbox.clearRequests();
  expect((await stack.up()).steps).toEqual({ scoring: "same", gpu: "same", explainer: "same" });
  expect(sandbox.writes()).toEqual([]);
  await stack.destroy();
  expectDestroyed(sandbox);
});

test("Go", async () => {
  const sandbox = await testSandbox();
  const stack = await project("go", sandbox);
  // The module of the tools already lists Pulumi's SDK, at the version that Go has compiled.
  for (const name of ["go.mod", "go.sum", "inline"]) {
    await cp(join(languagesModule, name), join(stack.directory, name), { recursive: true });
  }
  await stack.write({
    "inline.go":
      'package main\nimport "mlsched.invalid/tools/pulumi/languages/inline"\nfunc init() { inline.Main(program) }\n',
  });
  await shell(stack, goSdk!);
  await execa("go", ["build", ...COMPILER_FLAGS, "-ldflags=-s -w", "-o", "program"], {
    cwd: stack.directory,
    env: { CGO_ENABLED: "0", GOGC: "400" },
  });
  await shell(stack, "./program up");
  expectApplied(sandbox);
  await shell(stack, "./program destroy");
  expectDestroyed(sandbox);
});
