import { truncate } from "node:fs/promises";
import { join } from "node:path";
import { afterEach, beforeAll, describe, expect, test, vi } from "vitest";
import { LIMITS } from "../../../provider/core/limits.js";
import { loadPlan } from "../../../provider/review/plan/index.js";
import { mlsched } from "../../support/cli.js";
import { withoutChance } from "../../support/leaks.js";
import { createStack, type Stack, secret, unknown } from "../../support/pulumi.js";
import { sharedSandbox, testSandbox } from "../../support/sandbox.js";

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

const sandbox = sharedSandbox();
let stack: Stack;
let plan: string;
let files = 0;

beforeAll(async () => {
  const added = ["removed", "retained", "hidden", "pending", "new", "moved-from", "moved-to"];
  for (const name of added) sandbox.addDeployment({ name });
  stack = await createStack({ env: sandbox.env });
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
  plan = await stack.plan();
});
afterEach(() => void vi.unstubAllEnvs());

async function load(text: string, env: NodeJS.ProcessEnv = sandbox.env) {
  const name = `plan-${files++}.json`;
  await stack.write({ [name]: text });
  const none = { H2O_CLOUD_ENVIRONMENT: "", H2O_CLOUD_DISCOVERY: "", H2O_CLOUD_CLIENT_PLATFORM_TOKEN: "" };
  for (const [key, value] of Object.entries({ ...none, H2OCONFIG: stack.env.H2OCONFIG, ...env }))
    vi.stubEnv(key, value);
  return loadPlan(join(stack.directory, name), {
    host: { env: {}, cwd: stack.directory, stdin: process.stdin, progress() {} },
  });
}

const parentsOf = ({ resources }) => resources.map(({ parent }) => parent.name).sort();
const named = (resources, name: string) => resources.find((resource) => resource.name === name);

describe("a real preview", () => {
  test("gives both sides, whatever each step is and however a parent is spelt", async () => {
    const { before, after, partial, notices } = await load(plan);
    expect({ partial, notices }).toEqual({ partial: false, notices: [] });
    expect(parentsOf(before)).toEqual(["moved-from", "pending", "removed", "retained", "score", "scorer-gpu"]);
    expect(parentsOf(after)).toEqual(["moved-to", "new", "retained", "score", "scorer-gpu"]);

    const { parent, windows } = named(after.resources, "scorer-gpu");
    expect(windows).toEqual([{ ...office, timezone: "Europe/Berlin", desiredReplicas: 3 }]);
    expect(named(before.resources, "scorer-gpu")).toMatchObject({ parent, windows: [{ desiredReplicas: 4 }] });
    const router = named(after.resources, routing.name);
    expect(router.windows[0].target).toEqual(parent);
    expect(after.endpoints?.get(router.parent.id)).toMatchObject({ defaultTarget: { name: "scorer-cpu" } });
  });

  test("a secret and an unknown value are not checked", async () => {
    const { before, after } = await load(plan);
    expect(after.unchecked).toHaveLength(2);
    expect(named(after.unchecked, "hidden").reason).toMatch(/windows.* is a secret/);
    expect(named(after.unchecked, "pending").reason).toBe("windows[0].desiredReplicas is not known yet.");
    expect(before.unchecked).toMatchObject([{ name: "hidden", parent: { name: "hidden" } }]);
    expect(withoutChance(plan)).not.toContain(SECRET_TIME);
  });

  test("counts come from the server, or from state when there is no token", async () => {
    sandbox.updateDeployment({ deployment: "scorer-gpu", replicas: 5 });
    const factsOf = ({ after }, name: string) => after.deployments.get(named(after.resources, name).parent.id);
    const [online, offline] = [await load(plan), await load(plan, {})];
    expect(factsOf(online, "scorer-gpu")).toMatchObject({ replicas: 5, gpus: 1 });
    expect(factsOf(offline, "scorer-gpu")).toEqual({ replicas: 2, gpus: 1 });
    expect(factsOf(offline, "new")).toBeUndefined();
    expect(offline.notices).toEqual([expect.stringContaining("as of the last apply")]);
  });

  test("made without --show-sames, it is partial", async () => {
    const { stdout } = await stack.preview(["--json"]);
    expect(await load(stdout)).toMatchObject({ partial: true, notices: [expect.stringContaining("--show-sames")] });
  });

  test("made with --refresh, it starts from what the server has", async () => {
    sandbox.setDeploymentSchedule({ deployment: "scorer-gpu", enabled: false });
    sandbox.deleteDeployment({ deployment: "removed" });
    const { before, partial } = await load(await stack.plan(["--refresh"]));
    expect(partial).toBe(false);
    expect(named(before.resources, "scorer-gpu").enabled).toBe(false);
    expect(parentsOf(before)).toEqual(["moved-from", "pending", "retained", "score", "scorer-gpu"]);
  });

  test.each([
    ["a byte order mark", (text: string) => `\ufeff${text}`],
    ["Windows line ends", (text: string) => `${text.replaceAll("\n", "\r\n")}\r\n`],
    ["no layout", (text: string) => JSON.stringify(JSON.parse(text))],
  ])("saved with %s, it gives the same", async (_, saved) => {
    expect(await load(saved(plan))).toEqual(await load(plan));
  });

  test("a file cannot choose the server that gets the token", async () => {
    const other = await testSandbox();
    await load(JSON.stringify({ ...JSON.parse(plan), config: { "mlsched:environment": other.url } }));
    expect(other.requests()).toEqual([]);
  });
});

describe("what is not a plan gets one line", () => {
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
    ["an altered preview", () => plan.replace(/"same": (\d+)/, '"same": "$1"')],
    ["UTF-16", () => Buffer.from(`\ufeff${plan}`, "utf16le")],
    ["is not JSON", () => "token: hunter2\n"],
    ["JSON of another kind", () => '{"token": "hunter2"}'],
    ["JSON of another kind", () => "null"],
    ["a Pulumi stack's state", () => stack.exportState()],
    ["Pulumi's output for people", async () => (await stack.preview()).stdout],
    ["another Pulumi command", async () => (await stack.refresh(["--preview-only", "--json"])).stdout],
  ])("%s, and how to make one", async (what, input) => {
    const line = await refusal(["-"], await input());
    expect(line).toContain(what);
    expect(line).toContain("`pulumi preview --json --show-sames`");
    expect(line).not.toContain("hunter2");
  });

  test("a missing file, a folder and a file past the limit", async () => {
    expect(await refusal(["absent.json"])).toContain('"absent.json" cannot be read: no such file');
    expect(await refusal(["node_modules"])).toContain("directory");
    await stack.write({ "huge.json": plan });
    await truncate(join(stack.directory, "huge.json"), LIMITS.planBytes + 1);
    expect(await refusal(["huge.json"])).toContain("[plan-too-large]");
  });

  test("state from a newer release", async () => {
    expect(await refusal(["-"], plan.replaceAll('{\\"version\\":1', '{\\"version\\":2'))).toContain("[newer-format]");
  });

  test("no Pulumi, no such stack, and a preview that fails", async () => {
    expect(await refusal([], "", {})).toContain("[no-pulumi]");
    expect(await refusal(["--stack", "absent"])).toMatch(/no stack named 'absent'.*\[failed-preview\]/);
    await stack.declare([scaling("new", { days: "mon-fry" })]);
    expect(await refusal([])).toMatch(/mon-fry.*\[failed-preview\]/);
  });
});
