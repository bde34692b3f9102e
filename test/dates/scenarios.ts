import { DateTime } from "luxon";
import { expect, test } from "vitest";
import { scaleWithTraffic } from "../../sdk/core.js";
import { mlsched } from "../support/cli.js";
import { freezeClock, setChildClock } from "../support/clock.js";
import type { Declaration } from "../support/pulumi/program.js";
import { testSandbox } from "../support/sandbox.js";

// A year with holidays, renewals and overrides on the sandbox. Both engines go through the same steps.

export interface Engine {
  /** Of its runs. */
  readonly env: NodeJS.ProcessEnv;
  declare(declarations: readonly Declaration[]): Promise<unknown>;
  /** A plain `pulumi up` or `terraform apply`. */
  apply(): Promise<unknown>;
  applyWithRefresh(): Promise<unknown>;
  /** The plan's JSON. */
  plan(): Promise<string>;
  validUntil(name: string): Promise<string>;
  /** Applies what `mlsched import` prints in a new state. */
  adoptImported(): Promise<unknown>;
}

const [workspace, timezone] = ["fraud", "Europe/Berlin"];
const berlin = (time: string) => DateTime.fromISO(time, { zone: timezone });
const work = { name: "work", days: "mon-fri", opensAt: "08:00", closesAt: "19:00" };
const holidays = ["2027-03-26", "2027-03-29", "2027-12-24..2027-12-26", "2028-04-14", "2028-04-17", "2028-12-25"];

export const gpu = (args: object = {}): Declaration => ({
  type: "DeploymentSchedule",
  name: "gpu",
  args: {
    workspace,
    deployment: "scorer-gpu",
    timezone,
    defaultReplicas: 0,
    windows: [{ ...work, desiredReplicas: 2 }],
    exceptions: [{ name: "holidays", dates: holidays, desiredReplicas: 0 }],
    ...args,
  },
});

export async function startYear<E extends Engine>(start: (env: NodeJS.ProcessEnv) => Promise<E>) {
  const first = berlin("2027-01-04T12:00").toISO()!;
  freezeClock(first);
  const sandbox = await testSandbox({ now: first });
  const engine = await start(sandbox.env);
  const goTo = (time: string | DateTime) => {
    const to = (typeof time === "string" ? berlin(time) : time).toISO()!;
    freezeClock(to);
    sandbox.advanceClock({ to });
    setChildClock(engine.env, to);
  };
  goTo(first);
  const run = async (args: string[], input?: string) => {
    const result = await mlsched([...args, "--timezone", timezone], { env: sandbox.env, input });
    expect(result.stderr).toBe("");
    return { ...result, text: result.stdout.replace(/\s+/g, " ") };
  };
  const json = async (args: string[], input?: string) => {
    const { exitCode, stdout } = await run([...args, "--format", "json"], input);
    return { exitCode, ...JSON.parse(stdout) };
  };
  const countAt = (time: string | DateTime) => {
    goTo(time);
    return sandbox.deployment("scorer-gpu").effectiveReplicas;
  };
  const writesOf = async (step: () => Promise<unknown>) => {
    const before = sandbox.writes().length;
    await step();
    return sandbox.writes().length - before;
  };
  return { sandbox, engine, goTo, run, json, countAt, writesOf };
}

