import { expect, test } from "vitest";
import { mlsched } from "../support/cli.js";
import { freezeClock, setChildClock } from "../support/clock.js";
import { fencedBlocks } from "../support/docs.js";
import { createStack } from "../support/pulumi.js";
import { testSandbox } from "../support/sandbox.js";
import { quotedOutput } from "./pages.js";

const PAGE = "docs/on-call.md";
const APPLIED = "2027-01-04T15:00Z";
const NOW = "2027-01-05T03:00Z";
const program = `new mlsched.DeploymentSchedule("cpu", {
  workspace: "fraud",
  deployment: "scorer-cpu",
  windows: [{ name: "night", days: "daily", opensAt: "01:00", closesAt: "06:00", desiredReplicas: 0 }],
});`;

test("the commands of the on-call page find an outage, and end it", async () => {
  const sandbox = await testSandbox({ now: APPLIED });
  const stack = await createStack({ env: sandbox.env });
  setChildClock(stack.env, APPLIED);
  await stack.program(program);
  await stack.up();
  sandbox.advanceClock({ to: NOW });
  setChildClock(stack.env, NOW);
  freezeClock(NOW);
  const run = (line: string) => {
    const [tool, ...args] = line
      .trim()
      .match(/"[^"]*"|\S+/g)!
      .map((word) => word.replaceAll('"', ""));
    return tool === "pulumi"
      ? stack.run(args)
      : mlsched(args, { env: { ...stack.env, COLUMNS: "120" }, cwd: stack.directory });
  };
  const [status, earlier, start, reroute, drift, restore, fix, ...untested] = fencedBlocks(PAGE, "sh");
  const lastSteps = fix!.trim().split("\n");
  expect(untested).toEqual([]);
  const aMinuteLater = () => {
    const { now } = sandbox.advanceClock({ by: "1m" });
    freezeClock(now);
    setChildClock(stack.env, now);
  };

  expect((await sandbox.score("score")).status).toBe(503);
  expect((await run(status!)).stdout).toMatch(quotedOutput(fencedBlocks(PAGE, "text")[0]!));
  expect((await run(earlier!)).stdout).toMatch(/01:30.*scorer-cpu +Active: off/s);
  expect(await run(lastSteps.at(-1)!)).toMatchObject({ exitCode: 2 });

  expect(await run(drift!)).toMatchObject({ exitCode: 0 });
  const applied = sandbox.deployment("scorer-cpu").schedule!.windows;
  sandbox.setDeploymentSchedule({ deployment: "scorer-cpu", windows: [{ ...applied[0]!, endCron: "0 9 * * *" }] });

  expect(await run(start!)).toMatchObject({ exitCode: 0 });
  aMinuteLater();
  expect((await sandbox.score("score")).status).toBe(200);
  expect(await run(reroute!)).toMatchObject({ exitCode: 0 });
  aMinuteLater();
  expect(sandbox.endpoint("score").effectiveTarget).toBe("scorer-gpu");

  expect(await run(drift!)).toMatchObject({ exitCode: 2, stdout: expect.stringContaining("It last changed on") });
  expect(await run(restore!)).toMatchObject({ exitCode: 0 });
  expect(await run(drift!)).toMatchObject({ exitCode: 0 });
  expect(sandbox.deployment("scorer-cpu").effectiveReplicas).toBe(2);

  const [context, added] = fencedBlocks(PAGE, "diff")[0]!
    .split("\n")
    .map((line) => line.slice(1));
  await stack.program(program.replace(context!, `${context}\n${added}`));
  for (const step of lastSteps) {
    expect(await run(step), step).toMatchObject({ exitCode: 0 });
    aMinuteLater();
    expect((await sandbox.score("score")).status, step).toBe(200);
  }
  expect(sandbox.endpoint("score").effectiveTarget).toBe("scorer-cpu");
  expect(sandbox.deployment("scorer-cpu").schedule).toMatchObject({ enabled: false, windows: applied });
});
