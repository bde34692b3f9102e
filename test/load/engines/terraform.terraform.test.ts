import { once } from "node:events";
import { existsSync } from "node:fs";
import { readdir, readFile, symlink } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { basename, delimiter, dirname, join } from "node:path";
import { Readable } from "node:stream";
import { execa } from "execa";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { loadPlan } from "../../../provider/load/plan.js";
import { actionsIn, resultsIn } from "../../frontends/plugin/reports.js";
import { Module, terraformProgram } from "../../frontends/terraform/module.js";
import { CLI } from "../../support/cli.js";
import { scratchFolder } from "../../support/package.js";
import { testSandbox } from "../../support/sandbox.js";

// `review` and `drift` with no plan file, in a root module.

const program = await terraformProgram();
const NAME = basename(program);
afterEach(() => void vi.unstubAllEnvs());

/** Both programs are on PATH, and the wrong one fails. */
async function withPrograms(module: Module) {
  const bin = await scratchFolder();
  await symlink(program, join(bin, NAME));
  await symlink("/bin/false", join(bin, NAME === "tofu" ? "terraform" : "tofu"));
  module.env.PATH = bin + delimiter + module.env.PATH;
  const temporary = await scratchFolder();
  vi.stubEnv("TMPDIR", temporary);
  return { module, leftOver: async () => (await readdir(temporary)).filter((name) => name.startsWith("mlsched-plan")) };
}

async function report(module: Module, ...args: string[]) {
  const { stdout, stderr, exitCode } = await module.mlsched(...args, "--format", "json");
  expect(stderr).toBe("");
  return { exitCode, ...JSON.parse(stdout) };
}

async function refusal(module: Module, ...flags: string[]) {
  const { stdout, stderr, exitCode } = await module.mlsched("review", ...flags);
  expect([exitCode, stdout], stderr).toEqual([1, ""]);
  return stderr;
}

