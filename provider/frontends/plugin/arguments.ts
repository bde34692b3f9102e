import { type Diagnostic, errorAt, Failure, Fault, inTerms, type Message, type Terms } from "../../core/diagnostic.js";
import { LIMITS } from "../../core/limits.js";
import { redact } from "../pulumi/secrets.js";
import { MASKED, type Props } from "../pulumi/wire.js";

// Pulumi's SDKs take the secret marks off a function's arguments before they send them. So any argument may be secret.

const HOW_TO_SHOW = "An argument may be secret, so values are hidden. Set MLSCHED_SHOW_ARGUMENTS=1 to see them.";

/** The usual messages of these codes quote the value or correct it. These fit every value, so they reveal none. */
const FOR_ANY_VALUE: Readonly<Record<string, string>> = {
  "ambiguous-date":
    'This can be read in two ways. Write a date like "2027-12-24", and a time like "2027-12-24 22:00", with no "Z".',
  "bad-count": `This is not a whole number from 1 to ${LIMITS.replicas}.`,
  "bad-date": 'This date cannot be read, or does not exist. Write it like "2027-12-24" or "2027-12-24 22:00".',
  "bad-days":
    'A day cannot be read. Write days like "mon-fri", "sat,sun" or "daily", and a day with a time like "fri 20:00".',
  "bad-duration":
    'This duration cannot be read, or is too long. Write a number with its unit, such as "90s", "15m" or "1h30m".',
  "bad-time":
    'This time cannot be read, or a clock change skips or repeats it. Write it like "07:30", or "2027-12-24 22:00" in an exception.',
  "cron-never-fires": "The cron never fires, because none of its months has that day.",
  "cron-syntax":
    'This is not a valid cron. Write minute, hour, day of the month, month and weekday (0 to 6), as in "0 9 * * 1-5".',
  "unknown-scope": "Nothing has this name, or this user cannot see it. Check the spelling, and your access.",
  "unknown-zone": 'This is not an IANA time zone name, such as "America/New_York". Names are case-sensitive.',
  "window-form":
    'A weekly window needs either `days` or a day in both of its times, such as "fri 20:00", and not a mix.',
};

/** A quote or a number may be a part of a value, or a correction of it. */
const mayReveal = (sentence: string): boolean => /"|\b\d/.test(sentence) || sentence.includes(MASKED);

function harmlessStart(text: string): string {
  const sentences = text.split(/(?<=[.?]) /);
  const end = sentences.findIndex(mayReveal);
  return end === -1 ? text : sentences.slice(0, end).join(" ");
}

function withoutArguments(diagnostic: Diagnostic, secrets: Props): Diagnostic {
  const { code, path, value, messages } = diagnostic;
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
      .join(" ") || "The value is refused. Look up the code in docs/diagnostics.md.";
  const general = value === undefined ? undefined : FOR_ANY_VALUE[code];
  const hidden = new Fault(code, general ?? harmless, HOW_TO_SHOW);
  const hidesNothing = value === undefined && hidden.problem === `${diagnostic.problem} ${diagnostic.fix}`;
  return hidesNothing ? diagnostic : errorAt(path, undefined, hidden);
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
