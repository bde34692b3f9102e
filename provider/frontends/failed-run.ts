import { Failure } from "../core/diagnostic.js";
import { printable } from "../core/text.js";

// Words the errors of an engine, or of the user's program. They may end up in a pull request.

const SECRET_NAME = /token|secret|passw|passphrase|credential|(^|_)key($|_)|^TF_VAR_/i;
/** A shorter value, such as "true" or "prod", would hide ordinary words. */
const SHORTEST_SECRET = 8;
const LONGEST_LINE = 1000;

/** An engine hides the secrets that it knows. It does not know those in the environment, or a password in a URL. */
function withoutSecrets(text: string, env: NodeJS.ProcessEnv): string {
  return Object.entries(env)
    .flatMap(([name, value = ""]) => (SECRET_NAME.test(name) ? value.split("\n").map((line) => line.trim()) : []))
    .filter((value) => value.length >= SHORTEST_SECRET)
    .sort((a, b) => b.length - a.length)
    .reduce((rest, value) => rest.replaceAll(value, "[secret]"), text)
    .replace(/(?<=:\/\/)[^\s/@]+(?=@)/g, "[secret]");
}

/** `what` starts the sentence, as in "The preview". Each of `errors` may have several lines. */
export function failedRun(what: string, errors: readonly string[], fix: string, env: NodeJS.ProcessEnv): Failure {
  const lines = withoutSecrets([...new Set(errors)].join("\n"), env)
    .split("\n")
    .map((line) => line.trimEnd().replaceAll("\t", "  "))
    .filter(Boolean)
    .map((line) => printable(line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)}...` : line));
  const cause =
    lines.length > 1 ? `\n${lines.map((line) => `  ${line}\n`).join("")}` : ` ${lines[0] ?? "It gave no reason."}`;
  return new Failure("failed-preview", `${what} failed:${cause}`, fix);
}
