import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Failure } from "../../core/diagnostic.js";
import { quote, shellQuote } from "../../core/text.js";
import type { Engine, Plan } from "../../frontends/plan.js";
import { isTofuFile } from "../../frontends/project-files.js";
import { LOCK_FILE } from "../../frontends/terraform/mirror/lock-file.js";
import { dataFolderOf, PROVIDER_SOURCE } from "../../frontends/terraform/names.js";
import { DRIFT_VARIABLE, FOLDER_VARIABLE } from "../../frontends/terraform/review.js";
import { parsePlan } from "../plan-text.js";
import { type Outcome, type Project, type RunOptions, runEngine } from "./project.js";
import { diagnosticsIn, failureOf } from "./terraform-log.js";
import { withOwnSettings } from "./terraform-settings.js";

// Gets a plan by running Terraform or OpenTofu.

const TOFU_IN_LOCK = /^provider "registry\.opentofu\.org\/|^#.*"tofu init"/m;

/** OpenTofu's `init` names itself in a lock file that it writes, and leaves a .lock file beside each provider. */
function hasMarksOfTofu({ folder, files, host }: Project): boolean {
  const lock = join(folder, LOCK_FILE);
  const provider = resolve(folder, dataFolderOf(host.env), "providers", PROVIDER_SOURCE);
  return (
    files.includes(".opentofu-version") ||
    (existsSync(lock) && TOFU_IN_LOCK.test(readFileSync(lock, "utf8"))) ||
    (existsSync(provider) &&
      readdirSync(provider, { recursive: true, encoding: "utf8" }).some((name) => name.endsWith(".lock")))
  );
}

/** The programs that may plan the folder, the best one first. */
function candidates(project: Project): string[] {
  if (project.engine !== undefined) return [project.engine];
  // Terraform skips these files, so it would plan to destroy their resources.
  if (project.files.some(isTofuFile)) return ["tofu"];
  return hasMarksOfTofu(project) ? ["tofu", "terraform"] : ["terraform", "tofu"];
}

async function programOf(project: Project): Promise<string> {
  const programs = candidates(project);
  for (const program of programs) {
    if (await runEngine(program, ["version"], project, { env: { CHECKPOINT_DISABLE: "1" } })) return program;
  }
  const names = programs.map((program) => `\`${program}\``).join(" or ");
  throw new Failure("no-terraform", `There is no ${names} on PATH.`, "Install it, or give a plan file.");
}

/** A plan would create a workspace that does not exist, and show every resource as new. */
async function refuseNewWorkspace(program: string, name: string, project: Project): Promise<void> {
  const listed = (await runEngine(program, ["workspace", "list"], project, { env: { TF_WORKSPACE: "" } })) as Outcome;
  if (listed.hasFailed) throw failureOf(program, "workspace list", listed, project);
  const names = [...listed.stdout.matchAll(/^[* ] (\S+)\s*$/gm)].map(([, each]) => each);
  if (names.includes(name)) return;
  const fix = `Give one of ${names.map(quote).join(", ")}. Or create it with \`${program} workspace new\`.`;
  throw new Failure("failed-preview", `There is no Terraform workspace ${quote(name)}.`, fix);
}

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** A plan holds secrets. So only this user can open its folder, and a signal ends the process only after that is gone. */
async function inPrivateFolder<Result>(
  work: (folder: string, signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const folder = join(tmpdir(), `mlsched-plan-${randomUUID()}`);
  const remove = (): void => rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  const stopping = new AbortController();
  const end = (): void => {
    remove();
    for (const signal of SIGNALS) process.off(signal, stop);
    if (stopping.signal.aborted) process.kill(process.pid, stopping.signal.reason);
  };
  // The engine may be slow to stop, and CI then kills us. A second signal does not wait for it.
  const stop = (signal: NodeJS.Signals): void => {
    remove();
    if (stopping.signal.aborted) end();
    else stopping.abort(signal);
  };
  for (const signal of SIGNALS) process.on(signal, stop);
  try {
    mkdirSync(folder, { mode: 0o700 });
    return await work(folder, stopping.signal);
  } finally {
    end();
  }
}

/** A variable's value may be a secret, so the command takes it from the shell, and stops if the shell has none. */
function printedVariable(argument: string): string {
  const [, name] = /^-var=([^=]*)=/.exec(argument) ?? [];
  if (name === undefined) return `-var-file=${shellQuote(argument.slice("-var-file=".length))}`;
  return `-var=${shellQuote(name)}="\${${name.replace(/\W/g, "_")}:?}"`;
}

/** The commands that a review prints must apply what it has planned. */
function asPlanned(engine: Engine, program: string, { stack, cwd, variables = [] }: Project): Engine {
  const command = [
    stack && `TF_WORKSPACE=${shellQuote(stack)}`,
    program,
    cwd && `-chdir=${shellQuote(cwd)}`,
    "apply",
    ...variables.map(printedVariable),
  ];
  const start = command.filter(Boolean).join(" ");
  return { ...engine, apply: (addresses) => engine.apply(addresses).replace("terraform apply", () => start) };
}

/** A plan of the root module, with the settings that its providers use. It takes no lock, and writes no state. */
export async function planModule(project: Project): Promise<Plan> {
  const { host, variables = [], skipsRefresh } = project;
  const program = await programOf(project);
  host.progress(`Running ${program} plan`);
  const workspace = project.stack || host.env.TF_WORKSPACE;
  if (workspace) await refuseNewWorkspace(program, workspace, project);
  return inPrivateFolder(async (folder, signal) => {
    const options: RunOptions = {
      signal,
      env: { [FOLDER_VARIABLE]: folder, [DRIFT_VARIABLE]: skipsRefresh ? "1" : "", TF_WORKSPACE: workspace },
    };
    const run = async (command: string, ...args: string[]): Promise<string> => {
      const outcome = (await runEngine(program, [command, "-json", "-no-color", ...args], project, options)) as Outcome;
      if (outcome.hasFailed) throw failureOf(program, command, outcome, project);
      return outcome.stdout;
    };
    const file = join(folder, "plan");
    const flags = [
      "-input=false",
      "-lock=false",
      "-detailed-exitcode=false",
      ...(skipsRefresh ? ["-refresh=false"] : []),
    ];
    const log = await run("plan", ...flags, ...variables, `-out=${file}`);
    const json = await run("show", file);
    const plan = parsePlan(json, `The output of ${program}`, host.env);
    return {
      ...withOwnSettings(plan, { json, diagnostics: diagnosticsIn(log), folder }, project),
      engine: asPlanned(plan.engine, program, project),
    };
  });
}
