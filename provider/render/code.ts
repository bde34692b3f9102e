import { snakeCase } from "../backends/settings.js";
import { codeWithoutCiCommands } from "../core/ci-commands.js";
import { groupBy } from "../core/collections.js";
import { type Terms, TYPESCRIPT_TERMS } from "../core/diagnostic.js";
import { printable } from "../core/text.js";
import { TOKEN_PREFIX } from "../frontends/plugin/names.js";
import { TYPE_REFERENCE, type TypeSpec, Types } from "../frontends/plugin/schema.js";
import { PYTHON_TERMS } from "../frontends/plugin/terms.js";
import type { Values } from "../frontends/terraform/attributes.js";
import { attributeName, TERRAFORM_TERMS, TYPE_NAMES } from "../frontends/terraform/names.js";
import { type Inputs, SCHEMAS } from "../model/inputs.js";
import type { Kind } from "../model/kinds.js";
import { isTree } from "../model/unknown.js";
import { jsonText } from "./escape.js";

// Prints resources as a program in TypeScript, Python, Pulumi YAML or HCL.

interface Resource {
  readonly kind: Kind;
  readonly name: string;
  readonly inputs: Inputs;
  readonly problems: readonly string[];
  readonly takesOver?: string;
  readonly notes?: readonly string[];
}

interface Program {
  readonly scope: { readonly name: string };
  readonly resources: readonly Resource[];
  /** Follows the scope's name in a program with no resources. */
  readonly ifEmpty?: string;
}

const NO_SCHEDULES = "has no schedules.";

/** How a language writes a value. */
interface Syntax {
  literal(value: unknown): string;
  /** A key, and what follows it. */
  key(name: string): string;
  /** Follows `{`, and comes before `}`. */
  readonly space: string;
  /** The syntax of a field, or of a list's items, if that differs. */
  inside?(key?: string): Syntax;
}

function givenEntries(object: object): [string, unknown][] {
  return Object.entries(object).filter(([, value]) => value !== undefined);
}

function onOneLine(value: unknown, syntax: Syntax): string {
  const inner = (item: unknown, key?: string): string => onOneLine(item, syntax.inside?.(key) ?? syntax);
  if (Array.isArray(value)) return `[${value.map((item) => inner(item)).join(", ")}]`;
  if (!isTree(value)) return syntax.literal(value);
  const fields = givenEntries(value).map(([key, item]) => syntax.key(key) + inner(item, key));
  return `{${syntax.space}${fields.join(", ")}${syntax.space}}`;
}

/** The arguments of a call, with a line for each input and for each item of a list. */
function argumentLines(inputs: Inputs, syntax: Syntax, keyOf: Syntax["key"], indent: string): string[] {
  const lines = givenEntries(inputs).flatMap(([key, value]) => {
    const field = syntax.inside?.(key) ?? syntax;
    if (!Array.isArray(value)) return `${keyOf(key)}${onOneLine(value, field)},`;
    return [`${keyOf(key)}[`, ...value.map((item) => `${indent}${onOneLine(item, field.inside?.() ?? field)},`), "],"];
  });
  return lines.map((line) => indent + line);
}

/** A resource's lines, under its notes. With problems, all is a comment. */
function withComments(
  { problems, takesOver, notes = [] }: Resource,
  lines: readonly string[],
  marker = "#",
): readonly string[] {
  const comment = (line: string): string => `${marker} ${line}`.trimEnd();
  const remarks = [...(takesOver ? [`This takes over the ${takesOver}.`] : []), ...notes].map(printable);
  if (problems.length === 0) return [...remarks.map(comment), ...lines];
  const reasons = ["This resource is commented out, because it cannot be adopted:", ...problems.map(printable)];
  return [...reasons, ...remarks, ...lines].map(comment);
}

/** Text in double quotes, for Python and YAML. Neither joins the two `\u` escapes of a character above U+FFFF. */
function stringLiteral(text: string): string {
  const long = (character: string): string => `\\U${character.codePointAt(0)?.toString(16).padStart(8, "0")}`;
  return printable(JSON.stringify(text).replace(/(?=\p{C})[\u{10000}-\u{10ffff}]/gu, long));
}

const TYPESCRIPT: Syntax = {
  literal: (value) => printable(JSON.stringify(value)),
  key: (name) => `${/^[a-z][a-z\d]*$/i.test(name) ? name : TYPESCRIPT.literal(name)}: `,
  space: " ",
};

