import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { timeOn } from "../../provider/backends/clock.js";
import { Account } from "../../provider/backends/h2o/account.js";
import { SandboxClock } from "../../provider/backends/h2o/sandbox-clock.js";
import { Backends } from "../../provider/backends/index.js";
import { SANDBOX_CLOCK_HEADER } from "../../provider/platforms/h2o/sandbox.js";
import { reportOf } from "../reports/review/servers/engines.js";
import { InProcessStack, type Program } from "../reports/review/servers/in-process.js";
import { freezeClock } from "../support/clock.js";
import { testSandbox } from "../support/sandbox.js";

const MACHINE = "2027-01-04T12:00:00.000Z";
const workspace = "fraud";
const day = { name: "day", days: "mon-fri", opensAt: "09:00", closesAt: "17:00" };
const holidays = { name: "holidays", dates: ["2031-04-11", "2031-10-03", "2032-12-24"] };
const program: Program = {
  route: [
    "EndpointSchedule",
    {
      workspace,
      endpoint: "score",
      defaultTarget: "scorer-cpu",
      windows: [{ ...day, targetDeployment: "scorer-gpu" }],
    },
  ],
  hours: [
    "DeploymentSchedule",
    {
      workspace,
      deployment: "explainer",
      defaultReplicas: 0,
      windows: [{ ...day, desiredReplicas: 2 }],
      exceptions: [{ ...holidays, desiredReplicas: 0 }],
    },
  ],
};

test("the commands and the providers follow the sandbox's clock, so a renewal can be rehearsed", async () => {
  freezeClock(MACHINE);
  const sandbox = await testSandbox({ now: "2031-01-06T20:00Z" });
  const stack = new InProcessStack(sandbox.env);
  const run = (...args: string[]) => reportOf([...args, "--workspace", workspace], sandbox.env);
  const onPlan = async (command: string) => reportOf([command, "-"], sandbox.env, await stack.plan(program));
  const countAt = (to: string) => {
    sandbox.advanceClock({ to });
    return sandbox.deployment("explainer").effectiveReplicas;
  };
  await stack.up(program);

  // By the machine's clock the window is open, so the route would seem to wait.
  expect(await run("status", "--fail-on-findings")).toMatchObject({ exitCode: 0, problems: [] });
  expect(await run("savings")).toMatchObject({ month: "2031-01" });
  expect(await run("renew")).toMatchObject({ workspaces: [{ schedules: [{ result: "not-due" }] }] });
  await run("override", "--deployment", "explainer", "--replicas", "3", "--for", "2h");
  expect([countAt("2031-01-06T21:59Z"), countAt("2031-01-06T22:00Z")]).toEqual([3, 0]);

  // Nobody renews until just before the first holiday.
  sandbox.advanceClock({ to: "2031-04-08T03:00Z" });
  expect(await onPlan("drift")).toMatchObject({ exitCode: 2, now: expect.stringMatching(/^2031-04-08T03:00/) });
  expect(await run("renew")).toMatchObject({ workspaces: [{ schedules: [{ result: "renewed" }] }] });
  expect(await onPlan("drift")).toMatchObject({ exitCode: 0, verdict: "clean" });
  expect([countAt("2031-04-10T10:00Z"), countAt("2031-04-11T10:00Z")]).toEqual([2, 0]);

  // Before the second one, an apply renews the schedule.
  sandbox.advanceClock({ to: "2031-09-30T03:00Z" });
  expect(await onPlan("review")).toMatchObject({
    now: expect.stringMatching(/^2031-09-30T03:00/),
    changes: [{ resources: [{ name: "hours", action: "update" }] }],
  });
  await stack.up(program);
  expect([countAt("2031-10-02T10:00Z"), countAt("2031-10-03T10:00Z")]).toEqual([2, 0]);
});

test("a server or a proxy on this machine cannot set the time with its Date header", async () => {
  freezeClock(MACHINE);
  const sandbox = await testSandbox({ now: "2031-01-06T20:00Z" });
  const proxy = createServer((incoming, response) => {
    const { url, method, headers } = incoming;
    const forwarded = request(sandbox.url + url, { method, headers }, (reply) => {
      const { [SANDBOX_CLOCK_HEADER]: _, ...others } = reply.headers;
      reply.pipe(response.writeHead(reply.statusCode!, { ...others, date: "Mon, 06 Jan 2031 20:00:00 GMT" }));
    });
    incoming.pipe(forwarded);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  const env = { ...sandbox.env, H2O_CLOUD_ENVIRONMENT: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}` };
  expect(await timeOn([await new Backends({ frontEnd: "cli", given: {}, env }).for("h2o")])).toEqual(new Date(MACHINE));
});

test("the sandbox's header counts only from this machine", () => {
  const connection = { frontEnd: "cli", given: {}, env: {} } as const;
  const timeFrom = (address: string, time: string) => {
    const clock = new SandboxClock(connection, new Account(connection));
    clock.note(new URL(address), { status: 200, text: "", headers: { [SANDBOX_CLOCK_HEADER]: time } });
    return clock.time;
  };
  expect(timeFrom("http://127.0.0.1:8123", MACHINE)).toEqual(new Date(MACHINE));
  expect(timeFrom("http://127.0.0.1:8123", "soon")).toBeUndefined();
  expect(timeFrom("https://cloud.example.com", MACHINE)).toBeUndefined();
});

test("work that also touches a real server uses the machine's clock", async () => {
  freezeClock(MACHINE);
  const { env } = await testSandbox({ now: "2031-01-06T20:00Z" });
  const backends = new Backends({ frontEnd: "cli", given: {}, env });
  const [h2o, cluster] = [await backends.for("h2o"), await backends.for("kubernetes")];
  expect(await timeOn([h2o])).toEqual(new Date("2031-01-06T20:00Z"));
  expect(await timeOn([h2o, cluster])).toEqual(new Date(MACHINE));
});

test("with the sandbox's variables, a stack that names a real server is refused before any request", async () => {
  const { env } = await testSandbox();
  const given = { environment: "https://cloud.example.com", token: "real" };
  const addressWith = (variables: NodeJS.ProcessEnv) =>
    new Account({ frontEnd: "pulumi", given, env: variables }).address();
  await expect(addressWith(env)).rejects.toThrow(/sandbox's variables.*cloud\.example\.com.*\[wrong-server\]/s);
  expect(await addressWith({})).toMatchObject({ environment: given.environment });
});
