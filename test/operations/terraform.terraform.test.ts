import { expect, test } from "vitest";
import { hcl } from "../frontends/terraform/hcl.js";
import { Module } from "../frontends/terraform/module.js";
import { mlsched } from "../support/cli.js";
import { projectFile } from "../support/docs.js";
import { testOverrides } from "./override-scenarios.js";
import { followingGpu, gpu, scoring, startYear, testDates } from "./scenarios.js";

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
    preview: async () => (await module.plan()).output,
    destroy: () => module.apply("-destroy"),
    applyWithRefresh: () => module.apply(),
    plan,
    async expectNoChanges() {
      await module.expectNoChanges("-refresh=false");
      await module.expectNoChanges();
    },
    async adoptImported() {
      const { stdout } = await mlsched(["import", "--workspace", "fraud", "--format", "hcl"], { env });
      expect(stdout).toMatch(/^ {2}exception \{.*"2027-12-24\.\.2027-12-26"/ms);
      const { NODE_OPTIONS, TEST_CLOCK_SHIFT } = module.env;
      const other = await Module.create({ ...env, NODE_OPTIONS, TEST_CLOCK_SHIFT });
      await other.write(stdout);
      expect(await other.applyCounts()).toMatchObject({ change: 0, remove: 0 });
    },
  };
}

testDates(start);
testOverrides(start);

test("the nightly job renews every other schedule, whatever is edited, paused or sensitive", async () => {
  const { engine, sandbox, renew, goToDueNight, countAt } = await startYear(start);
  const source = hcl([
    gpu(),
    { ...gpu({ deployment: "scorer-cpu" }), name: "cpu" },
    {
      type: "OnDemandConfig",
      name: "sleep",
      args: { workspace: "fraud", deployment: "explainer", idleTimeout: "15m" },
    },
  ]);
  await engine.module.write(source.replace('"Europe/Berlin"', "sensitive($&)"));
  await engine.apply();
  sandbox.setOnDemand({ deployment: "explainer", idleTimeout: "2h" });
  sandbox.updateDeployment({ deployment: "scorer-cpu", paused: true });

  await goToDueNight();
  const schedules = [
    { name: "scorer-cpu", result: "failed", reason: { code: "paused" } },
    { name: "scorer-gpu", result: "renewed" },
  ];
  expect(await renew()).toMatchObject({ exitCode: 2, workspaces: [{ schedules }] });
  expect(countAt("2027-03-26T10:00")).toBe(0);
  expect(sandbox.deployment("explainer").onDemand).toMatchObject({ idleTimeout: "7200s" });
});

test("a saved plan still applies, and stops no GPU under its route, when a renewal becomes overdue after it was made", async () => {
  const { engine, goTo, goToDueNight, servedAt } = await startYear(start);
  const { module } = engine;
  await engine.declare([scoring(), followingGpu()]);
  await module.apply();

  // A value that becomes sensitive is an update in which the provider sees no change.
  const source = hcl([scoring(), followingGpu()]);
  await module.write(source.replace(/(\sdeployment\s*= )("scorer-gpu")/, "$1sensitive($2)"));
  const due = await goToDueNight();
  expect((await module.plan()).actions).toEqual({
    "mlsched_deployment_schedule.gpu": "update",
    "mlsched_endpoint_schedule.scoring": "no-op",
  });
  goTo(due.plus({ days: 3 }));
  await module.succeed("apply", "plan");
  expect(await servedAt("2027-03-26T10:00")).toEqual([200, "scorer-gpu", 2]);

  await module.apply();
  await module.expectNoChanges();
  expect(await servedAt("2027-03-29T10:00")).toEqual([200, "scorer-cpu", 0]);
});

test("a plan that renews is short and says why, and still applies after the nightly job has done so", async () => {
  const { engine, goTo, goToDueNight, renew, writesOf } = await startYear(start);
  await engine.declare([gpu()]);
  await engine.apply();
  goTo((await goToDueNight()).plus({ days: 2 }));
  const { actions, output } = await engine.module.plan();
  expect(actions).toEqual({ "mlsched_deployment_schedule.gpu": "update" });
  expect(output.replace(/\s+/g, " ")).toContain(
    'The apply renews the schedule of "scorer-gpu", because nobody has renewed it',
  );
  expect(output.split("\n").length).toBeLessThan(50);
  await renew();
  expect(await writesOf(() => engine.module.succeed("apply", "plan"))).toBe(0);
  await engine.expectNoChanges();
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
  const { engine, sandbox, goTo, json, renewUntil, countAt } = await startYear(start);
  goTo("2027-03-01T12:00");
  await engine.module.write(projectFile("examples/terraform-holidays/main.tf"));
  expect(await json(["review", "-"], await engine.plan())).toMatchObject({ exitCode: 0, findings: [], notChecked: [] });
  await engine.apply();
  await renewUntil("2027-03-25T08:00");
  const times = ["2027-03-25T08:44", "2027-03-25T08:45", "2027-03-26T10:00"];
  expect(times.map(countAt)).toEqual([0, 2, 0]);
  expect(await sandbox.score("score")).toMatchObject({ status: 200, body: { deployment: "scorer-cpu" } });
  await engine.module.expectNoChanges();
});
