import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { testSandbox } from "../support/sandbox.js";
import { cpu, daily, fraud, gpu, monday, peak, score } from "./demo.js";

const setWindows = "schedule?updateMask=windows,enabled";

test("each recorded request of H2O's client stores the expected config", async () => {
  const sandbox = await testSandbox({ now: monday("12:00") });
  const rows = readFileSync(new URL("../vectors/h2o-requests.jsonl", import.meta.url), "utf8")
    .trim()
    .split("\n");
  const outcomes = [];
  for (const { call, method, path, query, body } of rows.map((row) => JSON.parse(row))) {
    const answer = await sandbox.api(method, `/mlops${path}?${new URLSearchParams(query)}`, body ?? undefined);
    expect(answer.status, call).toBe(200);
    const [[key, config]] = Object.entries(answer.body) as [[string, typeof answer.body]];
    expect((await sandbox.api("GET", `/mlops${path}`)).body, call).toEqual(answer.body);
    expect(`/deployer/v2/${config.name}`).toBe(path);
    if (body?.windows) expect(config.windows, call).toEqual(body.windows);
    const { enabled, windows, preset, idleTimeout, coldStartTimeout, updateTime } = config;
    const facts = [
      key,
      updateTime ? (enabled ? "on" : "off") : "none",
      windows?.length,
      preset,
      idleTimeout,
      coldStartTimeout,
    ];
    outcomes.push(facts.filter(Boolean).join(" "));
  }
  expect(outcomes).toEqual([
    "deploymentSchedule none",
    "deploymentSchedule on 2",
    "deploymentSchedule on 1 office-hours",
    "deploymentSchedule on 1 office-hours",
    "deploymentSchedule off 1 office-hours",
    "deploymentSchedule off 1",
    "deploymentSchedule none",
    "deploymentOnDemand none",
    "deploymentOnDemand on 900s 90s",
    "deploymentOnDemand on 900s 90s",
    "deploymentOnDemand on",
    "deploymentOnDemand on",
    "deploymentOnDemand none",
    "deploymentOnDemand none",
    "endpointSchedule none",
    "endpointSchedule on 2",
    "endpointSchedule on 2",
    "endpointSchedule on",
    "endpointSchedule none",
    "endpointSchedule none",
  ]);
});

describe("a PATCH with an update mask", () => {
  test("changes only the fields in the mask", async () => {
    const sandbox = await testSandbox();
    const night = { ...daily("night", 1, 5), timezone: "Europe/Rome", desiredReplicas: 0 };
    sandbox.setDeploymentSchedule({ deployment: "scorer-cpu", preset: "office-hours", windows: [peak, night] });
    const windows = [{ ...peak, desiredReplicas: 5 }, night];
    await sandbox.api("PATCH", `${cpu}/schedule?updateMask=windows`, { windows, enabled: false, colour: "red" });
    expect(sandbox.deployment("scorer-cpu").schedule).toEqual({ enabled: true, preset: "office-hours", windows });
  });

  test("stores a count of 0, and a missing count as 0", async () => {
    const sandbox = await testSandbox();
    const windows = [{ ...peak, desiredReplicas: 0 }, daily("early", 1, 2)];
    const { body } = await sandbox.api("PATCH", `${cpu}/${setWindows}`, { enabled: true, windows });
    expect(body.deploymentSchedule.windows).toMatchObject([{ desiredReplicas: 0 }, { desiredReplicas: 0 }]);
  });

  test("keeps the timeouts when it disables on-demand, but a PATCH with no mask deletes them", async () => {
    const sandbox = await testSandbox();
    sandbox.setOnDemand({ deployment: "scorer-cpu", idleTimeout: "15m" });
    await sandbox.api("PATCH", `${cpu}/onDemand?updateMask=enabled`, { enabled: false });
    expect(sandbox.deployment("scorer-cpu").onDemand).toEqual({
      enabled: false,
      idleTimeout: "900s",
      coldStartTimeout: null,
    });
    await sandbox.api("PATCH", `${cpu}/onDemand`, { name: `${cpu}/onDemand` });
    expect(sandbox.deployment("scorer-cpu").onDemand).toBeNull();
  });

  test("changes or removes an endpoint's default target", async () => {
    const sandbox = await testSandbox();
    const { body } = await sandbox.api("PATCH", `${score}?updateMask=target`, { path: "other", target: gpu });
    expect(body.endpoint).toMatchObject({ displayName: "score", path: "score", target: gpu, effectiveTarget: gpu });
    await sandbox.api("PATCH", `${score}?updateMask=target`, { path: "score" });
    expect(sandbox.endpoint("score")).toMatchObject({ target: null, effectiveTarget: null });
  });
});

