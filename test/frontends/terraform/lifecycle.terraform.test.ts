import { describe, expect, test } from "vitest";
import { testSandbox } from "../../support/sandbox.js";
import { batch, clearServer, demo, editOnServer, night, onServer } from "./demo.js";
import { addressOf, hcl } from "./hcl.js";
import { Module } from "./module.js";

const each = (action: string, prefix = "") =>
  Object.fromEntries(demo({ prefix }).map((resource) => [addressOf(resource), action]));

const CHANGES = { gpu: { enabled: false }, scoring: { defaultTarget: "explainer" }, explainer: { idleTimeout: "2h" } };

/** Its night window may be open while a test runs. */
const ON_DEFAULT_TARGET = { deployment: "scorer-cpu", acceptFindings: ["routes-to-zero"] };

async function newModule() {
  const sandbox = await testSandbox({ now: "2027-01-04T07:00Z" });
  return { sandbox, module: await Module.create(sandbox.env), stored: () => onServer(sandbox) };
}

async function applied(declared = demo()) {
  const given = await newModule();
  await given.module.write(hcl(declared));
  await given.module.apply();
  given.sandbox.clearRequests();
  return given;
}

describe("the three resources", () => {
  test("validate asks no server, a plan writes nothing, and an apply stores no credential", async () => {
    const { sandbox, module, stored } = await newModule();
    await module.write(hcl(demo()));
    expect(await module.validate()).toEqual([]);
    expect(sandbox.requests()).toEqual([]);
    expect(await module.plan()).toMatchObject({ exitCode: 2, actions: each("create") });
    expect(sandbox.writes()).toEqual([]);

    sandbox.clearRequests();
    await module.succeed("apply", "plan");
    expect(stored()).toMatchObject({
      gpu: { enabled: true },
      scoring: { enabled: true, windows: [{ name: "day", target: "scorer-gpu" }, { target: "explainer" }] },
      explainer: { enabled: true, idleTimeout: "900s", coldStartTimeout: "90s" },
    });
    const { gpu, scoring } = await module.state();
    expect(gpu).toMatchObject({ id: sandbox.deployment("scorer-gpu").resourceName, configured_replicas: 2 });
    expect(gpu.applied_windows.map(({ name }) => name)).toEqual(stored().gpu!.windows.map(({ name }) => name));
    expect(scoring).toMatchObject({ status: "enabled", effective_target_deployment: "scorer-cpu" });
    const state = await module.read("terraform.tfstate");
    expect(state).not.toContain(sandbox.env.H2O_CLOUD_CLIENT_PLATFORM_TOKEN);
    expect(state).not.toContain(sandbox.deployment("scorer-gpu").passphrase);
    expect(sandbox.requests()[0]!.userAgent).toContain("(terraform)");
  });

  test("a plan after an apply is empty, and costs no request without a refresh", async () => {
    const { sandbox, module } = await applied();
    await module.expectNoChanges("-refresh=false");
    expect(sandbox.requests()).toEqual([]);
    await module.expectNoChanges();
  });

  test("a window that opens changes the outputs and nothing else", async () => {
    const { sandbox, module } = await applied();
    sandbox.advanceClock({ by: "3h" });
    expect(await module.applyCounts()).toMatchObject({ add: 0, change: 0, remove: 0 });
    expect(await module.state()).toMatchObject({
      gpu: { status: "active", active_window: "peak" },
      scoring: { active_window: "day", effective_target_deployment: "scorer-gpu" },
    });
  });

  test("an update is made in place", async () => {
    const { module, stored } = await applied();
    await module.write(hcl(demo(CHANGES)));
    expect(await module.applyCounts()).toMatchObject({ add: 0, change: 3, remove: 0 });
    expect(stored()).toMatchObject({
      gpu: { enabled: false },
      defaultTarget: "explainer",
      explainer: { idleTimeout: "7200s" },
    });
    await module.expectNoChanges();
  });

  test("when the first of two windows is removed, the second inherits none of its values", async () => {
    const { module, stored } = await applied();
    const fewer = { gpu: { windows: [night] }, scoring: { windows: [batch] }, explainer: { idleTimeout: undefined } };
    await module.write(hcl(demo(fewer)));
    await module.apply();
    const { gpu, scoring, explainer } = stored();
    expect(gpu!.windows[0]).toMatchObject({ name: "night", timezone: "Europe/Berlin", desiredReplicas: 0 });
    expect(gpu!.windows.map(({ name }) => name)).not.toContain("peak");
    expect(scoring!.windows).toEqual([
      { name: "batch", startCron: "0 4 * * *", endCron: "0 5 * * *", timezone: "UTC", target: "explainer" },
    ]);
    expect(explainer).toMatchObject({ idleTimeout: null, coldStartTimeout: "90s" });
    await module.expectNoChanges();
  });

  test("a rename without `moved` changes no config, even when the deletions come first", async () => {
    const { sandbox, module, stored } = await applied();
    const before = stored();
    await module.write(hcl(demo({ prefix: "new_" })));
    const { actions, output } = await module.plan();
    expect(actions).toEqual({ ...each("delete"), ...each("create", "new_") });
    expect(output).toContain("[taken-over]");
    await module.succeed("apply", "-parallelism=1", "plan");
    expect(sandbox.configWrites()).toEqual([]);
    expect(stored()).toEqual(before);
    expect(Object.keys(await module.state()).sort()).toEqual(["new_explainer", "new_gpu", "new_scoring"]);
  });

  test("`-replace` leaves each config as it was", async () => {
    const { module, stored } = await applied();
    const before = stored();
    const replace = demo().map((resource) => `-replace=${addressOf(resource)}`);
    expect(await module.applyCounts(...replace)).toMatchObject({ add: 3, change: 0, remove: 3 });
    expect(stored()).toEqual(before);
  });

  test.each([
    ["an edit", editOnServer, "update"],
    ["a deletion", clearServer, "create"],
  ])("%s on the server is drift, which an apply undoes", async (_, drift, action) => {
    const { sandbox, module, stored } = await applied();
    const before = stored();
    drift(sandbox);
    expect(await module.plan()).toMatchObject({ exitCode: 2, actions: each(action) });
    await module.succeed("apply", "plan");
    expect(stored()).toEqual(before);
    await module.expectNoChanges();
  });

  test("an edit between the plan and the apply is not overwritten", async () => {
    const { sandbox, module, stored } = await applied();
    await module.write(hcl(demo(CHANGES)));
    await module.succeed("plan", "-out=plan");
    editOnServer(sandbox);
    const edited = stored();
    const output = await module.fail("apply", "plan");
    expect(output.match(/\[edited-elsewhere\]/g)).toHaveLength(3);
    expect(output).toContain("desired_replicas = 7");
    expect(stored()).toEqual(edited);
    await module.apply();
  });

  test("`import` takes an id or names, and the apply after it changes no config", async () => {
    const { sandbox, module } = await applied();
    const addresses = demo().map(addressOf);
    await module.succeed("state", "rm", ...addresses);
    const ids = [
      sandbox.deployment("scorer-gpu").resourceName,
      "workspaces/fraud/endpoints/score",
      "workspaces/fraud/deployments/explainer",
    ];
    for (const [index, id] of ids.entries()) await module.succeed("import", addresses[index]!, id);
    expect(await module.applyCounts()).toMatchObject({ add: 0, remove: 0 });
    expect(sandbox.configWrites()).toEqual([]);
    await module.expectNoChanges();
  });

  test("another endpoint replaces a resource, and another deployment updates it", async () => {
    const { sandbox, module, stored } = await applied();
    const { gpu, explainer } = stored();
    sandbox.addEndpoint({ name: "rank" });
    await module.write(
      hcl(
        demo({
          gpu: ON_DEFAULT_TARGET,
          scoring: { endpoint: "rank" },
          explainer: { deployment: "scorer-gpu" },
        }),
      ),
    );
    expect((await module.plan()).actions).toEqual({
      ...each("update"),
      "mlsched_endpoint_schedule.scoring": "delete,create",
    });
    await module.succeed("apply", "plan");
    expect(stored()).toMatchObject({ gpu: null, scoring: null, explainer: null });
    expect(sandbox.deployment("scorer-cpu").schedule).toEqual(gpu);
    expect(sandbox.deployment("scorer-gpu").onDemand).toEqual(explainer);
    expect(sandbox.endpoint("rank").schedule!.windows).toHaveLength(2);
  });

  test("a new model version under the old name gets the schedule and the traffic", async () => {
    const { sandbox, module } = await applied(demo({ gpu: ON_DEFAULT_TARGET }));
    sandbox.recreateDeployment("scorer-cpu");
    expect(await module.applyCounts()).toMatchObject({ add: 1, change: 1, remove: 0 });
    expect(sandbox.deployment("scorer-cpu").schedule).not.toBeNull();
    expect(sandbox.endpoint("score").target).toBe("scorer-cpu");
  });

  test("destroy removes every config except that of a paused deployment, which stays in the state", async () => {
    const { sandbox, module } = await applied(demo({ gpu: ON_DEFAULT_TARGET }));
    sandbox.updateDeployment({ deployment: "scorer-cpu", paused: true });
    expect(await module.fail("destroy", "-auto-approve")).toMatch(/\[paused\].*`removed` block with `destroy = false`/);
    expect(Object.keys(await module.state())).toEqual(["gpu"]);
    sandbox.updateDeployment({ deployment: "scorer-cpu", paused: false });
    await module.succeed("destroy", "-auto-approve");
    expect(await module.state()).toEqual({});
    expect(sandbox.deployment("scorer-cpu").schedule).toBeNull();
    expect(sandbox.deployment("explainer").onDemand).toBeNull();
    expect(sandbox.endpoint("score")).toMatchObject({ schedule: null, target: "scorer-cpu" });
  });
});

