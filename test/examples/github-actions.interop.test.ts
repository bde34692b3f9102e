import { readdirSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { execa } from "execa";
import { beforeAll, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { root } from "../../tools/paths.js";
import { actionlintBin } from "../../tools/suite-tools.js";

const folder = join(root, "examples/github-actions");
const workflow = (name: string) => readFileSync(join(folder, name), "utf8");

let bin: string;
beforeAll(async () => {
  bin = await actionlintBin();
});

const lint = (input: string) =>
  execa(join(bin, "actionlint"), ["-"], { input, env: { PATH: bin + delimiter + process.env.PATH }, reject: false });

test.each(readdirSync(folder).filter((name) => name.endsWith(".yml")))("%s passes actionlint", async (name) => {
  expect(await lint(workflow(name))).toMatchObject({ exitCode: 0, stdout: "" });
});

test("our own release workflow passes actionlint", async () => {
  const text = readFileSync(join(root, ".github/workflows/release.yml"), "utf8");
  expect(await lint(text)).toMatchObject({ exitCode: 0, stdout: "" });
});

test("the action's steps pass actionlint, which reads them only in a workflow", async () => {
  const { inputs, runs } = parse(workflow("setup-mlsched/action.yml"));
  const typed = Object.fromEntries(Object.keys(inputs).map((name) => [name, { type: "string" }]));
  const jobs = { action: { "runs-on": "ubuntu-latest", steps: runs.steps } };
  expect(await lint(stringify({ on: { workflow_call: { inputs: typed } }, jobs }))).toMatchObject({
    exitCode: 0,
    stdout: "",
  });
});

test("actionlint looks into expressions and into scripts", async () => {
  const { stdout } = await lint(
    workflow("review.yml").replace("github.token", "github.tokn").replace('"$NUMBER"', "$NUMBER"),
  );
  expect(stdout).toContain("tokn");
  expect(stdout).toContain("SC2086");
});
