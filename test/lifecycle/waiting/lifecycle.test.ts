import { beforeAll, describe, expect, test } from "vitest";
import { stoppable } from "../../../provider/backends/request-context.js";
import type { FrontEnd } from "../../../provider/backends/settings.js";
import { remove } from "../../../provider/lifecycle/delete.js";
import { check, diff } from "../../../provider/lifecycle/preview.js";
import { Run } from "../../../provider/lifecycle/run.js";
import type { Stored } from "../../../provider/lifecycle/state.js";
import { WAITING } from "../../../provider/lifecycle/waiting.js";
import { apply } from "../../../provider/lifecycle/write.js";
import type { Kind } from "../../../provider/model/kinds.js";
import { mlsched } from "../../support/cli.js";
import { freezeClock } from "../../support/clock.js";
import type { Declaration } from "../../support/pulumi/program.js";
import { at, byDay, hours, rankers, underTraffic, window } from "./world.js";

beforeAll(() => void Object.assign(WAITING, { firstPauseMs: 20, longestPauseMs: 50, quietMs: 300 }));

const onDemand = (args = {}): Declaration => ({
  type: "OnDemandConfig",
  name: "sleep",
  args: { workspace: "a", deployment: "ranker-gpu", ...args },
});
const changed = (resource: Declaration, args: object) => ({
  ...resource,
  args: { ...(resource.args as object), ...args },
});
const OFF = { windows: [window("00:00", "24:00", 0)] };
const refused = (code: string, words: string) => ({ fault: { code, problem: expect.stringContaining(words) } });

/** The resources are applied at 08:00, and it is then 11:00. */
async function world(resources: Declaration[], workspaces = ["a"], prepare = (_sandbox) => {}) {
  const sandbox = await rankers(workspaces, at("08:00"));
  prepare(sandbox);
  const stored = new Map<string, Stored>();
  const notices: string[] = [];
  const onWait = ({ problem }) => void notices.push(problem);

  /** One run of an engine. */
  function run(given = {}, frontEnd: FrontEnd = "pulumi") {
    const lifecycle = new Run({ frontEnd, given, env: sandbox.env });
    return {
      lifecycle,
      async write({ type, name, args }: Declaration) {
        const [kind, old, declared] = [type as Kind, stored.get(name), { owner: name, given: args as object }];
        const step = apply(lifecycle, kind, old, declared, onWait);
        stored.set(name, await step);
      },
      delete: ({ type, name }: Declaration) => remove(lifecycle, type as Kind, stored.get(name)!, onWait),
    };
  }

  for (const resource of resources) await run().write(resource);
  sandbox.advanceClock({ to: at("11:00") });
  sandbox.clearRequests();
  notices.length = 0;
  const replicas = (name = "ranker-gpu") => sandbox.deployment(name, "a").effectiveReplicas;
  const untilWaiting = (count = 1) =>
    expect.poll(() => notices.length, { timeout: 20_000 }).toBeGreaterThanOrEqual(count);
  return { sandbox, run, notices, replicas, untilWaiting, stored };
}

