import { mkdir, symlink } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { renderImport } from "../../../provider/render/code.js";
import { fencedBlocks, projectFile } from "../../support/docs.js";
import { packedTarball } from "../../support/package.js";
import { testSandbox } from "../../support/sandbox.js";
import { Module, terraformProgram } from "./module.js";

const PAGE = "docs/terraform.md";
const [RESOURCES, PROVIDER, IMPORT] = fencedBlocks(PAGE, "hcl");
const [INSTALLING, REVIEWING] = fencedBlocks(PAGE, "sh");

test("the page's steps work from the packed tarball, in an ESM project outside the checkout", async () => {
  const sandbox = await testSandbox();
  const { H2O_CLOUD_CLIENT_PLATFORM_TOKEN } = sandbox.env;
  const module = await Module.bare({ H2O_CLOUD_CLIENT_PLATFORM_TOKEN });
  const { directory: cwd } = module;
  await module.write('{ "type": "module" }', "package.json");
  await execa("npm", ["install", "--no-audit", "--no-fund", "--omit=peer", await packedTarball()], { cwd });
  await mkdir(join(cwd, "bin"));
  await symlink(await terraformProgram(), join(cwd, "bin/terraform"));
  const PATH = [join(cwd, "bin"), join(cwd, "node_modules/.bin"), module.env.PATH].join(delimiter);
  const shell = (script: string, env = {}) =>
    execa("sh", ["-ec", script], { cwd, env: { ...module.env, PATH, ...env }, extendEnv: false });

  await module.write(RESOURCES + PROVIDER.replace("https://cloud.example.com", sandbox.url));
  expect((await shell(INSTALLING)).stdout).toContain('serving = "scorer-cpu"');
  expect(sandbox.deployment("scorer-gpu").schedule!.windows[0]).toMatchObject({ name: "peak", desiredReplicas: 4 });
  expect(await module.read("terraform.tfstate")).not.toContain(sandbox.env.H2O_CLOUD_CLIENT_PLATFORM_TOKEN);

  sandbox.setOnDemand({ deployment: "explainer", idleTimeout: "15m" });
  await module.write(IMPORT, "import.tf");
  await module.succeed("plan", "-generate-config-out=generated.tf");
  expect(await module.applyCounts()).toMatchObject({ import: 1, add: 0, change: 1 });
  expect((await shell(REVIEWING, sandbox.env)).stdout).toContain("No drift");
});

test("the page's provider block keeps the token out of plan.json, and a sensitive variable does not", async () => {
  const sandbox = await testSandbox();
  const token = sandbox.env.H2O_CLOUD_CLIENT_PLATFORM_TOKEN;
  const module = await Module.create({ H2O_CLOUD_CLIENT_PLATFORM_TOKEN: token, TF_VAR_token: token });
  const code = RESOURCES + PROVIDER.replace("https://cloud.example.com", sandbox.url);
  await module.write(code);
  await module.plan();
  expect(await module.read("plan.json")).not.toContain(token);

  const withToken = code.replace('provider "mlsched" {', "$&\n  token = var.token");
  await module.write(`${withToken}\nvariable "token" { sensitive = true }`);
  await module.plan();
  expect(await module.read("plan.json")).toContain(token);
});

test("the engine accepts the labels that import gives to names in any script", async () => {
  const letters = Array.from({ length: 0xd800 }, (_, code) => String.fromCodePoint(code)).join("");
  const names = letters.match(/[\p{L}\p{Nd}]/gu)!;
  const resources = [...names.join("").match(/.{1,500}/gu)!, "\u2e2f", "u2e2f", "\u0663", "\u{1e4d0}"].map((name) => ({
    kind: "OnDemandConfig" as const,
    name,
    id: name,
    inputs: { workspace: "fraud", deployment: "explainer" },
    problems: [],
  }));
  const module = await Module.create();
  await module.write(renderImport({ version: 1, platform: "h2o", scope: { id: "w", name: "w" }, resources }, "hcl"));
  expect((await module.succeed("validate")).stdout).toContain("valid");
});

test("the example gives the GPU its traffic by day, and stops it by night", async () => {
  const sandbox = await testSandbox({ now: "2027-01-04T05:00Z" });
  const module = await Module.bare(sandbox.env);
  await module.write(projectFile("examples/terraform/main.tf"));
  await module.mlsched("terraform", "install", "--user");
  await module.succeed("init");
  await module.succeed("fmt", "-check");
  await module.plan();
  expect(await module.mlsched("review", "plan.json")).toMatchObject({ exitCode: 0 });
  await module.succeed("apply", "plan");
  await module.expectNoChanges();

  for (const [to, deployment, effectiveReplicas] of [
    ["2027-01-04T08:00Z", "scorer-gpu", 2],
    ["2027-01-04T23:00Z", "scorer-cpu", 0],
  ] as const) {
    sandbox.advanceClock({ to });
    expect((await sandbox.score("score")).body).toMatchObject({ deployment });
    expect(sandbox.deployment("scorer-gpu")).toMatchObject({ effectiveReplicas });
  }
  await module.succeed("destroy", "-auto-approve");
  expect(sandbox.deployment("scorer-gpu").schedule).toBeNull();
});

test("the data sources read what the server holds, whoever wrote it", async () => {
  const sandbox = await testSandbox();
  const office = { name: "office", startCron: "0 9 * * 1-5", endCron: "0 17 * * 1-5", desiredReplicas: 3 };
  sandbox.setDeploymentSchedule({ deployment: "scorer-gpu", windows: [office] });
  const module = await Module.create(sandbox.env);
  await module.write(projectFile("examples/terraform-data/main.tf"));
  await module.apply();
  expect(await module.state()).toMatchObject({
    gpu: { exists: true, enabled: true, window: [{ start_cron: office.startCron, desired_replicas: 3 }] },
    explainer: { exists: false, enabled: false },
    all: { presets: [{ name: "office-hours", window: expect.any(Array) }, { name: "weekends-off" }] },
  });
});
