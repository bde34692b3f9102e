import { type Diagnostic, errorAt, Failure, Fault, inTerms, type Message, type Terms } from "../../core/diagnostic.js";
import { redact } from "../pulumi/secrets.js";
import { MASKED, type Props } from "../pulumi/wire.js";

// Pulumi's SDKs take the secret marks off a function's arguments before they send them. So any argument may be secret.

const HOW_TO_SHOW = "An argument may be secret, so values are hidden. Set MLSCHED_SHOW_ARGUMENTS=1 to see them.";

/** A quote or a number may be a part of a value, or a correction of it. */
const mayReveal = (sentence: string): boolean => /"|\b\d/.test(sentence) || sentence.includes(MASKED);

function harmlessStart(text: string): string {
  const sentences = text.split(/(?<=[.?]) /);
  const end = sentences.findIndex(mayReveal);
  return end === -1 ? text : sentences.slice(0, end).join(" ");
}

function withoutArguments(diagnostic: Diagnostic, secrets: Props): Diagnostic {
  const { code, path, messages } = diagnostic;
  const masked = (message: Message, terms: Terms): string => redact(inTerms(message, terms), secrets);
  // A message that is about no argument, such as a failed connection, keeps its numbers and its addresses.
  if (path.length === 0) {
    const problem: Message = (terms) => masked(messages.problem, terms);
    return errorAt([], undefined, new Fault(code, problem, (terms) => masked(messages.fix, terms)));
  }
  const harmless: Message = (terms) =>
    [messages.problem, messages.fix]
      .map((message) => harmlessStart(masked(message, terms)))
      .filter(Boolean)
      .join(" ") || "The value is refused.";
  return errorAt(path, undefined, new Fault(code, harmless, HOW_TO_SHOW));
}

/** Calls a function, and keeps its arguments out of its errors. */
export async function hidingArguments<Result>(given: Props, call: () => Promise<Result>): Promise<Result> {
  try {
    return await call();
  } catch (error) {
    if (!(error instanceof Failure) || process.env.MLSCHED_SHOW_ARGUMENTS === "1") throw error;
    const secrets = { ...given, __secrets: Object.keys(given) };
    throw new Failure(error.diagnostics.map((each) => withoutArguments(each, secrets)));
  }
}
