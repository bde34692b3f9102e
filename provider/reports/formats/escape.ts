import { printable } from "../../core/text.js";

/** For the text or a quoted attribute of HTML and SVG. */
export function htmlText(text: string): string {
  return printable(text).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** JSON may hold some control characters as they are, and their escapes mean the same. Ends in a newline. */
export function jsonText(value: unknown, indent?: number): string {
  return `${JSON.stringify(value, null, indent).split("\n").map(printable).join("\n")}\n`;
}

const MARKUP = /[\\`*_[\]<>&|~]|^[-+=]|(?<=^\d+)[.)]|(?<=www)\.|:(?=\/\/)/gi;
/** GitHub finds mentions, issues, mathematics and emoji in text that is already rendered, where no backslash helps. */
const GITHUB_MARKUP = /[@#$]|:(?!\d\d:)(?=[\w\\+-]+:)/g;

/** For a paragraph, a list item, a heading or a table cell of Markdown, as GitHub renders it. */
export function markdownText(text: string): string {
  return printable(text).trim().replace(MARKUP, "\\$&").replace(GITHUB_MARKUP, "<span>$&</span>");
}

/** Inside a fence longer than any run of backticks that they hold. */
export function markdownBlock(lines: readonly string[]): string {
  const text = lines.join("\n");
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}text\n${text}\n${fence}`;
}
