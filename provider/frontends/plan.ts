import { createHash } from "node:crypto";
import type { PlannedRouting } from "../backends/backend.js";
import { type Connection, type FrontEnd, type SettingName, serverUrl } from "../backends/settings.js";
import { Failure, type Terms } from "../core/diagnostic.js";
import { printable } from "../core/text.js";
import type { Step } from "../model/fleet/index.js";
import type { Kind } from "../model/kinds.js";
import type { PlannedWorkload } from "../model/policy/limits.js";
import { compact } from "../model/unknown.js";

// What the reader of one engine's saved plan returns. Everything after that is the same for every engine.

export type Given = Readonly<Record<string, unknown>>;

export interface PlannedInputs {
  /** In camel case, with `UNKNOWN` and `SECRET` at any depth. They never hold the kubeconfig. */
  readonly given: Given;
  /** Present when the resource has its own kubeconfig. It is equal for resources that have the same one. */
  readonly kubeconfigId?: string;
}

export interface PlannedResource {
  readonly kind: Kind;
  /** Its name in the code. */
  readonly name: string;
  /** Its URN or Terraform address. */
  readonly address: string;
  readonly step: Step;
  /** Absent when it will be created. */
  readonly stored?: PlannedInputs & {
    /** The text for `parseState`. Absent when it is secret. */
    readonly state?: string;
    /** The engine's refresh found that the server no longer has it. */
    readonly isGone?: boolean;
    /** The provider that deletes it in a replacement, if the plan says. */
    readonly provider?: PlannedProvider;
  };
  /** As the code has them. Absent when it will be deleted. */
  readonly inputs?: PlannedInputs;
  /** The engine forgets the stored resource, and leaves its config on the server. */
  readonly isRetained?: boolean;
  /** The engine imports it in this run. */
  readonly isImported?: boolean;
  /** The old half of a replacement that did not finish. */
  readonly isDeposed?: boolean;
  /** Absent when the plan does not say. */
  readonly provider?: PlannedProvider;
  /** The kubeconfig of its last apply. Only an engine that we run ourselves may give it, never a file. */
  readonly kubeconfig?: string;
  /** The addresses of the changing resources that the engine applies before this one, directly or through others. */
  readonly dependsOn?: readonly string[];
  /** The names that its own code uses, if they can differ from the engine's. */
  readonly terms?: Terms;
  /** What the preview warned of, or said that the apply would refuse. Terraform's plan does not hold its warnings. */
  readonly warnings?: readonly { readonly code: string; readonly message: string; readonly isError?: boolean }[];
}

/** A stack's config, an explicit provider of the Pulumi plugin, or one Terraform provider block. */
export interface PlannedProvider {
  /** Such as `mlsched.eu`. Empty for the default provider. */
  readonly alias: string;
  /** Present for a provider of the Pulumi plugin, unless its settings are those of the dynamic provider. */
  readonly urn?: string;
  /** The settings to connect with. */
  readonly settings: Connection["given"];
  /** For each of its `SERVER_SETTINGS`, a text that is equal for two providers only if their values are equal. */
  readonly serverSettings: Connection["given"];
  /** The H2O server that it names, if the plan shows that. It says where resources go, and is never given our token. */
  readonly url?: string;
  /** The token of a provider with an alias. The environment has only one token, which is for the default provider. */
  readonly ownToken?: string;
  /** The settings that are not known until the apply. The user's own must not stand in for them. */
  readonly pending?: readonly SettingName[];
}

/** The settings that decide which server a provider reaches. */
export const SERVER_SETTINGS = ["environment", "kubeconfig", "context"] as const;

/** `hidden` are the server settings that the provider has, but whose values the plan does not show. */
export function providerOf(
  alias: string,
  settings: Connection["given"],
  hidden: readonly SettingName[] = [],
): PlannedProvider {
  const { environment, kubeconfig, context, token } = settings;
  const url = environment && !hidden.includes("environment") ? serverUrl(environment.trim()) : undefined;
  const shown = { environment: url, kubeconfig: kubeconfig && kubeconfigDigest(kubeconfig), context };
  const serverSettings = compact({ ...shown, ...Object.fromEntries(hidden.map((name) => [name, `set by ${alias}`])) });
  return { alias, settings, serverSettings, url, ownToken: alias ? token : undefined };
}

/** How an engine applies a plan, for the advice of a review. */
export interface Engine {
  readonly frontEnd: FrontEnd;
  readonly terms: Terms;
  /** Whether it deletes the resources that left the code only after all other writes. */
  readonly deletesLast: boolean;
  /** The command that applies only the resources at these addresses. With none, it applies everything. */
  apply(addresses: readonly string[]): string;
  /** The option that makes one resource wait for another. */
  readonly dependsOn: string;
  /** Whether that option can name this resource alone, and be set on it alone. */
  canOrder(address: string): boolean;
}

/** Returns a function that gives everything that an address depends on, directly or through others. */
export function allDependencies(direct: (address: string) => readonly string[]): (address: string) => string[] {
  return (address) => {
    const found = new Set(direct(address));
    for (const each of found) for (const next of direct(each)) found.add(next);
    return [...found].filter((each) => each !== address);
  };
}

export interface Plan {
  readonly engine: Engine;
  readonly resources: readonly PlannedResource[];
  readonly providers: readonly PlannedProvider[];
  readonly workloads?: readonly PlannedWorkload[];
  readonly routing?: readonly PlannedRouting[];
  /** A sentence that says why unchanged resources are missing, and how to get them. */
  readonly partial?: string;
}

export interface PlanReader {
  /** Undefined when the JSON is not this engine's plan. Throws a `Failure` for a plan that cannot be used. */
  read(json: object, env?: NodeJS.ProcessEnv): Plan | undefined;
  /** Names another output of this engine, such as "a Pulumi stack's state". */
  mistakenFor(json: object): string | undefined;
  /** The command that makes a plan. */
  readonly command: string;
}

export function unknownResource(type: string): Failure {
  return new Failure("newer-format", `This mlsched has no resource ${printable(type)}.`, "Upgrade mlsched.");
}

/** Tells kubeconfigs apart, and is far too short to reveal one. */
export function kubeconfigDigest(kubeconfig: string): string {
  return createHash("sha256").update(kubeconfig).digest("hex").slice(0, 8);
}

/** The same plan, with each provider replaced. */
export function withProviders(plan: Plan, replace: (provider: PlannedProvider) => PlannedProvider): Plan {
  const replaced = new Map(plan.providers.map((provider) => [provider, replace(provider)]));
  const moved = <Owner extends { provider?: PlannedProvider }>(owner: Owner): Owner => ({
    ...owner,
    provider: owner.provider && replaced.get(owner.provider),
  });
  const resources = plan.resources.map((each) => ({ ...moved(each), stored: each.stored && moved(each.stored) }));
  return { ...plan, providers: [...replaced.values()], resources };
}
