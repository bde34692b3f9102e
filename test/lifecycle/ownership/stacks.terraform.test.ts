import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { thrice, trios } from "../../frontends/pulumi/trio.js";
import { addressOf, hcl } from "../../frontends/terraform/hcl.js";
import { Module } from "../../frontends/terraform/module.js";
import { reportOf } from "../../reports/review/servers/engines.js";
import type { Declaration } from "../../support/pulumi/program.js";
import { testSandbox } from "../../support/sandbox.js";
import { checkTwoStacks, PLAIN, terraformProject, windowNames } from "./stacks.js";

const targets = (declared: Declaration[]) => declared.map((each) => `-target=${addressOf(each)}`);
const count = (output: string, code: string) => output.split(`[${code}]`).length - 1;

test("a trial stack deletes nothing of production's, and a config that moves to another stack stays", () =>
  checkTwoStacks(terraformProject));

test("`terraform test` leaves the live configs, also with the code that `mlsched import` prints", async () => {
  const sandbox = await testSandbox();
  const module = await Module.create(sandbox.env);
  const t = trios(sandbox, "applied", "byHand", "onlyInTest");
  t.byHand.edit(5);
  const imported = await module.mlsched("import", "--workspace", "fraud", "--format", "hcl");
  await module.write(imported.stdout, "imported.tf");
  await module.write(hcl(t.applied.declare(3)));
  await module.apply();
  const names = () => [windowNames(sandbox, t.applied), windowNames(sandbox, t.byHand)];
  const before = names();
  expect(before[0]).toEqual(PLAIN);

  await module.write(hcl(t.onlyInTest.declare(4)), "new.tf");
  await module.write('run "smoke" {}\n', "smoke.tftest.hcl");
  sandbox.clearRequests();
  const { all } = await module.succeed("test");
  expect(all).toContain("1 passed");
  expect(count(all, "left-on-server"), all).toBe(6);
  expect([t.applied.levels(), t.byHand.levels(), names()]).toEqual([thrice(3), thrice(5), before]);
  expect([t.applied.writes(), t.byHand.writes()]).toEqual([thrice(0), thrice(0)]);
  // What the test itself wrote is its own.
  expect([t.onlyInTest.writes(), t.onlyInTest.levels()]).toEqual([thrice(2), thrice(undefined)]);

  await module.succeed("destroy", "-auto-approve");
  expect([t.applied.levels(), t.byHand.levels()]).toEqual([thrice(undefined), thrice(5)]);
});

test("a rename without `moved` keeps the config with `-target`, across provider blocks, and in another folder", async () => {
  const sandbox = await testSandbox();
  const module = await Module.create(sandbox.env);
  const t = trios(sandbox, "a", "b", "c", "d", "e", "removed");
  const [a, b, c, d, e] = [t.a, t.b, t.c, t.d, t.e].map((trio) => trio.declare(3, { on: t.a }));
  const inOtherBlock = (declared: Declaration[]) =>
    declared.map((each) => hcl([each]).replace("{\n", "{\nprovider = mlsched.other\n")).join("");
  const names = async () => Object.keys(await module.state()).sort();
  await module.write('provider "mlsched" {}\nprovider "mlsched" { alias = "other" }\n', "providers.tf");
  await module.write(hcl([...a, ...t.removed.declare(3)]));
  await module.apply();
  sandbox.clearRequests();

  // The old name alone is refused, while a resource that has only left the code is deleted.
  await module.write(hcl(b));
  const refused = await module.fail("apply", "-auto-approve", ...targets([...a, ...t.removed.declare(3)]));
  expect([count(refused, "unknown-owner"), t.removed.levels()], refused).toEqual([3, thrice(undefined)]);
  expect(refused).toMatch(/Apply without `-target`.*`removed`/);
  expect(count(await module.fail("destroy", "-auto-approve", ...targets(a)), "unknown-owner")).toBe(3);
  // So it is if the folder of the claims cannot be written.
  const claims = join(module.directory, ".terraform/mlsched");
  await rm(claims, { recursive: true });
  await writeFile(claims, "");
  expect(count(await module.fail("apply", "-auto-approve", ...targets(a)), "unknown-owner")).toBe(3);
  await rm(claims);
  await module.apply(...targets(b));
  expect(count((await module.succeed("destroy", "-auto-approve", ...targets(a))).all, "left-on-server")).toBe(3);
  expect(await names()).toEqual(t.b.names.toSorted());

  await module.write(inOtherBlock(c));
  await module.apply("-parallelism=1");
  expect(await names()).toEqual(t.c.names.toSorted());

  // The new name comes late in the apply, so only the plan knows of it.
  await module.write(
    `${hcl(d)}resource "terraform_data" "slow" {\nprovisioner "local-exec" { command = "sleep 2" }\n}\n`,
  );
  await module.write(
    (await module.read("main.tf")).replace(/^resource "mlsched.*\n/gm, "$&depends_on = [terraform_data.slow]\n"),
  );
  await module.succeed("plan", "-out=plan");
  await rm(claims, { recursive: true });
  // Whichever comes first, the destroy is refused or leaves the config.
  const { all } = await module.start("apply", "plan");
  expect(count(all, "unknown-owner") + count(all, "left-on-server"), all).toBe(3);

  await module.write(hcl(e));
  await module.apply();
  expect([await names(), t.a.levels(), t.a.writes()]).toEqual([t.e.names.toSorted(), thrice(3), thrice(0)]);

  expect(count((await module.succeed("destroy", "-auto-approve")).all, "left-on-server")).toBe(0);
  expect([t.a.levels(), windowNames(sandbox, t.a)]).toEqual([thrice(undefined), thrice(undefined)]);
});

test("a config that another state has imported stays when its writer is destroyed, and goes with that state", async () => {
  const sandbox = await testSandbox();
  const [writer, importer] = await Promise.all([Module.create(sandbox.env), Module.create(sandbox.env)]);
  const { it } = trios(sandbox, "it");
  const declared = it.declare(3);
  const imports = declared.map((each, index) => `import {\nto = ${addressOf(each)}\nid = "${it.ids()[index]}"\n}\n`);
  await writer.write(hcl(declared));
  await writer.apply();
  await importer.write(hcl(declared) + imports.join(""));
  await importer.plan();
  const { exitCode, diagnostics } = await reportOf(["review", "-"], sandbox.env, await importer.read("plan.json"));
  const warning = { code: "takes-config", problem: expect.stringContaining("With the import") };
  expect([exitCode, diagnostics]).toMatchObject([0, thrice(warning)]);
  await importer.apply();

  expect(count((await writer.succeed("destroy", "-auto-approve")).all, "left-on-server")).toBe(3);
  expect(it.levels()).toEqual(thrice(3));
  await importer.succeed("destroy", "-auto-approve");
  expect(it.levels()).toEqual(thrice(undefined));
});
