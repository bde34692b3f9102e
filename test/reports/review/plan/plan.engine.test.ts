import { truncate } from "node:fs/promises";
import { join } from "node:path";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { LIMITS } from "../../../../provider/core/limits.js";
import { mlsched } from "../../../support/cli.js";
import { freezeClock } from "../../../support/clock.js";
import { withoutChance } from "../../../support/leaks.js";
import { createStack, type Stack, secret, unknown } from "../../../support/pulumi.js";
import { sharedSandbox, type TestSandbox, testSandbox } from "../../../support/sandbox.js";

const workspace = "fraud";
const office = { name: "office", days: "mon-fri", opensAt: "09:00", closesAt: "17:00" };
const SECRET_TIME = "08:17";
const scaling = (deployment: string, window = {}, more = {}) => ({
  type: "DeploymentSchedule",
  name: deployment,
  args: {
    workspace,
    deployment,
    timezone: "Europe/Berlin",
    windows: [{ ...office, desiredReplicas: 4, ...window }],
    ...more,
  },
});
const routing = {
  type: "EndpointSchedule",
  name: "score::by day",
  args: { workspace, endpoint: "score", windows: [{ ...office, targetDeployment: "scorer-gpu" }] },
};

/** An applied stack, whose program has since changed in every way. */
async function changedStack(sandbox: TestSandbox) {
  const added = ["removed", "retained", "hidden", "pending", "new", "moved-from", "moved-to"];
  for (const name of added) sandbox.addDeployment({ name });
  const stack = await createStack({ env: sandbox.env });
  const same = [routing, scaling("hidden", { opensAt: secret(SECRET_TIME) })];
  const retained = { ...scaling("retained"), opts: { retainOnDelete: true } };
  await stack.declare([
    ...same,
    retained,
    ...["scorer-gpu", "removed", "pending", "moved-from"].map((name) => scaling(name)),
  ]);
  await stack.up();
  await stack.declare([
    ...same,
    scaling("scorer-gpu", { desiredReplicas: 3 }, { deployment: sandbox.deployment("scorer-gpu").id }),
    scaling("pending", { desiredReplicas: unknown(2) }),
    scaling("moved-from", {}, { deployment: "moved-to" }),
    scaling("new"),
  ]);
  return stack;
}

const sandbox = sharedSandbox();
let stack: Stack;
let plan: string;
beforeAll(async () => {
  stack = await changedStack(sandbox);
  plan = await stack.plan();
});

/** The review of a plan file. */
async function load(text: string, env: NodeJS.ProcessEnv = sandbox.env) {
  await stack.write({ "plan.json": text });
  const args = ["review", "plan.json", "--format", "json", "--timezone", "Europe/Berlin", "--from", "2027-01-04"];
  const { stdout, stderr } = await mlsched(args, { env, cwd: stack.directory });
  expect(stderr).toBe("");
  return JSON.parse(stdout);
}

const changeOf = ({ changes }, name: string) => changes.find(({ subject }) => subject.name === name);
const actionsOf = ({ changes }) =>
  Object.fromEntries(
    changes.map(({ subject, resources }) => [subject.name, resources.map(({ action }) => action).join()]),
  );
const countsOf = ({ effective }) => new Set(effective.map(({ most }) => most));

describe("a real preview", () => {
  test("gives both sides of every kind of step, whether a parent is given by name or by id", async () => {
    const report = await load(plan);
    expect(report).toMatchObject({ partial: false, notices: [] });
    expect(actionsOf(report)).toEqual({
      "scorer-gpu": "update",
      pending: "update",
      removed: "delete",
      retained: "same",
      "moved-from": "delete",
      "moved-to": "create",
      new: "create",
    });
    expect(changeOf(report, "retained").behaviour).toBe("same");
    const nineToFive = [0, 1, 2, 3, 4].map((day) => ({ from: (day * 24 + 9) * 60, to: (day * 24 + 17) * 60 }));
    expect(changeOf(report, "scorer-gpu")).toMatchObject({
      before: { windows: [{ name: "office", desiredReplicas: 4, inForce: nineToFive }] },
      after: { windows: [{ name: "office", desiredReplicas: 3, inForce: nineToFive }] },
    });
  });

  test("joins an endpoint to its target by id, and to the default target on the server", async () => {
    const { id } = sandbox.deployment("scorer-gpu");
    const other = await createStack({ env: sandbox.env });
    await other.declare([
      { ...routing, args: { ...routing.args, adopt: true } },
      scaling("scorer-gpu", {}, { deployment: id, adopt: true }),
    ]);
    const report = await load(await other.plan());
    const { after } = changeOf(report, "score");
    expect(after.windows).toMatchObject([{ target: changeOf(report, "scorer-gpu").subject.id }]);
    expect(after.effective[0]).toMatchObject({ label: "scorer-cpu" });
    expect(changeOf(report, "score").resources).toMatchObject([{ name: routing.name }]);
  });

  test("a secret and an unknown value are not checked", async () => {
    const { notChecked } = await load(plan);
    expect(notChecked.map(({ what, reason }) => `${what}: ${reason}`).sort()).toEqual([
      expect.stringMatching(/hidden.*windows.*secret/),
      expect.stringMatching(/pending.*windows\[0\]\.desiredReplicas.*known/),
    ]);
    expect(withoutChance(plan)).not.toContain(SECRET_TIME);
  });

  test("counts come from the server, or from state when there is no token", async () => {
    sandbox.updateDeployment({ deployment: "scorer-gpu", replicas: 5 });
    onTestFinished(() => void sandbox.updateDeployment({ deployment: "scorer-gpu", replicas: 2 }));
    const [online, offline] = [await load(plan), await load(plan, {})];
    expect(changeOf(online, "scorer-gpu").after.usage.gpuHours.most).toBe(40 * 3 + 128 * 5);
    expect(changeOf(offline, "scorer-gpu").after.usage.gpuHours.most).toBe(40 * 3 + 128 * 2);
    expect(countsOf(changeOf(offline, "new").after)).toEqual(new Set([null, 4]));
    expect(offline.notices).toEqual([expect.stringContaining("last apply")]);
  });

  test("made without --show-sames, it is partial", async () => {
    const { stdout } = await stack.preview(["--json"]);
    expect(await load(stdout)).toMatchObject({ partial: true, notices: [expect.stringContaining("--show-sames")] });
  });

  test("made with --refresh, it starts from what the server has", async () => {
    const edited = await testSandbox();
    const stack = await changedStack(edited);
    edited.setDeploymentSchedule({ deployment: "scorer-gpu", enabled: false });
    edited.deleteDeployment({ deployment: "removed" });
    const report = await load(await stack.plan(["--refresh"]), edited.env);
    expect(report.partial).toBe(false);
    expect(countsOf(changeOf(report, "scorer-gpu").before)).toEqual(new Set([2]));
    expect(Object.keys(actionsOf(report)).sort()).toEqual([
      "moved-from",
      "moved-to",
      "new",
      "pending",
      "retained",
      "scorer-gpu",
    ]);
  });

  test.each([
    ["a byte order mark", (text: string) => `\ufeff${text}`],
    ["Windows line ends", (text: string) => `${text.replaceAll("\n", "\r\n")}\r\n`],
    ["no layout", (text: string) => JSON.stringify(JSON.parse(text))],
  ])("saved with %s, it gives the same", async (_, saved) => {
    freezeClock(new Date().toISOString());
    expect(await load(saved(plan))).toEqual(await load(plan));
  });

  test("a file cannot choose the server that gets the token", async () => {
    const other = await testSandbox();
    await load(JSON.stringify({ ...JSON.parse(plan), config: { "mlsched:environment": other.url } }));
    expect(other.requests()).toEqual([]);
  });
});

