import { expect } from "vitest";
import { type Trio, thrice, trios } from "../../frontends/pulumi/trio.js";
import { hcl } from "../../frontends/terraform/hcl.js";
import { Module } from "../../frontends/terraform/module.js";
import type { Declaration } from "../../support/pulumi/program.js";
import { createStack } from "../../support/pulumi.js";
import { type TestSandbox, testSandbox } from "../../support/sandbox.js";

// Two stacks that meet on the same parents. Every engine must pass the same story.

/** The codes of a run's messages, and whether it succeeded. */
interface Outcome {
  ok: boolean;
  output: string;
  count(code: string): number;
}

interface Project {
  apply(program: Declaration[]): Promise<Outcome>;
  destroy(): Promise<Outcome>;
}

function outcomeOf(exitCode: number | undefined, text: string): Outcome {
  const output = text.replace(/\s+/g, " ");
  return { ok: exitCode === 0, output, count: (code) => output.split(`[${code}]`).length - 1 };
}

export async function pulumiProject(env: NodeJS.ProcessEnv): Promise<Project> {
  const stack = await createStack({ env });
  async function run(command: string) {
    const { exitCode, diagnostics } = await stack.run([command, "--skip-preview", "--continue-on-error"]);
    return outcomeOf(exitCode, [...Object.values(diagnostics).flat()].map(({ message }) => message).join("\n"));
  }
  return { apply: (program) => stack.declare(program).then(() => run("up")), destroy: () => run("destroy") };
}

export async function terraformProject(env: NodeJS.ProcessEnv): Promise<Project> {
  const module = await Module.create(env);
  async function run(command: string) {
    const { exitCode, stdout } = await module.start(command, "-auto-approve", "-json");
    const diagnostics = stdout.split("\n").flatMap((line) => JSON.parse(line).diagnostic ?? []);
    return outcomeOf(exitCode, diagnostics.map(({ summary, detail }) => `${summary} ${detail}`).join("\n"));
  }
  return { apply: (program) => module.write(hcl(program)).then(() => run("apply")), destroy: () => run("destroy") };
}

/** The names of the windows on a trio's parents. The deployment of an on-demand config has a schedule too. */
export function windowNames(sandbox: TestSandbox, { names: [scaling, routing, onDemand] }: Trio) {
  const parents = [sandbox.deployment(scaling!), sandbox.endpoint(routing!), sandbox.deployment(onDemand!)];
  return parents.map(({ schedule }) => schedule?.windows.map(({ name }) => name));
}

export const PLAIN = [["peak"], ["day"], undefined];

export async function checkTwoStacks(start: (env: NodeJS.ProcessEnv) => Promise<Project>) {
  const sandbox = await testSandbox();
  const [production, other] = await Promise.all([start(sandbox.env), start(sandbox.env)]);
  const staying = ["tried", "changedInTrial", "listLost"];
  const moving = ["moved", "adopted", "overwritten", "adoptedLater"];
  const t = trios(sandbox, ...staying, ...moving, "renamed", "newName", "byHand");
  const declare = (...labels: string[]) => labels.flatMap((label) => t[label]!.declare(3));
  const levels = (...labels: string[]) => labels.map((label) => t[label]!.levels());
  const adopt = { args: { adopt: true } };
  const succeeded = ({ ok, output }: Outcome) => expect(ok, output).toBe(true);
  t.byHand.edit(3);

  succeeded(await production.apply(declare(...staying, ...moving, "renamed")));
  expect(windowNames(sandbox, t.tried)).toEqual(PLAIN);

  const common = [
    ...declare("tried", "listLost", "moved", "byHand"),
    ...t.adopted.declare(3, adopt),
    ...t.overwritten.declare(4, adopt),
  ];
  succeeded(await other.apply([...common, ...declare("changedInTrial", "adoptedLater")]));
  const adopted = t.adoptedLater.declare(3, adopt);
  const changed = await other.apply([...common, ...t.changedInTrial.declare(4), ...adopted]);
  expect([changed.ok, t.changedInTrial.levels()]).toEqual([false, thrice(3)]);
  expect(changed.output).toMatch(/adopt ?[:=] true.*\[not-owner\]/);
  succeeded(await other.apply([...common, ...declare("changedInTrial"), ...adopted]));

  // Production gives up the resources that have moved, with no `retainOnDelete`, and renames another.
  const kept = [...declare("tried", "listLost"), ...t.changedInTrial.declare(4)];
  const moved = await production.apply([...kept, ...t.newName.declare(3, { on: t.renamed })]);
  succeeded(moved);
  expect(levels(...moving, "renamed")).toEqual([3, 3, 4, 3, 3].map(thrice));
  expect(moved.count("left-on-server")).toBe(12);

  // Someone saves these schedules again with another tool, and so drops the windows that name the owners.
  t.listLost.edit(3);
  sandbox.clearDeploymentSchedule({ deployment: t.listLost.name("OnDemandConfig") });
  const destroyed = await other.destroy();
  expect(levels(...staying, "byHand")).toEqual([3, 4, 3, 3].map(thrice));
  expect([destroyed.ok, destroyed.count("left-on-server")]).toEqual([false, 9]);
  expect(destroyed.output).toMatch(/does not say whose it is.*(retainOnDelete|`removed`).*adopt ?[:=] true/);
  for (const label of ["tried", "changedInTrial", "byHand"]) expect(windowNames(sandbox, t[label]!)).toEqual(PLAIN);
  expect(levels(...moving)).toEqual(moving.map(() => thrice(undefined)));

  succeeded(await other.apply(t.listLost.declare(3, adopt)));
  succeeded(await other.destroy());
  expect(t.listLost.levels()).toEqual(thrice(undefined));

  const last = await production.destroy();
  expect([last.ok, last.count("left-on-server")], last.output).toEqual([true, 0]);
  for (const label of [...staying, ...moving, "renamed"]) {
    expect([t[label]!.levels(), windowNames(sandbox, t[label]!)], label).toEqual([
      thrice(undefined),
      thrice(undefined),
    ]);
  }
}