describe("the server replies with 400 and stores nothing for", () => {
  const scaling = (change: object) =>
    [`${cpu}/${setWindows}`, { enabled: true, windows: [{ ...peak, ...change }] }] as const;
  const routing = (change: object) =>
    [
      `${score}/${setWindows}`,
      { enabled: true, windows: [{ ...daily("day", 9, 17), target: gpu, ...change }] },
    ] as const;
  const timeouts = `${cpu}/onDemand?updateMask=enabled,idle_timeout,cold_start_timeout`;
  const [gone, gpuId] = [`${fraud}/deployments/gone`, gpu.split("/")[3]!];
  const notDeployment = (path: string, target: string) => `${path}: "${target}" is not a deployment in ${fraud}`;
  const noWindows = "an enabled schedule must have at least one window";

  test.each([
    [
      "weekday 7",
      ...scaling({ startCron: "0 9 * * 7", endCron: "0 17 * * 7" }),
      /^windows\[0\]: startCron "0 9 \* \* 7": /,
    ],
    ["a cron macro", ...scaling({ startCron: "@daily" }), /^windows\[0\]: startCron "@daily": /],
    ["six cron fields", ...routing({ endCron: "0 0 17 * * *" }), /^windows\[0\]: endCron "0 0 17 \* \* \*": /],
    [
      "a zone in the wrong case",
      ...scaling({ timezone: "europe/berlin" }),
      'windows[0]: timezone "europe/berlin" is unknown',
    ],
    [
      "a start that equals the end",
      ...routing({ endCron: "0 9 * * *" }),
      "windows[0]: startCron and endCron must differ",
    ],
    ["a window with no name", ...scaling({ name: "" }), "windows[0]: name is required"],
    ["a negative count", ...scaling({ desiredReplicas: -1 }), /^windows\[0\]\.desiredReplicas: .*\(got -1\)$/],
    ["a fractional count", ...scaling({ desiredReplicas: 1.5 }), /^windows\[0\]\.desiredReplicas: .*\(got 1\.5\)$/],
    ["a scaling window across midnight", ...scaling(daily("night", 22, 6)), /^windows\[0\]: [^;]*midnight[^;]*$/],
    [
      "a scaling window with different days",
      ...scaling({ startCron: "0 9 * * 1", endCron: "0 17 * * 5" }),
      /^windows\[0\]: [^;]*day fields[^;]*$/,
    ],
    [
      "a zero window by day of month",
      ...scaling({ startCron: "0 9 1 * *", endCron: "0 17 1 * *", desiredReplicas: 0 }),
      /^windows\[0\]: [^;]*day of the month[^;]*$/,
    ],
    [
      "a routing cron that is over 31 days away",
      ...routing({ startCron: "0 9 1 6 *" }),
      /^windows\[0\]: startCron: [^;]*31 days[^;]*$/,
    ],
    ["a target that does not exist", ...routing({ target: gone }), notDeployment("windows[0].target", gone)],
    ["a target that is only an id", ...routing({ target: gpuId }), notDeployment("windows[0].target", gpuId)],
    [
      "a default that does not exist",
      `${score}?updateMask=target`,
      { target: "scorer-gpu" },
      notDeployment("target", "scorer-gpu"),
    ],
    [
      "a name used twice",
      `${cpu}/${setWindows}`,
      { enabled: true, windows: [peak, peak] },
      'windows[1]: the name "peak" is used twice',
    ],
    ["an enabled deployment schedule with no windows", `${cpu}/${setWindows}`, { enabled: true }, noWindows],
    ["an enabled endpoint schedule with no windows", `${score}/${setWindows}`, { enabled: true }, noWindows],
    [
      "a camelCase mask",
      `${cpu}/onDemand?updateMask=idleTimeout`,
      { idleTimeout: "90s" },
      /^invalid update mask: "idleTimeout" /,
    ],
    [
      "a read-only field in the mask",
      `${cpu}/schedule?updateMask=active_window`,
      {},
      /^invalid update mask: "active_window" /,
    ],
    ["a timeout in minutes", timeouts, { idleTimeout: "15m" }, /^idleTimeout: .*"900s" \(got "15m"\)$/],
    [
      "a fractional timeout",
      timeouts,
      { idleTimeout: "90.5s" },
      /^idle_timeout must be a whole number .*\(got 90\.5s\)$/,
    ],
    ["a timeout of 0", timeouts, { coldStartTimeout: "0s" }, /^cold_start_timeout .* at least 1s \(got 0s\)$/],
    [
      "an idle timeout under the minimum",
      timeouts,
      { idleTimeout: "59s" },
      "idle_timeout must be at least 60s (got 59s)",
    ],
    [
      "a cold-start timeout over the maximum",
      timeouts,
      { coldStartTimeout: "601s" },
      "cold_start_timeout must be at most 600s (got 601s)",
    ],
  ])("%s", async (_, path, body, message) => {
    const sandbox = await testSandbox({ now: monday("12:00") });
    const before = sandbox.getWorkspace();
    const answer = await sandbox.api("PATCH", path, body);
    expect(answer).toMatchObject({
      status: 400,
      body: { code: 3, message: typeof message === "string" ? message : expect.stringMatching(message), details: [] },
    });
    expect(sandbox.getWorkspace()).toEqual(before);
  });
});

