import { type Diagnostic, Failure, formatDiagnostic, formatPath } from "../../core/diagnostic.js";
import { SHOW_CONFIG } from "../../resources/conflicts.js";
import type { Props } from "./wire.js";

// The engine hands a dynamic provider its secrets in the clear, and prints what the provider says as it is.

const HIDDEN = "[secret]";

function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value, value.trim(), JSON.stringify(value).slice(1, -1)];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(textsIn) : [];
}

function secretTexts(props: Props): string[] {
  const values = (props.__secrets ?? []).map((path) => {
    const [key = "", index] = path.split(/[[\]]/);
    return index === undefined ? props[key] : (props[key] as unknown[] | undefined)?.[Number(index)];
  });
  return textsIn(values)
    .filter((text) => text.trim() !== "")
    .sort((a, b) => b.length - a.length);
}

/** `text` without any secret input in it. A secret that is only part of a longer word is no leak, and stays. */
function redact(text: string, props: Props): string {
  // A long secret is too large for a pattern, and the error that says so would quote it.
  const present = secretTexts(props).filter((secret) => text.includes(secret));
  return present.reduce((masked, secret) => {
    const literal = secret.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    return masked.replace(new RegExp(`(?<![\\p{L}\\p{N}])${literal}(?![\\p{L}\\p{N}])`, "gu"), HIDDEN);
  }, text);
}

/** A message about a secret value could give it away in many forms, so only its place and its code are shown. */
export function describe(diagnostic: Diagnostic, props: Props): string {
  const { __secrets: secrets = [] } = props;
  const { code, path } = diagnostic;
  if (secrets.length > 0 && SHOW_CONFIG.includes(code)) {
    const problem = "The server holds another config, which is not shown because an input is secret.";
    return formatDiagnostic({ ...diagnostic, problem });
  }
  if (![1, 2].some((steps) => secrets.includes(formatPath(path.slice(0, steps))))) {
    return redact(formatDiagnostic(diagnostic), props);
  }
  return `${formatPath(path)} = ${HIDDEN}: The details are not shown for a secret. See its code in docs/diagnostics.md. [${code}]`;
}

/** What to tell the user of an error that they can put right. Nothing for any other. */
export function messageFor(error: unknown, props: Props): string | undefined {
  if (error instanceof Failure) return error.diagnostics.map((each) => describe(each, props)).join("\n");
  return undefined;
}
