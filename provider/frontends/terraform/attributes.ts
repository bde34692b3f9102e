import { z } from "zod";
import { attributeName } from "./names.js";

// Turns a zod schema into Terraform attributes, and converts values between the two.

export type Type =
  | { readonly is: "string" | "number" | "bool" }
  | { readonly is: "list" | "map"; readonly of: Type }
  | { readonly is: "object"; readonly attributes: readonly Attribute[] };

export interface Attribute {
  /** `key` is its name in the lifecycle, and `name` is its name in Terraform. */
  readonly key: string;
  readonly name: string;
  readonly type: Type;
  readonly description: string;
  readonly use: "required" | "optional" | "computed";
  readonly sensitive?: boolean;
}

/** An object by Terraform's names, or by the lifecycle's keys. */
export type Values = Readonly<Record<string, unknown>>;

function typeOf(schema: z.core.$ZodType): Type {
  if (schema instanceof z.ZodOptional) return typeOf(schema.unwrap());
  if (schema instanceof z.ZodArray) return { is: "list", of: typeOf(schema.element) };
  if (schema instanceof z.ZodRecord) return { is: "map", of: typeOf(schema.valueType) };
  if (schema instanceof z.ZodObject) return { is: "object", attributes: attributesOf(schema.shape) };
  if (schema instanceof z.ZodNumber) return { is: "number" };
  // Terraform turns a number into text where text is wanted, so a union of the two is text.
  return { is: schema instanceof z.ZodBoolean ? "bool" : "string" };
}

export function attributesOf(shape: z.ZodRawShape): Attribute[] {
  return Object.entries(shape).map(([key, schema]) => ({
    key,
    name: attributeName(key),
    type: typeOf(schema),
    description: z.globalRegistry.get(schema)?.description ?? "",
    use: schema instanceof z.ZodOptional ? "optional" : "required",
  }));
}

/**
 * The attributes inside, if users write this attribute as a block or as repeated blocks. In an object, Terraform would
 * silently drop a misspelt key, and could not show a value's line.
 */
export function blockOf({ type, use }: Attribute): readonly Attribute[] | undefined {
  const item = type.is === "list" ? type.of : type;
  return use !== "computed" && item.is === "object" ? item.attributes : undefined;
}

/** A marker, such as that of an unknown value, stays as it is. */
function convert(type: Type, value: unknown, convertObject: typeof toInputs): unknown {
  if (value === null || typeof value === "symbol") return value;
  switch (type.is) {
    case "object":
      return convertObject(type.attributes, value as Values);
    case "list":
      return Array.isArray(value) ? value.map((item) => convert(type.of, item, convertObject)) : value;
    case "map":
      return Object.fromEntries(
        Object.entries(value as Values).map(([key, item]) => [key, convert(type.of, item, convertObject)]),
      );
    case "number":
      // A number that a double cannot hold exactly arrives as text.
      return Number(value);
    default:
      return value;
  }
}

/** From Terraform's names to the lifecycle's keys, without the nulls. */
export function toInputs(attributes: readonly Attribute[], values: Values): Values {
  const given = attributes.filter(({ name }) => (values[name] ?? null) !== null);
  return Object.fromEntries(given.map(({ key, name, type }) => [key, convert(type, values[name], toInputs)]));
}

/** The reverse of `toInputs`. Terraform needs every attribute, and an empty list where there are no repeated blocks. */
export function toValues(attributes: readonly Attribute[], inputs: Values): Values {
  return Object.fromEntries(
    attributes.map((attribute) => {
      const { key, name, type } = attribute;
      return [name, convert(type, inputs[key] ?? (blockOf(attribute) && type.is === "list" ? [] : null), toValues)];
    }),
  );
}
