import { readdirSync } from "node:fs";
import { join } from "node:path";
import { DateTime } from "luxon";
import { expect, test } from "vitest";
import { root } from "../../tools/paths.js";
import { underTraffic } from "../lifecycle/waiting/world.js";
import { mlsched } from "../support/cli.js";
import { freezeClock, setChildClock } from "../support/clock.js";
import { projectFile } from "../support/docs.js";
import { type TestSandbox, testSandbox } from "../support/sandbox.js";
import { applyDiff, blocksOf } from "./pages.js";

// A recipe is a section of the page that links three programs. Each of its tables is the result of one apply. Before a
// later table, a diff block says what to change.

const START = DateTime.fromISO("2027-03-08T12:00", { zone: "Europe/Berlin", locale: "en" });

export const recipes = projectFile("docs/recipes.md")
  .split(/^## /m)
  .flatMap((section) => {
    const folder = section.match(/\[Python\]\(\.\.\/(.*)\/__main__\.py\)/)?.[1];
    return folder ? [{ title: section.split("\n", 1)[0]!, folder, section }] : [];
  });

/** Each table's rows, with its header first. The first column is a time, and each other is an endpoint or a deployment. */
const tablesOf = (section: string) =>
  section
    .match(/(^\|.*\n)+/gm)!
    .map((table) => table.match(/^\| .* \|$/gm)!.map((row) => row.replaceAll("`", "").slice(2, -2).split(" | ")));

/** The diff is in Python. In the other languages, the same line has more at its start and its end. */
function edited(program: string, diff: string) {
  const [line] = diff.match(/(?<=^-).*/m)!;
  const [before, after] = program
    .split("\n")
    .find((each) => each.includes(line))!
    .split(line);
  return applyDiff(program, diff.replace(/^([+-])(.*)/gm, `$1${before}$2${after}`));
}

/** The first time after `now` that matches a cell such as "Tue 08:45" or "2027-03-26 12:00". */
function nextTime(now: DateTime, cell: string): DateTime {
  if (/^\d/.test(cell)) return DateTime.fromSQL(cell, { zone: now.zone });
  const { weekday, hour, minute } = DateTime.fromFormat(cell, "ccc HH:mm", { locale: "en", zone: "UTC" });
  const time = now.set({ weekday, hour, minute });
  return time > now ? time : time.plus({ weeks: 1 });
}

/** What the sandbox really does: the deployment that answers for each endpoint, and each deployment's count. */
async function observe(sandbox: TestSandbox): Promise<Record<string, string>> {
  const { endpoints, deployments } = sandbox.getWorkspace({ workspace: "fraud" });
  const seen = Object.fromEntries(deployments.map(({ name, effectiveReplicas }) => [name, `${effectiveReplicas}`]));
  for (const { name } of endpoints) {
    const { status, body } = await sandbox.score(name);
    expect(status, `a request to ${name}`).toBe(200);
    seen[name] = body.deployment;
  }
  return seen;
}

/** An empty project in one language. */
interface Project {
  readonly env: NodeJS.ProcessEnv;
  write(file: string, text: string): Promise<unknown>;
  apply(): Promise<unknown>;
  /** If it is given, each step is reviewed first. */
  plan?(): Promise<string>;
}

/** Applies each recipe's `file`, and checks the page's tables against the sandbox. */
export function testRecipes(file: string, newProject: (env: NodeJS.ProcessEnv) => Promise<Project>) {
  test.for(recipes)(`$title, in ${file}: no apply fails a request, and each gives its table`, async (recipe) => {
    const { folder, section } = recipe;
    const sandbox = await testSandbox({ fleet: join(root, "examples/recipes/fleet.yaml"), now: START.toISO()! });
    const project = await newProject(sandbox.env);
    for (const name of readdirSync(join(root, folder)).filter((each) => each.endsWith(".json"))) {
      await project.write(name, projectFile(`${folder}/${name}`));
    }
    const diffs = blocksOf(section).filter(({ language }) => language === "diff");
    let program = projectFile(`${folder}/${file}`);
    let now: DateTime = START;
    const warned: string[] = [];

    for (const [step, [[, ...names] = [], ...rows]] of tablesOf(section).entries()) {
      if (step > 0) program = edited(program, diffs[step - 1]!.code);
      freezeClock(now.toISO()!);
      setChildClock(project.env, now.toISO()!);
      await project.write(file, program);
      if (project.plan) warned.push(...(await findingsOf(await project.plan(), sandbox)));

      const { failed } = await underTraffic(sandbox, ["fraud"], () => project.apply(), ["score", "score-us"]);
      expect(failed).toEqual([]);
      await observe(sandbox);

      expect(rows).not.toEqual([]);
      for (const [time, ...expected] of rows) {
        const next = nextTime(now, time!);
        if (section.includes("mlsched renew")) await renewEachNight(sandbox, now, next);
        now = next;
        sandbox.advanceClock({ to: now.toISO()! });
        const seen = await observe(sandbox);
        expect([time, ...names.map((name) => seen[name])]).toEqual([time, ...expected]);
      }
    }
    if (project.plan) expect(warned).toEqual([...section.matchAll(/warns with `(\S+)`/g)].map(([, code]) => code));
  });
}

async function findingsOf(plan: string, { env }: TestSandbox): Promise<string[]> {
  const review = await mlsched(["review", "-", "--format", "json"], { env, input: plan });
  expect(review).toMatchObject({ exitCode: 0 });
  const { findings, notChecked } = JSON.parse(review.stdout);
  expect(notChecked).toEqual([]);
  return findings.map(({ code }) => code);
}

async function renewEachNight(sandbox: TestSandbox, from: DateTime, until: DateTime) {
  for (let night = from.plus({ days: 1 }); night < until; night = night.plus({ days: 1 })) {
    freezeClock(sandbox.advanceClock({ to: night.toISO()! }).now);
    expect(await mlsched(["renew", "-w", "fraud"], { env: sandbox.env })).toMatchObject({ exitCode: 0 });
  }
}
