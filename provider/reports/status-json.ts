import type { Named } from "../backends/backend.js";
import type { Platform } from "../core/rules.js";
import type { Status } from "../resources/outputs.js";
import type { Level } from "../review/behaviour.js";

// The report is its own JSON format: add to it freely, and raise the version for any other change.

export const STATUS_VERSION = 1;

interface Row<Next> extends Named {
  readonly status: Status | "none";
  /** The window in force. */
  readonly window: string | null;
  /** The next change of count or target. Null when there is none within the horizon. */
  readonly next: (Next & { readonly at: string; readonly window: string | null }) | null;
  readonly lastModifiedTime?: string;
  readonly notes: readonly string[];
}

export interface DeploymentStatus extends Row<{ readonly replicas: Level }> {
  /** What the rules ask for. Null when a window cannot be read. */
  readonly replicas: Level | null;
  readonly configuredReplicas: number | null;
  /** Null at another time than now. */
  readonly runningReplicas: number | null;
  readonly onDemand: { readonly idleTimeout?: string; readonly coldStartTimeout?: string } | null;
  /** Those that route to it at some time, and whether they do at this one. */
  readonly endpoints: readonly (Named & { readonly routing: boolean })[];
}

export interface EndpointStatus extends Row<{ readonly target: Named | null }> {
  readonly defaultTarget: Named | null;
  /** Null while it is detached. */
  readonly effectiveTarget: Named | null;
  /** The window's target, while the move onto it waits for it to be healthy. */
  readonly waitingFor: Named | null;
}

export interface StatusReport {
  readonly version: typeof STATUS_VERSION;
  readonly platform: Platform;
  readonly scope: Named;
  readonly at: string;
  /** It is about another time than now, so it comes from the rules and takes every running target to be healthy. */
  readonly projected: boolean;
  readonly timezone: string;
  readonly tzdata: string;
  readonly endpoints: readonly EndpointStatus[];
  readonly deployments: readonly DeploymentStatus[];
}
