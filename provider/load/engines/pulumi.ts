import { type Connection, givenSettings, type SettingName } from "../../backends/settings.js";
import { Failure, hasCode } from "../../core/diagnostic.js";
import { REVIEW_VARIABLE } from "../../frontends/engine-process.js";
import { failedRun } from "../../frontends/failed-run.js";
import { type Plan, type PlannedProvider, SERVER_SETTINGS, withProviders } from "../../frontends/plan.js";
import { isDefaultProvider } from "../../frontends/plugin/names.js";
import { isHiddenSetting, PREVIEW_ARGUMENTS, settingsInConfig } from "../../frontends/pulumi/plan.js";
import { isTree } from "../../model/unknown.js";
import { parsePlan } from "../plan-text.js";
import { type Project, runEngine, withPathsIn } from "./project.js";

// Gets a plan by running Pulumi.

type Settings = Connection["given"];

interface Exported {
  readonly urn: string;
  readonly inputs?: Readonly<Record<string, unknown>>;
}

function inTheClear(value: unknown): unknown {
  return isTree(value) && typeof value.plaintext === "string" ? JSON.parse(value.plaintext) : value;
}

/** A preview hides its secrets, so mlsched asks the stack for those that it needs to connect. */
class ProjectSecrets {
  #config?: Promise<Record<string, { value?: string }>>;
  #state?: Promise<Map<string, Exported["inputs"]>>;

  /** `pulumi` runs the CLI in the project, and returns its output. */
  constructor(private readonly pulumi: (args: readonly string[]) => Promise<string>) {}

  async settingsOf({ urn, settings }: PlannedProvider): Promise<Settings> {
    if (!Object.values(settings).some(isHiddenSetting)) return settings;
    if (urn !== undefined && !isDefaultProvider(urn)) return this.#explicitSettings(urn, settings);
    this.#config ??= this.pulumi(["config", "--json", "--show-secrets"]).then(JSON.parse);
    const config = await this.#config;
    return settingsInConfig(urn, (key) => config[key]?.value);
  }

  /** Adds the kubeconfig of each resource's last apply. */
  async withKubeconfigs(resources: Plan["resources"]): Promise<Plan["resources"]> {
    if (!resources.some(({ stored }) => stored?.kubeconfigId !== undefined)) return resources;
    const state = await this.#appliedInputs();
    return resources.map((resource) => ({
      ...resource,
      kubeconfig: (inTheClear(state.get(resource.address)?.kubeconfig) ?? undefined) as string | undefined,
    }));
  }

  /**
   * Only the program knows an explicit provider's secrets, so those of its last apply are used. Without them, the
   * provider's server is left out too, because it must not get the token of another server.
   */
  async #explicitSettings(urn: string, shown: Settings): Promise<Settings> {
    const inputs = (await this.#appliedInputs()).get(urn);
    const applied = givenSettings((name) => inTheClear(inputs?.[name]));
    const names = Object.keys(shown) as SettingName[];
    const isAsApplied =
      names.every((name) => !isHiddenSetting(shown[name]) || applied[name] !== undefined) &&
      SERVER_SETTINGS.every((name) => isHiddenSetting(shown[name]) || shown[name] === applied[name]);
    if (!isAsApplied) return isHiddenSetting(shown.context) ? {} : { context: shown.context };
    return Object.fromEntries(names.map((name) => [name, (isHiddenSetting(shown[name]) ? applied : shown)[name]]));
  }

  #appliedInputs(): Promise<Map<string, Exported["inputs"]>> {
    this.#state ??= this.pulumi(["stack", "export", "--show-secrets"]).then((text) => {
      const resources: Exported[] = JSON.parse(text).deployment?.resources ?? [];
      return new Map(resources.map(({ urn, inputs }) => [urn, inputs]));
    });
    return this.#state;
  }
}

const SOURCE = "Pulumi's output";

/** Returns the standard output. A preview that fails after the program has started prints a plan, which says why. */
async function pulumi(args: readonly string[], project: Project): Promise<string> {
  const stack = project.stack ? [`--stack=${project.stack}`] : [];
  const outcome = await runEngine("pulumi", [...args, "--non-interactive", ...stack], project, {
    env: { [REVIEW_VARIABLE]: "1" },
  });
  if (!outcome)
    throw new Failure(
      "no-pulumi",
      "There is no `pulumi` on PATH.",
      "Install it, or give a plan file. For Terraform, give the root module's folder in --cwd.",
    );
  const { stdout, stderr, hasFailed } = outcome;
  if (!hasFailed) return stdout;
  const { env } = project.host;
  try {
    parsePlan(stdout, SOURCE, env);
  } catch (error) {
    if (!hasCode(error, "not-a-plan")) throw error;
  }
  throw failedRun(`\`pulumi ${args[0]}\``, [stderr.replace(/^error: /m, "")], "Fix that, or give a plan file.", env);
}

/** A preview of the project, with the settings that its provider uses. It writes no state. */
export async function previewProject(project: Project): Promise<Plan> {
  const { folder, variables = [], host } = project;
  if (variables.length > 0) {
    const problem = "--var and --var-file are for Terraform, and this is not a Terraform folder.";
    throw new Failure("failed-preview", problem, "Leave them out, or choose Terraform with --cwd or --engine.");
  }
  host.progress("Running pulumi preview");
  const plan = parsePlan(await pulumi(PREVIEW_ARGUMENTS, project), SOURCE, host.env);
  const secrets = new ProjectSecrets((args) => pulumi(args, project));
  const settings = await Promise.all(plan.providers.map((provider) => secrets.settingsOf(provider)));
  const withSettings = withProviders(plan, (provider) => ({
    ...provider,
    settings: withPathsIn(folder, settings[plan.providers.indexOf(provider)] ?? {}),
  }));
  return { ...withSettings, resources: await secrets.withKubeconfigs(withSettings.resources) };
}
