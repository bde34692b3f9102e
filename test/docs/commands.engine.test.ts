import { chmod, mkdir, readFile, symlink } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { execa } from "execa";
import { beforeAll, beforeEach, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { CLI } from "../support/cli.js";
import { setChildClock } from "../support/clock.js";
import { fencedBlocks, projectFile } from "../support/docs.js";
import { createStack, type Stack } from "../support/pulumi.js";
import { sharedSandbox } from "../support/sandbox.js";
import { quotedOutput } from "./pages.js";

const PAGE = "docs/commands.md";
const [program] = fencedBlocks(PAGE, "ts");
const [drift, status, importing] = fencedBlocks(PAGE, "sh");
const [driftOutput, statusOutput] = fencedBlocks(PAGE, "text");

const NOW = "2027-01-01T12:00Z";
const sandbox = sharedSandbox({ now: NOW });
let stack: Stack;
let bin: string;

beforeAll(async () => {
  stack = await createStack({ env: sandbox.env });
  await stack.program(program.replace(/^import .*/, ""));
  await stack.up();
  bin = join(stack.directory, "node_modules/.bin");
  await mkdir(bin);
  await symlink(CLI, join(bin, "mlsched"));
  // The page says that these commands need only read access.
  sandbox.configure({ access: "read" });
});

beforeEach(() => closeWindowAt(17));

/** Sets the end of the window on the server. The program has 17. */
function closeWindowAt(hour: number) {
  const windows = [{ name: "day", startCron: "0 9 * * 1-5", endCron: `0 ${hour} * * 1-5`, target: "scorer-gpu" }];
  sandbox.setEndpointSchedule({ endpoint: "score", windows });
}

/** Runs a script in the same way as a GitHub Actions step. */
function shell(script: string, more = {}) {
  const env = { ...stack.env, PATH: bin + delimiter + stack.env.PATH, npm_config_update_notifier: "false", ...more };
  // A command compares what the server is doing with its own clock.
  setChildClock(env, NOW);
  return execa("bash", ["-ec", script], {
    cwd: stack.directory,
    env,
    extendEnv: false,
    reject: false,
    stripFinalNewline: false,
  });
}

function step(workflow: string, name: string): string {
  const { jobs } = parse(projectFile(`examples/github-actions/${workflow}.yml`));
  return jobs[workflow].steps.find((each) => each.name === name).run;
}

const written = (name: string) => readFile(join(stack.directory, name), "utf8");

test("status and import print what the page shows", async () => {
  expect((await shell(status)).stdout).toBe(statusOutput);
  expect((await shell(importing)).stdout).toBe(program);
});

test("the review workflow posts the review, or a comment that the review could not run", async () => {
  await stack.write({
    "node_modules/.bin/gh": '#!/bin/sh\n[ "$1 $2 $3 $4" = "pr comment 7 --body-file" ] && cat "$5"\n',
  });
  await chmod(join(bin, "gh"), 0o755);
  const comment = async () => (await shell(step("review", "Comment"), { NUMBER: "7" })).stdout;
  expect((await shell(step("review", "Review"), { PULUMI_STACK: "test" })).exitCode).toBe(0);
  expect(await comment()).toMatch(/^## Schedule review/);
  expect((await shell(step("review", "Review"), { PULUMI_STACK: "absent" })).exitCode).toBe(1);
  expect(await comment()).toContain("could not run");
});

test("the workflows follow the policy of the base branch, which a pull request cannot delete or spoil", async () => {
  const temp = join(stack.directory, "runner");
  await stack.write({
    "mlsched-policy.yaml":
      "version: 1\nrules: [{ name: awake, workspace: fraud, deployment: explainer, minReplicas: 1 }]",
    "runner/env": "",
  });
  const env = {
    PULUMI_STACK: "test",
    RUNNER_TEMP: temp,
    GITHUB_ENV: join(temp, "env"),
    GITHUB_STEP_SUMMARY: "nightly.md",
  };
  const job = (workflow: string, name: string) =>
    shell(
      [step(workflow, "Policy"), 'export $(cat "$GITHUB_ENV"); : > "$GITHUB_ENV"', step(workflow, name)].join("\n"),
      env,
    );
  expect((await job("drift", "Drift")).exitCode).toBe(2);
  expect(await written("nightly.md")).toMatch(/below\\?-minimum/);

  const commit = "git -c user.name=test -c user.email=test@example.com commit -qm";
  await shell(
    `git init -q; git add mlsched-policy.yaml; ${commit} base; git rm -q mlsched-policy.yaml; ${commit} change`,
  );
  expect((await job("review", "Review")).exitCode).toBe(2);
  expect(await written("review.md")).toMatch(/below\\?-minimum/);

  await stack.write({
    "mlsched-policy.yaml": "version: 1\nrules: [{ name: typo, workspace: fraud, deployment: none, minReplicas: 1 }]",
  });
  await shell(`git add mlsched-policy.yaml; ${commit} typo`);
  expect((await job("review", "Review")).exitCode).toBe(2);
  expect(await written("review.md")).toMatch(/unmatched\\?-rule/);
});

describe("after an edit on the server", () => {
  beforeEach(() => closeWindowAt(19));

  test("drift prints what the page shows", async () => {
    const { stdout, exitCode } = await shell(drift);
    expect(stdout).toMatch(quotedOutput(driftOutput));
    expect(exitCode).toBe(2);
  });

  test("the nightly workflow fails and puts the report in the job summary", async () => {
    const { exitCode } = await shell(step("drift", "Drift"), {
      PULUMI_STACK: "test",
      GITHUB_STEP_SUMMARY: "summary.md",
    });
    expect(exitCode).toBe(2);
    expect(await written("summary.md")).toMatch(/^## Drift in 1 of 2 resources/);
  });

  test("the script for other CI systems reports drift and a failed check differently", async () => {
    const [script] = fencedBlocks("docs/ci.md", "sh");
    expect(await shell(script)).toMatchObject({ exitCode: 0, stdout: "Drift: see drift.json\n" });
    expect(JSON.parse(await written("drift.json")).verdict).toBe("drift");
    expect(await written("review.html")).toContain("<html");
    // Without a token, the review would stop the script first.
    const onlyDrift = script!.replace(/^mlsched review .*/m, "");
    expect(await shell(onlyDrift, { H2O_CLOUD_CLIENT_PLATFORM_TOKEN: "" })).toMatchObject({
      exitCode: 1,
      stdout: "Could not tell\n",
    });
  });
});