export function testDates(start: (env: NodeJS.ProcessEnv) => Promise<Engine>) {
  test("a schedule with holidays lapses, drift warns in time, and a plain apply renews it", async () => {
    const { engine, goTo, run, json, countAt, writesOf } = await startYear(start);
    await engine.declare([gpu()]);
    const [change] = (await json(["review", "-"], await engine.plan())).changes;
    const [, firstWrong] = /first wrong on \w+ (\S+ \S+) to .*: 2 replicas instead of 0/.exec(change.notes.join("\n"))!;
    await engine.apply();
    const validUntil = DateTime.fromISO(await engine.validUntil("gpu"));
    expect(validUntil.diff(berlin("2027-01-04T12:00")).as("days")).toBeGreaterThanOrEqual(300);

    const easter = ["2027-03-25T10:00", "2027-03-26T10:00", "2027-03-29T10:00", "2027-03-30T08:00", "2027-03-30T19:00"];
    expect(easter.map(countAt)).toEqual([2, 0, 0, 2, 0]);
    goTo(validUntil.minus({ days: 61 }));
    expect(await json(["drift", "-"], await engine.plan())).toMatchObject({ exitCode: 0, verdict: "clean" });
    expect(await writesOf(engine.apply)).toBe(0);

    goTo(validUntil.minus({ days: 59 }));
    const plan = await engine.plan();
    expect(await json(["drift", "-"], plan)).toMatchObject({ exitCode: 2, resources: [{ result: "renewal-due" }] });
    expect((await run(["status", "--workspace", workspace])).text).toContain("A renewal is due.");
    expect(await json(["review", "-"], plan)).toMatchObject({
      exitCode: 0,
      changes: [
        {
          behaviour: "same",
          resources: [{ action: "update" }],
          words: [expect.anything(), expect.stringContaining("renewal")],
        },
      ],
    });

    // Nobody renews, and the server goes wrong when the review said that it would.
    const wrong = berlin(firstWrong!.replace(" ", "T"));
    expect(countAt(wrong.plus({ minutes: 30 }))).toBe(2);
    expect((await run(["status", "--workspace", workspace])).text).toContain("The schedule lapsed on");
    expect(await writesOf(engine.apply)).toBe(1);
    expect(countAt(wrong.plus({ minutes: 35 }))).toBe(0);
    expect(
      DateTime.fromISO(await engine.validUntil("gpu"))
        .diff(wrong)
        .as("days"),
    ).toBeGreaterThanOrEqual(300);
    expect(await json(["drift", "-"], await engine.plan())).toMatchObject({ exitCode: 0, verdict: "clean" });
    expect(["2028-04-13T10:00", "2028-04-14T10:00"].map(countAt)).toEqual([2, 0]);
  });

  test("a GPU is off on a holiday only when its route has moved, whether or not anyone renews", async () => {
    const { sandbox, engine, goTo, json, countAt, writesOf } = await startYear(start);
    const routing = {
      timezone,
      defaultTarget: "scorer-cpu",
      windows: [{ ...work, targetDeployment: "scorer-gpu" }],
      exceptions: [{ name: "holidays", dates: holidays, targetDeployment: "scorer-cpu" }],
    };
    const scaling = scaleWithTraffic(routing, { deployment: "scorer-gpu", replicas: 2, warmUp: "15m" });
    const scoring = (args = {}) => ({
      type: "EndpointSchedule",
      name: "scoring",
      args: { workspace, endpoint: "score", ...routing, ...args },
    });
    const errorsOf = async (...declarations: Declaration[]) => {
      await engine.declare(declarations);
      const { findings } = await json(["review", "-"], await engine.plan());
      return findings.filter(({ severity }) => severity === "error");
    };
    const servedAt = async (time: string) => {
      const count = countAt(time);
      const { status, body } = await sandbox.score("score");
      return [status, body.deployment, count];
    };
    const onGoodFriday = { code: "routes-to-zero", first: "2027-03-26T08:00:00+01:00" };

    expect(await errorsOf(scoring({ exceptions: undefined }), gpu(scaling))).toMatchObject([onGoodFriday]);
    const atOnce = scaling.exceptions.map((exception) => ({ ...exception, followsRoute: undefined }));
    expect(await errorsOf(scoring(), gpu({ ...scaling, exceptions: atOnce }))).toMatchObject([
      { ...onGoodFriday, problem: expect.stringContaining("If nobody renews") },
    ]);
    expect(await errorsOf(scoring(), gpu(scaling))).toEqual([]);
    const { changes } = await json(["review", "-"], await engine.plan());
    expect(changes.map(({ notes }) => notes.at(-1))).toEqual([
      'If nobody renews, it is first wrong on Fri 2027-03-26 08:00 to 19:00: "scorer-gpu" instead of "scorer-cpu".',
      "If nobody renews, it is first wrong on Fri 2027-03-26 07:45 to 19:02: 2 replicas instead of 0 replicas.",
    ]);
    await engine.apply();

    expect(await servedAt("2027-03-26T10:00")).toEqual([200, "scorer-gpu", 2]);
    const drift = await json(["drift", "-"], await engine.plan());
    expect(drift).toMatchObject({ exitCode: 2, resources: [{ result: "renewal-due" }, { result: "renewal-due" }] });
    goTo("2027-03-27T10:00");
    expect(await writesOf(engine.apply)).toBe(2);
    expect(await servedAt("2027-03-29T10:00")).toEqual([200, "scorer-cpu", 0]);

    // A write in the middle of the holiday keeps it open.
    const later = { ...routing, windows: [{ ...routing.windows[0]!, closesAt: "20:00" }] };
    await engine.declare([
      scoring(later),
      gpu(scaleWithTraffic(later, { deployment: "scorer-gpu", replicas: 2, warmUp: "15m" })),
    ]);
    expect(await writesOf(engine.apply)).toBe(2);
    expect(await servedAt("2027-03-29T15:00")).toEqual([200, "scorer-cpu", 0]);
    expect(await servedAt("2027-03-30T19:30")).toEqual([200, "scorer-gpu", 2]);
    expect(await writesOf(engine.adoptImported)).toBe(0);
  });

  test("an override survives applies, is no drift, and ends by itself", async () => {
    const { sandbox, engine, run, json, countAt, writesOf } = await startYear(start);
    await engine.declare([gpu()]);
    await engine.apply();
    expect(countAt("2027-01-09T03:00")).toBe(0);
    const flags = ["--workspace", workspace, "--deployment", "scorer-gpu", "--replicas", "6", "--for", "30h"];
    expect(await run(["override", ...flags, "--reason", "INC-412"])).toMatchObject({ exitCode: 0 });
    expect(countAt("2027-01-09T03:01")).toBe(6);

    expect(await json(["drift", "-"], await engine.plan())).toMatchObject({ exitCode: 0, verdict: "clean" });
    expect(await writesOf(engine.apply)).toBe(0);
    expect(await writesOf(engine.applyWithRefresh)).toBe(0);
    expect(await writesOf(engine.adoptImported)).toBe(0);
    expect(countAt("2027-01-09T12:00")).toBe(6);

    await engine.declare([gpu({ windows: [{ ...work, desiredReplicas: 3 }] })]);
    expect(await writesOf(engine.apply)).toBe(1);
    const times = ["2027-01-09T12:01", "2027-01-10T08:59", "2027-01-10T09:00", "2027-01-11T08:00"];
    expect(times.map(countAt)).toEqual([6, 6, 0, 3]);

    const hasOverride = () =>
      sandbox.deployment("scorer-gpu").schedule!.windows.some((each) => each.desiredReplicas === 6);
    expect(hasOverride()).toBe(true);
    await engine.declare([gpu()]);
    await engine.apply();
    expect(hasOverride()).toBe(false);
  });
}
