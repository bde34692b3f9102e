import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { isCredential } from "../../backends/settings.js";
import { capitalized } from "../../core/text.js";
import { FUNCTIONS, outputSchemas, type ProviderFunction, SETTING_SCHEMAS } from "../../lifecycle/schemas.js";
import { SCHEMAS } from "../../model/inputs.js";
import { DEFINITIONS, KINDS, type Kind } from "../../model/kinds.js";
import { VERSION } from "../../standalone/version.js";
import { TYPE_PREFIX } from "../pulumi/wire.js";
import { PACKAGE, TOKEN_PREFIX } from "./names.js";

export interface TypeSpec {
  readonly type?: string;
  readonly $ref?: string;
  readonly items?: TypeSpec;
  readonly additionalProperties?: TypeSpec;
  readonly oneOf?: readonly TypeSpec[];
  readonly description?: string;
  readonly secret?: boolean;
}

export interface ObjectSpec {
  readonly type: "object";
  readonly properties: Readonly<Record<string, TypeSpec>>;
  readonly required: readonly string[];
}

export const TYPE_REFERENCE = `#/types/${TOKEN_PREFIX}`;

const singular = (name: string): string => name.replace(/s$/, "");

/** Turns zod schemas into Pulumi's types. A nested object is named by its path, as in `DeploymentScheduleWindow`. */
export class Types {
  readonly byName = new Map<string, ObjectSpec>();
  /** A function uses the resources' types where they fit, so that its result can be a resource's input. */
  reusesTypes = false;

  objectOf(shape: z.ZodRawShape, name: string): ObjectSpec {
    const entries = Object.entries(shape);
    const properties = entries.map(([key, schema]) => [
      key,
      {
        ...this.typeOf(schema, name + capitalized(key)),
        description: z.globalRegistry.get(schema)?.description,
        secret: isCredential(key) || undefined,
      },
    ]);
    const required = entries.filter(([, schema]) => !(schema instanceof z.ZodOptional)).map(([key]) => key);
    return { type: "object", properties: Object.fromEntries(properties), required };
  }

  private typeOf(schema: z.core.$ZodType, name: string): TypeSpec {
    if (schema instanceof z.ZodOptional) return this.typeOf(schema.unwrap(), name);
    if (schema instanceof z.ZodArray) return { type: "array", items: this.typeOf(schema.element, singular(name)) };
    if (schema instanceof z.ZodRecord) {
      return { type: "object", additionalProperties: this.typeOf(schema.valueType, singular(name)) };
    }
    if (schema instanceof z.ZodUnion) return this.unionOf(schema.options.map((option) => this.typeOf(option, name)));
    if (schema instanceof z.ZodObject) return { $ref: TYPE_REFERENCE + this.register(schema.shape, name) };
    if (schema instanceof z.ZodNumber) return { type: schema.safeParse(1.5).success ? "number" : "integer" };
    if (schema instanceof z.ZodBoolean) return { type: "boolean" };
    if (schema instanceof z.ZodString || schema instanceof z.ZodEnum) return { type: "string" };
    throw new Error(`The plugin's schema has no type for ${name}.`);
  }

  /** Pulumi refuses a union that lists one type twice. */
  private unionOf(options: readonly TypeSpec[]): TypeSpec {
    const oneOf = [...new Map(options.map((option) => [JSON.stringify(option), option])).values()];
    return oneOf.length > 1 ? { oneOf } : (oneOf[0] as TypeSpec);
  }

  private register(shape: z.ZodRawShape, name: string): string {
    const object = this.objectOf(shape, name);
    const equal = [...this.byName].filter(([, other]) => this.reusesTypes && isDeepStrictEqual(other, object));
    const [existing] = equal.find(([other]) => name.endsWith(other)) ?? equal[0] ?? [];
    if (existing === undefined) this.byName.set(name, object);
    return existing ?? name;
  }
}

// The package schema, made from the declarations of the inputs, outputs, lookups and settings. SDKs are made from it.

function resourceSpec(kind: Kind, types: Types): object {
  const { description, parentKey } = DEFINITIONS[kind];
  const inputs = types.objectOf(SCHEMAS[kind].shape, kind);
  const results = types.objectOf(outputSchemas(kind), kind);
  return {
    description,
    inputProperties: inputs.properties,
    requiredInputs: inputs.required,
    properties: { ...inputs.properties, ...results.properties },
    required: [parentKey, "status"],
    // With this alias, a resource of the dynamic provider moves to the plugin with no change.
    aliases: [{ type: TYPE_PREFIX + kind }],
  };
}

/** A result has these values only at some times, or only on one platform. */
const SOMETIMES_ABSENT = KINDS.flatMap((kind) => DEFINITIONS[kind].outputs).filter((name) => name !== "status");

/**
 * Python gets one class for an object in a resource's inputs, and another for the same object in a function's arguments.
 * So a list has no type here, and a program can pass one list to both. The function checks it when it is called.
 */
function withUntypedLists(object: ObjectSpec): ObjectSpec {
  const properties = Object.entries(object.properties).map(([key, spec]) => [
    key,
    spec.items ? { $ref: "pulumi.json#/Any", description: spec.description } : spec,
  ]);
  return { ...object, properties: Object.fromEntries(properties) };
}

function functionSpec(name: string, { description, ...signature }: ProviderFunction, types: Types): object {
  const outputs = types.objectOf(signature.result, capitalized(name));
  const required = outputs.required.filter((key) => !SOMETIMES_ABSENT.some((other) => other === key));
  const inputs = withUntypedLists(types.objectOf(signature.arguments, capitalized(name)));
  return {
    description,
    inputs: Object.keys(inputs.properties).length > 0 ? inputs : undefined,
    outputs: { ...outputs, required },
  };
}

export function packageSchema(): object {
  const types = new Types();
  const resources = KINDS.map((kind) => [TOKEN_PREFIX + kind, resourceSpec(kind, types)]);
  types.reusesTypes = true;
  const functions = Object.entries(FUNCTIONS).map(([name, each]) => [
    TOKEN_PREFIX + name,
    functionSpec(name, each, types),
  ]);
  const settings = types.objectOf(SETTING_SCHEMAS, "Provider").properties;
  return {
    name: PACKAGE,
    version: VERSION,
    description: "Schedules for model deployments, on H2O MLOps or Kubernetes.",
    meta: { supportPack: true },
    config: { variables: settings },
    provider: { description: "The settings that reach one H2O server and one cluster.", inputProperties: settings },
    resources: Object.fromEntries(resources),
    functions: Object.fromEntries(functions),
    types: Object.fromEntries([...types.byName].map(([name, object]) => [TOKEN_PREFIX + name, object])),
    // Each SDK asks for the plugin of its own version.
    language: {
      python: { respectSchemaVersion: true, inputTypes: "classes-and-dicts", pyproject: { enabled: true } },
      go: { respectSchemaVersion: true, importBasePath: `mlsched.local/sdk/${PACKAGE}` },
      nodejs: { respectSchemaVersion: true, packageName: "mlsched-plugin" },
    },
  };
}
