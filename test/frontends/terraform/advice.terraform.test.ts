import { dirname } from "node:path";
import { expect, test } from "vitest";
import { testSandbox } from "../../support/sandbox.js";
import { hcl } from "./hcl.js";
import { Module, terraformProgram } from "./module.js";

const office = { days: "mon-fri", opensAt: "09:00", closesAt: "17:00" };

test("Terraform gives the same advice in its own names, and a review in its folder shows the errors", async () => {
  const windows = [
    { ...office, timezone: "Asia/Bangalore" },
    { ...office, timezone: "EST" },
    { ...office, opensAt: "9:00", closesAt: "5:00" },
    { startCron: "0 20 * * 0", endCron: "0 8 * * 0", timezone: "UTC" },
    { ...office, name: "a".repeat(1e6) },
  ].map((window, index) => ({ name: `w${index}`, desiredReplicas: 0, ...window }));
  const module = await Module.create();
  const args = { workspace: "fraud", deployment: "gpu", windows };
  await module.write(hcl([{ type: "DeploymentSchedule", name: "gpu", args }]));
  const said = (await module.validate()).map(({ severity, summary, detail }) => `${summary} ${severity}: ${detail}`);
  expect(said.sort()).toEqual([
    expect.stringMatching(/^window\[0\].*\[unknown-zone\] error: [^"]*$/),
    expect.stringMatching(/^window\[1\].*\[fixed-offset-zone\] warning: Write "America\/New_York"/),
    expect.stringMatching(/^window\[2\].*\[twelve-hour-time\] warning: .*"17:00"/),
    expect.stringMatching(/^window\[3\].*error: .*opens_at = "sun 20:00", closes_at = "sun 08:00"/),
    expect.stringMatching(/^window\[4\]\.name.{1,200}\[too-long\] error: .{1,200}$/),
  ]);

  module.env.PATH = `${dirname(await terraformProgram())}:${module.env.PATH}`;
  const { stderr } = await module.mlsched("review");
  expect(stderr.match(/main.tf:\d+, .*window\[\d\]/g)).toHaveLength(3);
});

test("one plan shows the offline faults of all resources, and the next one those that need the server", async () => {
  const module = await Module.create((await testSandbox()).env);
  const codes = async (...faults: object[]) => {
    const resources = faults.map((fault, index) => ({
      type: "DeploymentSchedule",
      name: `r${index}`,
      args: { workspace: "fraud", deployment: `nowhere-${index}`, windows: [window], ...fault },
    }));
    await module.write(hcl(resources));
    return (await module.fail("plan")).match(/\[[a-z-]+\]/g)!.sort();
  };
  const window = { name: "day", ...office, desiredReplicas: 2 };
  const onServer = [{}, { workspace: "nowhere" }];
  const offline = [{ timezone: "Mars/Olympus" }, { windows: [{ ...window, desiredReplicas: -1 }] }, { timezone: "x" }];
  expect(await codes(...offline, ...onServer)).toEqual(["[bad-count]", "[unknown-zone]", "[unknown-zone]"]);
  expect(await codes(...onServer)).toEqual(["[unknown-deployment]", "[unknown-scope]"]);
});
