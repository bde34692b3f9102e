import { type Attribute, blockOf, type Type } from "../attributes.js";
import type { Schema } from "../schemas.js";
import { NESTING } from "./messages.js";

/** Terraform refuses a state with a higher version. Raise it when stored attributes have to be converted. */
const SCHEMA_VERSION = 1;

function typeJson(type: Type): unknown {
  if ("of" in type) return [type.is, typeJson(type.of)];
  if (type.is !== "object") return type.is;
  return ["object", Object.fromEntries(type.attributes.map((each) => [each.name, typeJson(each.type)]))];
}

function wireAttribute({ name, type, description, use, sensitive }: Attribute): object {
  // Only a nested type lets users leave out some of an object's attributes.
  const shape =
    use !== "computed" && type.is === "map" && type.of.is === "object"
      ? { nested: { attributes: type.of.attributes.map(wireAttribute), nesting: NESTING.map } }
      : { type: Buffer.from(JSON.stringify(typeJson(type))) };
  return { name, description, [use]: true, sensitive, ...shape };
}

function wireBlock(description: string, attributes: readonly Attribute[]): object {
  return {
    description,
    attributes: attributes.filter((attribute) => !blockOf(attribute)).map(wireAttribute),
    blocks: attributes.flatMap((attribute) => {
      const inner = blockOf(attribute);
      const { name, description, type } = attribute;
      const nesting = type.is === "list" ? NESTING.list : NESTING.single;
      return inner ? [{ name, block: wireBlock(description, inner), nesting }] : [];
    }),
  };
}

export function wireSchema({ description, inputs, computed }: Schema): object {
  return { version: SCHEMA_VERSION, block: wireBlock(description, [...inputs, ...computed]) };
}
