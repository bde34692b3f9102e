import { z } from "zod";
import { type Diagnostic, errorAt, Fault, type Message, type Path } from "../core/diagnostic.js";
import { LIMITS } from "../core/limits.js";
import { nearest, quote } from "../core/text.js";
import { isTree, SECRET, type Tree, UNKNOWN } from "./unknown.js";

// Checks each value on its own against a schema, and turns zod's issues into diagnostics.

/**
 * A copy of the inputs in which every value that is unknown, secret or invalid is `UNKNOWN`. Every other value has the
 * type that its schema gives.
 */
export type Draft = Tree;

/** A null input counts as missing. A list over the limit is refused without looking at its items. */
function copy(value: unknown, path: Path, diagnostics: Diagnostic[]): unknown {
  if (value === SECRET) return UNKNOWN;
  if (!isTree(value)) return value;
  if (!Array.isArray(value)) {
    const given = Object.entries(value).filter(([, item]) => item !== null && item !== undefined);
    return Object.fromEntries(given.map(([key, item]) => [key, copy(item, [...path, key], diagnostics)]));
  }
  if (value.length <= LIMITS.windows) return value.map((item, index) => copy(item, [...path, index], diagnostics));
  const fault = new Fault("too-many", `The list has ${value.length} items.`, `Write at most ${LIMITS.windows}.`);
  diagnostics.push(errorAt(path, undefined, fault));
  return UNKNOWN;
}

function valueAt(root: unknown, path: Path): unknown {
  return path.reduce((value, step) => (isTree(value) ? value[step] : undefined), root);
}

function schemaAt(schema: z.core.$ZodType, path: Path): z.core.$ZodType {
  const [step, ...rest] = path;
  if (step === undefined) return schema;
  if (schema instanceof z.ZodOptional) return schemaAt(schema.unwrap(), path);
  if (schema instanceof z.ZodArray) return schemaAt(schema.element, rest);
  if (schema instanceof z.ZodRecord) return schemaAt(schema.valueType, rest);
  return schemaAt((schema as z.ZodObject).shape[step], rest);
}

function likelyKey(key: string, keys: readonly string[]): string | undefined {
  const letters = (text: string): string => text.toLowerCase().replace(/[^a-z]/g, "");
  const overlaps = (a: string, b: string): boolean => a.length >= 3 && b.includes(a);
  return (
    nearest(key, keys) ??
    keys.find((each) => overlaps(letters(key), letters(each)) || overlaps(letters(each), letters(key)))
  );
}

const TYPES: Readonly<Record<string, string>> = {
  string: "text",
  number: "a number",
  boolean: "true or false",
  array: "a list",
  object: "an object",
  record: "an object",
};

function wrongType(expected: string, value: unknown): Fault {
  const wanted = TYPES[expected] ?? expected;
  const bare = typeof value === "string" ? value.trim().toLowerCase() : "";
  let fix = `Write ${wanted}.`;
  if ((expected === "number" && /^\d+$/.test(bare)) || (expected === "boolean" && /^(true|false)$/.test(bare))) {
    fix = `Write ${bare}, without quotes.`;
  } else if (expected === "string" && Array.isArray(value) && value.every((item) => typeof item === "string")) {
    fix = `Write ${quote(value.join(","))}.`;
  } else if (expected === "array" && value !== null) {
    fix = "Put the value in square brackets.";
  }
  return new Fault("wrong-type", `The value must be ${wanted}.`, fix);
}

function faultOf(issue: z.core.$ZodIssue, value: unknown, schema: z.core.$ZodType): Fault {
  if (issue.code === "custom") return issue.params?.fault;
  if (value === undefined) {
    return new Fault(
      "missing",
      "This input is required.",
      `Add it. ${z.globalRegistry.get(schema)?.description ?? ""}`.trim(),
    );
  }
  if (issue.code === "invalid_type" && issue.expected === "string" && typeof value === "number") {
    // The input's own check knows what else the text would need, such as a unit.
    const [asText] = z.safeParse(schema, String(value)).error?.issues ?? [];
    const fix = asText ? faultOf(asText, String(value), schema).messages.fix : `Write "${value}", in quotes.`;
    return new Fault("wrong-type", "The value must be text.", fix);
  }
  return wrongType(issue.code === "invalid_type" ? issue.expected : "a name or a whole number", value);
}

export function checkShape(schema: z.ZodObject, given: object): { draft: Draft; diagnostics: Diagnostic[] } {
  const diagnostics: Diagnostic[] = [];
  const draft = copy(given, [], diagnostics);
  const issues = schema.safeParse(draft).error?.issues ?? [];

  // Unknown keys come first, so that a misspelt input is not also reported as missing.
  for (const issue of issues.filter((each) => each.code === "unrecognized_keys")) {
    const path = issue.path as Path;
    const object = valueAt(draft, path) as Tree;
    const keys = Object.keys((schemaAt(schema, path) as z.ZodObject).shape);
    for (const key of issue.keys) {
      const unused = keys.filter((each) => object[each] === undefined);
      const likely = likelyKey(key, unused);
      const fix: Message = ({ input }) =>
        likely ? `Did you mean ${input(likely)}?` : `Remove it. The inputs here are ${keys.map(input).join(", ")}.`;
      // The value is not shown if it may be a credential.
      const value = likely && likely !== "kubeconfig" && object[key] !== UNKNOWN ? object[key] : undefined;
      diagnostics.push(errorAt([...path, key], value, new Fault("unknown-key", "There is no such input.", fix)));
      delete object[key];
      if (likely) object[likely] = UNKNOWN;
    }
  }

  for (const issue of issues.filter((each) => each.code !== "unrecognized_keys")) {
    const path = issue.path as Path;
    const value = valueAt(draft, path);
    if (value === UNKNOWN) continue;
    const shown = path[0] === "kubeconfig" ? null : value;
    diagnostics.push(errorAt(path, shown ?? undefined, faultOf(issue, shown, schemaAt(schema, path))));
    (valueAt(draft, path.slice(0, -1)) as Tree)[path.at(-1) as string] = UNKNOWN;
  }
  return { draft: draft as Draft, diagnostics };
}
