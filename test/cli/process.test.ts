// What only a real process shows. Other tests run the commands in process, and test/sandbox has the signals.
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { spawnMlsched } from "../support/cli.js";
import { projectFile } from "../support/docs.js";
import { scratchFolder } from "../support/package.js";
import { testSandbox } from "../support/sandbox.js";

const STATUS = ["status", "--workspace", "fraud", "--format", "json"];

test("review reads a plan from standard input, and writes a file relative to the current folder", async () => {
  const cwd = await scratchFolder();
  const input = projectFile("test/compat/fixtures/3b28c52/h2o/pulumi-plan-same.json");
  const result = await spawnMlsched(["review", "-", "--offline", "--output", "review.json"], { cwd, input });
  expect(result).toMatchObject({ stdout: "", stderr: "" });
  expect(await readdir(cwd)).toEqual(["review.json"]);
});

test.each(["review", "drift"])("%s exits with 1 and one line when standard input is not a plan", async (command) => {
  const stderr = expect.stringMatching(/^error: .*\[not-a-plan\]$/);
  expect(await spawnMlsched([command, "-"], { input: "{}" })).toMatchObject({ exitCode: 1, stdout: "", stderr });
});

test("TZ is the default time zone", async () => {
  const env = { ...(await testSandbox()).env, TZ: "Asia/Tokyo" };
  const { stdout, exitCode } = await spawnMlsched([...STATUS, "--at", "2027-01-05 17:30"], { env });
  expect([exitCode, JSON.parse(stdout).at]).toEqual([0, "2027-01-05T17:30:00+09:00"]);
});

test("a closed pipe is not an error", async () => {
  const running = spawnMlsched(STATUS, { env: (await testSandbox()).env });
  running.stdout.destroy();
  expect(await running).toMatchObject({ exitCode: 0, stderr: "" });
});

test("import prints the program to standard output, and its warning to standard error", async () => {
  const sandbox = await testSandbox();
  sandbox.setOnDemand({ deployment: "explainer", idleTimeout: "15m" });
  sandbox.setDeploymentSchedule({ deployment: "scorer-gpu", enabled: true, windows: [], force: true });
  expect(await spawnMlsched(["import", "--workspace", "fraud"], { env: sandbox.env })).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(/^new mlsched\.OnDemandConfig\("explainer/m),
    stderr: expect.stringMatching(/^warning: 1 of 2 /),
  });
});

test("terraform install copies the provider under the current folder", async () => {
  const cwd = await scratchFolder();
  const { exitCode, stdout } = await spawnMlsched(["terraform", "install"], { cwd });
  expect([exitCode, stdout]).toEqual([0, expect.stringContaining("required_providers")]);
  const files = await readdir(join(cwd, "terraform.d"), { recursive: true });
  expect(files).toContainEqual(expect.stringMatching(/terraform-provider-mlsched_.*\.zip$/));
});

test("a command's help has an example, and loads none of the reports", async () => {
  const { exitCode, stdout, stderr } = await spawnMlsched(["review", "--help"], { env: { NODE_DEBUG: "module" } });
  expect([exitCode, stdout]).toEqual([0, expect.stringContaining("mlsched review plan.json")]);
  expect(stderr).toMatch(/load ".*commander/);
  expect(stderr).not.toMatch(/load ".*(provider.(review|reports).|luxon|zod)/);
});
