import { DateTime } from "luxon";
import { describe, expect, test } from "vitest";
import { datedWorld, office as withHolidays, work } from "../backends/h2o/dated-world.js";
import { mlsched } from "../support/cli.js";
import { freezeClock } from "../support/clock.js";
import { fencedBlocks } from "../support/docs.js";
import { afterEachRequest, testSandbox } from "../support/sandbox.js";

const timezone = "Europe/Berlin";
const office = { name: "office", startCron: "0 8 * * 1-5", endCron: "0 19 * * 1-5", timezone, desiredReplicas: 4 };
const GPU = ["--deployment", "scorer-gpu"];
const SCORE = ["--endpoint", "score"];

/** It is Saturday night. */
async function start(env: NodeJS.ProcessEnv = {}) {
  const now = "2027-01-09T03:00:00+01:00";
  freezeClock(now);
  const sandbox = await testSandbox({ now });
  const run = async (command: string, ...args: string[]) => {
    const result = await mlsched([command, "--workspace", "fraud", "--timezone", timezone, ...args], {
      env: { ...sandbox.env, ...env },
    });
    return { ...result, text: result.stdout.replace(/\s+/g, " ") };
  };
  const goTo = (time: string) => {
    const to = DateTime.fromISO(time, { zone: timezone }).toISO()!;
    freezeClock(to);
    sandbox.advanceClock({ to });
  };
  return {
    sandbox,
    goTo,
    override: (...args: string[]) => run("override", ...args),
    status: (...args: string[]) => run("status", ...args),
    countAt(time: string) {
      goTo(time);
      return sandbox.deployment("scorer-gpu").effectiveReplicas;
    },
  };
}

test("an override raises the count, shows in the status with its reason, and ends by itself", async () => {
  const { sandbox, override, status, countAt } = await start();
  sandbox.setDeploymentSchedule({ deployment: "scorer-gpu", windows: [office] });
  const { exitCode, text } = await override(...GPU, "--replicas", "6", "--for", "55h", "--reason", "INC-412");
  expect(exitCode).toBe(0);
  expect(text).toContain("6 replicas until Mon 2027-01-11 10:00");
  expect(text).toContain("Afterwards: 4 replicas");
  expect(countAt("2027-01-09T03:01")).toBe(6);

  expect((await status()).text).toContain(
    'An override to 6 replicas applies until Mon 2027-01-11 10:00. Reason: "INC-412".',
  );
  const { deployments } = JSON.parse((await status("--format", "json")).stdout);
  expect(deployments.find(({ name }) => name === "scorer-gpu")).toMatchObject({
    status: "active",
    replicas: { least: 6, most: 6 },
    override: { replicas: 6, until: "2027-01-11T10:00:00+01:00", reason: "INC-412", ended: false },
    next: { at: "2027-01-11T10:00:00+01:00", window: "office", replicas: { most: 4 } },
  });
  expect(["2027-01-11T09:59", "2027-01-11T10:00", "2027-01-11T19:00"].map(countAt)).toEqual([6, 4, 2]);
});

test("with no schedule, it says what stays behind, and the printed command removes that", async () => {
  const { sandbox, override, status, goTo } = await start();
  const { stdout, text } = await override(...GPU, "--replicas", "3", "--until", "08:00");
  expect(text).toMatch(/until Sat 2027-01-09 08:00.*would apply again on \w+ 2028-01-09/);
  expect(
    JSON.parse((await mlsched(["import", "-w", "fraud", "--format", "json"], { env: sandbox.env })).stdout).resources,
  ).toEqual([]);

  goTo("2027-01-10T03:00");
  const command = /^ *mlsched (override .*--clear)$/m.exec(stdout)![1]!;
  expect((await status()).text).toMatch(new RegExp(`ended on Sat 2027-01-09 08:00.*2028-01-09.*${command}`));
  expect(await mlsched(command.split(" "), { env: sandbox.env })).toMatchObject({ exitCode: 0 });
  expect(sandbox.deployment("scorer-gpu").schedule?.windows ?? []).toEqual([]);
  expect((await override(...GPU, "--clear")).text).toContain("no override");
});

