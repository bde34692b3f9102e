import fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { Kind } from "../../../provider/model/kinds.js";
import type { SandboxOptions } from "../../../provider/sandbox/index.js";
import { daily, monday, peak } from "../../sandbox/demo.js";
import { testSandbox } from "../../support/sandbox.js";
import { Engine } from "./engine.js";
import { KINDS, SUBJECTS, Trio } from "./trio.js";

// The corners of the lifecycle that need no real engine.

const PLACES = {
  DeploymentSchedule: { deployment: "scorer-gpu" },
  EndpointSchedule: { endpoint: "score" },
  OnDemandConfig: { deployment: "scorer-gpu" },
};

/** One resource. `up` gives the error's message, or else how often it wrote the config. */
async function oneResource(kind: Kind, options: SandboxOptions = {}) {
  const sandbox = await testSandbox({ now: monday("08:00"), ...options });
  const engine = new Engine(kind, { ...sandbox.env, MLSCHED_MAX_RETRIES: "0" });
  async function up(args: object, { refresh = false } = {}) {
    sandbox.clearRequests();
    const program = new Map([["it", { workspace: "fraud", ...PLACES[kind], ...args }]]);
    return (await engine.run({ refresh, program })) ?? sandbox.configWrites().length;
  }
  return { sandbox, engine, up };
}

const refresh = { refresh: true };
const day = { ...daily("day", 9, 17), targetDeployment: "scorer-gpu" };
const evening = { ...daily("evening", 16, 20), targetDeployment: "explainer" };

describe("change means a change of meaning", () => {
  test("the order of scaling windows is none, in the code or on the server", async () => {
    const { sandbox, up } = await oneResource("DeploymentSchedule");
    const windows = [peak, { ...daily("late", 18, 20), desiredReplicas: 3 }];
    expect([await up({ windows }), await up({ windows: windows.toReversed() })]).toEqual([1, 0]);
    sandbox.setDeploymentSchedule({ deployment: "scorer-gpu", windows: windows.toReversed() });
    expect(await up({ windows }, refresh)).toBe(0);
  });

  test("the order of routing windows is one, in the code or on the server", async () => {
    const { sandbox, up } = await oneResource("EndpointSchedule");
    const held = () => sandbox.endpoint("score").schedule!.windows;
    expect([await up({ windows: [day, evening] }), await up({ windows: [evening, day] })]).toEqual([1, 1]);
    sandbox.setEndpointSchedule({ endpoint: "score", windows: held().toReversed() });
    expect(await up({ windows: [evening, day] }, refresh)).toBe(1);
    expect(held().map(({ name }) => name)).toEqual(["evening", "day"]);
  });

  test.each([false, true])("a timeout that is taken out is reset (defaults filled in: %s)", async (fills) => {
    const { sandbox, up } = await oneResource("OnDemandConfig", { settings: { fillDefaultTimeouts: fills } });
    expect([await up({ idleTimeout: "5m" }), await up({}), await up({}, refresh)]).toEqual([1, 1, 0]);
    expect(sandbox.deployment("scorer-gpu").onDemand).toMatchObject({ enabled: true, idleTimeout: null });
    sandbox.setOnDemand({ deployment: "scorer-gpu", idleTimeout: "5m" });
    expect([await up({}, refresh), await up({}, refresh)]).toEqual([1, 0]);
  });

  test("a timeout that a new resource leaves out is kept, unless it adopts", async () => {
    const { sandbox, engine, up } = await oneResource("OnDemandConfig");
    sandbox.setOnDemand({ deployment: "scorer-gpu", idleTimeout: "2h" });
    const held = () => sandbox.deployment("scorer-gpu").onDemand?.idleTimeout;
    expect([await up({}), held()]).toEqual([0, "7200s"]);
    engine.state = [];
    expect([await up({ adopt: true }), held()]).toEqual([1, null]);
  });

  test("a list of more than 400 dates, most of them past, is written once", async () => {
    const { up } = await oneResource("DeploymentSchedule");
    const dates = Array.from({ length: 900 }, (_, index) =>
      new Date(Date.UTC(1955, 0, 30 * index)).toJSON().slice(0, 10),
    );
    const args = { windows: [peak], exceptions: [{ name: "holidays", dates, desiredReplicas: 9 }] };
    expect([await up(args), await up(args, refresh)]).toEqual([1, 0]);
  });

  test("only the fields that change are sent", async () => {
    const { sandbox, up } = await oneResource("OnDemandConfig");
    await up({ idleTimeout: "5m", coldStartTimeout: "1m" });
    await up({ idleTimeout: "300s", coldStartTimeout: "2m" });
    expect(sandbox.writes()).toMatchObject([{ query: { updateMask: "cold_start_timeout" } }]);
  });

  test("a schedule can be emptied, stay so, and be filled again", async () => {
    const { sandbox, up } = await oneResource("DeploymentSchedule", { settings: { missingConfig: "not-found" } });
    const empty = { enabled: false, preset: "label" };
    expect([await up({ windows: [peak] }), await up(empty), await up(empty, refresh)]).toEqual([1, 1, 0]);
    expect(sandbox.deployment("scorer-gpu").schedule).toBeNull();
    expect(await up({ windows: [peak], preset: "label" })).toBe(1);
    expect(sandbox.deployment("scorer-gpu").schedule).toEqual({ enabled: true, preset: "label", windows: [peak] });
  });
});

