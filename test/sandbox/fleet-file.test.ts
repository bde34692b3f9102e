import { randomUUID } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { parse } from "yaml";
import { startSandbox } from "../../provider/sandbox/index.js";
import { testSandbox } from "../support/sandbox.js";
import { monday } from "./demo.js";

const folder = mkdtempSync(join(tmpdir(), "mlsched-fleet-"));
afterAll(() => rmSync(folder, { recursive: true }));

function saved(content: string | Buffer) {
  const file = join(folder, `${randomUUID()}.yaml`);
  writeFileSync(file, content);
  return file;
}

const example = readFileSync("examples/fleet.yaml", "utf8");

test.each([
  ["unchanged", example],
  ["as JSON", JSON.stringify(parse(example), null, "\t")],
  ["with CR line ends", example.replaceAll("\n", "\r")],
  ["from Windows", `\uFEFF${example.replaceAll("\n", "\r\n")}`],
])("the example fleet loads %s, and its GPU is warm when traffic reaches it", async (_, text) => {
  const sandbox = await testSandbox({ fleet: saved(text), now: monday("07:00") });
  expect(sandbox.deployment("ranker-gpu").state).toBe("STOPPED");
  sandbox.advanceClock({ to: monday("08:00") });
  expect((await sandbox.score("rank")).body.deployment).toBe("ranker-gpu");

  const { deployments } = (await sandbox.api("GET", "workspaces/-/deployments")).body;
  const counts = (...replicas: number[]) => replicas.map((count) => ({ kubernetesResourceSpec: { replicas: count } }));
  expect(deployments.slice(2)).toMatchObject([
    { displayName: "speller", single: { effectiveReplicas: 0 } },
    { split: { splitElements: counts(2, 1) } },
    { paused: true, shadow: { primaryElement: counts(0)[0], secondaryElement: counts(0)[0] } },
    { external: { replicas: 1, runningReplicas: 1 } },
  ]);
});

test("an endpoint whose target is left blank has no default", async () => {
  const sandbox = await testSandbox({ fleet: saved(example.replace("target: ranker-cpu", "target:")) });
  expect(sandbox.endpoint("rank").target).toBeNull();
});

const deployment = (fields: string) => `workspaces: [{ name: w, deployments: [{ name: d, ${fields} }] }]`;
const id = "id: 11111111-1111-4111-8111-111111111111";

test.each([
  ["a misspelt key", deployment("replica: 2"), /deployments\[0\]: unknown key "replica"; valid keys: .*replicas/],
  [
    "two bad values, with a line for each",
    deployment("gpus: -1, kind: solo"),
    /kind: .*"single".*\(got "solo"\)\.\n.*gpus: .*\(got -1\)/,
  ],
  [
    "a bare number as a duration",
    deployment("onDemand: { idleTimeout: 900 }"),
    /idleTimeout: .*90s or 15m \(got 900\)/,
  ],
  [
    "too many counts",
    deployment("replicas: [1, 2]"),
    /deployment "d": replicas: this single deployment has 1 model, but the list has 2 counts/,
  ],
  [
    "a bad cron",
    example.replace("50 8 * * 1-5", "50 8 * * 1-7"),
    /workspace "search": deployment "ranker-gpu": .*startCron/,
  ],
  ["a bad preset", example.replace("0 8 * * 1-5", "@daily"), /preset "office-hours": .*startCron/],
  [
    "an unknown target",
    example.replace("target: ranker-cpu", "target: x"),
    /endpoint "rank": there is no deployment "x"; try ranker-cpu/,
  ],
  ["an id used twice", `workspaces: [{ name: a, ${id} }, { name: b, ${id} }]`, /\nthe id 1{8}-\S+ is used twice/],
  ["a later version", example.replace("version: 1", "version: 2"), /\nversion: .*reads only version 1.*\(got 2\)/],
  ["broken YAML", "workspaces:\n  - name: [", / at line 2, column \d+\. See /],
  ["an empty file", "# nothing\n", /\nthe file is empty/],
  ["UTF-16", Buffer.from(`\uFEFF${example}`, "utf16le"), /\nthe file is not UTF-8 text/],
  ["a file that is too large", "#".repeat(4 * 1024 * 1024 + 1), /\nthe file is over the limit of 4 MB/],
])("a fleet file is refused for %s", async (_, content, message) => {
  const fleet = saved(content);
  const error = await startSandbox({ fleet }).catch((error) => error);
  expect(error).toMatchObject({ fault: { code: "bad-fleet" }, message: expect.stringMatching(message) });
  expect(error.message.split("\n")[0]).toBe(`Cannot load the fleet in ${fleet}:`);
});