test("a paused deployment keeps its configs, suspends them, and refuses to change them", async () => {
  const sandbox = await testSandbox({ now: monday("12:00") });
  sandbox.setDeploymentSchedule({ deployment: "scorer-cpu", windows: [peak] });
  sandbox.setOnDemand({ deployment: "scorer-cpu" });
  for (const _ of [1, 2]) expect((await sandbox.api("POST", `${cpu}:pause`, {})).body).toEqual({});

  expect((await sandbox.api("GET", cpu)).body.deployment).toMatchObject({
    paused: true,
    single: { kubernetesResourceSpec: { replicas: 0, previousReplicas: 2 }, effectiveReplicas: 0 },
  });
  expect((await sandbox.api("GET", `${cpu}/status`)).body.deploymentStatus.state).toBe("STOPPED");
  const { deploymentSchedule } = (await sandbox.api("GET", `${cpu}/schedule`)).body;
  expect(deploymentSchedule).toMatchObject({ enabled: true, paused: true, activeWindow: "" });
  for (const path of [setWindows, "onDemand"]) {
    expect(await sandbox.api("PATCH", `${cpu}/${path}`, {})).toMatchObject({ status: 400, body: { code: 9 } });
  }

  await sandbox.api("POST", `${cpu}:resume`, {});
  expect(sandbox.deployment("scorer-cpu")).toMatchObject({ paused: false, replicas: 2, effectiveReplicas: 4 });
});

test("a resume with no saved count gives 1 replica, or 0 with a schedule; scaling up ends a pause", async () => {
  const sandbox = await testSandbox();
  sandbox.addDeployment({ name: "bare", replicas: 0, paused: true });
  sandbox.addDeployment({ name: "scheduled", replicas: 0, paused: true, schedule: { windows: [peak] } });
  sandbox.addDeployment({ name: "by-hand", paused: true });
  expect(sandbox.updateDeployment({ deployment: "bare", paused: false }).replicas).toBe(1);
  expect(sandbox.updateDeployment({ deployment: "scheduled", paused: false }).replicas).toBe(0);
  expect(sandbox.updateDeployment({ deployment: "by-hand", replicas: 3 })).toMatchObject({
    paused: false,
    replicas: 3,
  });
});

test("a write during a rollout fails with a conflict", async () => {
  const sandbox = await testSandbox();
  sandbox.updateDeployment({ deployment: "scorer-cpu", updatesAllowed: false });
  const answer = await sandbox.api("PATCH", `${cpu}/${setWindows}`, { enabled: true, windows: [peak] });
  expect(answer).toMatchObject({ status: 409, body: { code: 10 } });
});
