import { type Diagnostic, Failure, formatPath, type Path } from "../../core/diagnostic.js";
import { quote } from "../../core/text.js";

import { attributeName } from "./names.js";
import { SEVERITY, type WireDiagnostic, type WirePath } from "./protocol/messages.js";
import { inTerraformWords } from "./words.js";

/** The keys of a map are the user's own. */
const isMapKey = (path: Path, position: number): boolean => path[position - 1] === "services" && position === 1;

function renamed(path: Path): Path {
  return path.map((step, position) =>
    typeof step === "number" || isMapKey(path, position) ? step : attributeName(step),
  );
}

export function wirePath(path: Path): WirePath {
  // Terraform finds the line of an attribute, but not that of a block or of anything deep inside an expression.
  const located = path[0] === "windows" ? [...path, ...(path.length === 2 ? ["name"] : [])] : path.slice(0, 1);
  return { steps: renamed(located).map((step) => (typeof step === "number" ? { index: step } : { name: step })) };
}

/**
 * The value is left out, and Terraform shows the line that gives it. A provider is not told which values are sensitive,
 * and what it says is printed as it is.
 */
export function wireDiagnostic({ severity, code, path, value, problem, fix }: Diagnostic): WireDiagnostic {
  const say = (text: string): string =>
    inTerraformWords(typeof value === "string" ? text.replaceAll(quote(value), '"..."') : text);
  const [headline, ...shown] = say(problem).split("\n");
  return {
    severity: SEVERITY[severity],
    summary: `${path.length > 0 ? `${formatPath(renamed(path))}: ` : ""}${headline} [${code}]`,
    detail: shown.length > 0 ? `${shown.join("\n")}\n${say(fix)}` : say(fix),
    path: path.length > 0 ? wirePath(path) : undefined,
  };
}

export function diagnosticsOf(error: unknown): WireDiagnostic[] {
  if (error instanceof Failure) return error.diagnostics.map(wireDiagnostic);
  const detail = error instanceof Error ? String(error.stack) : String(error);
  return [{ severity: SEVERITY.error, summary: "This is a bug in mlsched. Please report it.", detail }];
}
