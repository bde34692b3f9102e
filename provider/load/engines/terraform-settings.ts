import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import {
  type Plan,
  type PlannedProvider,
  type PlannedResource,
  providerOf,
  SERVER_SETTINGS,
  withProviders,
} from "../../frontends/plan.js";
import { keyOfState, type SavedSettings, SETTINGS_FILE } from "../../frontends/terraform/review.js";
import { type Project, withPathsIn } from "./project.js";
import type { Logged } from "./terraform-log.js";

// Gives the resources of our own plan the settings that their providers ran with. See `frontends/terraform/review.ts`.

interface PlanRun {
  readonly json: string;
  readonly diagnostics: readonly Logged[];
  /** The plan's private folder. */
  readonly folder: string;
}

interface Change {
  readonly address: string;
  readonly change: Readonly<Record<"before" | "after", { readonly kubeconfig?: string } | null>>;
}

/** The reader of a plan drops each resource's own kubeconfig, because a file must not give one. */
function withKubeconfigs(resources: Plan["resources"], json: string, { folder }: Project): Plan["resources"] {
  if (!resources.some(({ stored }) => stored?.kubeconfigId !== undefined)) return resources;
  const changes: Change[] = JSON.parse(json).resource_changes;
  const byAddress = new Map(changes.map(({ address, change }) => [address, change]));
  return resources.map((resource) => {
    const { before, after } = byAddress.get(resource.address) ?? {};
    const kubeconfig = (resource.step === "update" ? after : before)?.kubeconfig ?? undefined;
    return { ...resource, kubeconfig: withPathsIn(folder, { kubeconfig }).kubeconfig };
  });
}

/** A remote run or an older provider saves no settings. Its resources keep the constants of their blocks. */
export function withOwnSettings(plan: Plan, { json, diagnostics, folder }: PlanRun, project: Project): Plan {
  const files = readdirSync(folder).filter((name) => SETTINGS_FILE.test(name));
  const saved = new Map(files.map((name) => [name, readFileSync(join(folder, name), "utf8")]));
  const named = diagnostics.filter(({ summary }) => saved.has(summary));
  const byAddress = new Map(named.map(({ address, summary }) => [address, saved.get(summary)]));
  const byState = new Map(named.map(({ detail, summary }) => [detail, saved.get(summary)]));

  const made = new Map<string, PlannedProvider>();
  const providerFor = ({ address, stored, provider }: PlannedResource): PlannedProvider | undefined => {
    const text = byAddress.get(address) ?? (stored?.state && byState.get(keyOfState(stored.state)));
    if (!text) return provider;
    const { given, pending = [] }: SavedSettings = JSON.parse(text);
    const hidden = SERVER_SETTINGS.filter((name) => pending.includes(name));
    const alias = provider?.alias ?? "";
    const own = made.get(alias + text) ?? { ...providerOf(alias, given, hidden), pending };
    made.set(alias + text, own);
    return own;
  };
  const resources = withKubeconfigs(plan.resources, json, project).map((each) => ({
    ...each,
    provider: providerFor(each),
  }));
  const replaced = new Set(plan.resources.map(({ provider }) => provider));
  const providers = [
    ...plan.providers.filter((each) => !replaced.has(each)),
    ...new Set(resources.flatMap(({ provider }) => provider ?? [])),
  ];
  return withProviders({ ...plan, resources, providers }, (provider) => ({
    ...provider,
    settings: withPathsIn(project.folder, provider.settings),
  }));
}