test("the status shows the count of an override that nobody cleared, when its windows open again", async () => {
  const { override, status, countAt } = await start();
  await override(...GPU, "--replicas", "5", "--for", "3d");
  for (const [time, count] of [
    ["2027-06-01T10:00", 2],
    ["2028-01-10T10:00", 5],
    ["2028-02-01T10:00", 2],
  ] as const) {
    expect(countAt(time)).toBe(count);
    const { exitCode, stdout } = await status("--fail-on-findings", "--format", "json");
    const { deployments, findings } = JSON.parse(stdout);
    expect(deployments.at(-1).replicas.most).toBe(count);
    expect([exitCode, findings]).toMatchObject([2, [{ code: "renewal-overdue" }]]);
    expect((await status()).text.includes("it is in force again")).toBe(count === 5);
  }
});

test("status --at takes the spellings that --until takes", async () => {
  const { status } = await start();
  const { stdout } = await status("--at", "26.03.2027 10:00", "--format", "json");
  expect(JSON.parse(stdout).at).toBe("2027-03-26T10:00:00+01:00");
});

test("an override moves an endpoint's traffic, and --clear moves it back", async () => {
  const { sandbox, override, goTo } = await start();
  const servedAt = async (time: string) => {
    goTo(time);
    return (await sandbox.score("score")).body.deployment;
  };
  expect(await override(...SCORE, "--target", "scorer-gpu", "--until", "11.01.2027 08:00")).toMatchObject({
    exitCode: 0,
  });
  expect(await servedAt("2027-01-09T03:01")).toBe("scorer-gpu");
  await override(...SCORE, "--clear");
  expect(await servedAt("2027-01-09T03:02")).toBe("scorer-cpu");
});

test("a dry run writes nothing, and shows the outage that the override would bring", async () => {
  const { sandbox, override } = await start();
  const off = { name: "off", startCron: "0 6 * * *", endCron: "0 7 * * *", timezone, desiredReplicas: 0 };
  sandbox.setDeploymentSchedule({ deployment: "scorer-gpu", windows: [off] });
  const { exitCode, stdout } = await override(
    ...SCORE,
    "--target",
    "scorer-gpu",
    "--for",
    "1d",
    "--dry-run",
    "--format",
    "json",
  );
  expect(exitCode).toBe(2);
  expect(JSON.parse(stdout)).toMatchObject({
    version: 1,
    dryRun: true,
    inForce: "scorer-gpu",
    afterwards: "scorer-cpu",
    findings: [{ code: "routes-to-zero", first: "2027-01-09T06:00:00+01:00", times: 1 }],
  });
  expect(sandbox.writes()).toEqual([]);
});

test.each([
  [...GPU, "--replicas", "3"],
  [...SCORE, "--target", "scorer-gpu"],
])("with no schedule, a dry run with %s says that no apply would remove it", async (...flags) => {
  const { override } = await start();
  const { notes, clearCommand } = JSON.parse(
    (await override(...flags, "--for", "1h", "--dry-run", "--format", "json")).stdout,
  );
  expect(notes).toEqual(["There is no schedule here, so no apply would remove the override. To remove it, run:"]);
  expect(clearCommand).toBe(`mlsched override --workspace fraud ${flags[0]} ${flags[1]} --clear`);
});

test.each([{ paused: true }, { replicas: 0 }])("it does not promise traffic for a target with %j", async (state) => {
  const { sandbox, override } = await start();
  sandbox.updateDeployment({ deployment: "scorer-gpu", ...state });
  const { text } = await override(...SCORE, "--target", "scorer-gpu", "--for", "1h");
  expect(text).toContain('"scorer-gpu" is not running now.');
  expect(text).not.toContain("Within a minute");
  expect((await sandbox.score("score")).body.deployment).toBe("scorer-cpu");
});

