import { expect, test } from "vitest";
import { Module } from "../frontends/terraform/module.js";
import { terraform } from "./engines.js";
import { renewBeforeUpgrade, upgradeOnH2O } from "./h2o-upgrade.js";
import { RELEASES } from "./release.js";
import { asIfNewer, expectDestroyed, fixture, storedIn } from "./stored.js";

async function open(folder: string, edit = (state: string) => state) {
  const { sandbox, state } = await storedIn(folder);
  const files = { "main.tf": fixture(`${folder}/main.tf`), "terraform.tfstate": edit(state) };
  return { sandbox, module: await Module.create(sandbox.env, files) };
}

test.for(RELEASES)("what %s applied shows no change, drift or write, and can be updated and destroyed", (release) =>
  upgradeOnH2O(release, terraform),
);

test("a state of 2bb56f7 shows no change after `mlsched renew` has changed its schedules over", () =>
  renewBeforeUpgrade(terraform));

test.for(["terraform-v1"])("%s opens whole: its drift is kept, and nothing else changes", async (folder) => {
  const { sandbox, module } = await open(folder);
  await module.apply("-refresh=false");
  const { id } = sandbox.deployment("scorer-cpu");
  expect(sandbox.writes().filter(({ path }) => !path.includes(id))).toEqual([]);
  expect(sandbox.deployment("scorer-cpu").schedule?.windows).toMatchObject([{ desiredReplicas: 3 }]);
  await module.expectNoChanges();
  await module.succeed("destroy", "-auto-approve");
  expectDestroyed(sandbox);
});

test("a state from a newer release is refused, and nothing is written", async () => {
  const { sandbox, module } = await open("terraform-v1", asIfNewer);
  expect(await module.fail("destroy", "-auto-approve")).toMatch(/format 999.*\[newer-format].*Upgrade mlsched/);
  expect(sandbox.writes()).toEqual([]);
});
