import { readdir, rm } from "node:fs/promises";
import { execa } from "execa";
import { expect, test } from "vitest";
import { pluginFolder } from "../frontends/plugin/versions.js";
import { setChildClock } from "../support/clock.js";
import { createStack } from "../support/pulumi.js";
import { standalone } from "../support/release.js";
import { appliedSandbox, REPORT_TIME, storedFor } from "./release.js";

test("a stack that 2bb56f7 applied moves to the standalone program with no change and no write", async () => {
  const sandbox = await appliedSandbox("2bb56f7");
  const stack = await createStack({ env: sandbox.env });
  await stack.usePlugin();
  await execa(standalone, ["pulumi", "install"], { env: stack.env, extendEnv: false });
  setChildClock(stack.env, REPORT_TIME);
  await stack.program(storedFor(sandbox, "h2o/program.js", "2bb56f7"));
  await stack.importState(storedFor(sandbox, "h2o/plugin-state.json", "2bb56f7"));
  for (const c of [["preview"],["preview","--refresh"],["up","--skip-preview"],["refresh","--skip-preview"]]) {
  const r = await stack.run([...c,"--expect-no-changes"]); console.log(c, r.exitCode, r.output.slice(-900)); }
  expect(sandbox.writes()).toEqual([]);
});
