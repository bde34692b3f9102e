import { existsSync } from "node:fs";
import { copyFile, cp, readFile, rm, symlink } from "node:fs/promises";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { delimiter, dirname, join } from "node:path";
import { execa } from "execa";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { RELEASE_NAME, zipName } from "../../provider/frontends/terraform/mirror/zip.js";
import { VERSION } from "../../provider/standalone/version.js";
import { ARCH, OS } from "../../tools/release/platform.js";
import { writeMirror, writeRegistryFiles } from "../../tools/release/terraform.js";
import { appliedSandbox, storedFor } from "../compat/release.js";
import { Module, terraformProgram } from "../frontends/terraform/module.js";
import { IN_MODULE, writeOtherZip } from "../frontends/terraform/release-files.js";
import { fencedBlocks, projectFile } from "../support/docs.js";
import { scratchFolder } from "../support/package.js";
import { privateCa } from "../support/private-ca.js";
import { pathWithoutNode, releaseFolder, standalone } from "../support/release.js";
import { testSandbox } from "../support/sandbox.js";

const HERE = `${OS}_${ARCH}`;
const OTHERS = ["darwin_arm64", "windows_amd64"];
const LOCK = ".terraform.lock.hcl";
const SOURCE = "terraform.local/mlsched/mlsched";
const [INSTALL, INIT] = fencedBlocks("docs/terraform.md", "sh")[0]!.split("\n") as [string, string];

/** The files of all platforms, merged as the tag's workflow merges them. */
let merged: string;
let PATH: string;
beforeAll(async () => {
  merged = await scratchFolder();
  await copyFile(join(releaseFolder, zipName(HERE)), join(merged, zipName(HERE)));
  for (const platform of OTHERS) await writeOtherZip(merged, platform);
  await writeRegistryFiles(merged);
  await writeMirror(merged);
  const bin = await scratchFolder();
  await symlink(await terraformProgram(), join(bin, "terraform"));
  PATH = [bin, dirname(standalone), pathWithoutNode].join(delimiter);
});

const withoutNode = (env: NodeJS.ProcessEnv = {}) => Module.bare({ ...env, PATH });
const shell = ({ directory: cwd, env }: Module, ...lines: string[]) =>
  execa("sh", ["-ec", lines.join("\n")], { cwd, env, extendEnv: false, all: true });
