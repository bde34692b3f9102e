import { expect } from "vitest";
import { installVersion } from "../frontends/plugin/versions.js";
import { Module } from "../frontends/terraform/module.js";
import { mlsched } from "../support/cli.js";
import { setChildClock } from "../support/clock.js";
import { createStack, type Stack } from "../support/pulumi.js";

/** Pulumi or Terraform, with today's mlsched, behind the few steps of an upgrade. */
export interface Engine {
  readonly name: "pulumi" | "plugin" | "terraform";
  readonly programFile: string;
  setClock(now: string): void;
  /** Replaces the program and the state. */
  load(program: string, state: string): Promise<void>;
  /** Plans from the stored state, and then refreshes and applies. None of them may find a change. */
  expectNoChanges(): Promise<void>;
  /** The JSON of `mlsched drift`. */
  drift(...flags: string[]): Promise<{ verdict: string; resources: { name: string; result: string }[] }>;
  /** Applies with no refresh, so that the stored state decides. Returns the number of updated resources. */
  apply(): Promise<number>;
  destroy(): Promise<unknown>;
}

function reportOf({ stdout, stderr }: { stdout: string; stderr: string }) {
  expect(stdout, stderr).not.toBe("");
  return JSON.parse(stdout);
}

const verdictOf = ({ changes, notChecked, resources }) => ({
  changed: changes.map(({ subject }) => subject.name),
  notChecked,
  results: resources?.map(({ result }) => result),
});

function onStack(name: Engine["name"], stack: Stack): Engine {
  return {
    name,
    programFile: "program.js",
    setClock: (now) => setChildClock(stack.env, now),
    async load(program, state) {
      await stack.program(program);
      await stack.importState(state);
    },
    async expectNoChanges() {
      for (const run of [stack.preview, stack.refresh, stack.up]) {
        const { steps } = await run.call(stack, ["--expect-no-changes", "--diff"]);
        expect(new Set(Object.values(steps))).toEqual(new Set(["same"]));
      }
    },
    drift: (...flags) =>
      mlsched(["drift", "--format", "json", ...flags], { env: stack.env, cwd: stack.directory }).then(reportOf),
    apply: async () => Object.values((await stack.up()).steps).filter((step) => step === "update").length,
    destroy: () => stack.destroy(),
  };
}

export const pulumi = async (env: NodeJS.ProcessEnv) => onStack("pulumi", await createStack({ env }));

/** Pulumi opens a stored resource with the plugin's version in the state, so today's build is installed as that too. */
export async function plugin(env: NodeJS.ProcessEnv): Promise<Engine> {
  const stack = await createStack({ env });
  await stack.usePlugin();
  await installVersion(stack, "0.1.0");
  return onStack("plugin", stack);
}

/** `drift` reads no kubeconfig from a plan file, so it gets the variables `forDrift` as well. */
export async function terraform(env: NodeJS.ProcessEnv, forDrift: NodeJS.ProcessEnv = {}): Promise<Engine> {
  const module = await Module.create(env);
  async function report(command: string, ...flags: string[]) {
    const options = { env: { ...module.env, ...forDrift }, input: await module.read("plan.json") };
    return reportOf(await mlsched([command, "-", "--format", "json", ...flags], options));
  }
  return {
    name: "terraform",
    programFile: "main.tf",
    setClock: (now) => setChildClock(module.env, now),
    async load(program, state) {
      await module.write(program);
      await module.write(state, "terraform.tfstate");
    },
    async expectNoChanges() {
      const reports = async () => [await report("review", "--offline"), await report("drift")].map(verdictOf);
      expect((await module.plan()).exitCode).toBe(0);
      const refreshed = await reports();
      // Only a refresh marks `applied_windows` as sensitive. Without one, Terraform shows that mark as an update.
      await module.plan("-refresh=false");
      expect(await reports()).toEqual(refreshed);
      await module.apply("-refresh-only");
      expect(await module.apply()).toContain("Resources: 0 added, 0 changed, 0 destroyed");
    },
    async drift(...flags) {
      await module.plan();
      return report("drift", ...flags);
    },
    async apply() {
      await module.plan("-refresh=false");
      expect(await module.apply("plan")).toMatch(/Resources: 0 added, \d+ changed/);
      // An update that only marks a value as sensitive does not reach the provider.
      const { resource_changes } = JSON.parse(await module.read("plan.json"));
      return resource_changes.filter(({ change }) => change.after_unknown?.internal_state).length;
    },
    destroy: () => module.succeed("destroy", "-auto-approve", "-refresh=false"),
  };
}