test("the status of an earlier time says that the override had not begun", async () => {
  const { override, status } = await start();
  await override(...GPU, "--replicas", "6", "--for", "1h");
  expect((await status("--at", "2027-01-09 01:30")).text).toContain(
    "applies only from Sat 2027-01-09 03:00 until Sat 2027-01-09 04:00.",
  );
});

describe("on a schedule that nobody has renewed", () => {
  /** It is a Friday morning. */
  async function unrenewed() {
    const { sandbox, gpu, goTo } = await datedWorld("2027-01-09T02:00");
    await gpu.write(withHolidays);
    goTo("2027-12-03T10:00");
    return async (...args: string[]) =>
      JSON.parse((await mlsched([...args, "-w", "fraud", "--format", "json"], { env: sandbox.env })).stdout);
  }

  test("the counts that it prints do not come from the override before", async () => {
    const run = await unrenewed();
    const set = ["override", ...GPU, "--replicas"];
    await run(...set, "6", "--for", "3h");
    expect(await run(...set, "4", "--for", "1h", "--dry-run")).toMatchObject({ afterwards: "2 replicas" });
    expect(await run("override", ...GPU, "--clear", "--dry-run")).toMatchObject({ inForce: "2 replicas" });
    expect(await run("override", ...GPU, "--clear")).toMatchObject({ inForce: "2 replicas" });
  });

  test("the status has the user's names for the windows", async () => {
    const { deployments } = await (await unrenewed())("status");
    expect(deployments.at(-1)).toMatchObject({ name: "scorer-gpu", window: "work", next: { window: null } });
  });
});

test("a routing window that is out of season does not block it", async () => {
  const { sandbox, override, goTo } = await start();
  const january = { name: "january", startCron: "0 9 * 1 *", endCron: "0 17 * 1 *", target: "scorer-gpu" };
  sandbox.setEndpointSchedule({ endpoint: "score", windows: [january] });
  goTo("2027-05-20T10:00");
  expect(await override(...SCORE, "--target", "explainer", "--for", "1h")).toMatchObject({ exitCode: 0 });
  expect(sandbox.endpoint("score").effectiveTarget).toBe("explainer");
});

test("when the reads after its write fail, it says that the override is in force", async () => {
  const { sandbox, override, countAt } = await start({ MLSCHED_MAX_RETRIES: "0" });
  sandbox.setDeploymentSchedule({ deployment: "scorer-gpu", windows: [office] });
  for (const flags of [
    [...GPU, "--replicas", "6"],
    [...SCORE, "--target", "scorer-gpu"],
  ]) {
    const stop = afterEachRequest(sandbox, ({ method }) => {
      if (method === "PATCH")
        sandbox.addFault({ fault: "status", status: 500, retryAfter: 0, method: "GET", times: "always" });
    });
    const { exitCode, text } = await override(...flags, "--for", "1h").finally(stop);
    expect([exitCode, text]).toEqual([0, expect.stringMatching(/^Set the .* until Sat 2027-01-09 04:00.*Not checked/)]);
    sandbox.clearFaults();
  }
  expect(countAt("2027-01-09T03:01")).toBe(6);
  expect(sandbox.endpoint("score").effectiveTarget).toBe("scorer-gpu");
});

