import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { LIMITS } from "../../provider/core/limits.js";
import { appliedSandbox, editOnServer, REPORT_TIME, released, storedFor } from "../compat/release.js";
import { mlsched } from "../support/cli.js";
import { scratchFolder } from "../support/package.js";
import { writeFiles } from "../support/pulumi/project.js";

beforeAll(() => void vi.useFakeTimers({ toFake: ["Date"], now: new Date(REPORT_TIME) }));
afterAll(() => void vi.useRealTimers());

const SAME = "h2o/pulumi-plan-same.json";
const COMMANDS = ["review", "drift"];
const lastLine = (text: string) => text.split("\n").at(-1);
const terraformPlan = (fields = {}) => JSON.stringify({ format_version: "1.2", planned_values: {}, ...fields });

describe("the last line of drift", () => {
  test("says that nothing could be checked when the token is refused", async () => {
    const sandbox = await appliedSandbox();
    const options = {
      env: { ...sandbox.env, H2O_CLOUD_CLIENT_PLATFORM_TOKEN: "old" },
      input: storedFor(sandbox, SAME),
    };
    const { stdout, exitCode } = await mlsched(["drift", "-"], options);
    expect([lastLine(stdout), exitCode]).toEqual(["nothing could be checked", 1]);
    expect((await mlsched(["drift", "-", "--format", "markdown"], options)).stdout).toMatch(
      /^## .*: nothing could be checked\n/,
    );
  });

  test("starts with how many resources could not be checked", async () => {
    const sandbox = await appliedSandbox();
    // One resource's state then names another server.
    const plan = JSON.parse(storedFor(sandbox, SAME));
    const { outputs } = plan.steps.find(({ urn }) => urn.includes("OnDemandConfig")).oldState;
    outputs.__state = outputs.__state.replaceAll(sandbox.url, `${sandbox.url}/other`);
    const { stdout, exitCode } = await mlsched(["drift", "-"], { env: sandbox.env, input: JSON.stringify(plan) });
    expect(lastLine(stdout)).toMatch(
      /^could not check 1 of \d+ resources, 0 differences in the \d+ resources checked, \d+ warnings$/,
    );
    expect(exitCode).toBe(1);
  });

  test.for([
    ["h2o/pulumi-plan-partial.json", /^could not check the resources that this partial plan leaves out, /],
    [SAME, /^no differences, 2 warnings, 1 accepted$/],
  ] as const)("for %s matches %s", async ([plan, expected]) => {
    const sandbox = await appliedSandbox();
    const env = { ...sandbox.env, COLUMNS: "110" };
    const { stdout } = await mlsched(["drift", "-"], { env, input: storedFor(sandbox, plan) });
    expect(stdout.split("\n\n").at(-1)).toMatch(expected);
  });
});

test("drift shows the cost of a difference at the price given", async () => {
  const sandbox = await appliedSandbox();
  editOnServer(sandbox);
  const { stdout, exitCode } = await mlsched(["drift", "-", "--gpu-hour-price", "€2.50"], {
    env: sandbox.env,
    input: storedFor(sandbox, SAME),
  });
  const figures = (row: string) => stdout.match(new RegExp(`${row} +€?([\\d,.]+)`))![1]!.replaceAll(",", "");
  expect(Number(figures("GPU-hours"))).toBeGreaterThan(0);
  expect(Number(figures("GPU cost"))).toBe(Number(figures("GPU-hours")) * 2.5);
  expect(exitCode).toBe(2);
});