describe("a routing cron that no longer fires within 31 days", () => {
  const windows = [{ ...day, startCron: "0 9 10 1 *", endCron: "0 17 10 1 *" }];

  test("blocks no write, and is sent again when it is near", async () => {
    const { sandbox, up } = await oneResource("EndpointSchedule");
    expect(await up({ windows })).toBe(1);
    sandbox.setClock({ to: "2027-03-01T00:00Z" });
    expect(await up({ windows }, refresh)).toBe(0);
    expect(await up({ windows, defaultTarget: "explainer" })).toBe(1);
    const startCrons = () => sandbox.endpoint("score").schedule!.windows.map(({ startCron }) => startCron);
    expect(await up({ windows: [...windows, evening] })).toBe(1);
    expect(startCrons()).toContain(evening.startCron);
    expect(startCrons()).not.toContain("0 9 10 1 *");
    sandbox.setClock({ to: "2028-01-05T00:00Z" });
    expect(await up({ windows: [...windows, evening] })).toBe(1);
    expect(startCrons()).toContain("0 9 10 1 *");
    expect(await up({ windows, enabled: false })).toBe(1);
  });
});

describe("a new model version under the old name", () => {
  test.each(KINDS)("leaves a %s on its parent while both exist", async (kind) => {
    const { sandbox, up } = await oneResource(kind);
    const { add, args, level, remove, parentKey } = SUBJECTS[kind];
    const old = add(sandbox, "model");
    await up({ [parentKey]: "model", ...args(3) });
    const next =
      kind === "EndpointSchedule" ? sandbox.addEndpoint({ name: "model", path: "v2" }) : add(sandbox, "model");
    expect(await up({ [parentKey]: "model", ...args(4) }, refresh)).toBe(1);
    expect([level(sandbox, old.id), level(sandbox, next.id)]).toEqual([4, undefined]);
    remove(sandbox, old.id);
    expect([await up({ [parentKey]: "model", ...args(4) }, refresh), level(sandbox, next.id)]).toEqual([1, 4]);
  });

  test("keeps a target while both exist, and a new window must say which it means", async () => {
    const { sandbox, up } = await oneResource("EndpointSchedule");
    const args = { windows: [day], defaultTarget: "scorer-gpu" };
    await up(args);
    const [old, next] = [sandbox.deployment("scorer-gpu"), sandbox.addDeployment({ name: "scorer-gpu" })];
    expect(await up(args, refresh)).toBe(0);
    expect(await up({ ...args, windows: [day, evening] })).toContain(`"${old.id}" or "${next.id}". [ambiguous-name]`);
    sandbox.deleteDeployment({ deployment: old.id });
    expect([await up(args, refresh), await up(args, refresh)]).toEqual([2, 0]);
    expect((await sandbox.score("score")).body.id).toBe(next.id);
  });

  test("a deleted target does not stop a schedule from being disabled", async () => {
    const { sandbox, up } = await oneResource("EndpointSchedule");
    await up({ windows: [day] });
    sandbox.deleteDeployment({ deployment: "scorer-gpu" });
    expect(await up({ windows: [day], enabled: false }, refresh)).toBe(1);
  });

  test("a parent that gets another name keeps its config, and the code can follow it with no write", async () => {
    const { sandbox, up } = await oneResource("DeploymentSchedule");
    await up({ windows: [peak] });
    sandbox.updateDeployment({ deployment: "scorer-gpu", name: "gpu" });
    expect([await up({ windows: [peak] }, refresh), await up({ deployment: "gpu", windows: [peak] })]).toEqual([0, 0]);
    expect(sandbox.deployment("gpu").schedule?.windows).toEqual([peak]);
  });
});

