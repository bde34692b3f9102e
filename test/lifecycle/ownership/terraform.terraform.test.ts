import { rm } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Trio, thrice, trios } from "../../frontends/pulumi/trio.js";
import { addressOf, hcl } from "../../frontends/terraform/hcl.js";
import { Module } from "../../frontends/terraform/module.js";
import type { Declaration } from "../../support/pulumi/program.js";
import { testSandbox } from "../../support/sandbox.js";

const flags = (flag: string, declared: Declaration[]) => declared.map((each) => `${flag}=${addressOf(each)}`);
const createFirst = (declared: Declaration[]) =>
  declared.map((each) => hcl([each]).replace("{\n", "{\nlifecycle { create_before_destroy = true }\n")).join("");

test("40 renames without `moved`, and `-replace`, write nothing, also when a cron is out of season", async () => {
  const inSeason = new Date(Date.now() + 180 * 24 * 3600_000);
  const sandbox = await testSandbox({ now: inSeason.toISOString() });
  const month = inSeason.getUTCMonth() + 1;
  const months = `${month},${(month % 12) + 1}`;
  const window = { name: "season", startCron: `0 9 * ${months} *`, endCron: `0 17 * ${months} *` };
  const endpoints = Array.from({ length: 40 }, (_, index) => sandbox.addEndpoint({ name: `e${index}` }).name);
  for (const endpoint of endpoints) {
    sandbox.setEndpointSchedule({ endpoint, windows: [{ ...window, target: "scorer-gpu" }] });
  }
  sandbox.setClock({ to: new Date().toISOString() });
  const program = (prefix: string) =>
    endpoints.map((endpoint) => ({
      type: "EndpointSchedule",
      name: prefix + endpoint,
      args: { workspace: "fraud", endpoint, windows: [{ ...window, targetDeployment: "scorer-gpu" }] },
    }));
  const module = await Module.create(sandbox.env);
  await module.write(hcl(program("old_")));
  await module.apply();

  await module.write(hcl(program("new_")));
  const planned = await module.succeed("plan", "-out=plan");
  expect(planned.all.replace(/\s+/g, " ")).toContain("[taken-over]");
  await module.succeed("apply", "plan");
  expect(await module.applyCounts(...flags("-replace", program("new_")))).toMatchObject({ add: 40, remove: 40 });
  expect(sandbox.writes()).toEqual([]);
  expect(Object.keys(await module.state()).sort()).toEqual(endpoints.map((name) => `new_${name}`).sort());
});

test("a destroy that is left over from an earlier run keeps the config of the resource that has the parent now", async () => {
  const sandbox = await testSandbox();
  const module = await Module.create({ ...sandbox.env, MLSCHED_MAX_RETRIES: "0" });
  const t = trios(sandbox, "moved", "elsewhere", "successor", "renamed", "renamedNew");
  await module.write(createFirst(t.moved.declare(3)) + hcl(t.renamed.declare(3)));
  await module.apply();

  // The replacement's destroy fails, and the rename's destroy is not targeted.
  const [moved, renamedNew] = [t.moved.declare(3, { on: t.elsewhere }), t.renamedNew.declare(3, { on: t.renamed })];
  const successor = t.successor.declare(4, { on: t.moved, args: { adopt: true } });
  for (const path of t.moved.ids()) sandbox.addFault({ fault: "status", status: 503, method: "PATCH", path });
  await module.write(createFirst(moved) + hcl(renamedNew));
  await module.fail(
    "apply",
    "-auto-approve",
    ...flags("-target", [...moved, ...renamedNew]),
    ...flags("-replace", moved),
  );
  await module.write(createFirst(moved) + hcl([...renamedNew, ...successor]));
  await module.apply(...flags("-target", successor));

  sandbox.clearRequests();
  await module.succeed("plan", "-out=plan");
  const state = await module.read("terraform.tfstate");
  expect(state.match(/"deposed"/g)).toHaveLength(3);
  await module.succeed("apply", "plan");
  expect(sandbox.configWrites()).toEqual([]);
  expect(await module.read("terraform.tfstate")).not.toMatch(/"deposed"|"renamed-\w+",\s+"provider"/);

  // In another folder, the apply cannot ask the plan. The server lists the resources that have the configs now.
  await module.write(state, "terraform.tfstate");
  await module.succeed("plan", "-out=plan", "-parallelism=1");
  await rm(join(module.directory, ".terraform/mlsched"), { recursive: true });
  await module.succeed("apply", "-parallelism=1", "plan");
  expect(sandbox.configWrites()).toEqual([]);
  expect([t.moved.levels(), t.elsewhere.levels(), t.renamed.levels()]).toEqual([thrice(4), thrice(3), thrice(3)]);
});

