import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { isCredential } from "../../backends/settings.js";
import { FUNCTIONS, outputSchemas, type ProviderFunction, SETTING_SCHEMAS } from "../../lifecycle/schemas.js";
import { parseState, type State } from "../../lifecycle/state.js";
import { locationInputsOf, SCHEMAS } from "../../model/inputs.js";
import { byKind, DEFINITIONS, KINDS, type Kind } from "../../model/kinds.js";
import { type Attribute, attributesOf, type Values, withWholeLists } from "./attributes.js";
import { attributeName, SCALE_WITH_TRAFFIC_TYPE, TYPE_NAMES } from "./names.js";

// The attributes of the provider block, the resources and the data sources.

export interface Schema {
  readonly description: string;
  /** What users write. */
  readonly inputs: readonly Attribute[];
  readonly computed: readonly Attribute[];
}

/** The attribute that holds a resource's `State`. It is not private data, because a review needs it from the plan. */
export const STATE_ATTRIBUTE = "internal_state";

/** These repeat the inputs, and a provider is not told which inputs are sensitive. */
const SENSITIVE_OUTPUTS = [STATE_ATTRIBUTE, "appliedWindows"];

function computed(shape: z.ZodRawShape): Attribute[] {
  return attributesOf(shape).map((each) => ({
    ...each,
    use: "computed",
    sensitive: SENSITIVE_OUTPUTS.includes(each.key),
  }));
}

function inputsOf(shape: z.ZodRawShape): Attribute[] {
  return withWholeLists(attributesOf(shape)).map((each) => ({ ...each, sensitive: isCredential(each.key) }));
}

export const PROVIDER: Schema = {
  description: "Schedules for model deployments, on H2O MLOps or Kubernetes.",
  inputs: inputsOf(SETTING_SCHEMAS),
  computed: [],
};

export const RESOURCES: Readonly<Record<Kind, Schema>> = byKind((kind) => ({
  description: DEFINITIONS[kind].description,
  inputs: inputsOf(SCHEMAS[kind].shape),
  computed: computed({
    id: z.string().describe(`The id of the ${DEFINITIONS[kind].parentKey}.`),
    ...outputSchemas(kind),
    [STATE_ATTRIBUTE]: z.string().describe("What mlsched applied. For internal use."),
  }),
}));

export type DataSource = Schema & Pick<ProviderFunction, "arguments" | "call">;

function dataSource({ description, arguments: shape, result, call }: ProviderFunction): DataSource {
  // The results of `scaleWithTraffic` cannot have the names of its inputs.
  const named = (each: Attribute): Attribute => (each.key in shape ? { ...each, name: `scaling_${each.key}` } : each);
  return { description, inputs: inputsOf(shape), computed: computed(result).map(named), arguments: shape, call };
}

export const DATA_SOURCES: Readonly<Record<string, DataSource>> = {
  ...Object.fromEntries(KINDS.map((kind) => [TYPE_NAMES[kind], dataSource(FUNCTIONS[`get${kind}`])])),
  mlsched_schedule_presets: dataSource(FUNCTIONS.getSchedulePresets),
  [SCALE_WITH_TRAFFIC_TYPE]: dataSource(FUNCTIONS.scaleWithTraffic),
};

// Terraform deletes before it creates, and that would stop the old deployment before the new one has started. So a new
// `deployment` is an update, which writes the new config and then deletes the old one. If that delete fails, the state
// keeps the old config under `replaced`, and the next apply deletes it.

/** Endpoints route only within their workspace or namespace, so any other move stays a replacement. */
export function movesInUpdate(kind: Kind, prior: Values, config: Values): boolean {
  const others = locationInputsOf(kind).filter((key) => key !== "deployment" && key !== "workloadKind");
  const isSame = (name: string): boolean => isDeepStrictEqual(prior[name], config[name]);
  return DEFINITIONS[kind].parentKey === "deployment" && others.map(attributeName).every(isSame);
}

/** The resource's own state, and then the states that it has replaced and must still delete. */
export function parseStates(text: unknown): [State, ...State[]] {
  const { replaced = [], ...state }: State & { replaced?: unknown } = parseState(text);
  return [state, ...[replaced].flat().map((each) => parseState(JSON.stringify(each)))];
}