function typescriptProgram({ scope, resources, ifEmpty = NO_SCHEDULES }: Program): string {
  const { literal, key } = TYPESCRIPT;
  const statements = resources.map((resource) => {
    const { kind, name, inputs } = resource;
    const lines = [`new mlsched.${kind}(${literal(name)}, {`, ...argumentLines(inputs, TYPESCRIPT, key, "  "), "});"];
    return withComments(resource, lines, "//").join("\n");
  });
  return `import * as mlsched from "mlsched";\n\n${statements.join("\n\n") || `// ${literal(scope.name)} ${ifEmpty}`}\n`;
}

function pythonLiteral(value: unknown): string {
  if (typeof value === "boolean") return value ? "True" : "False";
  return typeof value === "string" ? stringLiteral(value) : JSON.stringify(value);
}

/** The keys of an object are in snake case. The keys of a map are the user's own. */
function pythonSyntax(types: Types, type?: TypeSpec, fields?: Readonly<Record<string, TypeSpec>>): Syntax {
  const reference = type?.$ref ?? type?.oneOf?.find(({ $ref }) => $ref)?.$ref;
  const properties = fields ?? types.byName.get(reference?.slice(TYPE_REFERENCE.length) ?? "")?.properties;
  return {
    literal: pythonLiteral,
    key: (name) => `${pythonLiteral(properties ? snakeCase(name) : name)}: `,
    space: "",
    inside: (key) =>
      pythonSyntax(types, key === undefined ? type?.items : (properties?.[key] ?? type?.additionalProperties)),
  };
}

function pythonProgram({ scope, resources, ifEmpty = NO_SCHEDULES }: Program): string {
  const syntaxes = new Map(
    [...new Set(resources.map(({ kind }) => kind))].map((kind) => {
      const types = new Types();
      return [kind, pythonSyntax(types, undefined, types.objectOf(SCHEMAS[kind].shape, kind).properties)];
    }),
  );
  const statements = resources.map((resource) => {
    const { kind, name, inputs } = resource;
    const fields = argumentLines(inputs, syntaxes.get(kind) as Syntax, (key) => `${snakeCase(key)}=`, "    ");
    return withComments(resource, [`mlsched.${kind}(`, `    ${stringLiteral(name)},`, ...fields, ")"]).join("\n");
  });
  return `import pulumi_mlsched as mlsched\n\n${statements.join("\n\n") || `# ${stringLiteral(scope.name)} ${ifEmpty}`}\n`;
}

const YAML: Syntax = {
  // Pulumi YAML reads `${...}` in any text as a reference, and `$$` as one dollar sign.
  literal: (value) => (typeof value === "string" ? stringLiteral(value.split("$").join("$$")) : JSON.stringify(value)),
  key: (name) => `${/^[a-z][\w-]*$/i.test(name) && !/^(true|false|null)$/i.test(name) ? name : YAML.literal(name)}: `,
  space: " ",
};

/** The keys of a YAML program must differ even between types, and `pulumi` is reserved. */
function yamlEntry(resource: Resource, isShared: boolean): string {
  const { kind, name, inputs } = resource;
  const hasOwnKey = !isShared && name !== "pulumi";
  const fields = givenEntries(inputs).flatMap(([key, value]) =>
    Array.isArray(value) && value.length > 0
      ? [`${key}:`, ...value.map((item) => `  - ${onOneLine(item, YAML)}`)]
      : [`${key}: ${onOneLine(value, YAML)}`],
  );
  const lines = [
    // A name has no space, so this key cannot be another resource's name.
    YAML.key(hasOwnKey ? name : `${name} ${kind}`).trimEnd(),
    `  type: ${TOKEN_PREFIX}${kind}`,
    ...(hasOwnKey ? [] : [`  name: ${YAML.literal(name)}`]),
    "  properties:",
    ...fields.map((line) => `    ${line}`),
  ];
  return withComments(resource, lines)
    .map((line) => `  ${line}`)
    .join("\n");
}

function yamlProgram({ scope, resources, ifEmpty = NO_SCHEDULES }: Program): string {
  const byName = groupBy(resources, ({ name }) => name);
  const entries = resources.map((each) => yamlEntry(each, byName.get(each.name)?.length !== 1));
  const key = resources.some(({ problems }) => problems.length === 0) ? "resources:" : "resources: {}";
  return `${key}\n${entries.join("\n\n") || `# ${stringLiteral(scope.name)} ${ifEmpty}`}\n`;
}

