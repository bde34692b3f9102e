import { readdir } from "node:fs/promises";
import { execa } from "execa";
import { expect, test } from "vitest";
import { pluginFolder } from "../frontends/plugin/versions.js";
import { setChildClock } from "../support/clock.js";
import { createStack } from "../support/pulumi.js";
import { standalone } from "../support/release.js";
import { appliedSandbox, REPORT_TIME, storedFor } from "./release.js";

// The old plugin is not installed, as on a new runner. So the refresh comes after the first `pulumi up`.
test("a stack that 2bb56f7 applied moves to the standalone program with no change and no write", async () => {
  const sandbox = await appliedSandbox("2bb56f7");
  const stack = await createStack({ env: sandbox.env });
  await stack.usePlugin();
  await execa(standalone, ["pulumi", "install"], { env: stack.env, extendEnv: false });
  expect(await readdir(pluginFolder(stack))).not.toContain("plugin.cjs");
  const clock: NodeJS.ProcessEnv = {};
  setChildClock(clock, REPORT_TIME);
  Object.assign(stack.env, { MLSCHED_NODE: clock.NODE_OPTIONS, TEST_CLOCK_SHIFT: clock.TEST_CLOCK_SHIFT });
  await stack.program(storedFor(sandbox, "h2o/program.js", "2bb56f7"));
  await stack.importState(storedFor(sandbox, "h2o/plugin-state.json", "2bb56f7"));

  for (const run of [stack.up, stack.refresh, stack.preview]) {
    const { steps } = await run.call(stack, ["--expect-no-changes", "--diff"]);
    expect(Object.values(steps)).toEqual(Array(13).fill("same"));
  }
  expect(sandbox.requests()).not.toEqual([]);
  expect(sandbox.writes()).toEqual([]);
});
