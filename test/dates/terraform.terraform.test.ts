import { DateTime } from "luxon";
import { expect, test } from "vitest";
import { mlsched } from "../support/cli.js";
import { fencedBlocks } from "../support/docs.js";
import { hcl } from "../terraform/hcl.js";
import { Module } from "../terraform/module.js";
import { gpu, startYear, testDates } from "./scenarios.js";

async function start(env: NodeJS.ProcessEnv) {
  const module = await Module.create(env);
  const plan = async () => {
    await module.plan();
    return module.read("plan.json");
  };
  return {
    module,
    env: module.env,
    declare: (declarations) => module.write(hcl(declarations)),
    apply: () => module.apply(),
    applyWithRefresh: () => module.apply(),
    plan,
    validUntil: async (name: string) => (await module.state())[name].valid_until,
    async adoptImported() {
      const { stdout } = await mlsched(["import", "--workspace", "fraud", "--format", "hcl"], { env });
      expect(stdout).toMatch(/^ {2}exception \{.*"2027-12-24\.\.2027-12-26"/ms);
      const { NODE_OPTIONS, TEST_CLOCK_SHIFT } = module.env;
      const other = await Module.create({ ...env, NODE_OPTIONS, TEST_CLOCK_SHIFT });
      await other.write(stdout);
      expect(await other.applyCounts()).toMatchObject({ add: 0, change: 0 });
    },
  };
}

testDates(start);

test("a saved plan still applies when a renewal falls due after it was made", async () => {
  const { engine, goTo, writesOf } = await startYear(start);
  const { module } = engine;
  await engine.declare([gpu()]);
  await module.apply();
  const due = DateTime.fromISO(await engine.validUntil("gpu")).minus({ days: 60 });

  // A value that becomes sensitive is an update in which the provider sees no change.
  await module.write(hcl([gpu()]).replace('"scorer-gpu"', "sensitive($&)"));
  goTo(due.minus({ hours: 1 }));
  expect((await module.plan()).actions).toEqual({ "mlsched_deployment_schedule.gpu": "update" });
  goTo(due.plus({ hours: 1 }));
  await module.succeed("apply", "plan");
  await writesOf(engine.apply);
  expect(
    DateTime.fromISO(await engine.validUntil("gpu"))
      .diff(due)
      .as("days"),
  ).toBeGreaterThanOrEqual(300);
  await module.expectNoChanges();
});

test("another order or spelling of the dates is no change", async () => {
  const { engine } = await startYear(start);
  const withDates = (dates: string[]) => gpu({ exceptions: [{ name: "holidays", dates, desiredReplicas: 0 }] });
  await engine.declare([withDates(["2027-03-26", "2027-12-24..2027-12-25"])]);
  await engine.apply();
  await engine.declare([withDates(["25.12.2027", "2027/3/26", "2027-12-24"])]);
  await engine.module.expectNoChanges();
});

test("the manual's data source makes a GPU follow its traffic, also on a holiday", async () => {
  const { engine, sandbox, goTo, json, countAt } = await startYear(start);
  goTo("2027-03-01T12:00");
  await engine.module.write(fencedBlocks("docs/exceptions.md", "hcl")[0]!);
  expect(await json(["review", "-"], await engine.plan())).toMatchObject({ exitCode: 0, findings: [], notChecked: [] });
  await engine.apply();
  const times = ["2027-03-25T08:44", "2027-03-25T08:45", "2027-03-26T10:00"];
  expect(times.map(countAt)).toEqual([0, 2, 0]);
  expect(await sandbox.score("score")).toMatchObject({ status: 200, body: { deployment: "scorer-cpu" } });
  await engine.module.expectNoChanges();
});
