import { createHash } from "node:crypto";
import type { Connection } from "../backends/settings.js";
import type { Step } from "../model/fleet.js";
import type { Kind } from "../model/kinds.js";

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
  };
  /** As the code has them. Absent when it will be deleted. */
  readonly inputs?: PlannedInputs;
  /** The engine forgets the stored resource, and leaves its config on the server. */
  readonly isRetained?: boolean;
  /** The old half of a replacement that did not finish. */
  readonly isDeposed?: boolean;
  /** Absent when the plan does not say. Every resource of a Pulumi plan has the stack's. */
  readonly provider?: PlannedProvider;
  /** The kubeconfig of its last apply. Only an engine that we run ourselves may give it, never a file. */
  readonly kubeconfig?: string;
}

/** A stack's config, or one Terraform provider block. */
export interface PlannedProvider {
  /** Such as `mlsched.eu`. Empty for the default provider. */
  readonly alias: string;
  readonly settings: Connection["given"];
  /** The settings that choose its server are not in the plan, so only a state can tell which server it is. */
  readonly isServerHidden?: boolean;
}

export interface Plan {
  readonly resources: readonly PlannedResource[];
  readonly providers: readonly PlannedProvider[];
  /** A sentence that says why unchanged resources are missing, and how to get them. */
  readonly partial?: string;
}

export interface PlanReader {
  /** Undefined when the JSON is not this engine's plan. Throws a `Failure` for a plan that cannot be used. */
  read(json: object): Plan | undefined;
  /** Names another output of this engine, such as "a Pulumi stack's state". */
  mistakenFor(json: object): string | undefined;
  /** The command that makes a plan. */
  readonly command: string;
}

/** Tells kubeconfigs apart, and is far too short to reveal one. */
export function kubeconfigDigest(kubeconfig: string): string {
  return createHash("sha256").update(kubeconfig).digest("hex").slice(0, 8);
}
