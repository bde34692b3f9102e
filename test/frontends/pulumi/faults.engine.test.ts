import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { createStack, js } from "../../support/pulumi.js";
import { type TestSandbox, testSandbox } from "../../support/sandbox.js";
import { Trio, thrice, trios } from "./trio.js";

const KEEP_GOING = ["--skip-preview", "--continue-on-error"];
const until = (condition: () => boolean) => vi.waitUntil(condition, { timeout: 120_000, interval: 50 });

/** Each fault, and the error of a run in which the fault persists. */
const FAULTS = {
  limited: [{ fault: "status", status: 429, retryAfter: 1 }, /429.*\[rate-limited\]/],
  broken: [{ fault: "status", status: 500 }, /500.*\[server-error\]/],
  brokenAfterWrite: [{ fault: "status", status: 500, afterWrite: true }, /500.*\[server-error\]/],
  unavailable: [{ fault: "status", status: 503 }, /503.*\[server-error\]/],
  replyLost: [{ fault: "lost-reply" }, /\[unreachable\]/],
  hung: [{ fault: "hang" }, /\b5s\b.*requestTimeout.*\[timed-out\]/],
  proxyPage: [{ fault: "html", status: 502 }, /proxy.*\[bad-reply\]/],
} as const;

/** A stack with a trio for each fault. */
async function faultyStack(env: object) {
  const sandbox = await testSandbox({ settings: { pageSize: 5 } });
  const stack = await createStack({ env: { ...sandbox.env, MLSCHED_REQUEST_TIMEOUT: "5s", ...env } });
  const all = Object.entries(FAULTS).map(([label, [fault, says]]) => ({ trio: new Trio(sandbox, label), fault, says }));
  return {
    sandbox,
    stack,
    all,
    declare: (level: number) => stack.declare(all.flatMap(({ trio }) => trio.declare(level))),
    levels: () => new Set(all.flatMap(({ trio }) => trio.levels())),
    inject(method: string, times: number | "always") {
      for (const { trio, fault } of all) {
        for (const path of trio.ids()) sandbox.addFault({ ...fault, method, path, times });
      }
    },
  };
}

/** The workspace's name, given only once `trio` is applied and the sandbox has carried out these commands. */
function inMidRun(sandbox: TestSandbox, trio: Trio, ...commands: [string, object][]) {
  const calls = commands.map(
    ([name, body]) =>
      `await fetch("${sandbox.url}/sandbox/${name}", { method: "POST", body: '${JSON.stringify(body)}' });`,
  );
  const done = trio.names.map((name) => `resources["${name}"].status`);
  return js(
    `(resources["after ${trio.names[0]}"] ??= pulumi.all([${done}]).apply(async () => { ${calls.join("")} return "fraud"; }))`,
  );
}

describe("a 429, a 500, a 503, a lost reply, a hang and a proxy's page", () => {
  test("are retried when they are temporary, as are empty pages in a list and failures at sign-in", async () => {
    const { sandbox, stack, declare, levels, inject } = await faultyStack({});
    const withFaults = async (run: () => Promise<{ diagnostics: object }>) => {
      inject("PATCH", 1);
      sandbox.addFault({ fault: "empty-page", path: "/(deployments|endpoints)$", skip: 1, times: 3 });
      sandbox.addFault({ fault: "html", path: "/v1/services$" });
      sandbox.addFault({ fault: "status", status: 503, path: "/auth/token" });
      sandbox.clearRequests();
      expect((await run()).diagnostics).toEqual({});
      expect(sandbox.writes().filter(({ status }) => status !== 200)).toHaveLength(3 * Object.keys(FAULTS).length);
    };
    await declare(3);
    await withFaults(() => stack.up(["--parallel", "32"]));
    expect(levels()).toEqual(new Set([3]));
    await declare(4);
    await withFaults(() => stack.up(["--parallel", "32", "--refresh"]));
    expect(levels()).toEqual(new Set([4]));
    await withFaults(() => stack.destroy(["--parallel", "32"]));
    expect(levels()).toEqual(new Set([undefined]));
  });

  test("are reported when they persist, lose no state, and the next run converges", async () => {
    const { sandbox, stack, all, declare, levels, inject } = await faultyStack({ MLSCHED_MAX_RETRIES: "0" });
    async function failing(method: string, args: string[]) {
      inject(method, "always");
      const result = await stack.fail([...args, "--parallel", "32"]);
      for (const { trio, says } of all) expect(trio.messages(result)).toEqual(thrice(expect.stringMatching(says)));
      expect(result.output).not.toMatch(/\bat .*\.js:\d/);
      sandbox.clearFaults();
    }

    for (const level of [3, 4]) {
      await declare(level);
      await failing("PATCH", ["up", ...KEEP_GOING]);
      expect(levels()).toEqual(new Set([level === 3 ? undefined : 3, level]));
      await stack.up();
      expect(levels()).toEqual(new Set([level]));
    }

    await failing("GET", ["refresh", "--skip-preview"]);
    await stack.preview(["--refresh", "--expect-no-changes"]);

    await failing("PATCH", ["destroy", ...KEEP_GOING]);
    await stack.destroy();
    expect(levels()).toEqual(new Set([undefined]));
  });
});

