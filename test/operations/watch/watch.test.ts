import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { clientId } from "../../../provider/sandbox/sign-in.js";
import { datedWorld, holidays, office } from "../../backends/h2o/dated-world.js";
import { cpu, fraud, score } from "../../sandbox/demo.js";
import { mlsched, spawnMlsched } from "../../support/cli.js";
import { freezeClock } from "../../support/clock.js";
import { fencedBlocks } from "../../support/docs.js";
import { fakeCluster } from "../../support/fake-cluster.js";
import { scratchFolder } from "../../support/package.js";
import { startTestSandbox, testSandbox } from "../../support/sandbox.js";
import { scrape, soon, startWatcher, urlIn } from "./watcher.js";

const FRAUD = ["--workspace", "fraud"];
const DEMO = { explainer: 1, "scorer-cpu": 2, "scorer-gpu": 2 };
const HEALTH = ["mlsched_read_success", "mlsched_last_read_timestamp_seconds"];
const isRead = (success: number) => (metrics) => expect(metrics.by("read_success", "scope").fraud).toBe(success);
const offAtNight = [{ name: "night", startCron: "0 1 * * *", endCron: "0 6 * * *", desiredReplicas: 0 }];

async function sandboxFor({ onTestFinished }, options = {}) {
  const sandbox = await startTestSandbox(options);
  onTestFinished(() => sandbox.close());
  return sandbox;
}

