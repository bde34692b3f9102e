import { snakeCase } from "../../backends/settings.js";
import type { Terms } from "../../core/diagnostic.js";
import { quote } from "../../core/text.js";
import { KINDS, type Kind } from "../../model/kinds.js";

// What things are called in Terraform. Users' code and states hold these names, so they never change.

export const PROVIDER_NAME = "mlsched";
export const PROVIDER_SOURCE = "terraform.local/mlsched/mlsched";

/** Where `init` keeps a module's providers. A relative path starts in the module. */
export const dataFolderOf = (env: NodeJS.ProcessEnv): string => env.TF_DATA_DIR || ".terraform";

/** A resource and its data source have the same type name. */
export const TYPE_NAMES: Readonly<Record<Kind, string>> = {
  DeploymentSchedule: "mlsched_deployment_schedule",
  EndpointSchedule: "mlsched_endpoint_schedule",
  OnDemandConfig: "mlsched_on_demand_config",
};

export const SCALE_WITH_TRAFFIC_TYPE = "mlsched_scale_with_traffic";

export function kindOf(typeName: string): Kind | undefined {
  return KINDS.find((kind) => TYPE_NAMES[kind] === typeName);
}

const AS_WRITTEN = "=";

/** The key for a name that is no input. `attributeName` gives that name back, and it never equals an input's key. */
export function asWritten(name: string): string {
  return AS_WRITTEN + name;
}

/** A repeated block is named after one of its items. */
export function attributeName(key: string): string {
  if (key.startsWith(AS_WRITTEN)) return key.slice(AS_WRITTEN.length);
  return ["windows", "exceptions", "triggers"].includes(key) ? key.slice(0, -1) : snakeCase(key);
}

export const TERRAFORM_TERMS: Terms = {
  input: attributeName,
  code: (inputs) =>
    Object.entries(inputs)
      .map(([key, value]) => `${attributeName(key)} = ${quote(value)}`)
      .join(", "),
  resource: (kind) => TYPE_NAMES[kind as Kind],
  refresh: "Plan again, with refresh on,",
  // Without `destroy = false`, HashiCorp's Terraform destroys what a `removed` block names.
  forget: "a `removed` block with `destroy = false`, or `terraform state rm`",
  scaleWithTraffic: `The data source ${SCALE_WITH_TRAFFIC_TYPE}`,
};

/** The terms for a resource that passes these lists whole. Such a list has the name of its key. */
export function termsWith(wholeLists: readonly string[]): Terms {
  return { ...TERRAFORM_TERMS, input: (key) => (wholeLists.includes(key) ? key : attributeName(key)) };
}