test.each(["2027-03-21T02:00", "2027-03-28T02:00"])(
  "on %s, it keeps an edit to the window of an exception, or shows that it undid the edit",
  async (time) => {
    const { sandbox, score, goTo } = await datedWorld("2027-03-20T02:00");
    await score.write({
      windows: [{ ...work, desiredReplicas: undefined, targetDeployment: "scorer-gpu" }],
      exceptions: [{ name: "holidays", dates: ["2027-03-26"], targetDeployment: "scorer-cpu" }],
    });
    const windows = () => sandbox.endpoint("score").schedule!.windows;
    const edited = windows().map((each) =>
      each.name.includes(".exception.") ? { ...each, target: "explainer" } : each,
    );
    expect(edited).not.toEqual(windows());
    sandbox.setEndpointSchedule({ endpoint: "score", windows: edited });
    goTo(time);
    const flags = ["-w", "fraud", ...SCORE, "--target", "scorer-gpu", "--for", "1h", "--format", "json"];
    const { notes } = JSON.parse((await mlsched(["override", ...flags], { env: sandbox.env })).stdout);
    const isKept = windows().some(({ target }) => target === "explainer");
    expect(notes.some((note) => /undid an edit.*"holidays"/.test(note))).toBe(!isKept);
  },
);

test("an apply that a deleted target of an override blocks says how to clear it", async () => {
  const { sandbox, score } = await datedWorld("2027-01-09T02:00");
  const run = (...flags: string[]) => mlsched(["override", "-w", "fraud", ...SCORE, ...flags], { env: sandbox.env });
  const write = () =>
    score.write({ windows: [{ ...work, desiredReplicas: undefined, targetDeployment: "scorer-gpu" }] });
  await run("--target", "explainer", "--for", "1d");
  sandbox.deleteDeployment({ deployment: "explainer" });
  await expect(write()).rejects.toThrow("`mlsched override --clear`");
  await run("--clear");
  expect(await write()).toMatchObject({ exists: true });
});

describe("a clear that would make requests fail at once is refused, unless it is forced", () => {
  test("when the default target is not healthy", async () => {
    const { sandbox, override } = await start();
    await override(...SCORE, "--target", "scorer-gpu", "--for", "5h");
    sandbox.updateDeployment({ deployment: "scorer-cpu", healthy: false });
    const stderr = expect.stringMatching(/"scorer-cpu", which is not healthy.*--force.*\[target-not-ready\]/s);
    expect(await override(...SCORE, "--clear")).toMatchObject({ exitCode: 1, stderr });
    expect((await sandbox.score("score")).body.deployment).toBe("scorer-gpu");
    await override(...SCORE, "--clear", "--force");
    expect((await sandbox.score("score")).status).toBe(503);
  });

  test("when the schedule has the target at zero", async () => {
    const { sandbox, override } = await start();
    const CPU = ["--deployment", "scorer-cpu"];
    const night = { name: "night", startCron: "0 1 * * *", endCron: "0 6 * * *", timezone, desiredReplicas: 0 };
    sandbox.setDeploymentSchedule({ deployment: "scorer-cpu", windows: [night] });
    await override(...CPU, "--replicas", "2", "--for", "5h");
    const stderr = expect.stringContaining("[has-traffic]");
    expect(await override(...CPU, "--clear")).toMatchObject({ exitCode: 1, stderr });
    expect((await sandbox.score("score")).status).toBe(200);
    await override(...SCORE, "--target", "scorer-gpu", "--for", "5h");
    await override(...CPU, "--clear");
    expect(sandbox.deployment("scorer-cpu").effectiveReplicas).toBe(0);
  });
});