describe("a write that would stop a deployment under traffic", () => {
  const [route, gpu] = byDay("a");

  test.for([
    ["a changed window", { windows: [window("12:00", "17:00", 2)] }],
    ["a disabled schedule", { enabled: false }],
    ["a default count", { windows: [window("12:00", "17:00", 2)], defaultReplicas: 0 }],
    [
      "an exception for today",
      {
        windows: [window("08:00", "18:00", 2)],
        defaultReplicas: 0,
        exceptions: [{ name: "today", dates: ["2027-03-09"], desiredReplicas: 0 }],
      },
    ],
    ["a delete", undefined],
  ] as const)("%s is refused soon if nothing moves the traffic, and goes on if something does", async ([, args]) => {
    const { sandbox, run, replicas, notices, untilWaiting } = await world([gpu, route]);
    const stop = (engine) => (args ? engine.write(changed(gpu, args)) : engine.delete(gpu));
    await expect(stop(run())).rejects.toMatchObject(refused("has-traffic", "Nothing is going to move"));
    expect(notices).toEqual(['Waiting for the traffic of endpoint "a" to leave "ranker-gpu", for at most 20m.']);
    expect(sandbox.writes()).toEqual([]);

    const engine = run();
    const { failed } = await underTraffic(sandbox, ["a"], () =>
      Promise.all([stop(engine), untilWaiting(2).then(() => engine.delete(route))]),
    );
    expect([failed, replicas()]).toEqual([[], 0]);
  });

  test("an endpoint with no schedule counts too, and so does the first write", async () => {
    const { run } = await world([]);
    const write = run().write(hours("a", { deployment: "ranker-cpu", ...OFF }));
    await expect(write).rejects.toMatchObject(refused("has-traffic", '"ranker-cpu"'));
  });

  test("a zero at another time, a deployment with no traffic and an accepted outage need no wait", async () => {
    const { run, notices, replicas } = await world([gpu, route]);
    await run().write(changed(gpu, { windows: [window("08:00", "12:00", 1)] }));
    await run().write(hours("a", { deployment: "ranker-cpu", ...OFF }, "cpu"));
    await run().write(changed(gpu, { ...OFF, acceptFindings: ["routes-to-zero"] }));
    expect([notices, replicas(), replicas("ranker-cpu")]).toEqual([[], 0, 0]);
  });

  test("an acceptance alone is an update, so that a later delete knows it", async () => {
    const { sandbox, run, stored, replicas } = await world([gpu, route]);
    const accepting = changed(gpu, { acceptFindings: ["routes-to-zero"] });
    const { lifecycle, write } = run();
    const declared = { owner: gpu.name, given: accepting.args };
    await check(lifecycle, "DeploymentSchedule", declared, gpu.args as object);
    expect(await diff(lifecycle, "DeploymentSchedule", stored.get(gpu.name)!, declared)).toBe("update");
    await write(accepting);
    expect(sandbox.writes()).toEqual([]);
    await run().delete(gpu);
    expect(replicas()).toBe(0);
  });

  test("an override that keeps it running needs no wait", async () => {
    const { sandbox, run, notices, replicas } = await world([gpu, route]);
    freezeClock(at("11:00"));
    const args = ["override", "-w", "a", "--deployment", "ranker-gpu", "--replicas", "3", "--for", "2h"];
    await mlsched(args, { env: sandbox.env });
    await run().write(changed(gpu, { windows: [window("14:00", "17:00", 2)], defaultReplicas: 0 }));
    expect([notices, replicas()]).toEqual([[], 3]);
  });

  test("sleeping on demand is no stop, and the end of on-demand over a zero is one", async () => {
    const count = (sandbox) => sandbox.updateDeployment({ deployment: "ranker-gpu", replicas: 1 });
    const { run, notices, replicas, untilWaiting } = await world([gpu, route, onDemand()], ["a"], count);
    await run().write(changed(gpu, OFF));
    expect(notices).toEqual([]);
    await expect(run().write(onDemand({ enabled: false }))).rejects.toMatchObject({ fault: { code: "has-traffic" } });

    // The waiting delete must not keep the deployment's other resource from its turn.
    const engine = run();
    await Promise.all([engine.delete(onDemand()), untilWaiting(2).then(() => engine.delete(gpu))]);
    expect(replicas()).toBe(1);
  });

  test("it waits for a window that closes in time, and is refused for one that does not", async () => {
    const { sandbox, run, notices, replicas, untilWaiting } = await world([gpu, route]);
    sandbox.advanceClock({ to: at("16:30") });
    await expect(run().delete(gpu)).rejects.toMatchObject(refused("has-traffic", "Nothing is going to move"));
    const deleting = run({ trafficTimeout: "45m" }).delete(gpu);
    await untilWaiting(2);
    expect(notices[1]).toContain('to move from "ranker-gpu" to "ranker-cpu", for at most 45m');
    sandbox.advanceClock({ to: at("17:00") });
    await deleting;
    expect(replicas()).toBe(0);
  });

  describe("while the traffic waits for a new version", () => {
    const [newRoute, newGpu] = byDay("a", "ranker-gpu-v2");
    const second = { ...newGpu, name: "second" };

    test("it is refused soon if nothing starts that version", async () => {
      const { run } = await world([gpu, route]);
      await run().write(newRoute);
      await expect(run().delete(gpu)).rejects.toMatchObject(refused("has-traffic", "nothing is going to start"));
    });

    test("it is refused after the timeout if that version does not become healthy", async () => {
      const { run, replicas } = await world([gpu, route]);
      await Promise.all([newRoute, second].map(run().write));
      await expect(run({ trafficTimeout: "1s" }).delete(gpu)).rejects.toMatchObject({
        fault: { problem: expect.stringContaining("has waited 1s"), fix: expect.stringContaining("trafficTimeout") },
      });
      expect(replicas()).toBe(2);
    });

    test("it keeps an edit that is made during the wait", async () => {
      const { sandbox, run, untilWaiting, replicas } = await world([gpu, route]);
      await Promise.all([newRoute, second].map(run().write));
      const writing = expect(run().write(changed(gpu, OFF))).rejects.toMatchObject({
        fault: { code: "edited-elsewhere" },
      });
      await untilWaiting();
      const windows = [{ name: "rush", startCron: "0 9 * * *", endCron: "0 20 * * *", desiredReplicas: 5 }];
      sandbox.setDeploymentSchedule({ deployment: "ranker-gpu", windows });
      sandbox.advanceClock({ by: "11m" });
      await writing;
      expect(replicas()).toBe(5);
    });

    test.for(["the run", "the step"])("it ends when %s is stopped", async (what) => {
      const { run, untilWaiting, replicas } = await world([gpu, route]);
      await Promise.all([newRoute, second].map(run().write));
      const [engine, step] = [run(), new AbortController()];
      const deleting = stoppable(step.signal, () => engine.delete(gpu));
      await untilWaiting();
      if (what === "the run") engine.lifecycle.waiting.stop();
      else step.abort();
      await expect(deleting).rejects.toMatchObject(refused("has-traffic", "was stopped"));
      expect(replicas()).toBe(2);
    });
  });

  test("a timeout that is no duration is refused before any write", async () => {
    const { sandbox, run } = await world([]);
    await expect(run({ trafficTimeout: "20" }).write(gpu)).rejects.toMatchObject({ fault: { code: "bad-setting" } });
    expect(sandbox.writes()).toEqual([]);
  });

  test.for([
    ["terraform", 4],
    ["pulumi", 6],
  ] as const)("in %s, %i of six wait", async ([frontEnd, most]) => {
    const workspaces = ["a", "b", "c", "d", "e", "f"];
    const all = workspaces.map((name) => byDay(name));
    const { sandbox, run, notices } = await world(all.flat(), workspaces);
    sandbox.advanceClock({ to: at("16:50") });
    const [engine, refusals] = [run({}, frontEnd), [] as string[]];
    const deletes = all.map(([, each]) => engine.delete(each).catch(({ fault }) => refusals.push(fault.problem)));
    await expect.poll(() => notices.length + refusals.length, { timeout: 20_000 }).toBe(6);
    sandbox.advanceClock({ to: at("17:00") });
    await Promise.all(deletes);
    expect(refusals).toEqual(Array(6 - most).fill(expect.stringContaining("4 other writes are waiting")));
  });
});

