import picocolors from "picocolors";
import { plural } from "../../core/text.js";
import type { Change, Finding, Report } from "../review-json.js";
import { type Chart, chartsOf } from "./chart.js";
import { markdownText as escaped, markdownBlock } from "./escape.js";
import { type Figure, figuresOf, hasRange, RANGE_NOTE, totalFigures } from "./figures.js";
import * as phrases from "./phrases.js";
import { SIGNS, TextCharts } from "./text-chart.js";

/** GitHub refuses a comment of over 65,536 characters. This leaves room for a few lines of the caller's own. */
const MOST_BYTES = 60_000;
/** What a comment shows without scrolling. */
const WIDTH = 86;
/** Of the room for changes, so that the first few always have a chart. */
const WORDS_SHARE = 0.8;
const ICONS = { error: "🔴", warning: "🟡", quiet: "⚪", change: "", good: "" };

const size = (block: string): number => Buffer.byteLength(block) + "\n\n".length;
const sizeOfAll = (blocks: readonly string[]): number => blocks.reduce((sum, block) => sum + size(block), 0);
const bullets = (lines: readonly string[]): string => lines.map((line) => `- ${escaped(line)}`).join("\n");

/** The first items that fit in `budget`, and a line for the rest. */
function fitted<Item>(items: readonly Item[], budget: number, noun: string, write: (item: Item) => string): string[] {
  const rest = (count: number): string => `*And ${plural(count, `more ${noun}`)}: see the HTML or JSON report.*`;
  const blocks: string[] = [];
  let left = budget - size(rest(items.length));
  for (const item of items) {
    const block = write(item);
    left -= size(block);
    if (left < 0) return [...blocks, rest(items.length - blocks.length)];
    blocks.push(block);
  }
  return blocks;
}

function table(title: string, figures: readonly Figure[], { labels }: Report): string {
  const row = (cells: string[]): string => `| ${cells.map(escaped).join(" | ")} |`;
  return [
    row([title, labels.before, labels.after, "Change"]),
    "|:--|--:|--:|--:|",
    ...figures.map(({ name, note, before, after, change }) =>
      row([note ? `${name} (${note})` : name, before, after, change?.text ?? ""]),
    ),
  ].join("\n");
}

function findingBlock(finding: Finding, report: Report): string {
  const standing = phrases.standingOf(finding, report);
  const place = `${escaped(phrases.resourceInWords(finding.resource))}${standing ? ` (${standing})` : ""}`;
  const head = `${ICONS[phrases.toneOf(finding)]} **${finding.severity}** \`${finding.code}\` on ${place}`;
  if (finding.accepted) return head;
  const [problem, first, fix] = [finding.problem, phrases.whenInWords(finding, report), finding.fix].map(escaped);
  return `${head}\n> ${problem}\n>\n> **First:** ${first}\\\n> **Fix:** ${fix}`;
}

function changeInWords(change: Change, report: Report): string {
  return [
    `#### ${escaped(change.subject.name)}`,
    `<sub>${escaped(`${phrases.placeInWords(change)}. ${phrases.actionsInWords(change, report)}`)}</sub>`,
    bullets(change.words),
    ...change.notes.map(escaped),
  ].join("\n\n");
}

/** Words for as many changes as fit, and then charts for as many of those as fit. */
function changeBlocks(report: Report, budget: number): string[] {
  const charts = new TextCharts(report.week, {
    width: WIDTH,
    colors: picocolors.createColors(false),
    signs: SIGNS.web,
  });
  const chartOf = chartsOf(report);
  const noRoom = "*The other charts do not fit: see the HTML report.*";
  const blocks = fitted(report.changes, budget * WORDS_SHARE, "change", (change) => changeInWords(change, report));
  let left = budget - sizeOfAll([...blocks, noRoom]);
  for (const [index, change] of report.changes.entries()) {
    if (!blocks[index]?.startsWith("#")) break;
    const [chart, figures]: [Chart | undefined, Figure[]] = [chartOf(change), figuresOf(change, report)];
    const details = [
      ...(chart ? [markdownBlock(charts.draw(chart).map((line) => line.slice(2)))] : []),
      ...(figures.length > 0 ? [table("This week", figures, report)] : []),
    ];
    left -= sizeOfAll(details);
    if (left < 0) return [...blocks, noRoom];
    blocks[index] = [blocks[index], ...details].join("\n\n");
  }
  return blocks;
}

export function markdown(report: Report): string {
  const section = (title: string, blocks: string[]): string[] => (blocks.length > 0 ? [`### ${title}`, ...blocks] : []);
  const totals = totalFigures(report);
  const head = [
    `## ${escaped(report.title)}: ${phrases
      .verdicts(report)
      .map(({ text }) => text)
      .join(", ")}`,
    ...fitted(report.notices, MOST_BYTES / 20, "note", (notice) => `> **Note:** ${escaped(notice)}`),
    ...(totals.length > 0 ? [table("The fleet's week", totals, report)] : []),
    ...(hasRange(totals) ? [RANGE_NOTE] : []),
    ...section(
      "Findings",
      fitted(report.findings ?? [], MOST_BYTES * (report.changes.length > 0 ? 0.4 : 0.8), "finding", (finding) =>
        findingBlock(finding, report),
      ),
    ),
  ];
  const foot = [
    ...section(
      "Not checked",
      fitted(phrases.notCheckedInWords(report), MOST_BYTES / 10, "reason", (line) => bullets([line])),
    ),
    `<sub>${escaped(`${phrases.weekInWords(report)}. ${phrases.smallPrint(report)}`)}</sub>`,
  ];
  const title = report.findings ? "Changes" : "Differences";
  const changes = section(title, changeBlocks(report, MOST_BYTES - sizeOfAll([...head, ...foot, `### ${title}`])));
  return `${[...head, ...changes, ...foot].join("\n\n")}\n`;
}
