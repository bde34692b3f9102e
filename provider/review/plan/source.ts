import { resolve } from "node:path";
import { quote } from "../../core/text.js";
import { parsePlan } from "./parse.js";
import { fileText, streamText } from "./plan-text.js";
import type { Planned } from "./planned.js";
import { MASKED } from "./pulumi.js";
import { type PulumiProject, previewProject } from "./run-pulumi.js";

export type SourceOptions = PulumiProject;

/** From a file, from standard input for `-`, or by running Pulumi. */
export async function readPlanned(file: string | undefined, options: SourceOptions): Promise<Planned> {
  const { host } = options;
  host.progress(file === undefined ? "Running pulumi preview" : "Reading the plan");
  if (file === undefined) return previewProject(options);
  const source = file === "-" ? "Standard input" : quote(file);
  const planned = parsePlan(
    await (file === "-" ? streamText(host.stdin, source) : fileText(resolve(host.cwd, file), source)),
    source,
  );
  // Anyone may have written a file, so it chooses neither where a token goes nor a kubeconfig, which can run commands.
  const { context, kedaNamespace } = planned.settings;
  const harmless = Object.entries({ context, kedaNamespace }).filter(([, value]) => value !== MASKED);
  return { ...planned, settings: Object.fromEntries(harmless) };
}