test("an access token that expires or is revoked in mid-run is renewed, and a revoked platform token is named", async () => {
  const sandbox = await testSandbox({ settings: { refreshTokens: "rotating", accessTokenSeconds: 2, latencyMs: 400 } });
  const stack = await createStack({ env: sandbox.env });
  const t = trios(sandbox, "first", "second", "third");
  await stack.declare([
    ...t.first.declare(3),
    ...t.second.declare(3, { args: { workspace: inMidRun(sandbox, t.first, ["revokeTokens", { which: "access" }]) } }),
    ...t.third.declare(3, { args: { workspace: inMidRun(sandbox, t.second, ["revokeTokens", { which: "all" }]) } }),
  ]);
  const cut = await stack.fail(["up", "--skip-preview"]);
  expect(Object.values(t).map((trio) => trio.levels())).toEqual([thrice(3), thrice(3), thrice(undefined)]);
  expect(t.third.messages(cut)).toContainEqual(expect.stringMatching(/get-platform-token.*\[unauthenticated\]$/s));

  sandbox.configure({ latencyMs: 0 });
  await stack.declare(Object.values(t).flatMap((trio) => trio.declare(3)));
  const { steps } = await stack.up([], { env: { H2O_CLOUD_CLIENT_PLATFORM_TOKEN: sandbox.issueToken().token } });
  expect([t.second.in(steps), t.third.levels()]).toEqual([thrice("same"), thrice(3)]);
});

test("a run that is killed between its writes and their replies blocks a second run, and can be recovered", async () => {
  const sandbox = await testSandbox();
  const stack = await createStack({ env: sandbox.env });
  const t = trios(sandbox, "updated", "createdLate", "neverCreated");
  await stack.declare(t.updated.declare(3));
  await stack.up();

  await stack.declare(Object.values(t).flatMap((trio) => trio.declare(4)));
  for (const path of t.neverCreated.ids()) sandbox.addFault({ fault: "hang", method: "PATCH", path });
  sandbox.addFault({ fault: "hang", method: "PATCH", afterWrite: true, times: 6 });
  sandbox.clearRequests();
  const run = stack.start(["up", "--skip-preview", "--parallel", "32"], { env: { MLSCHED_REQUEST_TIMEOUT: "1h" } });
  await until(() => sandbox.writes().length === 9);
  expect((await stack.fail(["up", "--skip-preview"])).output).toMatch(/locked.*pulumi cancel/s);
  run.kill();
  await run.result;
  expect(Object.values(t).map((trio) => trio.levels())).toEqual([thrice(4), thrice(4), thrice(undefined)]);

  sandbox.clearRequests();
  await stack.succeed(["cancel"]);
  await stack.refresh(["--clear-pending-creates"]);
  const recovery = await stack.up();
  expect(t.createdLate.codes(recovery)).toEqual(thrice(["taken-over"]));
  expect(Object.values(t).map((trio) => trio.levels())).toEqual(thrice(thrice(4)));
  expect(Object.values(t).map((trio) => trio.writes())).toEqual([thrice(0), thrice(0), thrice(1)]);
  await stack.preview(["--refresh", "--expect-no-changes"]);
});

test("of two stacks that update the same parents at once, the later does not overwrite the earlier", async () => {
  const sandbox = await testSandbox();
  const [fast, slow] = [await createStack({ env: sandbox.env }), await createStack({ env: sandbox.env })];
  const trio = new Trio(sandbox, "contested");
  const args = { adopt: true };
  for (const stack of [fast, slow]) {
    await stack.declare(trio.declare(3, { args }));
    await stack.up();
  }

  // The slow run passes its preview, and then waits in front of its writes until the fast one has ended.
  const gate = `new pulumi.dynamic.Resource({ async create() {
    require("node:fs").writeFileSync("waiting", "");
    while (!require("node:fs").existsSync("go")) await new Promise((resolve) => setTimeout(resolve, 50));
    return { id: "gate" };
  } }, "gate", {})`;
  await slow.declare(trio.declare(5, { args, opts: { dependsOn: js(`(resources.gate ??= ${gate})`) } }));
  await fast.declare(trio.declare(4, { args }));
  const waiting = slow.start(["up", "--continue-on-error"]);
  await until(() => existsSync(join(slow.directory, "waiting")));
  await fast.up();
  await slow.write({ go: "" });

  const late = await waiting.result;
  expect(trio.codes(late)).toEqual(thrice(["edited-elsewhere"]));
  expect(trio.levels()).toEqual(thrice(4));
  await slow.up(["--refresh"]);
  expect(trio.levels()).toEqual(thrice(5));
});

test.each(["DeploymentSchedule", "OnDemandConfig"] as const)(
  "a pause between the preview and the write of a %s is named, and after a resume the run converges",
  async (kind) => {
    const sandbox = await testSandbox();
    const stack = await createStack({ env: sandbox.env });
    const [first, late] = [new Trio(sandbox, "first", [kind]), new Trio(sandbox, "late", [kind])];
    const deployment = late.name(kind);
    const workspace = inMidRun(sandbox, first, ["updateDeployment", { deployment, paused: true }]);
    await stack.declare([...first.declare(3), ...late.declare(3, { args: { workspace } })]);
    expect(late.codes(await stack.fail(["up"]))).toEqual([["paused"]]);
    expect(sandbox.deployment(deployment).paused).toBe(true);

    sandbox.updateDeployment({ deployment, paused: false });
    await stack.declare([...first.declare(3), ...late.declare(3)]);
    await stack.up();
    expect(late.levels()).toEqual([3]);
  },
);