describe("input that is not a plan gives a one-line error", () => {
  async function refusal(args: string[], input?: string | Uint8Array, env = stack.env) {
    const { exitCode, stdout, stderr } = await mlsched(["drift", ...args], { input, env, cwd: stack.directory });
    expect({ exitCode, stdout, lines: stderr.split("\n").length }).toEqual({ exitCode: 1, stdout: "", lines: 1 });
    return stderr;
  }

  test.each([
    ["is empty", () => " \r\n"],
    ["is cut short", () => plan.slice(0, plan.length / 2)],
    ["is cut short", () => JSON.stringify(JSON.parse(plan)).slice(0, -1)],
    ["is damaged JSON", () => plan.replace('"steps":', '"steps"')],
    ["has other text before its JSON", () => `> npm run plan\n\n${plan}`],
    ["has other text after its JSON", () => `${plan}\nwarning: A new version is available.`],
    ["has other text before its JSON", () => `[command]terraform show\n${JSON.stringify(JSON.parse(plan))}`],
    ["has other text after its JSON", () => `${JSON.stringify(JSON.parse(plan))}\n::debug::exitcode: 0`],
    ["is cut short or damaged", () => JSON.stringify(JSON.parse(plan)).replace('"steps":', '"steps"')],
    ['a step "Update"', () => plan.replace('"op": "update"', '"op": "Update"')],
    ["a preview that was edited", () => plan.replace(/"same": (\d+)/, '"same": "$1"')],
    ["Out-File -Encoding utf8", () => Buffer.from(`\ufeff${plan}`, "utf16le")],
    ["is not JSON", () => "token: hunter2\n"],
    ["JSON of another kind", () => '{"token": "hunter2"}'],
    ["JSON of another kind", () => "null"],
    ["a Pulumi stack's state", () => stack.exportState()],
    ["Pulumi's output for people", async () => (await stack.preview()).stdout],
    ["another Pulumi command", async () => (await stack.refresh(["--preview-only", "--json"])).stdout],
  ])("%s, and how to make a plan", async (what, input) => {
    const line = await refusal(["-"], await input());
    expect(line).toContain(what);
    expect(line).toMatch(/`pulumi preview --json --show-sames --show-replacement-steps`.*\[not-a-plan\]$/);
    expect(line).not.toContain("hunter2");
  });

  test("a missing file, a folder and a file past the limit", async () => {
    expect(await refusal(["absent.json"])).toMatch(/"absent.json".*no such file.*\[not-a-plan\]$/);
    expect(await refusal(["node_modules"])).toMatch(/directory.*\[not-a-plan\]$/);
    await stack.write({ "huge.json": plan });
    await truncate(join(stack.directory, "huge.json"), LIMITS.planBytes + 1);
    expect(await refusal(["huge.json"])).toContain("[plan-too-large]");
  });

  test("state from a newer release", async () => {
    expect(await refusal(["-"], plan.replaceAll(/(?<=\{\\"version\\":)\d+/g, "99"))).toContain("[newer-format]");
  });

  test("no Pulumi, no such stack, and a preview that fails", async () => {
    expect(await refusal([], "", {})).toContain("[no-pulumi]");
    expect(await refusal(["--stack", "absent"])).toMatch(/no stack named 'absent'.*\[failed-preview\]/);
    const broken = await createStack({ env: sandbox.env });
    await broken.declare([scaling("new", { days: "mon-fry" })]);
    expect(await refusal(["--cwd", broken.directory], "", broken.env)).toMatch(/mon-fry.*\[failed-preview\]/);
  });
});
