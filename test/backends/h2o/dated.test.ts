import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { parse } from "../../../provider/model/parse.js";
import { H2O } from "../../../provider/platforms/h2o.js";
import { PLATFORMS } from "../../../provider/platforms/index.js";
import { iso, minute } from "../../core/naive.js";
import { configOf } from "../../dates/on-h2o.js";
import { gpu as gpuId, peak } from "../../sandbox/demo.js";
import { failure } from "../contract.js";
import { datedWorld, holidays, launch, office, work } from "./dated-world.js";
import { backendOn } from "./demo.js";

const START = "2027-03-01T09:00";
const at = (time: number | undefined) => time && iso(time).slice(0, 16);

describe("a scaling schedule with exceptions", () => {
  test.each([{}, { respell: true, omitZeroValues: true }])(
    "runs, and reads back with no edit (%o)",
    async (settings) => {
      const { gpu, countAt, held } = await datedWorld(START, settings);
      await gpu.write(office);
      const live = await gpu.read();
      expect(live).toMatchObject({ exists: true, activeWindow: "work" });
      expect(live.config).toEqual(gpu.config(office));
      expect(live.handEdits).toBeUndefined();
      expect(live.sentWindows?.map(({ name }) => name)).toEqual(held().map(({ name }) => name));
      expect([live.renewal?.dueAt, live.renewal?.validUntil].map(at)).toEqual(["2027-12-02T23:00", "2028-01-31T23:00"]);
      const times = ["03-18T20:59", "03-18T21:00", "03-20T22:59", "03-22T05:00", "03-25T12:00", "03-26T12:00"];
      expect(times.map((time) => countAt(`2027-${time}`))).toEqual([0, 8, 8, 0, 2, 0]);
      expect((await gpu.read()).activeWindow).toBe("holidays");
    },
  );

  test("a renewal sends the next year's dates, and one after the last date never lapses", async () => {
    const { gpu, goTo, countAt, held } = await datedWorld(START);
    await gpu.write(office);
    goTo("2028-06-01T09:00");
    expect(at((await gpu.renew()).renewal?.validUntil)).toBe("2029-04-30T22:00");
    expect([countAt("2028-12-25T12:00"), countAt("2028-12-26T12:00")]).toEqual([0, 2]);
    const live = await gpu.renew();
    expect([live.renewal, live.config]).toEqual([undefined, gpu.config(office)]);
    expect(held().map(({ name }) => name)).toContain("work");
  });

  test("with its new inputs taken out, it is plain windows again, and a delete leaves nothing", async () => {
    const { gpu, held, sandbox } = await datedWorld(START);
    await gpu.write(office);
    expect((await gpu.write({ windows: [peak] })).sentWindows).toBeUndefined();
    expect(held()).toEqual([peak]);
    await gpu.write(office);
    await gpu.remove();
    expect(sandbox.deployment("scorer-gpu").schedule).toBeNull();
  });

  test("with nothing to send yet, it changes no count", async () => {
    const { gpu, sandbox } = await datedWorld(START);
    const inputs = { exceptions: [{ ...holidays, dates: ["2029-01-07"], desiredReplicas: 3 }] };
    const live = await gpu.write(inputs);
    expect([live.config, live.handEdits, at(live.renewal?.validUntil)]).toEqual([
      gpu.config(inputs),
      undefined,
      "2028-02-01T00:00",
    ]);
    expect(sandbox.deployment("scorer-gpu").schedule?.enabled).toBe(false);
  });

  test("a disabled one is sent disabled, and needs no renewal", async () => {
    const { gpu, sandbox } = await datedWorld(START);
    const live = await gpu.write({ ...office, enabled: false });
    expect([live.config.enabled, live.renewal, sandbox.deployment("scorer-gpu").schedule?.enabled]).toEqual([
      false,
      undefined,
      false,
    ]);
  });

  test.each([
    [{ maxWindows: 5 }, /at most 5 are allowed.*mlsched sent \d+ cron windows.*still in force/],
    [{ refuseRareScalingCrons: true }, /does not fire in the next 31 days.*still in force/],
  ])("a server with %o refuses it, and keeps the old schedule", async (settings, message) => {
    const { gpu, held } = await datedWorld(START, settings);
    await gpu.write({ windows: [peak] });
    const exceptions = [{ ...holidays, dates: ["2027-10-04"] }];
    await expect(gpu.write({ ...office, exceptions })).rejects.toMatchObject(failure("refused", message));
    expect(held()).toEqual([peak]);
  });

  test("a write in the middle of one keeps it open, even where scaling crons must fire within 31 days", async () => {
    const { gpu, countAt } = await datedWorld("2027-03-10T09:00", { refuseRareScalingCrons: true });
    await gpu.write(office);
    for (const time of ["2027-03-18T21:30", "2027-03-21T22:59", "2027-03-22T04:50"]) {
      expect(countAt(time)).toBe(8);
      await gpu.renew();
      expect(countAt(time)).toBe(8);
    }
    expect([countAt("2027-03-22T04:59"), countAt("2027-03-22T05:00")]).toEqual([8, 0]);
  });

  test("the warnings about counts name exceptions and the default count", async () => {
    const { gpu, sandbox } = await datedWorld(START, { maxReplicas: 4 });
    sandbox.setOnDemand({ deployment: "scorer-gpu", enabled: true });
    const change = { current: await gpu.read(), desired: gpu.config(office), fields: [], now: minute(`${START}Z`) };
    expect(await backendOn(sandbox).validate("DeploymentSchedule", change as never)).toMatchObject([
      { code: "over-max-replicas", path: ["exceptions"], problem: expect.stringContaining('"launch"') },
      { code: "low-window-on-demand", problem: expect.stringContaining('"holidays", the default count') },
    ]);
  });
});

