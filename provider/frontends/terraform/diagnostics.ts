import { withoutCiCommands } from "../../core/ci-commands.js";
import { type Diagnostic, Failure, formatPath, type Path, translated } from "../../core/diagnostic.js";
import { quote } from "../../core/text.js";
import { type Attribute, blockOf } from "./attributes.js";
import { TERRAFORM_TERMS } from "./names.js";
import { SEVERITY, type WireDiagnostic, type WirePath } from "./protocol/messages.js";
import { RESOURCES } from "./schemas.js";

/** The steps to an attribute that has a line. Terraform finds no line for a block, or deep inside an expression. */
function locate(attributes: readonly Attribute[], [name, ...rest]: Path): Path {
  const attribute = attributes.find((each) => each.name === name);
  const inner = attribute && blockOf(attribute);
  if (name === undefined) return attributes.slice(0, 1).map((first) => first.name);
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
export function wireDiagnostic(diagnostic: Diagnostic): WireDiagnostic {
  const { severity, code, path, value, problem, fix } = translated(diagnostic, TERRAFORM_TERMS);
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

export function diagnosticsOf(error: unknown): WireDiagnostic[] {
  if (error instanceof Failure) return error.diagnostics.map(wireDiagnostic);
  const detail = error instanceof Error ? String(error.stack) : String(error);
  return [{ severity: SEVERITY.error, summary: "This is a bug in mlsched. Please report it.", detail }];
}
