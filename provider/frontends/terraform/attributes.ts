import { z } from "zod";
import { attributeName } from "./names.js";

// Turns a zod schema into Terraform attributes.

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
  /** For repeated blocks: the name of the attribute that takes them as one list instead. */
  readonly wholeName?: string;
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

/** Lets users pass each kind of repeated block as one list too. */
export function withWholeLists(attributes: readonly Attribute[]): Attribute[] {
  return attributes.map((attribute) => {
    const inner = blockOf(attribute);
    if (inner === undefined) return attribute;
    if (attribute.type.is === "list") return { ...attribute, wholeName: attribute.key };
    return { ...attribute, type: { is: "object", attributes: withWholeLists(inner) } };
  });
}