describe("input that H2O cannot hold", () => {
  const now = minute(`${START}Z`);
  const errorOf = (inputs) => {
    try {
      return void configOf({ timezone: "Europe/Berlin", ...inputs }, now);
    } catch (error) {
      return (error as { fault: object }).fault;
    }
  };

  test.each([
    [{ ...holidays }, 0],
    [{ ...holidays, desiredReplicas: 1 }, 1],
    [{ ...holidays, dates: ["2031-01-06"], desiredReplicas: 1 }, 1],
  ])("an exception that lowers the count needs defaultReplicas: %o", (exception, value) => {
    const path = ["exceptions", 1, "desiredReplicas"];
    expect(errorOf({ windows: [work], exceptions: [launch, exception] })).toMatchObject({
      code: "needs-default-replicas",
      path,
      value,
    });
  });

  test("it does not if it is past, or if some window is always open", () => {
    expect(errorOf({ windows: [work], exceptions: [{ ...holidays, dates: ["2026-12-25"] }] })).toBeUndefined();
    const off = { name: "off", days: "daily", opensAt: "00:00", closesAt: "24:00", desiredReplicas: 0 };
    expect(errorOf({ windows: [off, work], exceptions: [holidays] })).toBeUndefined();
  });

  test("a window of 0 replicas that needs dates is refused at its own path", () => {
    const weekend = { name: "weekend", opensAt: "sat 00:00", closesAt: "mon 00:00", desiredReplicas: 0 };
    const inputs = { timezone: "Pacific/Auckland", windows: [work, weekend], exceptions: [launch] };
    expect(errorOf(inputs)).toMatchObject({ code: "inexact-window", path: ["windows", 1] });
    expect(errorOf({ ...inputs, defaultReplicas: 1 })).toBeUndefined();
  });

  test("a window that opens every ten minutes takes too many windows around a holiday", () => {
    const busy = { name: "busy", startCron: "*/10 * * * *", endCron: "5-59/10 * * * *", desiredReplicas: 2 };
    expect(errorOf({ ...office, windows: [busy] })).toMatchObject({ code: "too-many", path: ["exceptions"] });
  });

  test("a window cannot take a reserved name", () => {
    const inputs = { workspace: "fraud", deployment: "gpu", windows: [{ ...work, name: "mlsched.v7.work" }] };
    expect(parse("DeploymentSchedule", inputs, PLATFORMS).diagnostics).toMatchObject([
      { code: "duplicate-name", path: ["windows", 0, "name"], value: "mlsched.v7.work" },
    ]);
  });
});

