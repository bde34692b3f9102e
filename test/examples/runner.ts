// Runs a workflow's steps as GitHub's runner does. Actions of other repositories cannot run here, so each is replaced
// by the folders that it would put on the PATH.
import { readFile, writeFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { runInNewContext } from "node:vm";
import { execa } from "execa";
import { parse } from "yaml";
import { scratchFolder } from "../support/package.js";

interface Step {
  id?: string;
  if?: string;
  uses?: string;
  with?: object;
  run?: string;
  shell?: string;
  env?: object;
  "working-directory"?: string;
}

export interface Machine {
  /** The checkout. */
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** Such as `secrets` and `vars`. */
  contexts: object;
  /** By the action's name, without its version. */
  actions: Record<string, string[]>;
}

const variablesIn = (text: string) =>
  Object.fromEntries([...text.matchAll(/^(\w+)=(.*)$/gm)].map(([, name, value]) => [name, value]));

/** Runs the only job of a file in `.github/workflows`. The exit code is that of the first step that fails. */
export async function runWorkflow(name: string, machine: Machine) {
  const temp = await scratchFolder();
  const files = ["GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"];
  const env: NodeJS.ProcessEnv = {
    ...machine.env,
    ...Object.fromEntries(files.map((file) => [file, join(temp, file)])),
    RUNNER_TEMP: temp,
  };
  const job = { exitCode: 0, log: "", summary: "", used: [] as string[], env };
  const read = async (file: string) => parse(await readFile(join(machine.cwd, file), "utf8"));
  const addToPath = (folders: string[]) => {
    env.PATH = [...folders, env.PATH].join(delimiter);
  };

  async function runScript(script: string, shell: string | undefined, cwd: string, more: object) {
    await Promise.all(files.map((file) => writeFile(env[file]!, "")));
    const flags = shell === "bash" ? ["-eo", "pipefail"] : ["-e"];
    const options = { cwd, env: { ...env, ...more }, extendEnv: false, all: true, reject: false } as const;
    const { exitCode = -1, all } = await execa("bash", [...flags, "-c", script], { ...options, stdin: "ignore" });
    const [variables, path, outputs, summary] = await Promise.all(files.map((file) => readFile(env[file]!, "utf8")));
    Object.assign(env, variablesIn(variables!));
    addToPath(path!.split("\n").filter(Boolean).reverse());
    job.exitCode ||= exitCode;
    job.log += `${all}\n`;
    job.summary += summary;
    return variablesIn(outputs!);
  }

  async function runSteps(steps: Step[], inputs: object) {
    const context = { ...machine.contexts, inputs, steps: {} as Record<string, object>, cancelled: () => false };
    // But for a hyphen in a name, the expressions that we use mean the same in JavaScript.
    const evaluate = (source: string) => runInNewContext(source.replace(/\.(\w+-[\w-]+)/g, '["$1"]'), context);
    const fill = (value: unknown) => `${value}`.replace(/\$\{\{(.*?)\}\}/g, (_, source) => evaluate(source) ?? "");
    const fillAll = (values = {}) => Object.fromEntries(Object.entries(values).map(([key, text]) => [key, fill(text)]));

    for (const step of steps) {
      const condition = step.if?.replace(/^\$\{\{(.*)\}\}$/, "$1") ?? "true";
      if ((job.exitCode !== 0 && !condition.includes("cancelled()")) || !evaluate(condition)) continue;
      if (step.run) {
        const cwd = join(machine.cwd, fill(step["working-directory"] ?? "."));
        const outputs = await runScript(fill(step.run), step.shell, cwd, fillAll(step.env));
        if (step.id) context.steps[step.id] = { outputs };
      } else if (step.uses!.startsWith("./")) {
        const action = await read(join(step.uses!, "action.yml"));
        const defaults = Object.entries<{ default: string }>(action.inputs).map(([key, input]) => [key, input.default]);
        await runSteps(action.runs.steps, { ...Object.fromEntries(defaults), ...fillAll(step.with) });
      } else {
        const [action] = step.uses!.split("@") as [string];
        job.used.push(action);
        addToPath(machine.actions[action]!);
      }
    }
  }

  await runSteps((await read(`.github/workflows/${name}.yml`)).jobs[name].steps, {});
  return job;
}