test.for(["is cleared", "ends"])(
  "a window whose target was deleted does not block an override that %s",
  async (end) => {
    const { sandbox, override, status, goTo } = await start();
    const { desiredReplicas, ...hours } = office;
    const evening = { ...hours, name: "evening", startCron: "0 19 * * 1-5", endCron: "0 22 * * 1-5" };
    const windows = [
      { ...hours, target: "explainer" },
      { ...evening, target: "scorer-gpu" },
    ];
    sandbox.setEndpointSchedule({ endpoint: "score", windows });
    sandbox.deleteDeployment({ deployment: "explainer" });
    const run = (...args: string[]) => mlsched([...args, "--workspace", "fraud"], { env: sandbox.env });
    const served = async () => (await sandbox.score("score")).body.deployment;
    const code = (await run("import")).stdout;

    expect((await override(...SCORE, "--target", "scorer-gpu", "--for", "2h")).stderr).toBe("");
    expect(await served()).toBe("scorer-gpu");
    if (end === "ends") goTo("2027-01-09T06:00");
    const removal = await (end === "ends" ? run("renew") : override(...SCORE, "--clear"));
    expect([removal.exitCode, await served()], removal.stdout + removal.stderr).toEqual([0, "scorer-cpu"]);

    // The schedule keeps the window, and the status still shows its fault.
    expect((await run("import")).stdout).toBe(code);
    expect(await status("--fail-on-findings")).toMatchObject({ exitCode: 2, text: expect.stringContaining("deleted") });
    goTo("2027-01-11T20:00");
    expect(await served()).toBe("scorer-gpu");
  },
);

test("a count above the server's maximum gets a warning", async () => {
  const { sandbox, override } = await start();
  sandbox.configure({ maxReplicas: 8 });
  expect((await override(...GPU, "--replicas", "8", "--for", "1h")).text).not.toContain("over-max-replicas");
  const { exitCode, text } = await override(...GPU, "--replicas", "80", "--for", "1h");
  expect([exitCode, text]).toEqual([0, expect.stringMatching(/allows 8 replicas.*\[over-max-replicas\]/)]);
});

describe("in a large workspace", () => {
  async function crowded() {
    const world = await start();
    const { sandbox } = world;
    for (let index = 0; index < 60; index++) {
      sandbox.addDeployment({ name: `model-${index}` });
      sandbox.addEndpoint({ name: `serve-${index}`, target: `model-${index}` });
    }
    sandbox.clearRequests();
    const deploymentsRead = () =>
      new Set(
        sandbox.getRequests().requests.flatMap(({ path }) => /workspaces\/[^/]+\/deployments\/[^/]+/.exec(path) ?? []),
      );
    return { ...world, deploymentsRead };
  }

  test("a higher count reads only its deployment, and says that it did not look for idle GPUs", async () => {
    const { sandbox, override, deploymentsRead } = await crowded();
    const { stdout } = await override(...GPU, "--replicas", "6", "--for", "3h", "--format", "json");
    expect(JSON.parse(stdout)).toMatchObject({ inForce: "6 replicas", notChecked: [{ what: "Idle GPUs" }] });
    expect(deploymentsRead().size).toBe(1);
    expect(sandbox.getRequests().requests.filter(({ path }) => path.includes("/endpoints/"))).toEqual([]);
  });

  test("a new target and a cleared count show their outages, and read only the endpoint's targets", async () => {
    const { sandbox, override, deploymentsRead } = await crowded();
    const off = { name: "off", startCron: "0 6 * * *", endCron: "0 7 * * *", timezone, desiredReplicas: 0 };
    sandbox.setDeploymentSchedule({ deployment: "model-1", windows: [off] });
    const run = async (...flags: string[]) => {
      const { stdout, exitCode } = await override(...flags, "--format", "json");
      return [exitCode, JSON.parse(stdout).findings.map(({ code }) => code)];
    };
    expect(await run("--endpoint", "serve-7", "--target", "model-1", "--for", "5h")).toEqual([2, ["routes-to-zero"]]);
    expect(await run("--deployment", "model-1", "--replicas", "2", "--for", "5h")).toEqual([0, []]);
    expect(await run("--deployment", "model-1", "--clear")).toEqual([2, ["routes-to-zero"]]);
    expect(deploymentsRead().size).toBe(2);
  });
});

test("a reason stays text, and comes back from the server whole", async () => {
  const { override, status } = await start();
  const reason = '::error::"größe" | 5% \u001b[31m';
  const { stdout } = await override(...GPU, "--replicas", "3", "--for", "1h", "--reason", reason);
  expect(stdout).not.toMatch(/^\s*::/m);
  expect(stdout).not.toContain("\u001b");
  const { deployments } = JSON.parse((await status("--format", "json")).stdout);
  expect(deployments.flatMap(({ override }) => override?.reason ?? [])).toEqual([reason]);
});

