import { createReadStream, existsSync, readdirSync } from "node:fs";
import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import { getSystemErrorMap } from "node:util";
import { Failure } from "../core/diagnostic.js";
import { quote } from "../core/text.js";
import { type Plan, type PlannedProvider, withProviders } from "../frontends/plan.js";
import { isModuleFile, isPulumiFile, isTerragruntFile } from "../frontends/project-files.js";
import { isHiddenSetting } from "../frontends/pulumi/plan.js";
import type { PlanSource, Project } from "./engines/project.js";
import { previewProject } from "./engines/pulumi.js";
import { planModule } from "./engines/terraform.js";
import { HOW_TO_PLAN, parsePlan, refuseSize, streamText } from "./plan-text.js";
import type { Host } from "./snapshot.js";

// Gets a plan from a file, or from the engine of a folder.

async function fileText(file: string, source: string): Promise<string> {
  try {
    refuseSize((await stat(file)).size, source);
    return await streamText(createReadStream(file, { highWaterMark: 2 ** 20 }), source);
  } catch (error) {
    const [, cause] = getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0) ?? [];
    throw cause ? new Failure("not-a-plan", `${source} cannot be read: ${cause}.`, HOW_TO_PLAN) : error;
  }
}

/**
 * Anyone may have written a plan file. So it must not choose where the user's token goes, and it must not give a
 * kubeconfig, which can run commands.
 */
function withSafeSettings({ settings, ...provider }: PlannedProvider): PlannedProvider {
  const { context, kedaNamespace } = settings;
  const safe = Object.entries({ context, kedaNamespace });
  return { ...provider, settings: Object.fromEntries(safe.filter(([, value]) => value && !isHiddenSetting(value))) };
}

/** `-` means standard input. */
async function readPlanFile(file: string, { stdin, cwd, env }: Host): Promise<Plan> {
  const source = file === "-" ? "Standard input" : quote(file);
  const text = await (file === "-" ? streamText(stdin, source) : fileText(resolve(cwd, file), source));
  return withProviders(parsePlan(text, source, env), withSafeSettings);
}

/** Pulumi also looks for its project file in the folders above, but the folder's own files come first. */
function isTerraform({ files, engine }: Project): boolean {
  if (engine !== undefined) return engine !== "pulumi";
  if (files.some(isPulumiFile)) return false;
  if (!files.some(isTerragruntFile)) return files.some(isModuleFile);
  throw new Failure(
    "failed-preview",
    "The folder is Terragrunt's, and a plan without Terragrunt would miss its inputs and its state.",
    "Run `terragrunt plan -out=plan` and `terragrunt show -json plan > plan.json` in each unit. " +
      "Give plan.json to this command, and then delete both files, because they hold secrets.",
  );
}

function planFolder(source: PlanSource): Promise<Plan> {
  const folder = resolve(source.host.cwd, source.cwd ?? ".");
  if (!existsSync(`${folder}/.`)) {
    const fix = "Give the folder of a Pulumi project or a Terraform root module.";
    throw new Failure("failed-preview", `There is no folder ${quote(source.cwd)}.`, fix);
  }
  const project = { ...source, folder, files: readdirSync(folder) };
  return isTerraform(project) ? planModule(project) : previewProject(project);
}

/** From a file, from standard input for `-`, or by running the folder's engine. */
export async function loadPlan(file: string | undefined, source: PlanSource): Promise<Plan> {
  if (file === undefined) return planFolder(source);
  source.host.progress("Reading the plan");
  return readPlanFile(file, source.host);
}
