import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { transform } from "esbuild";
import { DateTime } from "luxon";
import { expect, test } from "vitest";
import { dateOf, horizonFrom, minuteOf, WEEK } from "../../../provider/core/time.js";
import { zoneOf } from "../../../provider/core/zone.js";
import type { Count, Report, Target } from "../../../provider/reports/review/json.js";
import { root } from "../../../tools/paths.js";
import { mlsched } from "../../support/cli.js";
import { fencedBlocks, projectFile } from "../../support/docs.js";
import { createStack } from "../../support/pulumi.js";
import { testSandbox } from "../../support/sandbox.js";
import { BERLIN } from "./fleets.js";

const compiled = async (source: string) => ({
  "index.js": (await transform(source, { loader: "ts", format: "cjs" })).code,
});
const quickstart = projectFile("examples/quickstart/index.ts");

test("the quickstart has no finding, and the README's chart is its review", async () => {
  const { env } = await testSandbox();
  const stack = await createStack({ env, files: await compiled(quickstart) });
  const input = await stack.plan();
  const review = (...args: string[]) =>
    mlsched(["review", "-", "--timezone", BERLIN, "--from", "2027-01-04", ...args], {
      env,
      input,
      cwd: stack.directory,
    });

  expect(JSON.parse(input).diagnostics ?? []).toEqual([]);
  const json = await review("--format", "json", "--output", "-");
  expect(json.exitCode).toBe(0);
  expect(JSON.parse(json.stdout)).toMatchObject({ version: 1, findings: [], notChecked: [] });

  expect(await review("--output", "week.svg")).toMatchObject({ exitCode: 0, stdout: "", stderr: "" });
  // To bring it up to date, run this test with --update.
  await expect(await readFile(join(stack.directory, "week.svg"), "utf8")).toMatchFileSnapshot(
    join(root, "docs/week.svg"),
  );
});

test("the manual's change is reviewed as it shows, and exits with 2 until the finding is accepted", async () => {
  const sandbox = await testSandbox();
  const [edited, acceptance] = fencedBlocks("docs/review.md", "ts");
  const [commands] = fencedBlocks("docs/review.md", "sh");
  const [shown] = fencedBlocks("docs/review.md", "text");
  const stack = await createStack({ env: sandbox.env, files: await compiled(quickstart) });
  await stack.up();
  const program = quickstart.replace("  windows: routing,\n", edited!);
  await stack.write(await compiled(program));
  await stack.write({ "plan.json": await stack.plan() });
  sandbox.clearRequests();
  const run = (args: string[], env = {}) => mlsched(args, { env: { ...stack.env, ...env }, cwd: stack.directory });

  const lines = commands!.split("\n").filter((line) => line.startsWith("mlsched"));
  const results = [];
  for (const line of lines) results.push(await run(line.split(" ").slice(1), { COLUMNS: "90" }));
  expect(results.map(({ exitCode }) => exitCode)).toEqual([2, 2, 2]);
  const undated = (text: string) => text.replace(/(?<=First: ).*|(?<=[A-Z][a-z]{2} )\d\d\b/g, "");
  for (const paragraph of shown!.trimEnd().split("\n\n"))
    expect(undated(results[0]!.stdout)).toContain(undated(paragraph));
  expect(results[1]!.stdout).toMatch(/^## Schedule review: 1 change, 1 error/);
  expect(await readFile(join(stack.directory, "review.html"), "utf8")).toMatch(/^<!doctype html>/);
  expect(sandbox.writes()).toEqual([]);

  const colored = async (env: object) =>
    (await run(["review", "plan.json", "--offline"], { FORCE_COLOR: "1", ...env })).stdout.includes("\u001b[");
  expect([await colored({ NO_COLOR: "" }), await colored({ NO_COLOR: "1" })]).toEqual([true, false]);

  await stack.write(await compiled(program.replace(edited!, edited! + acceptance)));
  expect(await run(["review"])).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("1 accepted") });

  // Someone edits in H2O's UI what the program also changes.
  sandbox.setOnDemand({ deployment: "explainer", idleTimeout: "1h" });
  await stack.write(await compiled(quickstart.replace('idleTimeout: "15m"', 'idleTimeout: "20m"')));
  const conflict = await run(["review", "--format", "json"]);
  expect([conflict.exitCode, conflict.stderr]).toEqual([2, ""]);
  expect(JSON.parse(conflict.stdout)).toMatchObject({
    changes: [{ resources: [{ name: "explainer", action: "update" }] }],
    diagnostics: [
      { code: "edited-elsewhere", severity: "error", problem: expect.stringContaining('idleTimeout: "1h"') },
    ],
  });
  expect(sandbox.writes()).toEqual([]);
});