describe("a refusal writes nothing", () => {
  test.each([
    [["--replicas", "3", "--for", "1h"], "Missing --deployment or --endpoint."],
    [[...GPU, "--for", "1h"], "Missing --replicas."],
    [[...GPU, "--replicas", "6"], "Missing --for or --until."],
    [[...SCORE, "--for", "1h"], "Missing --target."],
    [[...GPU, "--replicas", "six", "--for", "1h"], '--replicas = "six"'],
    [[...GPU, "--replicas", "6", "--for", "30"], 'no unit. Write a number and its unit, such as "30m", "8h"'],
    [[...GPU, "--replicas", "6", "--for", "400d"], 'The most is "31d".'],
    [[...GPU, "--replicas", "6", "--for", "32d"], "at most 31 days"],
    [[...GPU, "--replicas", "6", "--until", "2027-01-09 02:00"], "would end at once"],
    [[...GPU, "--replicas", "6", "--until", "2027-01-10"], '"2027-01-10 24:00" for its end'],
    [[...GPU, "--replicas", "6", "--until", "01/02/2027 08:00"], "[ambiguous-date]"],
    [["--deployment", "scorer-gpx", "--replicas", "6", "--for", "1h"], '--deployment = "scorer-gpx"'],
    [[...SCORE, "--target", "nothing", "--for", "1h"], '--target = "nothing"'],
    [[...GPU, "--replicas", "0", "--for", "1h"], "[cannot-override]"],
    [[...GPU, "--replicas", "3", "--for", "3d"], "[cannot-override]"],
  ])("%j", async (flags, message) => {
    const { sandbox, override } = await start();
    sandbox.setDeploymentSchedule({ deployment: "scorer-gpu", windows: [office] });
    expect(await override(...flags)).toMatchObject({
      exitCode: 1,
      stdout: "",
      stderr: expect.stringContaining(message),
    });
    expect(sandbox.writes()).toEqual([]);
  });

  test("on a disabled schedule, whose windows H2O would turn on", async () => {
    const { sandbox, override } = await start();
    sandbox.setDeploymentSchedule({ deployment: "scorer-gpu", windows: [office], enabled: false });
    expect(await override(...GPU, "--replicas", "6", "--for", "1h")).toMatchObject({ exitCode: 1 });
    expect(sandbox.writes()).toEqual([]);
  });
});

test("the manual's commands set two overrides, and clear one", async () => {
  const { sandbox, countAt } = await start();
  const lines = fencedBlocks("docs/exceptions.md", "sh").at(-1)!.trim().split("\n");
  const counts = [];
  for (const line of lines) {
    const [, ...args] = line.match(/"[^"]*"|\S+/g)!.map((word) => word.replaceAll('"', ""));
    expect(await mlsched(args, { env: sandbox.env })).toMatchObject({ exitCode: 0, stderr: "" });
    counts.push(countAt(`2027-01-09T03:0${counts.length + 1}`));
  }
  expect(counts).toEqual([6, 6, 2]);
  expect((await sandbox.score("score")).body.deployment).toBe("scorer-gpu");
});

test("status judges a GPU with an override that an endpoint routes to", async () => {
  const { sandbox, override, status } = await start();
  const { desiredReplicas, ...times } = office;
  sandbox.setEndpointSchedule({ endpoint: "score", windows: [{ ...times, target: "scorer-gpu" }] });
  expect(await override(...GPU, "--replicas", "6", "--for", "1h")).toMatchObject({ exitCode: 0, stderr: "" });
  const { exitCode, stdout } = await status("--format", "json");
  expect(exitCode).toBe(0);
  expect(JSON.parse(stdout).findings).toMatchObject([{ code: "idle-target" }]);
});
