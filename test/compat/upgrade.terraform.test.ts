import { mkdir, symlink } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { Module, terraformProgram } from "../frontends/terraform/module.js";
import { fencedBlocks, projectFile } from "../support/docs.js";
import { packedTarball, scratchFolder } from "../support/package.js";
import { testSandbox } from "../support/sandbox.js";
import { releasedTarball } from "./source.js";

const PAGE = "docs/terraform.md";
const [INSTALLING] = fencedBlocks(PAGE, "sh");
const [FIRST_COMMAND] = INSTALLING!.split("\n");
const [, LAST_COMMAND] = /To upgrade,[^`]+first command again[^`]+child module[^`]+`(.+?)`/.exec(projectFile(PAGE))!;

const program = (replicas: number) => `
resource "mlsched_deployment_schedule" "gpu" {
  workspace  = "fraud"
  deployment = "scorer-gpu"
  window {
    name             = "always"
    days             = "daily"
    opens_at         = "00:00"
    closes_at        = "24:00"
    desired_replicas = ${replicas}
  }
}

module "child" {
  source = "./child"
}`;

const CHILD = `
resource "mlsched_on_demand_config" "explainer" {
  workspace    = "fraud"
  deployment   = "explainer"
  idle_timeout = "15m"
}`;

test("the manual's upgrade works in a module that has the package, the lock file and the state of 2bb56f7", async () => {
  const sandbox = await testSandbox();
  const module = await Module.bare(sandbox.env);
  const { directory: cwd } = module;
  await mkdir(join(cwd, "bin"));
  await symlink(await terraformProgram(), join(cwd, "bin/terraform"));
  const PATH = [join(cwd, "bin"), join(cwd, "node_modules/.bin"), module.env.PATH].join(delimiter);
  const env = { ...module.env, PATH };
  const shell = (...lines: string[]) => execa("sh", ["-ec", lines.join("\n")], { cwd, env, extendEnv: false });
  const install = (tarball: string) =>
    execa("npm", ["install", "--no-audit", "--no-fund", "--omit=peer", tarball], { cwd });
  const lockedVersion = async () => /version += "(.*)"/.exec(await module.read(".terraform.lock.hcl"))?.[1];
  const copyToChild = "cp mlsched.tf child/";

  await module.write("{}", "package.json");
  await module.write(program(2));
  await module.write(CHILD, "child/main.tf");
  await install(await releasedTarball("2bb56f7", await scratchFolder()));
  await shell(INSTALLING!.replace("\n", `\n${copyToChild}\n`));
  expect(await lockedVersion()).toBe("0.1.0");
  await module.succeed("plan", "-destroy", "-out=old-plan");
  const written = sandbox.writes();

  await install(await packedTarball());
  await shell(FIRST_COMMAND!, copyToChild, LAST_COMMAND!);
  expect(await lockedVersion()).toBe(JSON.parse(projectFile("package.json")).version);
  await module.expectNoChanges();
  // So the notes that a release leaves in a saved plan never reach a later release.
  expect(await module.fail("apply", "old-plan")).toContain("Inconsistent dependency lock file");
  expect(sandbox.writes()).toEqual(written);

  await module.write(program(3));
  expect(await module.applyCounts()).toMatchObject({ add: 0, change: 1, remove: 0 });
  expect(sandbox.deployment("scorer-gpu").schedule!.windows[0]).toMatchObject({ desiredReplicas: 3 });
});