describe("a write that would send traffic to a default target that is not healthy", () => {
  const [route, gpu] = byDay("a", "ranker-gpu", { isDefault: true });
  const [newRoute, newGpu] = byDay("a", "ranker-gpu-v2", { isDefault: true });

  test("is refused soon if nothing starts it, unless the outage is accepted", async () => {
    const { sandbox, run } = await world([gpu, route]);
    await expect(run().write(newRoute)).rejects.toMatchObject(refused("target-not-ready", "Nothing is going to start"));
    expect(sandbox.writes()).toEqual([]);
    await run().write(changed(newRoute, { acceptFindings: ["routes-to-zero"] }));
    expect(sandbox.endpoint("a").effectiveTarget).toBe("ranker-gpu-v2");
  });

  test("needs no wait if that target wakes on demand, or if requests fail already", async () => {
    const { sandbox, run, notices } = await world([gpu, route]);
    sandbox.setOnDemand({ deployment: "ranker-cpu", enabled: true });
    sandbox.advanceClock({ by: "2h" });
    expect(sandbox.deployment("ranker-cpu").state).toBe("STOPPED");
    await run().write(changed(route, { defaultTarget: "ranker-cpu" }));
    await run().write(route);
    sandbox.updateDeployment({ deployment: "ranker-gpu", healthy: false });
    await run().write(newRoute);
    expect([notices, sandbox.endpoint("a").effectiveTarget]).toEqual([[], "ranker-gpu-v2"]);
  });

  test("a new version fails no request, although every write starts at once", async () => {
    const { sandbox, run, replicas } = await world([gpu, route]);
    const engine = run();
    const { failed } = await underTraffic(sandbox, ["a"], () =>
      Promise.all([engine.delete(gpu), engine.write(newRoute), engine.write({ ...newGpu, name: "second" })]),
    );
    expect([failed, replicas(), sandbox.endpoint("a").effectiveTarget]).toEqual([[], 0, "ranker-gpu-v2"]);
  });

  test("a destroy waits for a default target that was off by day", async () => {
    const cpu = hours("a", { deployment: "ranker-cpu", windows: [window("10:00", "16:00", 0)] }, "cpu");
    const resources = [...byDay("a"), cpu];
    const { sandbox, run, replicas } = await world(resources);
    const { failed } = await underTraffic(sandbox, ["a"], () => Promise.all(resources.map(run().delete)));
    expect([failed, replicas(), sandbox.endpoint("a").effectiveTarget]).toEqual([[], 0, "ranker-cpu"]);
  });
});