describe.for(COMMANDS)("%s", (command) => {
  const stackOnly = {
    steps: [{ op: "same", urn: "urn:pulumi:a::b::c::d", newState: { type: "pulumi:pulumi:Stack" } }],
  };

  test.for([
    ["Terraform", terraformPlan()],
    ["Pulumi", JSON.stringify(stackOnly)],
  ])("says that it found no mlsched resource in a %s plan", async ([, input]) => {
    const { stdout, exitCode } = await mlsched([command, "-"], { input });
    expect([lastLine(stdout), exitCode]).toEqual(["found no mlsched resources in the plan", 0]);
    expect(JSON.parse((await mlsched([command, "-", "--format", "json"], { input })).stdout).emptyPlan).toBe(true);
  });

  test("does not call a plan empty when it leaves out the unchanged resources", async () => {
    const input = JSON.stringify({ ...stackOnly, changeSummary: { same: 5 } });
    const report = JSON.parse((await mlsched([command, "-", "--format", "json"], { input })).stdout);
    expect([report.partial, report.emptyPlan]).toEqual([true, undefined]);
  });

  test.for([
    [["infra/main.tf"], [], /no `terraform` or `tofu` on PATH.*\[no-terraform\]$/],
    [["infra/main.tf.json", "Pulumi.yaml"], [], /\[no-terraform\]$/],
    [["infra/main.tf", "infra/main.tofu"], [], /no `tofu` on PATH/],
    [["infra/main.tf", "infra/terragrunt.hcl"], [], /`terragrunt show -json plan > plan.json`/],
    [["infra/main.tf", "infra/Pulumi.yaml"], [], /\[no-pulumi\]$/],
    [["infra/main.tf", "infra/Pulumi.yaml"], ["--engine", "terraform"], /no `terraform` on PATH/],
    [["infra/notes.md", "Pulumi.yaml"], [], /\[no-pulumi\]$/],
    [["infra/prod/main.tf"], [], /For Terraform, give the root module's folder in --cwd/],
    [["infra/Pulumi.yaml"], ["--var", "a=b"], /--var and --var-file are for Terraform/],
  ] as const)("chooses the engine for %s %s", async ([files, flags, expected]) => {
    const cwd = await scratchFolder();
    await writeFiles(cwd, Object.fromEntries(files.map((file) => [file, ""])));
    const { stderr, exitCode } = await mlsched([command, "--cwd", "infra", ...flags], { cwd, env: { PATH: cwd } });
    expect([exitCode, stderr]).toEqual([1, expect.stringMatching(expected)]);
  });
});

const plan = terraformPlan();

test.for([
  ["on two lines", `${plan}\n${plan}\n`],
  ["with nothing between them", plan + plan],
  ["with a prefix on each line", `10:00 STDOUT [a] tofu: ${plan}\n10:00 STDOUT [b] tofu: ${plan}`],
  ["in a list", `[${plan},${plan}]`],
  ["from Pulumi", released(SAME) + released(SAME)],
])("two plans %s are named as two plans", async ([, input]) => {
  const { stderr, exitCode } = await mlsched(["review", "-"], { input });
  expect(stderr).toMatch(/has 2 plans.*Save each plan in its own file.*\[not-a-plan\]$/s);
  expect(exitCode).toBe(1);
});

describe("size", () => {
  const nested = (depth: number, open: string, close: string) => `${open.repeat(depth)}{}${close.repeat(depth)}`;
  const withModules = {
    state: (depth: number) => `"prior_state":{"values":{"root_module":${nested(depth, '{"child_modules":[', "]}")}}}`,
    configuration: (depth: number) =>
      `"configuration":{"root_module":${nested(depth, '{"module_calls":{"m":{"module":', "}}}")}}`,
  };

  test.for(["state", "configuration"] as const)(
    "160 nested modules in the %s are read, and 20,000 are refused",
    async (part) => {
      const run = (depth: number) =>
        mlsched(["review", "-"], { input: `${plan.slice(0, -1)},${withModules[part](depth)}}` });
      expect(await run(160)).toMatchObject({ exitCode: 0 });
      expect(await run(20_000)).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/\[plan-too-large\]$/) });
    },
  );

  test("a resource name of 1 MB is refused in a short message", async () => {
    const input = released(SAME).replace(/(OnDemandConfig::)/g, `$1${"a".repeat(1e6)}`);
    const { stderr, exitCode } = await mlsched(["review", "-", "--offline"], { input });
    expect(stderr).toMatch(/^.{1,400}\[too-long\]$/s);
    expect(exitCode).toBe(1);
  });

  const keys = Array.from({ length: 100_000 }, (_, index) => [`key${index}`, 1]);

  test.for([
    ["100,000 keys in YAML", keys.map((pair) => pair.join(": ")).join("\n"), "over 1000 different keys"],
    ["100,000 keys in JSON", JSON.stringify(Object.fromEntries(keys)), "over 1000 different keys"],
    ["a name of 1 MB", `workspaces: [{ name: ${"a".repeat(1e6)} }]`, `${LIMITS.addressLength} characters`],
  ])("a fleet file with %s is refused in a short message", async ([, fleet, problem]) => {
    const cwd = await scratchFolder();
    await writeFiles(cwd, { "fleet.yaml": fleet! });
    const { stderr, exitCode } = await mlsched(["sandbox", "--fleet", "fleet.yaml"], { cwd });
    expect(stderr.length).toBeLessThan(1000);
    expect(stderr).toContain(problem);
    expect(exitCode).toBe(1);
  });
});
