import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { text } from "node:stream/consumers";
import { Failure } from "../../core/diagnostic.js";
import { printable, quote } from "../../core/text.js";
import { connectionFrom } from "../../frontends/pulumi/connection.js";
import type { Host } from "../../reports/host.js";
import { parsePlan } from "./parse.js";
import { streamText } from "./plan-text.js";
import type { Planned } from "./planned.js";
import { MASKED, PREVIEW_ARGUMENTS } from "./pulumi.js";

export interface PulumiProject {
  /** Default: the selected one. */
  readonly stack?: string;
  readonly cwd?: string;
  readonly host: Host;
}

const SOURCE = "Pulumi's output";

/** Its standard output. A preview that fails still prints a plan, which says why. */
async function pulumi(args: readonly string[], { stack, cwd = ".", host }: PulumiProject): Promise<string> {
  const child = spawn("pulumi", [...args, "--non-interactive", ...(stack ? [`--stack=${stack}`] : [])], {
    cwd: resolve(host.cwd, cwd),
    env: host.env,
    stdio: ["ignore", "pipe", "pipe"],
  });
  const outcome = Promise.all([streamText(child.stdout, SOURCE), text(child.stderr), once(child, "close")]);
  const [stdout, stderr, [exitCode]] = await outcome.catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ENOENT") throw error;
    throw new Failure("no-pulumi", "There is no `pulumi` on PATH.", "Install it, or give a plan file.");
  });
  if (exitCode === 0) return stdout;
  if (stdout.startsWith("{")) parsePlan(stdout, SOURCE);
  const cause = printable(
    stderr
      .replace(/^error: /m, "")
      .replace(/\s+/g, " ")
      .trim(),
  );
  throw new Failure("failed-preview", `\`pulumi ${args[0]}\` failed: ${cause}`, "Put that right, or give a plan file.");
}

async function unmaskedSettings(project: PulumiProject): Promise<Planned["settings"]> {
  const config: Record<string, { value?: string }> = JSON.parse(
    await pulumi(["config", "--json", "--show-secrets"], project),
  );
  return connectionFrom((key) => config[key]?.value).given;
}

/** The provider runs in the project's folder, so that is where a relative path in the config starts. */
function withPathsIn(folder: string, { caFile, kubeconfig, ...others }: Planned["settings"]): Planned["settings"] {
  const found = (path?: string): string | undefined =>
    path && existsSync(resolve(folder, path)) ? resolve(folder, path) : path;
  return { ...others, caFile: found(caFile), kubeconfig: found(kubeconfig) };
}

interface Exported {
  readonly urn: string;
  readonly inputs?: { readonly kubeconfig?: { readonly plaintext?: string } };
}

async function withKubeconfigs(resources: Planned["resources"], project: PulumiProject): Promise<Planned["resources"]> {
  if (!resources.some(({ stored }) => stored?.inputs.kubeconfig)) return resources;
  const exported: Exported[] = JSON.parse(await pulumi(["stack", "export", "--show-secrets"], project)).deployment
    .resources;
  const secrets = new Map(exported.map(({ urn, inputs }) => [urn, inputs?.kubeconfig?.plaintext]));
  return resources.map((resource) => ({
    ...resource,
    kubeconfig: JSON.parse(secrets.get(resource.address) ?? "null") ?? undefined,
  }));
}

/** A preview of the project, with the settings that its provider uses. It writes no state. */
export async function previewProject(project: PulumiProject): Promise<Planned> {
  const folder = resolve(project.host.cwd, project.cwd ?? ".");
  if (!existsSync(`${folder}/.`)) {
    throw new Failure("failed-preview", `There is no folder ${quote(project.cwd)}.`, "Name the one with Pulumi.yaml.");
  }
  const planned = parsePlan(await pulumi(PREVIEW_ARGUMENTS, project), SOURCE);
  const isMasked = Object.values(planned.settings).includes(MASKED);
  const settings = isMasked ? await unmaskedSettings(project) : planned.settings;
  return {
    ...planned,
    settings: withPathsIn(folder, settings),
    resources: await withKubeconfigs(planned.resources, project),
  };
}
