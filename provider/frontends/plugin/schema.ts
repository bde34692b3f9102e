import { SETTINGS } from "../../backends/settings.js";
import { capitalized } from "../../core/text.js";
import { outputSchemas } from "../../lifecycle/outputs.js";
import { SCHEMAS } from "../../model/inputs.js";
import { DEFINITIONS, KINDS, type Kind } from "../../model/kinds.js";
import { TYPE_PREFIX } from "../pulumi/wire.js";
import { FUNCTIONS, type PluginFunction } from "./functions.js";
import { PACKAGE, TOKEN_PREFIX, VERSION } from "./names.js";
import { type ObjectSpec, type TypeSpec, Types } from "./types.js";

// The package schema, made from the declarations of the inputs, outputs, lookups and settings. SDKs are made from it.

function resourceSpec(kind: Kind, types: Types): object {
  const { description, outputs, parentKey } = DEFINITIONS[kind];
  const schemas = outputSchemas(kind);
  const inputs = types.objectOf(SCHEMAS[kind].shape, kind);
  const results = types.objectOf(Object.fromEntries(outputs.map((name) => [name, schemas[name]])), kind);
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

function functionSpec(name: string, { description, ...signature }: PluginFunction, types: Types): object {
  const outputs = types.objectOf(signature.result, capitalized(name));
  const required = outputs.required.filter((key) => !SOMETIMES_ABSENT.some((other) => other === key));
  const inputs = withUntypedLists(types.objectOf(signature.arguments, capitalized(name)));
  return { description, inputs: isEmpty(inputs) ? undefined : inputs, outputs: { ...outputs, required } };
}

const isEmpty = ({ properties }: ObjectSpec): boolean => Object.keys(properties).length === 0;

function settingSpecs(): Record<string, TypeSpec> {
  const specs = Object.entries(SETTINGS).map(([name, setting]) => {
    const description = setting.description + ("variable" in setting ? ` Variable: ${setting.variable}.` : "");
    return [name, { type: "string", description, secret: "secret" in setting || undefined }];
  });
  return Object.fromEntries(specs);
}

export function packageSchema(): object {
  const types = new Types();
  const resources = KINDS.map((kind) => [TOKEN_PREFIX + kind, resourceSpec(kind, types)]);
  types.reusesTypes = true;
  const functions = Object.entries(FUNCTIONS).map(([name, each]) => [
    TOKEN_PREFIX + name,
    functionSpec(name, each, types),
  ]);
  return {
    name: PACKAGE,
    version: VERSION,
    description: "Schedules for model deployments, on H2O MLOps or Kubernetes.",
    meta: { supportPack: true },
    config: { variables: settingSpecs() },
    provider: {
      description: "The settings that reach one H2O server and one cluster.",
      inputProperties: settingSpecs(),
    },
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
