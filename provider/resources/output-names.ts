import type { Kind } from "../model/config.js";
import type { Outputs } from "./outputs.js";

/** The outputs that each kind has. Apart from `outputs.ts`, which the SDK should not have to load. */
export const OUTPUT_NAMES = {
  DeploymentSchedule: ["status", "lastModifiedTime", "activeWindow", "appliedWindows", "configuredReplicas"],
  EndpointSchedule: [
    "status",
    "lastModifiedTime",
    "activeWindow",
    "appliedWindows",
    "activeTargetDeployment",
    "effectiveTargetDeployment",
  ],
  OnDemandConfig: ["status", "lastModifiedTime", "configuredReplicas", "interceptor"],
} as const satisfies Record<Kind, readonly (keyof Outputs)[]>;
