import { snakeCase } from "../../backends/settings.js";
import { MAP_INPUTS, type Terms, TYPESCRIPT_TERMS } from "../../core/diagnostic.js";
import { capitalized, quote } from "../../core/text.js";
import { isTree } from "../../model/unknown.js";

// How each language's SDK writes our names.

/** `key` is the input that has the value. */
function inPython(value: unknown, key = ""): string {
  if (typeof value === "boolean") return value ? "True" : "False";
  if (Array.isArray(value)) return `[${value.map((item) => inPython(item)).join(", ")}]`;
  if (!isTree(value)) return value === null || value === undefined ? "None" : quote(value);
  const fields = Object.entries(value).map(([name, item]) =>
    MAP_INPUTS.includes(key)
      ? `${quote(name)}: ${inPython(item)}`
      : `${quote(snakeCase(name))}: ${inPython(item, name)}`,
  );
  return `{${fields.join(", ")}}`;
}

export const PYTHON_TERMS: Terms = {
  ...TYPESCRIPT_TERMS,
  input: snakeCase,
  code: (inputs) =>
    Object.entries(inputs)
      .map(([key, value]) => `${snakeCase(key)}=${inPython(value, key)}`)
      .join(", "),
  item: (inputs) => inPython(inputs),
  forget: "the option retain_on_delete",
  scaleWithTraffic: "scale_with_traffic()",
};

/** Go's type of a list or an object depends on where it is, so those stay in JSON. */
function inGo(value: unknown): string {
  if (typeof value === "number") return `pulumi.${Number.isInteger(value) ? "Int" : "Float64"}(${value})`;
  if (typeof value === "boolean") return `pulumi.Bool(${value})`;
  return typeof value === "string" ? `pulumi.String(${quote(value)})` : quote(value);
}

const GO_TERMS: Terms = {
  ...TYPESCRIPT_TERMS,
  input: capitalized,
  code: (inputs) =>
    Object.entries(inputs)
      .map(([key, value]) => `${capitalized(key)}: ${inGo(value)}`)
      .join(", "),
  forget: "the option RetainOnDelete",
  scaleWithTraffic: "ScaleWithTraffic()",
};

/** `runtime` is as in Pulumi.yaml. */
export function termsOfRuntime(runtime: unknown): Terms {
  if (runtime === "python") return PYTHON_TERMS;
  return runtime === "go" ? GO_TERMS : TYPESCRIPT_TERMS;
}
