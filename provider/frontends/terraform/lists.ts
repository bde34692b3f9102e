import { type Diagnostic, errorAt, Fault, type Path } from "../../core/diagnostic.js";
import { isTree, type Tree, UNKNOWN } from "../../model/unknown.js";
import type { Attribute, Type } from "./attributes.js";
import { asWritten } from "./names.js";

// A list that is passed whole, such as `windows = [...]`. If it had a type, Terraform would drop a misspelt key in
// silence. So it has none, and this file does the conversions that Terraform does for a block.

/** How Terraform sends a value whose type is not in the schema: the JSON of its type, and then the value. */
type Typed = readonly [Uint8Array, unknown];

export function typed(type: unknown, value: unknown): Typed {
  return [Buffer.from(JSON.stringify(type)), value];
}

/** A null, an unknown value and a value from a saved plan come with no type. */
export function untyped(given: unknown): { value: unknown; isSet: boolean } {
  if (!(Array.isArray(given) && given[0] instanceof Uint8Array)) return { value: given ?? null, isSet: false };
  return { value: given[1], isSet: Buffer.from(given[0]).toString().startsWith('["set"') };
}

/** The type that Terraform gives to this value when it is written out in code. */
export function literalType(value: unknown): unknown {
  if (Array.isArray(value)) return ["tuple", value.map(literalType)];
  if (!isTree(value)) return value === null ? "dynamic" : typeof value === "boolean" ? "bool" : typeof value;
  return ["object", Object.fromEntries(Object.entries(value).map(([name, each]) => [name, literalType(each)]))];
}

const isObject = (value: unknown): value is Tree => isTree(value) && !Array.isArray(value);
const isNumeral = (value: unknown): boolean => typeof value === "string" && /^\s*-?\d+(\.\d+)?\s*$/.test(value);
const isEmptyText = (value: unknown): boolean => typeof value === "string" && value.trim() === "";

const NOT_TEXT = new Fault(
  "wrong-type",
  "The value must be text, and not true or false.",
  "Put it in quotes. Without them, YAML also reads on, off, yes and no as true or false.",
);

const NOT_A_LIST = new Fault(
  "wrong-type",
  "The value must be a list, and not a map or one object.",
  "Write [{ name = ... }, { name = ... }]. Do not use values() or `for` on a map if the order matters: they sort by key.",
);

const NO_ORDER = new Fault(
  "wrong-type",
  "A set has no order, but the first open item of this list wins.",
  "Write a list in the order that you mean. Remove toset(), or change the variable's type from set to list.",
);

/** Where several of these are open, scaling windows take the highest count. All others take the first in the list. */
function dependsOnOrder(key: string, items: readonly unknown[]): boolean {
  const counts = key === "exceptions" ? ["desiredReplicas", "maxReplicas", "followsRoute"] : [];
  return ["targetDeployment", ...counts].some((effect) => {
    const values = items.filter(isObject).map((item) => item[effect]);
    return new Set(values.filter((value) => value !== UNKNOWN)).size > 1;
  });
}

/**
 * The list by the lifecycle's keys. A value of the wrong type stays as it is, for `parse` to refuse. A value that only
 * this file can judge becomes `UNKNOWN`, with an error in `errors`. `hasZone` tells whether the schedule has a zone.
 */
export function readList(list: Attribute, given: unknown, path: Path, hasZone: boolean, errors: Diagnostic[]): unknown {
  const refuse = (at: Path, fault: Fault): symbol => {
    errors.push(errorAt(at, undefined, fault));
    return UNKNOWN;
  };

  const readObject = (attributes: readonly Attribute[], object: Tree, at: Path): Tree => {
    const entries = Object.entries(object).flatMap(([name, value]) => {
      // `csvdecode` keeps a spreadsheet's byte order mark, the spaces in a header, and a column with nothing in it.
      const attribute = attributes.find((each) => each.name === name.trim());
      if (value === null || value === undefined || [name, value].every(isEmptyText)) return [];
      if (attribute === undefined) return [[asWritten(name), isNumeral(value) ? Number(value) : value]];
      // An empty cell of a CSV file. An empty zone must not become UTC in silence.
      if (isEmptyText(value) && attribute.use === "optional" && (hasZone || attribute.key !== "timezone")) return [];
      return [[attribute.key, read(attribute.type, value, [...at, attribute.key])]];
    });
    return Object.fromEntries(entries);
  };

  const read = (type: Type, value: unknown, at: Path): unknown => {
    switch (type.is) {
      case "object":
        return isObject(value) ? readObject(type.attributes, value, at) : value;
      case "list": {
        // A cell of a CSV file cannot hold a list of dates.
        const items = type.of.is === "string" && typeof value === "string" ? [value] : value;
        return Array.isArray(items) ? items.map((item, index) => read(type.of, item, [...at, index])) : items;
      }
      case "map": {
        const asText = (item: unknown): unknown => (["number", "boolean"].includes(typeof item) ? String(item) : item);
        return isObject(value) ? Object.fromEntries(Object.entries(value).map(([k, v]) => [k, asText(v)])) : value;
      }
      case "number":
        return isNumeral(value) ? Number(value) : value;
      case "bool":
        return typeof value === "string" && /^\s*(true|false)\s*$/i.test(value) ? /true/i.test(value) : value;
      case "string":
        if (typeof value === "boolean") return refuse(at, NOT_TEXT);
        return typeof value === "number" ? String(value) : value;
    }
  };

  const { value, isSet } = untyped(given);
  if (isObject(value)) return refuse(path, NOT_A_LIST);
  const items = read(list.type, value, path);
  return isSet && Array.isArray(items) && dependsOnOrder(list.key, items) ? refuse(path, NO_ORDER) : items;
}