const hashesIn = async (module: Module) => (await module.read(LOCK)).match(/h1:[^"]+/g)!.sort();

/** Starts the provider, and so fails if it cannot run here. */
async function expectProviderRuns(module: Module) {
  expect((await module.succeed("providers", "schema", "-json")).stdout).toContain("mlsched_on_demand_config");
}

test("the release has the files that the registry requires", async () => {
  const { stdout } = await execa("sha256sum", ["--check", `${RELEASE_NAME}_SHA256SUMS`], { cwd: releaseFolder });
  const prefix = `terraform-provider-mlsched_${VERSION}`;
  expect(stdout.split("\n")).toEqual([`${prefix}_${HERE}.zip: OK`, `${prefix}_manifest.json: OK`]);
  const manifest = JSON.parse(await readFile(join(releaseFolder, `${prefix}_manifest.json`), "utf8"));
  expect(manifest).toEqual({ version: 1, metadata: { protocol_versions: ["6.0"] } });
});

test("the registry's pages name everything in the schema that Terraform gets, and have an example of it", async () => {
  const module = await Module.create();
  await shell(module, `tar -xzf ${releaseFolder}/mlsched-${VERSION}-terraform-docs.tar.gz`);
  const schema = JSON.parse((await module.succeed("providers", "schema", "-json")).stdout).provider_schemas[SOURCE];
  const keysIn = (type): string[] => {
    if (typeof type === "string") return [];
    const [is, of] = type;
    return is === "object" ? Object.entries(of).flatMap(([key, inner]) => [key, ...keysIn(inner)]) : keysIn(of);
  };
  const namesIn = ({ attributes = {}, block_types = {} }): string[] =>
    Object.entries({ ...attributes, ...block_types }).flatMap(([name, { block, nested_type, type }]) => [
      name,
      ...(type ? keysIn(type) : namesIn(block ?? nested_type)),
    ]);
  const pagesIn = (folder: string, keyword: string, schemas: object) =>
    Object.entries(schemas).map(([type, each]) => [`${folder}/${type.slice(8)}`, `${keyword} "${type}"`, each]);
  const pages = [
    ["index", 'provider "mlsched"', schema.provider],
    ...pagesIn("resources", "resource", schema.resource_schemas),
    ...pagesIn("data-sources", "data", schema.data_source_schemas),
  ];
  for (const [path, header, { block }] of pages) {
    const page = await module.read(`docs/${path}.md`);
    expect(parse(page.split("---\n")[1]!)).toEqual({ page_title: expect.any(String), description: block.description });
    expect(page).toContain(header);
    expect(new Set(page.match(/(?<=^ *- `)\w+/gm)), path).toEqual(new Set(namesIn(block)));
  }
});

test("a module that was set up on a Mac works on Linux with no node, and Atlantis applies only a reviewed plan", async () => {
  const sandbox = await testSandbox({ now: "2027-01-04T05:00Z" });
  const onMac = await Module.bare();
  const real = Object.getOwnPropertyDescriptors(process);
  Object.defineProperties(process, { platform: { value: "darwin" }, arch: { value: "arm64" } });
  const { stdout } = await onMac.mlsched("terraform", "install", "--from", merged).finally(() => {
    Object.defineProperties(process, { platform: real.platform, arch: real.arch });
  });
  await onMac.write(stdout, "mlsched.tf");

  const module = await withoutNode(sandbox.env);
  const files = { PLANFILE: "default.tfplan", SHOWFILE: "default.json" };
  for (const [name, file] of Object.entries(files)) module.env[name] = join(module.directory, file);
  await cp(onMac.directory, module.directory, { recursive: true });
  await expect(shell(module, "node --version")).rejects.toMatchObject({ exitCode: 127 });
  const program = (replicas: number) => `
    resource "mlsched_endpoint_schedule" "score" {
      workspace = "fraud"
      endpoint  = "score"
      windows   = [{ name = "day", days = "daily", opens_at = "09:00", closes_at = "17:00", target_deployment = "scorer-gpu" }]
    }
    resource "mlsched_deployment_schedule" "gpu" {
      workspace  = "fraud"
      deployment = "scorer-gpu"
      windows    = [{ name = "always", days = "daily", opens_at = "00:00", closes_at = "24:00", desired_replicas = ${replicas} }]
    }`;
  const builtIn = {
    init: "terraform init -input=false",
    plan: 'terraform plan -input=false -refresh -out "$PLANFILE"',
    show: 'terraform show -json "$PLANFILE" > "$SHOWFILE"',
  };
  const { repos, workflows } = parse(projectFile("examples/atlantis/repos.yaml"));
  const steps = workflows[repos[0].workflow].plan.steps.map((step) => step.run ?? builtIn[step]);

  await module.write(program(0));
  await expect(shell(module, ...steps)).rejects.toMatchObject({ all: expect.stringContaining("routes-to-zero") });
  expect(existsSync(module.env.PLANFILE!)).toBe(false);
  await module.write(program(2));
  await shell(module, ...steps, 'terraform apply -input=false "$PLANFILE"');
  expect(sandbox.deployment("scorer-gpu").schedule!.windows[0]).toMatchObject({ desiredReplicas: 2 });

  // Terraform itself gives each platform the hash that the lock has.
  expect(await module.read(LOCK)).toBe(await onMac.read(LOCK));
  await rm(join(module.directory, LOCK));
  const platforms = [HERE, ...OTHERS].map((platform) => `-platform=${platform}`);
  await module.succeed("providers", "lock", "-fs-mirror=terraform.d/plugins", ...platforms);
  expect(await hashesIn(module)).toEqual(await hashesIn(onMac));
});

test("the release's mirror works as a folder and over HTTPS, with the lock of `terraform install`", async () => {
  const module = await withoutNode();
  const mirror = await scratchFolder();
  await shell(module, INSTALL, "rm -r terraform.d", `tar -xf ${merged}/mlsched-*-terraform-mirror.tar -C ${mirror}`);
  await module.succeed("init", "-lockfile=readonly", `-plugin-dir=${mirror}`);
  await expectProviderRuns(module);

  const { caFile, certFile, keyFile } = await privateCa(await scratchFolder());
  const server = createServer(
    { cert: await readFile(certFile), key: await readFile(keyFile) },
    async (request, reply) => {
      const type = request.url!.endsWith(".json") ? "application/json" : "application/zip";
      reply.setHeader("content-type", type).end(await readFile(join(mirror, request.url!)));
    },
  );
  await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening));
  onTestFinished(() => void server.close());
  const url = `https://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  await module.write(`provider_installation {\n network_mirror {\n url = "${url}"\n }\n}`, "home/.terraformrc");
  module.env.SSL_CERT_FILE = caFile;
  await shell(module, "rm -r .terraform", INIT);
  await expectProviderRuns(module);
  const { archives } = JSON.parse(await readFile(join(mirror, SOURCE, `${VERSION}.json`), "utf8"));
  expect(Object.keys(archives).sort()).toEqual([HERE, ...OTHERS].sort());
});

test.for(["", "--user"])("a team switches between npm and the standalone program, with the flag %j", async (flag) => {
  const cache = flag ? { TF_PLUGIN_CACHE_DIR: await scratchFolder() } : {};
  const module = await Module.bare(cache);
  const withNode = module.env.PATH;
  async function useNpm(where: Module) {
    where.env.PATH = withNode;
    await where.write((await where.mlsched("terraform", "install", ...(flag ? [flag] : []))).stdout, "mlsched.tf");
    await where.succeed("init");
    await expectProviderRuns(where);
  }
  await useNpm(module);
  module.env.PATH = PATH;
  await shell(module, INSTALL.replace(">", `${flag} >`), INIT);
  await expectProviderRuns(module);
  const lock = await module.read(LOCK);
  expect(await hashesIn(module)).toHaveLength(2);
  await useNpm(module);

  const colleague = await Module.bare();
  await colleague.write(lock, LOCK);
  await useNpm(colleague);
  expect([await module.read(LOCK), await colleague.read(LOCK)]).toEqual([lock, lock]);

  await writeOtherZip(join(colleague.directory, flag ? `home/.${IN_MODULE}` : IN_MODULE), HERE);
  await rm(join(colleague.directory, ".terraform"), { recursive: true });
  expect(await colleague.fail("init")).toContain("checksums");
});

test("a state and a lock of 2bb56f7 move to the standalone program, with an empty plan and no write", async () => {
  const sandbox = await appliedSandbox("2bb56f7");
  const module = await withoutNode(sandbox.env);
  await module.write(storedFor(sandbox, "h2o/main.tf", "2bb56f7"));
  await module.write(storedFor(sandbox, "h2o/terraform-state.json", "2bb56f7"), "terraform.tfstate");
  await module.write(`provider "${SOURCE}" {\n version = "0.1.0"\n hashes = ["h1:${"A".repeat(43)}="]\n}\n`, LOCK);
  await shell(module, INSTALL.replace(">", `--from ${merged} >`), `${INIT} -upgrade`);
  expect(await hashesIn(module)).toHaveLength(3);
  await module.apply("-refresh-only");
  await module.expectNoChanges();
  expect(sandbox.writes()).toEqual([]);
});

test("review and drift know the provider under a registry's address and another local name", async () => {
  const sandbox = await testSandbox();
  const module = await Module.create();
  // Nothing but this block says how to sign in.
  const program = (name: string) => `
    provider "${name}" {
      alias       = "production"
      environment = "${sandbox.url}"
      token       = "${sandbox.env.H2O_CLOUD_CLIENT_PLATFORM_TOKEN}"
    }
    resource "mlsched_on_demand_config" "explainer" {
      provider     = ${name}.production
      workspace    = "fraud"
      deployment   = "explainer"
      idle_timeout = "15m"
    }`;
  await module.write(program("mlsched"));
  await module.apply();

  const source = "registry.example.com/acme/mlsched";
  await cp(join(module.directory, IN_MODULE), join(module.directory, "terraform.d/plugins", source), {
    recursive: true,
  });
  await module.write(`terraform {\n required_providers {\n sched = { source = "${source}" }\n }\n}`, "mlsched.tf");
  await module.write(program("sched"));
  await module.succeed("state", "replace-provider", "-auto-approve", SOURCE, source);
  await module.succeed("init");
  expect((await module.plan()).exitCode).toBe(0);

  const review = await module.mlsched("review", "plan.json", "--fail-on-unchecked");
  expect(review.exitCode, review.stdout + review.stderr).toBe(0);
  sandbox.setOnDemand({ deployment: "explainer", idleTimeout: "1h" });
  expect(await module.mlsched("drift", "plan.json")).toMatchObject({ exitCode: 2 });
});
