import { expect } from "vitest";

/** A fenced block, with the prose on each side of it, as far as the next block. */
export interface Block {
  readonly language: string;
  readonly code: string;
  readonly before: string;
  readonly after: string;
}

export function blocksOf(markdown: string): Block[] {
  const parts = markdown.split(/^```(\S*)\n(.*?)^```$/ms);
  const blocks: Block[] = [];
  for (let at = 1; at < parts.length; at += 3) {
    blocks.push({ before: parts[at - 1]!, language: parts[at]!, code: parts[at + 1]!, after: parts[at + 2]! });
  }
  return blocks;
}

/** Makes the edit that a `diff` block shows: its "+" lines replace its "-" lines, which must occur exactly once. */
export function applyDiff(source: string, diff: string): string {
  const lines = (sign: string) =>
    diff
      .split("\n")
      .filter((line) => line.startsWith(sign))
      .map((line) => `${line.slice(1)}\n`)
      .join("");
  const parts = source.split(lines("-"));
  expect(parts, `the text around\n${lines("-")}`).toHaveLength(2);
  return parts.join(lines("+"));
}

/** Matches the whole of an output that a page quotes. In the quote, "..." stands for any text. */
export function quotedOutput(quote: string): RegExp {
  const literals = quote.trimEnd().split(/\n?\.\.\.\n?/);
  return new RegExp(`^${literals.map((text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join(".*")}\\s*$`, "s");
}
