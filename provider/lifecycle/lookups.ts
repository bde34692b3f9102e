import { z } from "zod";
import { locationInputsOf, OPTION_INPUTS, SCHEMAS } from "../model/inputs.js";
import { DEFINITIONS, type Kind } from "../model/kinds.js";
import { cronWindowsOf, outputSchemas } from "./outputs.js";
import type { LookupResult } from "./read.js";

// The one declaration of the lookups, for the front ends that have a schema.

export interface Signature {
  readonly description: string;
  readonly arguments: z.ZodRawShape;
  readonly result: z.ZodRawShape;
}

/** A server does not store these inputs. It stores a zone with each window. */
const NOT_STORED: readonly string[] = [...OPTION_INPUTS, "timezone"];

export function lookupSignature(kind: Kind): Signature {
  const { noun, parentKey, purpose, outputs } = DEFINITIONS[kind];
  const location: readonly string[] = locationInputsOf(kind);
  const inputs = Object.entries(SCHEMAS[kind].shape);
  const schemas = outputSchemas(kind);
  return {
    description: `Reads the ${noun} of one ${parentKey}, whoever manages it.`,
    arguments: Object.fromEntries(inputs.filter(([key]) => location.includes(key))),
    result: {
      exists: z.boolean().describe(`False when there is no ${noun}. The rest is then disabled and empty.`),
      ...Object.fromEntries(inputs.filter(([key]) => !location.includes(key) && !NOT_STORED.includes(key))),
      ...(purpose && { windows: cronWindowsOf(kind).describe("The cron windows that the server holds.") }),
      id: z.string().describe(`The id of the ${parentKey}.`),
      ...Object.fromEntries(outputs.filter((name) => name !== "appliedWindows").map((name) => [name, schemas[name]])),
    },
  };
}

/** The values of a lookup's result, and some more. Give the user only those that the signature lists. */
export function lookupValues({ state, outputs, exists }: LookupResult): Readonly<Record<string, unknown>> {
  return { id: state.parent.id, exists, ...state.inputs, ...outputs };
}

export const PRESETS_SIGNATURE: Signature = {
  description: "Reads the ready-made scaling schedules that H2O offers.",
  arguments: {},
  result: {
    presets: z
      .array(z.object({ name: z.string(), windows: cronWindowsOf("DeploymentSchedule") }))
      .describe("Each preset's name and windows."),
  },
};
