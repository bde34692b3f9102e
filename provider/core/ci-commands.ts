// A CI runner reads commands from a job's output. A name in a report or an error must never become such a command.

/** Opens a command of GitHub Actions, Azure Pipelines or TeamCity. They find these anywhere in a line. */
export const COMMAND_BRACKET = /(?<=##(?:vso|teamcity)?)\[/gi;

/** GitHub's other form is `::` at the start of a line. Spaces and colour codes may come before it. */
const COMMAND_COLONS = /^((?:[^\S\r\n]|\p{Cc}\[\d+m)*)::/gmu;

/** Breaks each command with a backslash. Call it last, because wrapping can move any text to the start of a line. */
export function withoutCiCommands(text: string): string {
  // The backslash takes the place of an indenting space, so that the columns stay aligned.
  return text.replace(COMMAND_BRACKET, "\\[").replace(COMMAND_COLONS, (_, indent) => `${indent.replace(" ", "")}\\::`);
}

/** The same for JSON, TypeScript and HCL, where the escape leaves the value of a string unchanged. */
export function codeWithoutCiCommands(code: string): string {
  return code.replace(COMMAND_BRACKET, "\\u005b");
}
