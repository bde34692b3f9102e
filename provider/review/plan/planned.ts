import type { Connection } from "../../backends/settings.js";
import type { Kind } from "../../model/config.js";

// What the reader of one tool's plan gives. Everything after it is the same for every tool.

/** Stands for a value that the tool has masked, as `UNKNOWN` does for one that is not known yet. */
export const SECRET: unique symbol = Symbol("secret");

export type Given = Readonly<Record<string, unknown>>;

export interface PlannedResource {
  readonly kind: Kind;
  /** Its name in the code. */
  readonly name: string;
  /** Its URN or Terraform address. */
  readonly address: string;
  /** Absent when it is to be created. */
  readonly stored?: {
    readonly inputs: Given;
    /** The text for `parseState`. Absent when it is masked. */
    readonly state?: string;
    /** The tool's refresh found that the server no longer has it. */
    readonly isGone?: boolean;
  };
  /** As the code has them, in camel case, with the two markers at any depth. Absent when it is to be deleted. */
  readonly inputs?: Given;
  /** It leaves the code, and stays on the server. */
  readonly retained?: boolean;
  /** The one that it was last applied with. Only the tool that we run ourselves may give it, never a file. */
  readonly kubeconfig?: string;
}

export interface Planned {
  readonly resources: readonly PlannedResource[];
  /** A sentence that says why unchanged resources are missing, and how to get them. */
  readonly partial?: string;
  /** From the stack's config or the provider block. */
  readonly settings: Connection["given"];
}

export interface PlanReader {
  /** Nothing when the JSON is not this tool's plan. Throws a `Failure` when it is one that cannot be used. */
  read(json: object): Planned | undefined;
  /** What this tool's other output is, such as "a Pulumi stack export". */
  mistakenFor(json: object): string | undefined;
  /** The command that makes a plan. */
  readonly command: string;
}
