import { withoutCiCommands } from "../../core/ci-commands.js";
import {
  type Diagnostic,
  Failure,
  formatDiagnostic,
  formatPath,
  pathIn,
  type Terms,
  TYPESCRIPT_TERMS,
  translated,
} from "../../core/diagnostic.js";
import { CODES_THAT_SHOW_CONFIG } from "../../lifecycle/conflicts.js";
import { byPath, MASKED, type Props } from "./wire.js";

// The engine gives a dynamic provider its secrets in the clear, and does not mask them in the provider's messages.

function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value, value.trim(), JSON.stringify(value).slice(1, -1)];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(textsIn) : [];
}

function secretTexts(props: Props): string[] {
  const secret = [...Object.entries(props), ...byPath(props)].filter(([path]) => props.__secrets?.includes(path));
  return textsIn(secret.map(([, value]) => value))
    .filter((text) => text.trim() !== "")
    .sort((a, b) => b.length - a.length);
}

/** `text` without any secret input in it. A secret that is only part of a longer word stays, because it reveals nothing. */
export function redact(text: string, props: Props): string {
  // A long secret is too large for a pattern, and the error that says so would quote it.
  const present = secretTexts(props).filter((secret) => text.includes(secret));
  return present.reduce((masked, secret) => {
    const literal = secret.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    return masked.replace(new RegExp(`(?<![\\p{L}\\p{N}])${literal}(?![\\p{L}\\p{N}])`, "gu"), MASKED);
  }, text);
}

/** The secrets are hidden first, because breaking a CI command changes the text that they are found by. */
export function formatHidingSecrets(diagnostic: Diagnostic, props: Props, terms: Terms = TYPESCRIPT_TERMS): string {
  return withoutCiCommands(withoutSecrets(diagnostic, props, terms));
}

/** A message about a secret value could reveal it in many ways, so only its path and its code are shown. */
function withoutSecrets(diagnostic: Diagnostic, props: Props, terms: Terms): string {
  const { __secrets: secrets = [] } = props;
  const { code, path } = diagnostic;
  if (secrets.length > 0 && CODES_THAT_SHOW_CONFIG.includes(code)) {
    const problem = "The server holds another config, which is not shown because an input is secret.";
    return formatDiagnostic({ ...translated(diagnostic, terms), problem });
  }
  if (![1, 2].some((steps) => secrets.includes(formatPath(path.slice(0, steps))))) {
    return redact(formatDiagnostic(translated(diagnostic, terms)), props);
  }
  return `${formatPath(pathIn(terms, path))} = ${MASKED}: The details are hidden, because the value is secret. Look up the code in docs/diagnostics.md. [${code}]`;
}

/** The message for a `Failure`. Undefined for any other error. */
export function messageFor(error: unknown, props: Props, terms?: Terms): string | undefined {
  if (error instanceof Failure)
    return error.diagnostics.map((each) => formatHidingSecrets(each, props, terms)).join("\n");
  return undefined;
}