describe.each(KINDS)("between the check and the write of a %s", (kind) => {
  test("an edit is not overwritten, by a create or by an update", async () => {
    const { sandbox, engine, up } = await oneResource(kind);
    const raced = new Trio(sandbox, "raced", [kind]);
    const args = (level: number) => raced.declare(level)[0]!.args as object;
    engine.afterCheck = () => raced.edit(9);
    expect(await up(args(3))).toContain("[already-exists]");
    expect(await up({ ...args(9), adopt: true })).toBe(0);
    engine.afterCheck = () => raced.edit(8);
    expect(await up({ ...args(3), adopt: true })).toContain("[edited-elsewhere]");
    expect(raced.levels()).toEqual([8]);
  });

  test("a parent that is deleted is named as that", async () => {
    const { sandbox, engine, up } = await oneResource(kind);
    const raced = new Trio(sandbox, "raced", [kind]);
    engine.afterCheck = () => raced.deleteParents();
    expect(await up(raced.declare(3)[0]!.args as object)).toContain("[parent-gone]");
  });
});

test("an endpoint's default that is changed between the check and the write is not overwritten", async () => {
  const { sandbox, engine, up } = await oneResource("EndpointSchedule");
  await up({ windows: [day], defaultTarget: "scorer-cpu" });
  engine.afterCheck = () => sandbox.updateEndpoint({ endpoint: "score", target: "scorer-gpu" });
  expect(await up({ windows: [day], defaultTarget: "explainer" })).toContain("[edited-elsewhere]");
});

test("an endpoint whose default and windows both change takes at most 8 requests", async () => {
  const { sandbox, up } = await oneResource("EndpointSchedule", { now: monday("16:30") });
  await up({ windows: [day], defaultTarget: "scorer-cpu" });
  expect(await up({ windows: [evening], defaultTarget: "scorer-gpu" })).toBe(2);
  expect(sandbox.requests().filter(({ path }) => path.includes("/endpoints/")).length).toBeLessThanOrEqual(8);
});

test.each([
  [{ closesAt: undefined }, "missing"],
  [{ days: undefined, opensAt: undefined, closesAt: undefined }, "window-form"],
  [{ startCron: "0 9 * * *" }, "window-form"],
  [{ opensAt: "mon 09:00" }, "window-form"],
])("an update that spoils a window's form with %o gets the same faults as a create", async (spoilt, code) => {
  const { up } = await oneResource("DeploymentSchedule");
  const window = { name: "day", days: "daily", opensAt: "09:00", closesAt: "17:00", desiredReplicas: 3 };
  const bad = { windows: [{ ...window, ...spoilt }] };
  const onCreate = await up(bad);
  expect(onCreate).toMatch(new RegExp(`^windows.*\\[${code}\\]$`));
  expect([await up({ windows: [window] }), await up(bad)]).toEqual([1, onCreate]);
});

test("a secret of any length stays out of the messages", async () => {
  const { up } = await oneResource("OnDemandConfig");
  const message = await up({ deployment: "hush".repeat(20_000), idleTimeout: "15", __secrets: ["deployment"] });
  expect(
    String(message)
      .match(/hush|\[[a-z-]+\]$/gm)
      ?.slice(0, 3),
  ).toEqual(["[too-long]", "[bad-duration]"]);
});

