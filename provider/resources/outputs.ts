import type { Deployment, Endpoint, Interceptor, Live, Named } from "../backends/backend.js";
import { sourceOf } from "../core/piece-names.js";
import type { Kind } from "../model/config.js";
import type { AnyInputs, AnyWindow } from "./inputs.js";
import type { AnyConfig } from "./meaning.js";
import { referenceTo } from "./names.js";
import { compact, windowInput } from "./view.js";

export type Status = "active" | "enabled" | "disabled" | "paused";

/** As of the last read or write. They never count as a change. */
export interface Outputs {
  readonly status: Status;
  readonly lastModifiedTime?: string;
  readonly activeWindow?: string;
  readonly appliedWindows?: readonly AnyWindow[];
  readonly configuredReplicas?: number;
  readonly activeTargetDeployment?: string;
  readonly effectiveTargetDeployment?: string;
  readonly interceptor?: Interceptor;
}

export function statusOf({ parent, config, activeWindow }: Live<Kind>): Status {
  if ("paused" in parent && parent.paused) return "paused";
  if (!config.enabled) return "disabled";
  return activeWindow ? "active" : "enabled";
}

export function outputsOf(
  live: Live<Kind>,
  { inputs, applied }: { inputs: AnyInputs; applied: AnyConfig },
  deployments: readonly Named[],
): Outputs {
  const parent: Partial<Deployment & Endpoint> = live.parent;
  const config: AnyConfig = live.config;
  const nameOf = (id?: string): string | undefined => id && referenceTo(id, deployments);
  const { activeWindow } = live;
  return compact({
    status: statusOf(live),
    lastModifiedTime: live.lastModifiedTime,
    activeWindow: activeWindow && (sourceOf(activeWindow, inputs.windows ?? [])?.name ?? activeWindow),
    appliedWindows: applied.windows?.map((window) => windowInput(window, deployments)),
    configuredReplicas: config.replicas ?? parent.replicas,
    activeTargetDeployment: nameOf(live.activeTarget),
    effectiveTargetDeployment: nameOf(parent.effectiveTarget),
    interceptor: live.interceptor,
  });
}