// These tests only wait for the next read, so they wait together.
describe.concurrent("on the real clock", () => {
  test("it serves replicas, GPUs and endpoints on loopback, and follows the server", async (context) => {
    const sandbox = await sandboxFor(context);
    const { url, until } = await startWatcher([...FRAUD, ...FRAUD], sandbox.env, context.onTestFinished);
    expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/metrics$/);
    const { by, of } = await until(isRead(1));
    expect([by("wanted_replicas", "deployment"), by("running_replicas", "deployment")]).toEqual([DEMO, DEMO]);
    expect(by("running_gpus", "deployment")).toEqual({ explainer: 0, "scorer-cpu": 0, "scorer-gpu": 2 });
    expect(by("endpoint_served", "endpoint_name")).toEqual({ score: 1 });
    expect(of("endpoint_target_info").map(({ labels }) => labels)).toEqual([
      {
        ...{ platform: "h2o", scope: "fraud", scope_id: fraud, endpoint_name: "score", endpoint_id: score },
        ...{ deployment: "scorer-cpu", deployment_id: cpu },
      },
    ]);

    sandbox.updateDeployment({ deployment: "scorer-gpu", replicas: 3 });
    sandbox.deleteDeployment({ deployment: "explainer" });
    await until(({ by }) => expect(by("wanted_gpus", "deployment")).toEqual({ "scorer-cpu": 0, "scorer-gpu": 3 }));
  });

  test("names stay text, and two deployments with one name stay apart", async (context) => {
    const name = 'a"} 1\nmlsched_read_success{scope="\\n\u001b[2J ##[error] {{ 1 }} é';
    const deployments = [1, 2].map((replicas) => ({ name, replicas }));
    const sandbox = await sandboxFor(context, { fleet: { workspaces: [{ name, deployments }] } });
    const { until, log } = await startWatcher(["--workspace", name], sandbox.env, context.onTestFinished);
    const { of, by } = await until(({ of }) => expect(of("running_replicas")).toHaveLength(2));
    const rows = of("running_replicas").map(({ labels, value }) => [labels.deployment, value]);
    expect(rows.sort()).toEqual([1, 2].map((replicas) => [name, replicas]));
    expect(by("read_success", "scope")).toEqual({ [name]: 1 });
    expect(log()).not.toMatch(/\p{Cc}\[2J|##\[|^mlsched/mu);
  });

  test("through an outage it serves no count, and says when it last read", async (context) => {
    const sandbox = await sandboxFor(context);
    const { until, log } = await startWatcher(FRAUD, sandbox.env, context.onTestFinished);
    await until(isRead(1));
    const began = Date.now() / 1000;
    sandbox.addFault({ fault: "html", times: "always" });
    const { samples } = await until(isRead(0));
    expect(samples.map(({ name }) => name)).toEqual(HEALTH);
    expect(Math.abs(samples[1]!.value - began)).toBeLessThan(60);

    sandbox.clearFaults();
    expect((await until(isRead(1))).by("running_replicas", "deployment")).toEqual(DEMO);
    expect(log()).toMatch(/"fraud": read\.\n.*cannot read: .*\[bad-reply\]\n.*"fraud": read\.\n$/);
  });

  test("its scopes and its renewals share a token that works once, and outlive each access token", async (context) => {
    const sandbox = await sandboxFor(context, { settings: { refreshTokens: "single-use" } });
    sandbox.addWorkspace({ name: "ads" });
    const args = [...FRAUD, "--workspace", "ads", "--renew"];
    const { until, log } = await startWatcher(args, sandbox.env, context.onTestFinished);
    await until(({ by }) => expect(by("renew_success", "scope")).toEqual({ fraud: 1, ads: 1 }));
    sandbox.revokeTokens({ which: "access" });
    sandbox.addDeployment({ workspace: "ads", name: "new" });
    await until(({ by }) => expect(Object.keys(by("wanted_replicas", "deployment"))).toContain("new"));
    expect(log()).not.toContain("cannot");
  });

  test("after its platform token expires, it takes the new token from H2O's file", async (context) => {
    const sandbox = await sandboxFor(context);
    const file = join(await scratchFolder(), "h2o.toml");
    const saveNewToken = () =>
      writeFile(
        file,
        `Endpoint = "${sandbox.url}"\nPlatformClientID = "${clientId}"\nPlatformToken = "${sandbox.issueToken().token}"`,
      );
    await saveNewToken();
    const { until, log } = await startWatcher(FRAUD, { H2OCONFIG: file }, context.onTestFinished);
    await until(isRead(1));
    sandbox.revokeTokens({ which: "all" });
    await until(isRead(0));
    await saveNewToken();
    await until(isRead(1));
    expect(log()).toContain("[unauthenticated]");
    expect(log()).not.toMatch(/sandbox-(refresh|access)-/);
  });

  test("a token that was refused by mistake is tried again", async (context) => {
    const sandbox = await sandboxFor(context);
    sandbox.addFault({
      fault: "status",
      path: "/auth/token",
      status: 401,
      body: '{"error":"temporarily_unavailable"}',
    });
    const { until, log } = await startWatcher(FRAUD, sandbox.env, context.onTestFinished);
    await until(isRead(1));
    expect(log()).toContain("[unauthenticated]");
  });

  test("scopes that hang, do not exist or have no server do not hold up the others", async (context) => {
    const sandbox = await sandboxFor(context);
    // More reads than mlsched sends to one server at a time.
    const deployments = Array.from({ length: 40 }, (_, index) => ({ name: `model-${index}` }));
    const { id } = sandbox.addWorkspace({ name: "slow", deployments });
    sandbox.addFault({ fault: "hang", path: `${id}/deployments/`, times: "always" });
    const args = ["-w", "slow", "-w", "froud", "-n", "ml", ...FRAUD];
    const { until, log } = await startWatcher(args, sandbox.env, context.onTestFinished);
    await until(isRead(1));
    sandbox.updateDeployment({ deployment: "explainer", replicas: 4 });
    const { by, samples } = await until(({ by }) => expect(by("wanted_replicas", "deployment").explainer).toBe(4));
    expect(by("read_success", "scope")).toEqual({ slow: 0, froud: 0, ml: 0, fraud: 1 });
    expect(new Set(samples.filter(({ labels }) => labels.scope !== "fraud").map(({ name }) => name))).toEqual(
      new Set(HEALTH),
    );
    await soon(() => expect(log()).toMatch(/namespace "ml": cannot read: No kubeconfig/));
    expect(log()).toContain('Did you mean "fraud"?');
  });

  test("the manual's command stops on SIGTERM, also while a read hangs", async (context) => {
    const sandbox = await sandboxFor(context);
    const [, ...args] = fencedBlocks("docs/watch.md", "sh")[0]!.trim().replace("9464", "0").split(" ");
    const running = spawnMlsched([...args, "--interval", "1s"], { env: sandbox.env });
    context.onTestFinished(() => void running.kill("SIGKILL"));
    let log = "";
    running.stderr.on("data", (text) => (log += text));
    await soon(async () => isRead(1)(await scrape(urlIn(log))));
    sandbox.addFault({ fault: "hang", times: "always" });
    sandbox.clearRequests();
    await soon(() => expect(sandbox.requests()).not.toEqual([]));
    running.kill("SIGTERM");
    expect(await running).toMatchObject({ exitCode: 0, stdout: "", stderr: expect.stringMatching(/Stopped\.$/) });
  });
});

test("it watches a namespace beside a workspace, and stays on its cluster when the kubeconfig changes", async () => {
  const [sandbox, first, second] = [await testSandbox(), await fakeCluster(), await fakeCluster()];
  const run = (replicas: number) => {
    const spec = { replicas, template: { spec: { containers: [{ name: "model" }] } } };
    first.put("deployments", "llm", { spec, status: { readyReplicas: replicas, availableReplicas: replicas } });
  };
  run(1);
  const { until } = await startWatcher([...FRAUD, "-n", "ml"], { ...sandbox.env, ...first.env }, onTestFinished);
  await until(({ by }) => expect(by("running_replicas", "deployment")).toEqual({ ...DEMO, llm: 1 }));
  await writeFile(first.env.KUBECONFIG, await readFile(second.env.KUBECONFIG));
  run(3);
  await until(({ by }) => expect(by("running_replicas", "deployment").llm).toBe(3));
  expect([second.requests, first.requests.filter((request) => !request.startsWith("GET"))]).toEqual([[], []]);
});

test("a read that hangs stops counting as good", async () => {
  freezeClock("2027-01-04T12:00Z");
  const sandbox = await testSandbox({ now: "2027-01-04T12:00Z" });
  const { until } = await startWatcher(FRAUD, sandbox.env, onTestFinished);
  await until(isRead(1));
  sandbox.addFault({ fault: "hang", path: "discovery", times: "always" });
  sandbox.clearRequests();
  await soon(() =>
    expect(sandbox.requests().map(({ path }) => path)).toContainEqual(expect.stringContaining("discovery")),
  );
  freezeClock("2027-01-04T12:02Z");
  const { samples } = await until(isRead(0));
  expect(samples.map(({ value }) => value)).toEqual([0, Date.parse("2027-01-04T12:00Z") / 1000]);
});

test("a problem has a series while it lasts, and the log gives its cause once", async () => {
  freezeClock("2027-01-05T03:00Z");
  const sandbox = await testSandbox({ now: "2027-01-05T02:00Z" });
  sandbox.setDeploymentSchedule({ deployment: "scorer-cpu", windows: offAtNight });
  sandbox.advanceClock({ to: "2027-01-05T03:00Z" });
  const { until, log } = await startWatcher(FRAUD, sandbox.env, onTestFinished);
  const { of, by } = await until(isRead(1));
  expect(of("problem")).toMatchObject([
    { labels: { code: "not-served", severity: "error", endpoint_name: "score", deployment: "scorer-cpu" }, value: 1 },
  ]);
  expect([by("endpoint_served", "endpoint_name"), by("findings", "code")]).toEqual([
    { score: 0 },
    { "routes-to-zero": 1 },
  ]);

  sandbox.advanceClock({ to: "2027-01-05T06:01Z" });
  freezeClock("2027-01-05T06:01Z");
  await until(({ of, by }) =>
    expect([of("problem"), by("endpoint_served", "endpoint_name")]).toEqual([[], { score: 1 }]),
  );
  expect(log().match(/\[not-served\]|ended: error not-served/g)).toEqual(["[not-served]", "ended: error not-served"]);
});

test("--policy accepts a zero, and reports a rule that the schedules break", async () => {
  freezeClock("2027-01-05T03:00Z");
  const sandbox = await testSandbox({ now: "2027-01-05T02:00Z" });
  sandbox.setDeploymentSchedule({ deployment: "scorer-cpu", windows: offAtNight });
  sandbox.advanceClock({ to: "2027-01-05T03:00Z" });
  const policy = join(await scratchFolder(), "policy.yaml");
  const rules = [
    { name: "nights", workspace: "fraud", deployment: "scorer-cpu", minReplicas: 0 },
    { name: "quota", workspace: "fraud", maxGpus: 1 },
  ];
  await writeFile(policy, JSON.stringify({ version: 1, rules }));
  const { until } = await startWatcher([...FRAUD, "--policy", policy], sandbox.env, onTestFinished);
  const { of, by } = await until(isRead(1));
  expect([of("problem"), by("findings", "code")["over-gpu-limit"]]).toEqual([[], 1]);
});

describe("with a renewal that is overdue", () => {
  async function overdue() {
    const world = await datedWorld("2027-01-04T12:00");
    await world.gpu.write({ ...office, exceptions: [holidays] });
    world.goTo("2027-03-25T03:00");
    world.sandbox.clearRequests();
    return world;
  }
  const isOverdue = (wanted: boolean) => (metrics) => {
    isRead(1)(metrics);
    expect("renewal-overdue" in metrics.by("problem", "code")).toBe(wanted);
  };

  test("without --renew it only reads, and sends no more requests in a pass than status", async () => {
    const { sandbox } = await overdue();
    await mlsched(["status", ...FRAUD], { env: sandbox.env });
    const calls = () => sandbox.requests().map(({ method, path }) => `${method} ${path}`);
    const ofStatus = calls();
    sandbox.clearRequests();
    const { until } = await startWatcher([...FRAUD, "--interval", "1h"], sandbox.env, onTestFinished);
    expect((await until(isOverdue(true))).of("renew_success")).toEqual([]);
    expect(calls().sort()).toEqual(ofStatus.sort());
    expect(sandbox.writes()).toEqual([]);
  });

  test("--renew says when it cannot write, and renews once it can", async () => {
    const { sandbox, goTo, countAt } = await overdue();
    sandbox.configure({ access: "read" });
    const { until, log } = await startWatcher([...FRAUD, "--renew"], sandbox.env, onTestFinished);
    await until(({ by }) => expect(by("renew_success", "scope")).toEqual({ fraud: 0 }));
    await until(isOverdue(true));
    expect(log()).toMatch(/cannot renew deployment "scorer-gpu": .*\[forbidden\]/);

    sandbox.configure({ access: "write" });
    goTo("2027-03-25T03:01");
    expect((await until(isOverdue(false))).by("renew_success", "scope")).toEqual({ fraud: 1 });
    expect(log()).toContain('renewed deployment "scorer-gpu"');
    expect(countAt("2027-03-26T10:00")).toBe(0);
  });
});

test("by default it listens on loopback", async () => {
  expect((await mlsched(["watch", "--help"])).stdout.replace(/\s+/g, " ")).toContain("(default: 127.0.0.1:9464)");
});

test.for([
  [[], "Missing --workspace or --namespace"],
  [["-w", " "], "A name is empty"],
  [["-n", "ml", "--renew"], "Leave out --renew"],
  [[...FRAUD, "--interval", "0s"], '--interval "0s"'],
  [[...FRAUD, "--interval", "2h"], '"1s" to "1h"'],
  [[...FRAUD, "--listen", "http://localhost:9464"], "Write HOST:PORT"],
  [[...FRAUD, "--listen", "99999"], "Write HOST:PORT"],
  [[...FRAUD, "--policy", "absent.yaml"], "[bad-policy]"],
  [["manifest", "-n", "ml", "--listen", "80"], "unknown option '--listen'"],
] as const)("watch %j is refused", async ([args, message]) => {
  const stderr = expect.stringContaining(message);
  expect(await mlsched(["watch", ...args])).toMatchObject({ exitCode: 1, stdout: "", stderr });
});

test("a port that is in use is an error", async () => {
  const other = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void other.close());
  await once(other, "listening");
  const listen = `127.0.0.1:${(other.address() as AddressInfo).port}`;
  const stderr = expect.stringContaining("[port-in-use]");
  expect(await mlsched(["watch", ...FRAUD, "--listen", listen])).toMatchObject({ exitCode: 1, stderr });
});
