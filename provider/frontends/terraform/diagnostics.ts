import { withoutCiCommands } from "../../core/ci-commands.js";
import { type Diagnostic, Failure, formatPath, type Path, translated } from "../../core/diagnostic.js";
import { quote } from "../../core/text.js";
import { type Attribute, blockOf } from "./attributes.js";
import { termsWith } from "./names.js";
import { SEVERITY, type WireDiagnostic, type WirePath } from "./protocol/messages.js";
import { RESOURCES } from "./schemas.js";

// Words a diagnostic for Terraform, and points it at a line of the code.

/** The steps to an attribute that has a line. Terraform finds no line for a block, or deep inside an expression. */
function locate(attributes: readonly Attribute[], [name, ...rest]: Path): Path {
  if (name === undefined) return attributes.slice(0, 1).map((first) => first.name);
  if (attributes.some(({ wholeName }) => wholeName === name)) return [name, ...rest.slice(0, 1)];
  const attribute = attributes.find((each) => each.name === name);
  const inner = attribute && blockOf(attribute);
  if (!inner) return [name];
  if (attribute.type.is !== "list") return [name, ...locate(inner, rest)];
  const [index, ...inItem] = rest;
  return index === undefined ? [name] : [name, index, ...locate(inner, inItem)];
}

const INPUTS = Object.values(RESOURCES).flatMap(({ inputs }) => inputs);

/** `path` has Terraform's names. */
export function wirePath(path: Path): WirePath {
  const located = locate(INPUTS, path);
  return { steps: located.map((step) => (typeof step === "number" ? { index: step } : { name: step })) };
}

/**
 * The value is left out, because a provider is not told which values are sensitive and Terraform does not mask its
 * messages. Terraform shows the line of code instead.
 */
export function wireDiagnostic(diagnostic: Diagnostic, wholeLists: readonly string[] = []): WireDiagnostic {
  const { severity, code, path, value, problem, fix } = translated(diagnostic, termsWith(wholeLists));
  const withoutValue = (text: string): string =>
    typeof value === "string" ? text.replaceAll(quote(value), '"..."') : text;
  const [headline, ...shown] = withoutValue(problem).split("\n");
  return {
    severity: SEVERITY[severity],
    summary: withoutCiCommands(`${path.length > 0 ? `${formatPath(path)}: ` : ""}${headline} [${code}]`),
    detail: withoutCiCommands([...shown, withoutValue(fix)].join("\n")),
    path: path.length > 0 ? wirePath(path) : undefined,
  };
}

export function diagnosticsOf(error: unknown, wholeLists: readonly string[]): WireDiagnostic[] {
  if (error instanceof Failure) return error.diagnostics.map((each) => wireDiagnostic(each, wholeLists));
  const detail = error instanceof Error ? String(error.stack) : String(error);
  return [{ severity: SEVERITY.error, summary: "This is a bug in mlsched. Please report it.", detail }];
}
