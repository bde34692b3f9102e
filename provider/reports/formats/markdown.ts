import picocolors from "picocolors";
import { withoutCiCommands } from "../../core/ci-commands.js";
import { plural } from "../../core/text.js";
import type { Report } from "../review-json.js";
import { chartsOf } from "./chart.js";
import { markdownText as escaped, markdownBlock } from "./escape.js";
import { figuresOf, figureTable, hasRange, RANGE_NOTE, TOTALS_TITLE, totalFigures, USAGE_TITLE } from "./figures.js";
import { reportInWords, type WordedChange, type WordedFinding } from "./phrases.js";
import { markdownTable, type Page } from "./table.js";
import { SYMBOLS, TextCharts } from "./text-chart.js";

/** GitHub refuses a comment of more than 65,536 characters. This limit leaves room for the caller to add a few lines. */
const MAX_BYTES = 60_000;
/** The columns that a GitHub comment shows without scrolling. */
const CHART_WIDTH = 86;
/** The text of the changes may use this share of their space. The rest is kept for the first few charts. */
const TEXT_SHARE = 0.8;
const ICONS = { error: "🔴", warning: "🟡", quiet: "⚪", change: "", good: "" };

const joinBlocks = (blocks: readonly string[]): string => withoutCiCommands(`${blocks.join("\n\n")}\n`);
const sizeOf = (block: string): number => Buffer.byteLength(block) + "\n\n".length;
const sizeOfAll = (blocks: readonly string[]): number => blocks.reduce((sum, block) => sum + sizeOf(block), 0);
const bullet = (line: string): string => `- ${escaped(line)}`;
const section = (title: string, blocks: string[]): string[] => (blocks.length > 0 ? [`### ${title}`, ...blocks] : []);

export function pageMarkdown({ title, remarks, tables }: Page): string {
  return joinBlocks([`## ${escaped(title)}`, ...remarks.map(escaped), ...tables.map(markdownTable)]);
}

/** A block for each item that fits in `maxBytes`, and then a line that counts the other items. */
function asManyAsFit<Item>(
  items: readonly Item[],
  maxBytes: number,
  noun: string,
  write: (item: Item) => string,
): string[] {
  const rest = (count: number): string => `*And ${plural(count, `more ${noun}`)}: see the HTML or JSON report.*`;
  const blocks: string[] = [];
  let bytesLeft = maxBytes - sizeOf(rest(items.length));
  for (const item of items) {
    const block = write(item);
    bytesLeft -= sizeOf(block);
    if (bytesLeft < 0) return [...blocks, rest(items.length - blocks.length)];
    blocks.push(block);
  }
  return blocks;
}

function findingBlock({ severity, code, tone, place, label, accepted, problem, when, fix }: WordedFinding): string {
  const head = `${ICONS[tone]} **${severity}** \`${code}\` on ${escaped(place)}${label ? ` (${label})` : ""}`;
  if (accepted) return head;
  return `${head}\n> ${escaped(problem)}\n>\n> **First:** ${escaped(when)}\\\n> **Fix:** ${escaped(fix)}`;
}

function changeText({ name, place, actions, words, notes }: WordedChange): string {
  return [
    `#### ${escaped(name)}`,
    `<sub>${escaped(`${place}. ${actions}`)}</sub>`,
    words.map(bullet).join("\n"),
    ...notes.map(escaped),
  ].join("\n\n");
}

/** Writes the text of as many changes as fit, and then adds charts and figures while there is space. */
function changeBlocks(changes: readonly WordedChange[], report: Report, maxBytes: number): string[] {
  const colors = picocolors.createColors(false);
  const charts = new TextCharts(report.week, { width: CHART_WIDTH, colors, symbols: SYMBOLS.web });
  const chartOf = chartsOf(report);
  const noSpace = "*The other charts do not fit: see the HTML report.*";
  const blocks = asManyAsFit(changes, maxBytes * TEXT_SHARE, "change", changeText);
  let bytesLeft = maxBytes - sizeOfAll([...blocks, noSpace]);
  for (const [index, change] of changes.entries()) {
    if (!blocks[index]?.startsWith("#")) break;
    const chart = chartOf(change);
    const figures = figuresOf(change, report);
    const details = [
      ...(chart ? [markdownBlock(charts.draw(chart).map((line) => line.slice(2)))] : []),
      ...(figures.length > 0 ? [markdownTable(figureTable(USAGE_TITLE, figures, report))] : []),
    ];
    bytesLeft -= sizeOfAll(details);
    if (bytesLeft < 0) return [...blocks, noSpace];
    blocks[index] = [blocks[index], ...details].join("\n\n");
  }
  return blocks;
}

/** Always fits in one GitHub comment. */
export function reviewMarkdown(report: Report): string {
  const { summary, week, footnote, changesTitle, changes, findings, notChecked } = reportInWords(report);
  const totals = totalFigures(report);
  const findingBytes = MAX_BYTES * (changes.length > 0 ? 0.4 : 0.8);
  const head = [
    `## ${escaped(report.title)}: ${summary}`,
    ...asManyAsFit(report.notices, MAX_BYTES / 20, "note", (notice) => `> **Note:** ${escaped(notice)}`),
    ...(totals.length > 0 ? [markdownTable(figureTable(TOTALS_TITLE, totals, report))] : []),
    ...(hasRange(totals) ? [RANGE_NOTE] : []),
    ...section("Findings", asManyAsFit(findings, findingBytes, "finding", findingBlock)),
  ];
  const foot = [
    ...section("Not checked", asManyAsFit(notChecked, MAX_BYTES / 10, "reason", bullet)),
    `<sub>${escaped(`${week}. ${footnote}`)}</sub>`,
  ];
  const changeBytes = MAX_BYTES - sizeOfAll([...head, ...foot, `### ${changesTitle}`]);
  return joinBlocks([...head, ...section(changesTitle, changeBlocks(changes, report, changeBytes)), ...foot]);
}