describe("what the server holds and we would refuse is drift like any other", () => {
  test.each([
    ["no windows", []],
    ["a cron of another dialect", [{ ...peak, startCron: "@daily", endCron: "0 17 * * 7" }]],
    ["a zone that we do not know", [{ ...peak, timezone: "Mars/Olympus" }]],
    ["two windows of one name", [peak, peak]],
    ["a count over our limit", [{ ...peak, desiredReplicas: 2_000_000 }]],
    ["more windows than we allow", Array.from({ length: 1200 }, (_, index) => ({ ...peak, name: `w${index}` }))],
  ])("%s", async (_, windows) => {
    const { sandbox, engine, up } = await oneResource("DeploymentSchedule");
    await up({ windows: [peak] });
    sandbox.setDeploymentSchedule({ deployment: "scorer-gpu", windows, force: true });
    expect(await up({ windows: [{ ...peak, desiredReplicas: 5 }] })).toContain("[edited-elsewhere]");
    expect([await engine.run(refresh), await engine.run(refresh)]).toEqual([undefined, undefined]);
    expect(await up({ windows: [peak] })).toBe(1);
    expect(sandbox.deployment("scorer-gpu").schedule?.windows).toEqual([peak]);
  });

  test.each(["0.5s", "315360000s"])("a timeout of %s", async (idleTimeout) => {
    const { sandbox, engine, up } = await oneResource("OnDemandConfig");
    await up({ idleTimeout: "5m" });
    const body = JSON.stringify({ deploymentOnDemand: { enabled: true, idleTimeout } });
    sandbox.addFault({ fault: "status", status: 200, body, method: "GET", path: "/onDemand$", times: "always" });
    expect([await engine.run(refresh), await engine.run(refresh)]).toEqual([undefined, undefined]);
    expect(await up({ idleTimeout: "5m" })).toBe(1);
  });
});

test.each(["DeploymentSchedule", "EndpointSchedule"] as const)(
  "any edit to the cron windows that a weekly %s was compiled to is seen, and put right by one write",
  async (kind) => {
    const { sandbox, up } = await oneResource(kind);
    const isScaling = kind === "DeploymentSchedule";
    const effect = isScaling ? { desiredReplicas: 0 } : { targetDeployment: "scorer-gpu" };
    const windows = [
      { name: "night", days: "mon-thu", opensAt: "20:00", closesAt: "07:00", ...effect },
      { name: "weekend", opensAt: "fri 20:00", closesAt: "mon 07:00", ...effect },
      { name: "lunch", startCron: "0 12 * * *", endCron: "0 13 * * *", ...effect },
    ];
    const args = { timezone: "Europe/Berlin", windows };
    const parent = isScaling ? "scorer-gpu" : "score";
    const held = () => SUBJECTS[kind].config(sandbox, parent).windows;
    await up(args);
    const compiled = held();

    const changes = [
      () => [],
      (window) => [window, { ...window, name: `${window.name}x` }],
      (window) => [{ ...window, name: `${window.name}y` }],
      (window) => [{ ...window, timezone: "Asia/Tokyo" }],
      (window) => [{ ...window, startCron: window.startCron.replace(/^\d+/, "7") }],
      (window) => [{ ...window, ...(isScaling ? { desiredReplicas: 7 } : { target: "explainer" }) }],
    ];
    const edits = fc.array(fc.tuple(fc.nat(), fc.constantFrom(...changes)), { minLength: 1, maxLength: 3 });
    const property = fc.asyncProperty(edits, async (all) => {
      const edited = all.reduce(
        (list, [at, change]) =>
          list.flatMap((window, index) => (index === at % list.length ? change(window) : [window])),
        compiled,
      );
      if (isScaling) sandbox.setDeploymentSchedule({ deployment: parent, windows: edited, force: true });
      else sandbox.setEndpointSchedule({ endpoint: parent, windows: edited, force: true });
      const isEdited = JSON.stringify(held()) !== JSON.stringify(compiled);
      expect([await up(args, refresh), held()]).toEqual([Number(isEdited), compiled]);
    });
    await fc.assert(property, { seed: 1, numRuns: 60 });
  },
);