test("a plan without a refresh refuses an edit that it would meet, and a destroy prints the edit that it removes", async () => {
  const sandbox = await testSandbox();
  const module = await Module.create(sandbox.env);
  const t = trios(sandbox, "edited", "untouched", "removed");
  await module.write(hcl(Object.values(t).flatMap((trio) => trio.declare(3))));
  await module.apply();
  for (const trio of Object.values(t)) trio.edit(9);

  await module.write(hcl([...t.edited.declare(4), ...t.untouched.declare(3)]));
  sandbox.clearRequests();
  expect((await module.fail("apply", "-auto-approve", "-refresh=false")).match(/\[edited-elsewhere\]/g)).toHaveLength(
    3,
  );
  expect(sandbox.writes()).toEqual([]);
  expect(sandbox.requests().filter(({ path }) => t.untouched.ids().some((id) => path.includes(id)))).toEqual([]);

  await module.write(hcl([...t.edited.declare(3), ...t.untouched.declare(3)]));
  const output = await module.apply("-refresh=false");
  expect(output.match(/\[deleted-edit\]/g)).toHaveLength(3);
  expect(output).toContain("desired_replicas = 9");
  expect([t.removed.levels(), t.edited.levels()]).toEqual([thrice(undefined), thrice(9)]);
});

test("one plan shows every paused deployment, and says how to apply the others", async () => {
  const sandbox = await testSandbox();
  const module = await Module.create(sandbox.env);
  const fleet = Array.from({ length: 15 }, (_, index) => new Trio(sandbox, `m${index}`, ["DeploymentSchedule"]));
  const declared = fleet.flatMap((trio) => trio.declare(3));
  for (const { name } of declared.slice(10)) sandbox.updateDeployment({ deployment: name, paused: true });
  await module.write(hcl(declared));
  const output = await module.fail("apply", "-auto-approve");
  expect(output.match(/\[paused\]/g)).toHaveLength(5);
  expect(output).toMatch(/`-exclude=ADDRESS`.* in OpenTofu, or a `-target` for each of the others/);

  await module.apply(
    ...(process.env.TERRAFORM ? flags("-target", declared.slice(0, 10)) : flags("-exclude", declared.slice(10))),
  );
  expect(fleet.flatMap((trio) => trio.levels())).toEqual([...Array(10).fill(3), ...Array(5).fill(undefined)]);
});

test("after a window has opened, a refresh-only plan shows outputs and no input, and a normal plan shows nothing", async () => {
  const sandbox = await testSandbox({ now: "2027-01-04T07:00Z" });
  const module = await Module.create(sandbox.env);
  await module.write(hcl(new Trio(sandbox, "it", ["DeploymentSchedule"]).declare(3)));
  await module.apply();
  sandbox.advanceClock({ by: "3h" });

  await module.plan("-refresh-only");
  const [{ change }] = JSON.parse(await module.read("plan.json")).resource_drift;
  const changed = Object.keys(change.after).filter(
    (key) => JSON.stringify(change.after[key]) !== JSON.stringify(change.before[key]),
  );
  expect(changed).toEqual(["active_window", "status"]);
  expect((await module.succeed("plan", "-detailed-exitcode")).all).toContain("No changes");
});