test("a `removed` block with `destroy = false` drops a resource and leaves its config", async () => {
  const sandbox = await testSandbox();
  const module = await Module.create(sandbox.env);
  await module.write(hcl(demo()));
  await module.apply();
  const before = onServer(sandbox);
  const blocks = demo().map((each) => `removed {\n from = ${addressOf(each)}\n lifecycle { destroy = false }\n}`);
  await module.write(blocks.join("\n"));
  await module.apply();
  expect([await module.state(), onServer(sandbox)]).toEqual([{}, before]);
});

test("a provider setting that is not known yet delays all requests until the apply, even when a variable is set", async () => {
  const [sandbox, decoy] = [await testSandbox(), await testSandbox()];
  const module = await Module.create({ ...sandbox.env, H2O_CLOUD_ENVIRONMENT: decoy.url });
  const declare = (dataSource: string, changes = {}) =>
    module.write(`${hcl(demo(changes))}
      resource "terraform_data" "cloud" { input = "${sandbox.url}" }
      provider "mlsched" { environment = terraform_data.cloud.output }
      data "mlsched_schedule_presets" "all" { ${dataSource} }`);

  await declare("");
  expect(await module.fail("plan")).toMatch(/environment.*\[not-configured\].*depends_on/);
  await declare("depends_on = [terraform_data.cloud]");
  expect(await module.applyCounts()).toMatchObject({ add: 4 });
  expect(Object.values(onServer(sandbox))).not.toContain(null);

  await declare("depends_on = [terraform_data.cloud]", { explainer: { idleTimeout: "1h" } });
  expect(await module.applyCounts("-replace=terraform_data.cloud")).toMatchObject({ add: 1, change: 1, remove: 1 });
  expect(onServer(sandbox).explainer).toMatchObject({ idleTimeout: "3600s" });
  expect(decoy.requests()).toEqual([]);
});

test("`-replace` that creates first changes no config, and with a change needs `adopt`", async () => {
  const sandbox = await testSandbox();
  const module = await Module.create(sandbox.env);
  const declare = (explainer = {}) =>
    module.write(hcl(demo({ explainer }).slice(2)).replace("{", "{\nlifecycle { create_before_destroy = true }"));
  const replace = "-replace=mlsched_on_demand_config.explainer";
  await declare();
  await module.apply();
  sandbox.clearRequests();
  expect(await module.applyCounts(replace)).toMatchObject({ add: 1, change: 0, remove: 1 });
  expect(sandbox.configWrites()).toEqual([]);

  await declare({ idleTimeout: "1h" });
  expect(await module.fail("plan", replace)).toContain("[already-exists]");
  await declare({ idleTimeout: "1h", adopt: true });
  await module.apply(replace);
  expect(onServer(sandbox).explainer).toMatchObject({ enabled: true, idleTimeout: "3600s" });
});
