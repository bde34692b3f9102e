import { isDeepStrictEqual } from "node:util";
import { type Diagnostic, errorAt, Fault, type Path } from "../../core/diagnostic.js";
import { isTree, UNKNOWN } from "../../model/unknown.js";
import { type Attribute, blockOf, type Type, type Values } from "./attributes.js";
import { literalType, readList, typed, untyped } from "./lists.js";

// Converts between Terraform's values and the lifecycle's inputs.

/** What was given in place of the blocks. Null if nothing was. */
function wholeListIn({ wholeName }: Attribute, values: unknown): unknown {
  return wholeName !== undefined && isTree(values) ? untyped(values[wholeName]).value : null;
}

/** The keys of the lists that are passed whole, at any depth. */
export function wholeListsIn(attributes: readonly Attribute[], values: unknown): string[] {
  return attributes.flatMap((attribute) => {
    const { key, name, type } = attribute;
    if (type.is === "object" && isTree(values)) return wholeListsIn(type.attributes, values[name]);
    return wholeListIn(attribute, values) === null ? [] : [key];
  });
}

type ConvertObject = (attributes: readonly Attribute[], values: Values) => Values;

/** A marker, such as that of an unknown value, stays as it is. */
function convert(type: Type, value: unknown, convertObject: ConvertObject): unknown {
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

function bothForms({ name, wholeName }: Attribute): Fault {
  const problem = `This list is given together with ${name} blocks.`;
  return new Fault("window-form", problem, `Move each ${name} block into ${wholeName}, or write only blocks.`);
}

/** From Terraform's names to the lifecycle's keys, without the nulls. A value with an error is `UNKNOWN`. */
export function readInputs(attributes: readonly Attribute[], values: Values): { given: Values; errors: Diagnostic[] } {
  const errors: Diagnostic[] = [];
  const hasZone = (values.timezone ?? null) !== null;

  const inputOf = (attribute: Attribute, object: Values, path: Path): unknown => {
    const [value, whole] = [object[attribute.name] ?? null, wholeListIn(attribute, object)];
    if (whole === null) return convert(attribute.type, value, (inner, item) => readObject(inner, item, path));
    const list = readList(attribute, object[attribute.wholeName as string], path, hasZone, errors);
    if (value === null || isDeepStrictEqual(value, [])) return list;
    // An unknown list may turn out to be null, and unknown blocks to be none.
    if (typeof whole !== "symbol" && Array.isArray(value)) errors.push(errorAt(path, undefined, bothForms(attribute)));
    return typeof list === "symbol" ? list : UNKNOWN;
  };

  const readObject = (inner: readonly Attribute[], object: Values, path: Path): Values => {
    const entries = inner.map((each) => [each.key, inputOf(each, object, [...path, each.key])]);
    return Object.fromEntries(entries.filter(([, input]) => input !== null));
  };

  return { given: readObject(attributes, values, []), errors };
}

/** For values that have passed validation. */
export function toInputs(attributes: readonly Attribute[], values: Values): Values {
  return readInputs(attributes, values).given;
}

/** The items as a user would write them. An item that `given` has too keeps its spelling, so a plan does not show it. */
function asWholeList(list: Attribute, items: readonly Values[], given: unknown): unknown {
  const known = readList(list, given, [], true, []) as unknown[];
  if (isDeepStrictEqual(known, items)) return given;
  const withoutNulls: ConvertObject = (attributes, inputs) =>
    Object.fromEntries(
      attributes.flatMap(({ key, name, type }) =>
        (inputs[key] ?? null) === null ? [] : [[name, convert(type, inputs[key], withoutNulls)]],
      ),
    );
  const written = items.map(
    (item) =>
      (untyped(given).value as unknown[])[known.findIndex((each) => isDeepStrictEqual(each, item))] ??
      withoutNulls(blockOf(list) ?? [], item),
  );
  return typed(literalType(written), written);
}

/**
 * The reverse of `toInputs`. Terraform needs every attribute, and an empty list where there are no repeated blocks.
 * A list is whole if it is whole in `model`.
 */
export function toValues(attributes: readonly Attribute[], inputs: Values, model?: unknown): Values {
  const entries = attributes.flatMap((attribute): [string, unknown][] => {
    const { key, name, type, wholeName } = attribute;
    const input = inputs[key] ?? (blockOf(attribute) && type.is === "list" ? [] : null);
    const isWhole = wholeListIn(attribute, model) !== null;
    const inModel = isTree(model) ? model[name] : undefined;
    const value = isWhole ? [] : convert(type, input, (inner, item) => toValues(inner, item, inModel));
    if (wholeName === undefined) return [[name, value]];
    // Even a null keeps its type, or Terraform would see a change.
    const given = isTree(model) ? model[wholeName] : null;
    return [
      [name, value],
      [wholeName, isWhole ? asWholeList(attribute, input as Values[], given) : given],
    ];
  });
  return Object.fromEntries(entries);
}

/** From the JSON of a state. It adds the attributes that an earlier release did not have. */
export function fromState(attributes: readonly Attribute[], stored: Values): Values {
  const entries = attributes.flatMap((attribute): [string, unknown][] => {
    const { name, type, wholeName } = attribute;
    const value = convert(type, stored[name] ?? (blockOf(attribute) && type.is === "list" ? [] : null), fromState);
    if (wholeName === undefined) return [[name, value]];
    const whole = stored[wholeName];
    return [
      [name, value],
      [wholeName, isTree(whole) ? typed(whole.type, whole.value) : null],
    ];
  });
  return Object.fromEntries(entries);
}
