import { mkdir, symlink } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { execa } from "execa";
import ts from "typescript";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { CLI, mlsched } from "../support/cli.js";
import { fencedBlocks, projectFile } from "../support/docs.js";
import { createStack } from "../support/pulumi.js";
import { gpu, startYear, testDates } from "./scenarios.js";

async function start(env: NodeJS.ProcessEnv) {
  const stack = await createStack({ env });
  return {
    stack,
    env: stack.env,
    declare: (declarations) => stack.declare(declarations),
    apply: () => stack.up(),
    applyWithRefresh: () => stack.up(["--refresh"]),
    plan: () => stack.plan(),
    validUntil: async (name: string) => (await stack.state())[name].outputs.validUntil,
    async adoptImported() {
      const { stdout } = await mlsched(["import", "--workspace", "fraud"], { env });
      expect(stdout).toMatch(/^new mlsched.*exceptions: \[.*"2027-12-24\.\.2027-12-26"/ms);
      const { NODE_OPTIONS, TEST_CLOCK_SHIFT } = stack.env;
      const other = await createStack({ env: { ...env, NODE_OPTIONS, TEST_CLOCK_SHIFT } });
      await other.write({ "index.js": ts.transpile(stdout, { module: ts.ModuleKind.CommonJS }) });
      await other.up();
    },
  };
}

testDates(start);

test("the renewal workflow renews what is due, and applies nothing while there is other drift", async () => {
  const { engine, sandbox, goTo, writesOf } = await startYear(start);
  const { stack } = engine;
  const bin = join(stack.directory, "node_modules/.bin");
  await mkdir(bin);
  await symlink(CLI, join(bin, "mlsched"));
  const { steps } = parse(projectFile("examples/github-actions/renew.yml")).jobs.renew;
  const env = () => ({ ...stack.env, STACK: "test", PATH: [bin, stack.env.PATH].join(delimiter) });
  const workflow = () =>
    execa("bash", ["-ec", steps.at(-1).run], { cwd: stack.directory, env: env(), extendEnv: false });
  await stack.declare([gpu()]);
  await stack.up();
  const first = await engine.validUntil("gpu");

  goTo("2027-11-01T03:00");
  await stack.declare([
    gpu(),
    { type: "OnDemandConfig", name: "new", args: { workspace: "fraud", deployment: "explainer" } },
  ]);
  expect(await writesOf(() => expect(workflow()).rejects.toThrow("other drift"))).toBe(0);

  await stack.declare([gpu()]);
  expect(await writesOf(workflow)).toBe(1);
  expect((await engine.validUntil("gpu")) > first).toBe(true);
  expect(await writesOf(workflow)).toBe(0);
  expect(sandbox.deployment("explainer").onDemand).toBeFalsy();
});

test("the manual's schedule stops on its holidays, and is raised for its launch", async () => {
  const { engine, countAt } = await startYear(start);
  await engine.stack.program(fencedBlocks("docs/exceptions.md", "ts")[0]!);
  await engine.apply();
  const times = ["2027-03-25T12:00", "2027-03-26T12:00", "2027-11-25T21:59", "2027-11-28T03:00", "2027-11-29T06:00"];
  expect(times.map(countAt)).toEqual([2, 0, 0, 8, 0]);
});