test("the week that a review shows is the one that the sandbox runs, also when the clocks change", async () => {
  const sandbox = await testSandbox();
  const stack = await createStack({ env: sandbox.env });
  const [workspace, timezone] = ["fraud", BERLIN];
  const scaled = {
    "scorer-gpu": [
      { name: "night", days: "daily", opensAt: "20:00", closesAt: "07:00", desiredReplicas: 0 },
      { name: "peak", startCron: "0 9 * * 1-5", endCron: "0 17 * * 1-5", desiredReplicas: 4 },
      {
        name: "new-york",
        days: "fri,sat",
        opensAt: "10:30",
        closesAt: "22:15",
        timezone: "America/New_York",
        desiredReplicas: 5,
      },
    ],
    explainer: [{ name: "weekend", opensAt: "fri 20:00", closesAt: "sun 12:00", desiredReplicas: 3 }],
  };
  const routes = [
    { name: "night", days: "sat", opensAt: "22:00", closesAt: "05:00", targetDeployment: "explainer" },
    { name: "day", days: "daily", opensAt: "09:00", closesAt: "17:00", targetDeployment: "scorer-gpu" },
  ];
  await stack.declare([
    ...Object.entries(scaled).map(([name, windows]) => ({
      type: "DeploymentSchedule",
      name,
      args: { workspace, deployment: name, timezone, windows },
    })),
    { type: "EndpointSchedule", name: "score", args: { workspace, endpoint: "score", timezone, windows: routes } },
  ]);
  const input = await stack.plan();
  await stack.up();

  const now = minuteOf(new Date());
  const changes = zoneOf(BERLIN)
    .clockChanges({ ...horizonFrom(now), from: now + 2 * WEEK })
    .slice(0, 2);
  const lengths = [];
  for (const minute of [changes[0]!.at - 2 * WEEK, ...changes.map(({ at }) => at)]) {
    const monday = DateTime.fromJSDate(dateOf(minute), { zone: BERLIN }).startOf("week");
    const args = ["review", "-", "--format", "json", "--timezone", BERLIN, "--from", monday.toISODate()!];
    const report: Report = JSON.parse((await mlsched(args, { env: sandbox.env, input })).stdout);
    const shown = Object.fromEntries(
      report.changes.map(({ subject, after }) => [
        subject.name,
        after!.effective.flatMap((one: Count | Target) =>
          Array(one.to - one.from).fill("most" in one ? one.most : one.label),
        ),
      ]),
    );

    const ran = { score: [] as unknown[], "scorer-gpu": [] as number[], explainer: [] as number[] };
    sandbox.setClock({ to: monday.toUTC().toISO()! });
    for (let left = monday.plus({ weeks: 1 }).diff(monday).as("minutes"); left > 0; left--) {
      ran.score.push(sandbox.endpoint("score").effectiveTarget);
      for (const name of ["scorer-gpu", "explainer"] as const) ran[name].push(sandbox.deployment(name).runningReplicas);
      sandbox.advanceClock({ by: "1m" });
    }
    expect(shown).toEqual(ran);
    const hours = (counts: number[]) => counts.reduce((sum, count) => sum + count) / 60;
    const { replicaHours, gpuHours, peakGpus } = report.totals!;
    expect(gpuHours.after!.most).toBe(hours(ran["scorer-gpu"]));
    expect(replicaHours.after!.most).toBe(hours([...ran["scorer-gpu"], ...ran.explainer, 2 * ran.score.length]));
    expect(peakGpus.after!.most).toBe(Math.max(...ran["scorer-gpu"]));
    lengths.push(ran.score.length / 60);
  }
  expect(lengths.sort()).toEqual([167, 168, 169]);
});

test.each([
  [["--timezone", "Europe/Berlim"], /"Europe\/Berlin".*\[unknown-zone\]$/],
  [["--from", "2027-02-30"], /--from .*such as 2027-03-22/],
  [["--from", "9999-12-31"], /--from .*such as 2027-03-22/],
  [["--from", "monday"], /--from .*such as 2027-03-22/],
  [["--gpu-hour-price", "2,500"], /--gpu-hour-price .*such as 2\.50/],
  [["--gpu-hour-price", "-1"], /--gpu-hour-price .*such as 2\.50/],
  [["--format", "pdf"], /text, markdown, json, html, svg/],
])("review %j exits with 1 before it reads a plan", async (args, message) => {
  expect(await mlsched(["review", "no-such-plan.json", ...args])).toMatchObject({
    exitCode: 1,
    stdout: "",
    stderr: expect.stringMatching(message),
  });
});

test("--cwd with a file in place of a folder says so", async () => {
  const { stderr } = await mlsched(["review", "--cwd", "package.json"], { cwd: root });
  expect(stderr).toMatch(/folder.*"package.json".*\[failed-preview\]$/);
});
