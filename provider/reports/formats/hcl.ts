import { printable } from "../../core/text.js";
import type { Values } from "../../frontends/terraform/attributes.js";
import { attributeName, TYPE_NAMES } from "../../frontends/terraform/names.js";
import { importIdOf } from "../../lifecycle/read.js";
import type { Imported, ImportedResource } from "../import.js";

function unicodeEscape(character: string): string {
  const hex = (character.codePointAt(0) as number).toString(16);
  return hex.length > 4 ? `\\U${hex.padStart(8, "0")}` : `\\u${hex.padStart(4, "0")}`;
}

/** Also escapes `${` and `%{`, which would start a template. */
function quoted(text: string): string {
  return `"${text.replace(/["\\]/g, "\\$&").replace(/[\p{C}\p{Zl}\p{Zp}]|[$%](?=\{)/gu, unicodeEscape)}"`;
}

function expression(value: unknown): string {
  if (typeof value === "string") return quoted(value);
  if (typeof value !== "object" || value === null) return String(value);
  const fields = Object.entries(value).filter(([, item]) => item !== undefined);
  return `{ ${fields.map(([key, item]) => `${quoted(key)} = ${expression(item)}`).join(", ")} }`;
}

/** Uses the same layout as `terraform fmt`. */
function block(header: string, { windows = [], ...settings }: Values): string[] {
  const given = Object.entries(settings).filter(([, value]) => value !== undefined);
  const width = Math.max(...given.map(([key]) => attributeName(key).length));
  const body = [
    ...given.map(([key, value]) => `${attributeName(key).padEnd(width)} = ${expression(value)}`),
    ...(windows as Values[]).flatMap((window) => ["", ...block(attributeName("windows"), window)]),
  ];
  return [`${header} {`, ...body.map((line) => line && `  ${line}`), "}"];
}

function blocksOf({ kind, name, inputs }: ImportedResource): string[] {
  // A label cannot begin with a digit.
  const label = name.replace(/^[\p{Nd}_]/u, "_$&");
  const header = `resource "${TYPE_NAMES[kind]}" "${label}"`;
  // An import block can only reach the provider's default cluster, so a resource with a context uses `adopt`.
  if (inputs.context !== undefined) return block(header, inputs);
  const id = quoted(importIdOf(kind, inputs));
  const importBlock = ["import {", `  to = ${TYPE_NAMES[kind]}.${label}`, `  id = ${id}`, "}"];
  return [...importBlock, "", ...block(header, { ...inputs, adopt: undefined })];
}

function resourceCode(resource: ImportedResource): string {
  const lines = blocksOf(resource);
  if (resource.problems.length === 0) return lines.join("\n");
  const comment = [
    "This resource is commented out, because it cannot be imported:",
    ...resource.problems.map(printable),
    ...lines,
  ];
  return comment.map((line) => `# ${line}`.trimEnd()).join("\n");
}

export function hclProgram({ scope, resources }: Imported): string {
  return `${resources.map(resourceCode).join("\n\n") || `# ${quoted(scope.name)} has no schedules.`}\n`;
}
