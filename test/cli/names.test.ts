import { stripVTControlCharacters } from "node:util";
import { expect, test } from "vitest";
import { errorAt, Fault } from "../../provider/core/diagnostic.js";
import { formatHidingSecrets } from "../../provider/frontends/pulumi/secrets.js";
import { wireDiagnostic } from "../../provider/frontends/terraform/diagnostics.js";
import { renderReview as render } from "../../provider/reports/review/document.js";
import { review } from "../../provider/reports/review/index.js";
import { previewWarnings } from "../../provider/reports/review/preview-warnings.js";
import { BERLIN, busyPlan, count, NOW } from "../reports/review/fleets.js";
import { mlsched } from "../support/cli.js";
import { testSandbox } from "../support/sandbox.js";

const COMMANDS = ["::error::x", "##[error]x", "##vso[task.complete]x", "##teamcity[buildProblem]", " ::a ::b ::c ::d"];

const commandsIn = (text: string) =>
  stripVTControlCharacters(text)
    .split(/[\r\n]/)
    .filter((line) => /^\s*::|##(vso|teamcity)?\[/.test(line));

const sandboxWith = (names: string[]) =>
  testSandbox({
    fleet: { workspaces: [{ name: "w", deployments: names.map((name) => ({ name, onDemand: { enabled: true } })) }] },
  });

test.for(COMMANDS)("a review with the name %s has no command for a CI runner, at any width", (command) => {
  const plan = { ...busyPlan((name) => command + name), notices: [`${"word ".repeat(7)}${command}`, ":".repeat(200)] };
  const report = review(plan, { now: NOW, timezone: BERLIN });
  const outputs = [
    ...[40, 47, 60, 100].map((width) => render(report, "text", { width, color: width > 50 })),
    ...(["markdown", "json", "html", "svg"] as const).map((format) => render(report, format)),
  ];
  expect(outputs.flatMap(commandsIn)).toEqual([]);
  expect(JSON.parse(render(report, "json")).notices).toEqual(plan.notices);
});

test.for([
  "status --format text",
  "status --format markdown",
  "status --format json",
  "import --format typescript",
  "import --format hcl",
])("%s shows names, but no command for a CI runner", async (line) => {
  const { stdout } = await mlsched([...line.split(" "), "-w", "w"], { env: (await sandboxWith(COMMANDS)).env });
  expect(stdout).toContain("task.complete");
  expect(commandsIn(stdout)).toEqual([]);
});

test.for(COMMANDS)("an error that repeats %s has no command for a CI runner", async (command) => {
  for (const args of [
    ["review", command],
    ["review", "--format", `x\n${command}`],
  ]) {
    const { stderr, exitCode } = await mlsched(args);
    expect(stderr).toContain(command.slice(-4));
    expect([commandsIn(stderr), exitCode]).toEqual([[], 1]);
  }
});

test.for(COMMANDS)("a preview's finding about the window %s has no command for a CI runner", async (command) => {
  const windows = [count(command, "daily 10:00 11:00", 1), count("day", "daily 09:00 17:00", 2)];
  const inputs = { workspace: "w", deployment: "gpu", windows };
  const warnings = await previewWarnings([{ kind: "DeploymentSchedule", name: "hours", inputs }], NOW);
  expect(warnings.map(({ message }) => commandsIn(message))).toEqual([[]]);
});

test.for(COMMANDS)("an engine's error that repeats %s has no command for a CI runner", (command) => {
  const error = errorAt(["windows"], undefined, new Fault("duplicate-name", `Two windows:\n${command}`, command));
  const { summary, detail } = wireDiagnostic(error);
  expect([formatHidingSecrets(error, {}), summary, detail].map(commandsIn)).toEqual([[], [], []]);
});

test("import gives each resource its own label, with only letters that Terraform knows", async () => {
  const { env } = await sandboxWith(["a\u2e2f", "au2e2f", "größe", "模型", "7b", "\u{1e4d0}"]);
  const { stdout } = await mlsched(["import", "-w", "w", "--format", "hcl"], { env });
  const labels = [...stdout.matchAll(/^resource "\w+" "(.*)"/gm)].map(([, label]) => label);
  expect(labels.toSorted()).toEqual(["U0001e4d0", "_7b", "au2e2f", "au2e2f-2", "größe", "模型"]);
  expect(stdout).toContain('deployment = "a\u2e2f"');
});
