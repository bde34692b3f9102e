import { printable } from "../../core/text.js";
import type { ImportedResource } from "../import.js";

// What the programs in Python and in YAML have in common.

/** Text in double quotes. Neither language joins the two `\u` escapes of a character above U+FFFF. */
export function stringLiteral(text: string): string {
  const long = (character: string): string => `\\U${character.codePointAt(0)?.toString(16).padStart(8, "0")}`;
  return printable(JSON.stringify(text).replace(/(?=\p{C})[\u{10000}-\u{10ffff}]/gu, long));
}

export function givenEntries(object: object): [string, unknown][] {
  return Object.entries(object).filter(([, value]) => value !== undefined);
}

/** A resource's lines, as a comment if it has problems. */
export function unlessProblems({ problems }: ImportedResource, lines: readonly string[]): readonly string[] {
  if (problems.length === 0) return lines;
  const reasons = ["This resource is commented out, because it cannot be adopted:", ...problems.map(printable)];
  return [...reasons, ...lines].map((line) => `# ${line}`);
}