describe("a routing exception", () => {
  const away = { name: "holidays", dates: ["2027-03-26", "2027-05-06"], targetDeployment: "scorer-gpu" };
  const routes = { timezone: "Europe/Berlin", defaultTarget: "scorer-cpu", exceptions: [away] };

  test("is sent once its end is within 31 days, and a write in the middle keeps it open", async () => {
    const { score, sandbox, targetAt, goTo } = await datedWorld("2027-01-04T09:00");
    sandbox.updateDeployment({ deployment: "scorer-gpu", replicas: 1 });
    const first = await score.write(routes);
    expect(first.config).toEqual(score.config(routes));
    expect([first.renewal?.dueAt, first.renewal?.validUntil].map(at)).toEqual(["2027-02-23T23:05", "2027-03-25T23:00"]);
    expect([targetAt("2027-01-10T12:00"), targetAt("2027-03-26T12:00")]).toEqual(["scorer-cpu", "scorer-cpu"]);

    goTo("2027-02-23T23:05");
    expect(at((await score.renew()).renewal?.validUntil)).toBe("2027-05-05T22:00");
    expect([targetAt("2027-03-25T22:59"), targetAt("2027-03-26T12:00")]).toEqual(["scorer-cpu", "scorer-gpu"]);
    expect(await score.renew()).toMatchObject({ activeWindow: "holidays", activeTarget: gpuId });
    const times = ["12:00", "12:10", "12:11", "22:59", "23:00"];
    expect(times.map((time) => targetAt(`2027-03-26T${time}`))).toEqual([...Array(4).fill("scorer-gpu"), "scorer-cpu"]);
  });

  test("and a scaling exception that follows it are sent by the same write, however long they are", () => {
    const dates = ["2027-03-26", "2027-07-01..2027-08-31"];
    const start = minute("2027-01-04T09:00Z");
    const route = configOf({ ...routes, exceptions: [{ ...away, dates }] }, start);
    const scale = configOf({ ...office, exceptions: [{ ...holidays, dates, followsRoute: true }] }, start);
    const writes: unknown[] = [];
    for (let now = start; now < minute("2027-08-31T00:00Z"); ) {
      const [routed, scaled] = [H2O.heldAfter("routing", route, now)!, H2O.heldAfter("scaling", scale, now)!];
      const lengths = [routed, scaled].map(({ sent }) => sent[0]!.map(({ from, to }) => (to - from) / 1440).join());
      writes.push(lengths.join(" "));
      expect(scaled.sent[0]!.map(({ from }) => from)).toEqual(routed.sent[0]!.map(({ from }) => from));
      if (lengths[0] !== "62") expect(scaled.renewal.dueAt).toBe(routed.renewal.dueAt);
      now = routed.renewal.dueAt;
    }
    // While only a part is sent, the deployment is back a day before its traffic.
    expect(writes).toEqual([" ", "1 1", "14 13", "28 27", "42 41", "56 55", "62 62"]);
  });
});

describe("an edit in H2O", () => {
  const named = (part: string) => (window: { name: string }) => window.name.includes(part);
  const anyEdit = "a window was added, changed, moved or deleted";

  async function edited(edit: (windows) => unknown[]) {
    const world = await datedWorld(START);
    await world.gpu.write(office);
    world.sandbox.setDeploymentSchedule({ deployment: "scorer-gpu", windows: edit(world.held()) as never });
    return { ...world, live: await world.gpu.read() };
  }

  test.each([
    [
      (all) => all.map((each) => (named(".work")(each) ? { ...each, desiredReplicas: 5 } : each)),
      'the window "work" were changed',
    ],
    [(all) => all.filter((each) => !named(".launch")(each)), 'the exception "launch" were deleted'],
    [(all) => all.filter((each) => !named("default.1")(each)), "the default count were changed"],
  ])("is reported in the user's names, and a write undoes it: %#", async (edit, words) => {
    const { live, gpu } = await edited(edit);
    expect([live.config, live.handEdits]).toEqual([gpu.config(office), [`the windows that mlsched made for ${words}`]]);
    expect((await gpu.renew()).handEdits).toBeUndefined();
  });

  test("that only reorders scaling windows is none", async () => {
    expect((await edited((all) => all.toReversed())).live.handEdits).toBeUndefined();
  });

  test("that adds a window shows it in the config", async () => {
    const { live } = await edited((all) => [...all, peak]);
    expect([live.config.windows.map(({ name }) => name), live.handEdits]).toEqual([["work", "peak"], [anyEdit]]);
  });

  test("that gives a data window a count is one", async () => {
    const { live } = await edited((all) =>
      all.map((each) => (named("data.2")(each) ? { ...each, desiredReplicas: 1 } : each)),
    );
    expect(live.handEdits).toEqual([anyEdit]);
  });

  test("that deletes a data window leaves the crons, and says so", async () => {
    const { live, gpu, held } = await edited((all) => all.filter((each) => !named("data.2")(each)));
    expect(live.config.exceptions).toBeUndefined();
    expect(live.config.windows.map(({ name }) => name)).toContain("default.1");
    expect([live.sentWindows, live.handEdits]).toEqual([
      held(),
      [expect.stringContaining("only the crons can be shown")],
    ]);
    expect((await gpu.write(office)).config).toEqual(gpu.config(office));
  });

  test("by a newer mlsched is refused", async () => {
    await expect(edited((all) => [...all, { ...peak, name: "mlsched.v2.data.1" }])).rejects.toMatchObject(
      failure("newer-format"),
    );
  });
});

test("version 1 of the names opens whole", async () => {
  const { sandbox, gpu, score } = await datedWorld(START);
  const stored = JSON.parse(readFileSync(new URL("formats/v1.json", import.meta.url), "utf8"));
  sandbox.setDeploymentSchedule({ deployment: "scorer-gpu", ...stored.scaling.held });
  sandbox.setEndpointSchedule({ endpoint: "score", ...stored.routing.held });
  for (const [purpose, parent] of Object.entries({ scaling: gpu, routing: score })) {
    const { config, override, renewal, handEdits } = await parent.read();
    expect({ config, override, renewal, handEdits }).toEqual(stored[purpose].read);
  }
});