function unicodeEscape(character: string): string {
  const hex = (character.codePointAt(0) as number).toString(16);
  return hex.length > 4 ? `\\U${hex.padStart(8, "0")}` : `\\u${hex.padStart(4, "0")}`;
}

const HCL: Syntax = {
  // Also escapes `${` and `%{`, which would start a template.
  literal: (value) =>
    typeof value === "string"
      ? `"${value.replace(/["\\]/g, "\\$&").replace(/[\p{C}\p{Zl}\p{Zp}]|[$%](?=\{)/gu, unicodeEscape)}"`
      : String(value),
  key: (name) => `${HCL.literal(name)} = `,
  space: " ",
};

const BLOCKS = ["autoscaling", "triggers", "authenticationRef", "windows", "exceptions"];

/** Uses the same layout as `terraform fmt`. */
function block(header: string, values: Values): string[] {
  const given = givenEntries(values).filter(([key]) => !BLOCKS.includes(key));
  const width = Math.max(...given.map(([key]) => attributeName(key).length));
  const body = [
    ...given.map(([key, value]) => `${attributeName(key).padEnd(width)} = ${onOneLine(value, HCL)}`),
    ...BLOCKS.flatMap((key) =>
      [values[key] ?? []].flat().flatMap((item) => ["", ...block(attributeName(key), item as Values)]),
    ),
  ];
  return [`${header} {`, ...body.map((line) => line && `  ${line}`), "}"];
}

/**
 * Terraform knows fewer letters than Node.js does, because its Unicode tables are older. So a label keeps only the
 * common letters of Latin, Greek, Cyrillic, Hebrew, Arabic, Japanese, Chinese and Korean.
 */
const NOT_IN_A_LABEL =
  /[^\w\u00c0-\u024f\u1e00-\u1eff\u0386-\u052f\u05d0-\u05ea\u0620-\u064a\u3041-\u30fe\u4e00-\u9fd5\uac00-\ud7a3-]/gu;

/** Renames each resource to a valid label that is unique within its kind. */
function withLabels(resources: readonly Resource[]): Resource[] {
  const taken = new Set<string>();
  return resources.map((resource) => {
    // A label cannot begin with a digit.
    const stem = resource.name
      .replace(NOT_IN_A_LABEL, (letter) => unicodeEscape(letter).slice(1))
      .replace(/^[\d_]/, "_$&");
    let name = stem;
    for (let count = 2; taken.has(`${resource.kind} ${name}`); count++) name = `${stem}-${count}`;
    taken.add(`${resource.kind} ${name}`);
    return { ...resource, name };
  });
}

/** With an import block, `terraform test` would own the live config, and delete it at its end. */
function hclResource(resource: Resource): string {
  const { kind, name, inputs } = resource;
  return withComments(resource, block(`resource "${TYPE_NAMES[kind]}" "${name}"`, inputs)).join("\n");
}

function hclProgram({ scope, resources, ifEmpty = NO_SCHEDULES }: Program): string {
  return `${withLabels(resources).map(hclResource).join("\n\n") || `# ${HCL.literal(scope.name)} ${ifEmpty}`}\n`;
}

const PRINTERS = { typescript: typescriptProgram, python: pythonProgram, yaml: yamlProgram, hcl: hclProgram };

export type ImportFormat = keyof typeof PRINTERS | "json";

/** How the problems of an import must name inputs, to match the code around them. */
export function termsOfImport(format: ImportFormat): Terms {
  if (format === "python") return PYTHON_TERMS;
  return format === "hcl" ? TERRAFORM_TERMS : TYPESCRIPT_TERMS;
}

/** The `remarks` are comments at the end. */
export function renderImport(program: Program, format: ImportFormat, remarks: readonly string[] = []): string {
  if (format === "json") return jsonText(program, 2);
  // With `adopt`, a trial stack with this program would own the live configs, and delete them when it is destroyed. So
  // only a resource that takes over an autoscaler keeps it.
  const resources = program.resources.map((resource) => {
    const { adopt, ...inputs } = resource.inputs;
    return resource.takesOver ? resource : { ...resource, inputs };
  });
  const comments = remarks.map((remark) => `${format === "typescript" ? "//" : "#"} ${printable(remark)}\n`).join("");
  return codeWithoutCiCommands(PRINTERS[format]({ ...program, resources }) + (comments && `\n${comments}`));
}
