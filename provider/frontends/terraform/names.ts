import { snakeCase } from "../../backends/settings.js";
import type { Kind } from "../../model/config.js";

// What things are called in Terraform. Users' code and states hold these, so none may change.

export const PROVIDER_NAME = "mlsched";
export const PROVIDER_SOURCE = "terraform.local/mlsched/mlsched";

/** Of the resources, and of their data sources. */
export const TYPE_NAMES: Readonly<Record<Kind, string>> = {
  DeploymentSchedule: "mlsched_deployment_schedule",
  EndpointSchedule: "mlsched_endpoint_schedule",
  OnDemandConfig: "mlsched_on_demand_config",
};

export const PRESETS_TYPE = "mlsched_schedule_presets";

export const KINDS = Object.keys(TYPE_NAMES) as readonly Kind[];

export function kindOf(typeName: string): Kind | undefined {
  return KINDS.find((kind) => TYPE_NAMES[kind] === typeName);
}

/** A repeated block is named after one of its items. */
export function attributeName(key: string): string {
  return key === "windows" ? "window" : snakeCase(key);
}
