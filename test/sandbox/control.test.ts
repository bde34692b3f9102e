import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { defaultSettings } from "../../provider/sandbox/settings.js";
import { answerTo, type TestSandbox, testSandbox } from "../support/sandbox.js";
import { cpu, monday, peak } from "./demo.js";

const post = (sandbox: TestSandbox, command: string, body: object | string = {}) =>
  answerTo(`${sandbox.url}/sandbox/${command}`, {
    method: "POST",
    body: typeof body === "string" ? body : JSON.stringify(body),
  });

test("the control API builds, edits and reads a fleet over HTTP, and bypasses faults and the request log", async () => {
  const sandbox = await testSandbox({ now: monday("12:00") });
  const routing = { enabled: true, windows: [{ ...peak, desiredReplicas: undefined, target: "model" }] };
  const steps = {
    addFault: { fault: "hang", times: "always" },
    addWorkspace: { name: "churn" },
    updateWorkspace: { workspace: "churn", name: "retention" },
    addDeployment: { workspace: "retention", name: "model", replicas: 3 },
    addEndpoint: { workspace: "retention", name: "predict" },
    setDeploymentSchedule: { deployment: "model", windows: [peak] },
    setOnDemand: { deployment: "model", idleTimeout: "1h30m" },
    setEndpointSchedule: { endpoint: "predict", ...routing },
    updateEndpoint: { endpoint: "predict", name: "forecast" },
    deleteEndpoint: { endpoint: "score" },
  };
  for (const [command, body] of Object.entries(steps))
    expect((await post(sandbox, command, body)).status, command).toBe(200);
  expect((await post(sandbox, "getWorkspace", { workspace: "retention" })).body).toMatchObject({
    deployments: [{ name: "model", replicas: 3, effectiveReplicas: 4, onDemand: { idleTimeout: "5400s" } }],
    endpoints: [
      { name: "forecast", path: "predict", effectiveTarget: "model", schedule: JSON.parse(JSON.stringify(routing)) },
    ],
  });

  expect((await post(sandbox, "clearEndpointSchedule", { endpoint: "predict" })).body.effectiveTarget).toBeNull();
  await post(sandbox, "clearDeploymentSchedule", { deployment: "model" });
  expect((await post(sandbox, "clearOnDemand", { deployment: "model" })).body).toMatchObject({
    schedule: null,
    onDemand: null,
  });
  expect((await post(sandbox, "getWorkspace")).body.endpoints).toEqual([]);
  expect((await post(sandbox, "getRequests")).body.requests).toEqual([]);
});

test.each([
  ["constructor", {}, 404, /^send a POST to .* one of: getClock, /],
  ["getClock", "{", 400, /^the body is not JSON: /],
  ["getClock", " ".repeat(4 * 1024 * 1024 + 1), 400, /^the body is over the limit of 4 MB$/],
  ["getDeployment", { deployment: "scorer" }, 404, /^there is no deployment "scorer"; try scorer-cpu, /],
  ["getDeployment", { deployment: "explainer" }, 400, /^more than one deployment is called "explainer"/],
  ["setClock", { to: "2027-01-04T09:00" }, 400, /^to: expected a time with its offset/],
  ["setClock", { to: "2027-02-30T09:00Z" }, 400, /^to: expected a time with its offset/],
  ["advanceClock", {}, 400, /^give either "by" or "to"$/],
  ["advanceClock", { to: monday("11:00") }, 400, /^advanceClock moves forward .* use setClock$/],
  ["advanceClock", { to: "2030-01-01T00:00Z" }, 400, /^advanceClock moves forward by at most 400 days/],
  ["configure", { ondemand: false }, 400, /^unknown key "ondemand"; valid keys: .*onDemand/],
  ["addFault", { fault: "hang", path: "(" }, 400, /^path: Invalid regular expression/],
  [
    "addWorkspace",
    { name: "half", deployments: [{ name: "a" }], endpoints: [{ name: "e", target: "b" }] },
    404,
    /^workspace "half": endpoint "e": there is no deployment "b"/,
  ],
])("%s refuses bad input (%#), and changes nothing", async (command, body, status, message) => {
  const sandbox = await testSandbox({ now: monday("12:00") });
  sandbox.addDeployment({ name: "explainer" });
  expect(await post(sandbox, command, body)).toMatchObject({
    status,
    body: { code: status === 404 ? 5 : 3, message: expect.stringMatching(message) },
  });
  expect((await sandbox.api("GET", "workspaces/-/deployments:count")).body.count).toBe("4");
  expect(sandbox.getClock().now).toBe(monday("12:00:00.000"));
});

test("a deployment's reply has its passphrase as plain text", async () => {
  const sandbox = await testSandbox();
  const { security } = (await sandbox.api("GET", cpu)).body.deployment;
  expect(security.passphrase.passphrase).toBe(sandbox.deployment("scorer-cpu").passphrase);
});

test("the manual lists every command, and every setting with its default", async () => {
  const manual = readFileSync("docs/sandbox.md", "utf8");
  const { message } = (await post(await testSandbox(), "help")).body;
  for (const command of message.split(": ")[1].split(", ")) expect(manual).toContain(`\`${command}\``);
  const section = manual.slice(manual.indexOf("## Settings"), manual.indexOf("## Faults"));
  const rows = [...section.matchAll(/^\| `(\w+)` \| `(.+?)` \|/gm)];
  expect(Object.fromEntries(rows.map(([, name, value]) => [name, parse(value!)]))).toEqual(defaultSettings);
});
