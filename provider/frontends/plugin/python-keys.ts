import { z } from "zod";
import { snakeCase } from "../../backends/settings.js";
import { isTree } from "../../model/unknown.js";
import { asSecret, isSecret, type Values } from "./values.js";

// Pulumi's Python SDK turns the keys of a dict from snake case into the schema's names. It does not do that in the
// arguments of a function, nor in an input that has several types, so the plugin does.

function renamed(schema: z.core.$ZodType | undefined, value: unknown): unknown {
  if (schema === undefined || !isTree(value)) return value;
  if (isSecret(value)) return asSecret(renamed(schema, value.value));
  if (schema instanceof z.ZodOptional) return renamed(schema.unwrap(), value);
  if (schema instanceof z.ZodUnion)
    return schema.options.reduce<unknown>((each, option) => renamed(option, each), value);
  if (Array.isArray(value))
    return schema instanceof z.ZodArray ? value.map((item) => renamed(schema.element, item)) : value;
  if (schema instanceof z.ZodObject) return withDeclaredKeys(schema.shape, value);
  if (!(schema instanceof z.ZodRecord)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, renamed(schema.valueType, item)]));
}

export function withDeclaredKeys(shape: z.ZodRawShape, values: Values): Values {
  const declared = (key: string): string =>
    (key.includes("_") && Object.keys(shape).find((name) => snakeCase(name) === key && !(name in values))) || key;
  const entries = Object.entries(values).map(([key, value]) => [declared(key), value] as const);
  return Object.fromEntries(entries.map(([key, value]) => [key, renamed(shape[key], value)]));
}