/** The module's files with their contents, apart from the provider and the engine's own caches. */
async function filesOf({ directory }: Module) {
  const all = await readdir(directory, { recursive: true, withFileTypes: true });
  const paths = all.filter((each) => each.isFile()).map((each) => join(each.parentPath, each.name));
  const own = paths.filter((path) => !/terraform-provider-|\/home\//.test(path));
  return Object.fromEntries(await Promise.all(own.map(async (path) => [path, await readFile(path, "base64")])));
}

const idle = (name: string, deployment: string, more = "") => `
  resource "mlsched_on_demand_config" "${name}" {
    workspace    = "fraud"
    deployment   = "${deployment}"
    idle_timeout = var.idle
    ${more}
  }`;

test("each resource is checked on its provider's server, and nothing in the folder changes", async () => {
  const [us, eu, other] = [await testSandbox(), await testSandbox(), await testSandbox()];
  const { module, leftOver } = await withPrograms(await Module.create(other.env));
  const servers = Object.entries({ us, eu }).map(([name, { url, env }]) => [
    name,
    { url, token: env.H2O_CLOUD_CLIENT_PLATFORM_TOKEN },
  ]);
  await module.write(JSON.stringify({ idle: "5m", servers: Object.fromEntries(servers) }), "prod.tfvars.json");
  const head = `
    variable "idle" {}
    variable "servers" { sensitive = true }
    provider "mlsched" {
      environment = var.servers.us.url
      token       = var.servers.us.token
    }
    provider "mlsched" {
      alias       = "eu"
      environment = var.servers.eu.url
      token       = var.servers.eu.token
    }`;
  const inUs = idle("us", "explainer");
  await module.write(head + inUs + idle("eu", "explainer", "provider = mlsched.eu"));
  const variables = ["--var", "idle=1m", "--var-file", "prod.tfvars.json", "--var", "idle=20m"];
  const serversIn = ({ changes }) =>
    Object.fromEntries(changes.map(({ resources, subject }) => [resources[0].name, subject.server]));

  let files = await filesOf(module);
  const first = await report(module, "review", "--fail-on-unchecked", ...variables);
  expect([first.exitCode, serversIn(first)]).toEqual([0, { us: us.url, eu: eu.url }]);
  expect(await filesOf(module)).toEqual(files);

  await module.succeed("workspace", "new", "prod");
  await module.apply("-var-file=prod.tfvars.json", "-var=idle=20m");
  await module.succeed("workspace", "select", "default");
  const inProd = ["--stack", "prod", ...variables];
  expect((await report(module, "drift", ...inProd)).verdict).toBe("clean");

  // A saved plan that destroys has notes in .terraform/mlsched.
  await module.write(head + inUs);
  await execa(program, ["plan", "-out=saved", "-var-file=prod.tfvars.json"], {
    cwd: module.directory,
    env: { ...module.env, TF_WORKSPACE: "prod" },
    extendEnv: false,
  });
  files = await filesOf(module);
  expect(Object.keys(files)).toContainEqual(expect.stringContaining("claims/destroy-"));
  const second = await report(module, "review", "--fail-on-unchecked", ...inProd);
  expect([second.exitCode, actionsIn(second), serversIn(second)]).toEqual([0, { eu: "delete" }, { eu: eu.url }]);

  us.setOnDemand({ deployment: "explainer", idleTimeout: "1h" });
  const drift = await report(module, "drift", ...inProd, "--var", "idle=30m");
  expect([drift.exitCode, resultsIn(drift)]).toEqual([2, { us: "edited", eu: "removed" }]);

  expect(await refusal(module, "--stack", "prd", ...variables)).toMatch(/no Terraform workspace "prd".*"prod"/);
  expect(await filesOf(module)).toEqual(files);
  expect(existsSync(join(module.directory, "terraform.tfstate.d/prd"))).toBe(false);
  expect([await leftOver(), other.requests()]).toEqual([[], []]);
});

test("with `for_each` on a provider, no resource is reviewed on another instance's server", async () => {
  const [us, eu] = [await testSandbox(), await testSandbox()];
  const child = { "models/main.tf": `variable "idle" { default = "5m" }${idle("b", "scorer-cpu")}` };
  const { module } = await withPrograms(await Module.create(us.env, child));
  const servers = Object.entries({ us, eu }).map(([name, { url, env }]) => [
    name,
    { url, token: env.H2O_CLOUD_CLIENT_PLATFORM_TOKEN },
  ]);
  await module.write(JSON.stringify({ servers: Object.fromEntries(servers) }), "terraform.tfvars.json");
  await module.write(`
    variable "idle" { default = "5m" }
    variable "servers" {}
    variable "regions" { default = ["us", "eu"] }
    provider "mlsched" {
      alias       = "region"
      for_each    = var.servers
      environment = each.value.url
      token       = each.value.token
    }
    module "models" {
      for_each  = toset(var.regions)
      source    = "./models"
      providers = { mlsched = mlsched.region[each.key] }
    }${idle("a", "explainer", "for_each = toset(var.regions)\nprovider = mlsched.region[each.key]")}`);
  // Only OpenTofu has it.
  if (NAME !== "tofu") return void expect(await module.fail("init")).toContain("for_each");
  await module.succeed("init");
  await module.write('regions = ["us"]', "first.tfvars");
  await module.apply("-var-file=first.tfvars");
  const namesOn = (url: string, { changes }) =>
    changes.flatMap(({ resources, subject }) => (subject.server === url ? resources.map(({ name }) => name) : []));

  await module.plan("-var=idle=7m");
  const saved = await report(module, "review", "plan.json");
  expect([saved.exitCode, namesOn(us.url, saved), namesOn(eu.url, saved)]).toEqual([1, ['a["us"]'], []]);
  expect(saved.changes).toHaveLength(3);
  expect(saved.notSeen).toMatchObject([{ what: 'workspace "fraud"' }]);

  const own = await report(module, "review");
  expect([own.exitCode, namesOn(eu.url, own).sort()]).toEqual([0, ['a["eu"]', 'module.models["eu"].b']]);
});

test("a plan that fails says where and why", async () => {
  const sandbox = await testSandbox();
  const { module, leftOver } = await withPrograms(await Module.create(sandbox.env));
  await module.write(`variable "idle" {}${idle("a", "explainr")}${idle("b", "scorer-gp")}`);
  expect(await refusal(module)).toMatch(/main.tf:1: No value for required variable.*--var NAME=VALUE/s);
  const faults = await refusal(module, "--var", "idle=5m");
  expect(faults).toMatch(/main.tf:4, mlsched_on_demand_config.a: .*\n.*"explainer"/);
  expect(faults).toMatch(/main.tf:10, mlsched_on_demand_config.b: .*\n.*"scorer-gpu"/);

  await module.write('terraform {\n backend "local" {}\n}');
  expect(await refusal(module)).toContain(`Run \`${NAME} init\` in that folder first.`);
  expect(await refusal(module, "--stack", "prod")).toContain(`Run \`${NAME} init\` in that folder first.`);
  expect(await leftOver()).toEqual([]);
});

test("a review runs beside an apply, and Ctrl-C leaves no plan", async () => {
  const sandbox = await testSandbox();
  const { module, leftOver } = await withPrograms(await Module.create(sandbox.env));
  await module.write(`
    resource "terraform_data" "slow" {
      provisioner "local-exec" { command = "touch started; until [ -e done ]; do sleep 0.1; done" }
    }
    variable "idle" { default = "5m" }${idle("a", "explainer", "depends_on = [terraform_data.slow]")}`);
  const apply = module.apply();
  await vi.waitUntil(() => existsSync(join(module.directory, "started")), 60_000);
  expect(actionsIn(await report(module, "review"))).toEqual({ a: "create" });
  await module.write("", "done");
  await apply;

  const env = { ...module.env, TMPDIR: process.env.TMPDIR };
  const review = execa(process.execPath, [CLI, "review"], {
    cwd: module.directory,
    env,
    extendEnv: false,
    reject: false,
  });
  await vi.waitUntil(async () => (await leftOver()).length > 0, { timeout: 60_000, interval: 5 });
  review.kill("SIGINT");
  expect([(await review).signal, await leftOver()]).toEqual(["SIGINT", []]);
});

test("a backend that cannot save a plan says what to do", async () => {
  // As much of HCP Terraform's API as a run needs before it starts.
  const attributes = {
    name: "models",
    operations: true,
    "execution-mode": "remote",
    "terraform-version": "latest",
    permissions: { "can-queue-run": true },
  };
  const server = createServer(({ url = "" }, response) => {
    const type = url.endsWith("entitlement-set") ? "entitlement-sets" : "workspaces";
    const headers = { "content-type": "application/vnd.api+json", "tfp-api-version": "2.6" };
    response.writeHead(url.includes("state-version") ? 404 : 200, headers);
    response.end(JSON.stringify({ data: { id: "ws-1", type, attributes } }));
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;

  const { module } = await withPrograms(await Module.bare({ TF_CLI_CONFIG_FILE: "cli.tfrc" }));
  const api = `"http://127.0.0.1:${port}/api/v2/"`;
  await module.write(`host "localhost" {\n services = { "tfe.v2.1" = ${api}, "tfe.v2" = ${api} }\n}`, "cli.tfrc");
  await module.write(`
    terraform {
      backend "remote" {
        hostname     = "localhost"
        organization = "example"
        token        = "test"
        workspaces { name = "models" }
      }
    }`);
  await module.succeed("init");
  expect(await refusal(module, "--engine", NAME)).toContain("This backend runs its plans elsewhere.");
});

test("the commands of a fix apply the plan that was reviewed, and show no variable's value", async () => {
  const { module } = await withPrograms(await Module.create((await testSandbox()).env));
  await module.write(`variable "idle" {}${idle("a", "explainer")}${idle("b", "scorer-cpu")}`);
  await module.succeed("workspace", "new", "prod");
  await module.succeed("workspace", "select", "default");
  const host = { env: module.env, cwd: dirname(module.directory), stdin: Readable.from([]), progress() {} };
  const source = { host, cwd: basename(module.directory), stack: "prod", variables: ["-var=idle=7m"] };
  const command = (await loadPlan(undefined, source)).engine.apply(["mlsched_on_demand_config.a"]);
  expect(command).not.toContain("7m");

  const shell = (env: object) =>
    execa("sh", ["-c", `${command} -auto-approve`], {
      cwd: host.cwd,
      env: { ...module.env, ...env },
      extendEnv: false,
      reject: false,
    });
  expect((await shell({})).failed).toBe(true);
  expect((await shell({ idle: "7m" })).stdout).toContain("1 added");
  expect(await module.read("terraform.tfstate.d/prod/terraform.tfstate")).toMatch(/"idle_timeout": ?"7m"/);
});
