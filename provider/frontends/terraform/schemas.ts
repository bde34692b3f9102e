import { z } from "zod";
import { SETTINGS } from "../../backends/settings.js";
import type { Kind } from "../../model/config.js";
import { DEFINITIONS } from "../../resources/definitions.js";
import { OUTPUT_NAMES } from "../../resources/output-names.js";
import { cronWindowsOf, outputSchemas } from "../../resources/output-schemas.js";
import { placeKeys } from "../../resources/validate.js";
import { type Attribute, attributesOf } from "./attributes.js";
import { attributeName, KINDS } from "./names.js";

// The attributes of the provider block, the resources and the data sources.

export interface Schema {
  readonly description: string;
  /** What users write. */
  readonly inputs: readonly Attribute[];
  readonly computed: readonly Attribute[];
}

/** The attribute that holds a resource's `State`. Private data would do for the provider, but plans leave that out. */
export const STATE_ATTRIBUTE = "internal_state";

function computed(shape: z.ZodRawShape): Attribute[] {
  return attributesOf(shape).map((attribute) => ({ ...attribute, use: "computed" }));
}

function inputsOf(kind: Kind): Attribute[] {
  return attributesOf(DEFINITIONS[kind].schema.shape).map((each) => ({
    ...each,
    sensitive: each.key === "kubeconfig",
  }));
}

function outputsOf(kind: Kind): Attribute[] {
  const schemas = outputSchemas(kind);
  return computed({
    id: z.string().describe(`The id of the ${DEFINITIONS[kind].parentKey}.`),
    ...Object.fromEntries(OUTPUT_NAMES[kind].map((name) => [name, schemas[name]])),
  });
}

function resourceSchema(kind: Kind): Schema {
  // Sensitive, because it repeats the inputs, and a provider is not told which of those are.
  const state = computed({ [STATE_ATTRIBUTE]: z.string().describe("What mlsched applied, for its own use.") });
  return {
    description: DEFINITIONS[kind].description,
    inputs: inputsOf(kind),
    computed: [...outputsOf(kind), ...state.map((attribute) => ({ ...attribute, sensitive: true }))],
  };
}

/** Inputs that steer a write or a review, of which a server keeps nothing. */
const NOT_STORED = ["adopt", "acceptFindings", "timezone"];

function dataSourceSchema(kind: Kind): Schema {
  const { noun, parentKey, schema, purpose } = DEFINITIONS[kind];
  const isPlace = ({ key }: Attribute): boolean => placeKeys(kind).includes(key);
  const config = computed({
    exists: z.boolean().describe(`False when there is no ${noun}. The rest is then disabled and empty.`),
    ...schema.shape,
    ...(purpose && { windows: cronWindowsOf(kind).describe("The cron windows that the server holds.") }),
  });
  return {
    description: `Reads the ${noun} of one ${parentKey}, whoever manages it.`,
    inputs: inputsOf(kind).filter(isPlace),
    computed: [
      ...config.filter((attribute) => !isPlace(attribute) && !NOT_STORED.includes(attribute.key)),
      ...outputsOf(kind).filter(({ key }) => key !== "appliedWindows"),
    ],
  };
}

function byKind(schemaOf: (kind: Kind) => Schema): Readonly<Record<Kind, Schema>> {
  return Object.fromEntries(KINDS.map((kind) => [kind, schemaOf(kind)])) as Record<Kind, Schema>;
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
