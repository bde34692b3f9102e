import { z } from "zod";
import { SETTINGS } from "../../backends/settings.js";
import { cronWindowsOf, outputSchemas } from "../../lifecycle/outputs.js";
import { type InputKey, locationInputsOf, OPTION_INPUTS, SCHEMAS } from "../../model/inputs.js";
import { byKind, DEFINITIONS, type Kind } from "../../model/kinds.js";
import { type Attribute, attributesOf } from "./attributes.js";
import { attributeName } from "./names.js";

// The attributes of the provider block, the resources and the data sources.

export interface Schema {
  readonly description: string;
  /** What users write. */
  readonly inputs: readonly Attribute[];
  readonly computed: readonly Attribute[];
}

/** The attribute that holds a resource's `State`. It is not private data, because a review needs it from the plan. */
export const STATE_ATTRIBUTE = "internal_state";

function computed(shape: z.ZodRawShape): Attribute[] {
  return attributesOf(shape).map((attribute) => ({ ...attribute, use: "computed" }));
}

function inputsOf(kind: Kind): Attribute[] {
  return attributesOf(SCHEMAS[kind].shape).map((each) => ({
    ...each,
    sensitive: each.key === "kubeconfig",
  }));
}

function outputsOf(kind: Kind): Attribute[] {
  const schemas = outputSchemas(kind);
  return computed({
    id: z.string().describe(`The id of the ${DEFINITIONS[kind].parentKey}.`),
    ...Object.fromEntries(DEFINITIONS[kind].outputs.map((name) => [name, schemas[name]])),
  });
}

function resourceSchema(kind: Kind): Schema {
  // It is sensitive because it repeats the inputs, and a provider is not told which inputs are sensitive.
  const state = computed({ [STATE_ATTRIBUTE]: z.string().describe("What mlsched applied. For internal use.") });
  return {
    description: DEFINITIONS[kind].description,
    inputs: inputsOf(kind),
    computed: [...outputsOf(kind), ...state.map((attribute) => ({ ...attribute, sensitive: true }))],
  };
}

/** A server does not store these inputs. It stores a zone with each window. */
const NOT_STORED: readonly string[] = [...OPTION_INPUTS, "timezone"];

function dataSourceSchema(kind: Kind): Schema {
  const { noun, parentKey, purpose } = DEFINITIONS[kind];
  const isLocation = ({ key }: Attribute): boolean => locationInputsOf(kind).includes(key as InputKey);
  const config = computed({
    exists: z.boolean().describe(`False when there is no ${noun}. The rest is then disabled and empty.`),
    ...SCHEMAS[kind].shape,
    ...(purpose && { windows: cronWindowsOf(kind).describe("The cron windows that the server holds.") }),
  });
  return {
    description: `Reads the ${noun} of one ${parentKey}, whoever manages it.`,
    inputs: inputsOf(kind).filter(isLocation),
    computed: [
      ...config.filter((attribute) => !isLocation(attribute) && !NOT_STORED.includes(attribute.key)),
      ...outputsOf(kind).filter(({ key }) => key !== "appliedWindows"),
    ],
  };
}

export const RESOURCES = byKind(resourceSchema);
export const DATA_SOURCES = byKind(dataSourceSchema);

export const PRESETS: Schema = {
  description: "Reads the ready-made scaling schedules that H2O offers.",
  inputs: [],
  computed: computed({
    presets: z
      .array(z.object({ name: z.string(), windows: cronWindowsOf("DeploymentSchedule") }))
      .describe("Each preset's name and windows."),
  }),
};

export const PROVIDER: Schema = {
  description: "Schedules for model deployments, on H2O MLOps or Kubernetes.",
  inputs: Object.entries(SETTINGS).map(([key, setting]) => ({
    key,
    name: attributeName(key),
    type: { is: "string" },
    description: setting.description + ("variable" in setting ? ` Variable: ${setting.variable}.` : ""),
    use: "optional",
    sensitive: "secret" in setting,
  })),
  computed: [],
};
