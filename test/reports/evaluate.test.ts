import { expect, test } from "vitest";
import { mlsched } from "../support/cli.js";

// python/tests has the rest, through the wheel.

const evaluate = (request: object) => mlsched(["evaluate"], { input: JSON.stringify(request) });
const minute = (time: string) => Date.parse(time) / 60_000;

test("a request of version 1 gives each count from its first minute, and null for a count that is not known", async () => {
  const windows = [{ name: "day", days: "daily", opensAt: "09:00", closesAt: "17:00", desiredReplicas: 2 }];
  const inputs = { workspace: "fraud", deployment: "gpu", windows };
  const resources = [{ type: "mlsched:index:DeploymentSchedule", name: "gpu", inputs }];
  const from = minute("2020-01-01T00:00Z");
  const { stdout } = await evaluate({ version: 1, ask: "timelines", resources, deployments: {}, endpoints: {}, from });
  const { version, timelines } = JSON.parse(stdout);
  expect([version, timelines[0].slice(0, 3)]).toEqual([
    1,
    [
      [from, null, null],
      [minute("2020-01-01T09:00Z"), 2, 2],
      [minute("2020-01-01T17:00Z"), null, null],
    ],
  ]);
});

test("there is no count for a window that a preview would refuse because of a clock change", async () => {
  const windows = [{ name: "night", days: "sun", opensAt: "02:15", closesAt: "02:45", desiredReplicas: 2 }];
  const answerIn = async (timezone: string) => {
    const inputs = { workspace: "fraud", deployment: "gpu", timezone, windows };
    const resources = [{ type: "mlsched:index:DeploymentSchedule", name: "gpu", inputs }];
    const program = { resources, deployments: {}, endpoints: {} };
    const { stdout } = await evaluate({ version: 1, ask: "timelines", ...program, from: minute("2027-01-01T00:00Z") });
    return JSON.parse(stdout);
  };
  expect((await answerIn("Europe/Berlin")).errors).toMatchObject([{ code: "clock-change", resource: "gpu" }]);
  expect((await answerIn("UTC")).timelines).toHaveLength(1);
});

test("a request of another version is refused", async () => {
  const { exitCode, stdout, stderr } = await evaluate({ version: 2, ask: "call", token: "", inputs: {} });
  expect([exitCode, stdout]).toEqual([1, ""]);
  expect(stderr).toMatch(/version: .*\[bad-request\]$/);
});
