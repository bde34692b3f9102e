import { expect, test } from "vitest";
import { minuteOf } from "../../provider/core/time.js";
import { importScope } from "../../provider/live/import/imported.js";
import { renderImport } from "../../provider/reports/formats/index.js";
import { typescriptProgram } from "../../provider/reports/formats/typescript.js";
import { compile } from "../../provider/resources/plan.js";
import { backendOn } from "../backends/h2o/demo.js";
import { type TestSandbox, testSandbox } from "../support/sandbox.js";

const NOW = "2027-03-24T10:00Z";
const now = minuteOf(new Date(NOW));
const office = { name: "office", startCron: "0 9 * * 1-5", endCron: "0 17 * * 1-5" };

async function importOn(sandbox: TestSandbox, workspace = "fraud") {
  const backend = backendOn(sandbox);
  return importScope({ backend, scope: await backend.scope(workspace) }, { now, progress() {} });
}

test.each([
  { days: "mon-fri", opensAt: "09:00", closesAt: "17:00" },
  { days: "mon-thu", opensAt: "20:00", closesAt: "07:00" },
  { days: "daily", opensAt: "19:00", closesAt: "10:00" },
  { opensAt: "fri 20:00", closesAt: "mon 07:00" },
  { days: "daily", opensAt: "00:00", closesAt: "24:00" },
])("the pieces of %j come back as that window", async (times) => {
  const sandbox = await testSandbox({ now: NOW });
  const inputs = { timezone: "Europe/Berlin", windows: [{ name: "quiet", ...times, desiredReplicas: 0 }] };
  const { windows } = compile("DeploymentSchedule", inputs, "h2o", now);
  sandbox.setDeploymentSchedule({ deployment: "scorer-gpu", windows });
  const { resources } = await importOn(sandbox);
  expect(resources.map((one) => one.inputs)).toEqual([
    { workspace: "fraud", deployment: "scorer-gpu", adopt: true, ...inputs },
  ]);
});

test("windows that no weekly window compiles to stay as the server has them", async () => {
  const sandbox = await testSandbox({ now: NOW });
  const windows = [
    { name: "month-end", startCron: "0 9 28-31 * *", endCron: "0 17 28-31 * *", desiredReplicas: 4 },
    { name: "night", startCron: "0 20 * * *", endCron: "59 23 * * *", desiredReplicas: 0 },
    { name: "night-part2", startCron: "0 0 * * *", endCron: "0 7 * * *", desiredReplicas: 0 },
  ];
  sandbox.setDeploymentSchedule({ deployment: "scorer-gpu", windows });
  expect((await importOn(sandbox)).resources).toMatchObject([{ inputs: { windows }, problems: [] }]);
});

test("a name that leads to two things gives way to an id", async () => {
  const sandbox = await testSandbox({ now: NOW });
  const schedule = { windows: [{ ...office, desiredReplicas: 3 }] };
  const { id } = sandbox.addWorkspace({ name: "fraud" });
  const twins = [1, 2].map(() => sandbox.addDeployment({ workspace: id, name: "my model", schedule }));
  const { resources } = await importOn(sandbox, id);
  expect(resources.map(({ name }) => name)).toEqual(["my-model", "my-model-2"]);
  expect(resources.map(({ inputs }) => inputs.workspace)).toEqual([id, id]);
  expect(resources.map(({ inputs }) => inputs.deployment).sort()).toEqual(twins.map((twin) => twin.id).sort());
});

test("a schedule with a deleted target is a comment that says why", async () => {
  const sandbox = await testSandbox({ now: NOW });
  sandbox.setEndpointSchedule({ endpoint: "score", windows: [{ ...office, target: "scorer-gpu" }] });
  sandbox.deleteDeployment({ deployment: "scorer-gpu" });
  const [, ...lines] = typescriptProgram(await importOn(sandbox))
    .split("\n")
    .filter(Boolean);
  expect(lines.filter((line) => !line.startsWith("// "))).toEqual([]);
  expect(lines.join("\n")).toMatch(/"office" routes to .*deleted[\s\S]*new mlsched.EndpointSchedule/);
});

test("a workspace with no schedules says so", async () => {
  expect(typescriptProgram(await importOn(await testSandbox()))).toContain('// "fraud" has no schedules.');
});

test("the JSON keeps a name, and passes on no control character", async () => {
  const sandbox = await testSandbox({ now: NOW });
  const name = "a\u009b31m\u202eb";
  sandbox.addDeployment({ name, schedule: { windows: [{ ...office, desiredReplicas: 3 }] } });
  const json = renderImport(await importOn(sandbox), "json");
  expect(json.replaceAll("\n", "")).not.toMatch(/\p{C}/u);
  expect(JSON.parse(json).resources[0].inputs.deployment).toBe(name);
});
