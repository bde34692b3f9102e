import { snakeCase } from "../../backends/settings.js";
import { type Terms, TYPESCRIPT_TERMS } from "../../core/diagnostic.js";
import { quote } from "../../core/text.js";
import { isTree } from "../../model/unknown.js";

// How each language's SDK writes our names.

/** The keys of these maps are the user's own. */
const MAPS = ["services", "metadata"];

/** `key` is the input that has the value. */
function inPython(value: unknown, key = ""): string {
  if (typeof value === "boolean") return value ? "True" : "False";
  if (Array.isArray(value)) return `[${value.map((item) => inPython(item)).join(", ")}]`;
  if (!isTree(value)) return value === null || value === undefined ? "None" : quote(value);
  const fields = Object.entries(value).map(([name, item]) =>
    MAPS.includes(key) ? `${quote(name)}: ${inPython(item)}` : `${quote(snakeCase(name))}: ${inPython(item, name)}`,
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
  forget: "the option retain_on_delete",
  scaleWithTraffic: "scale_with_traffic()",
};
