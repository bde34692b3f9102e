import picocolors from "picocolors";
import type { Colors } from "picocolors/types.js";
import { withoutCiCommands } from "../../core/ci-commands.js";
import { printable } from "../../core/text.js";
import type { Report } from "../review-json.js";
import { chartsOf } from "./chart.js";
import {
  type Figure,
  figuresOf,
  figureTable,
  hasRange,
  RANGE_NOTE,
  TOTALS_TITLE,
  totalFigures,
  USAGE_TITLE,
} from "./figures.js";
import { reportInWords, type WordedChange, type WordedFinding } from "./phrases.js";
import { type Page, textTable } from "./table.js";
import { painted, type Terminal, wrap } from "./terminal.js";
import { SYMBOLS, TextCharts } from "./text-chart.js";

const MIN_PAGE_WIDTH = 20;
/** A chart of one week needs this many columns. */
const MIN_CHART_WIDTH = 40;
const MAX_CHART_WIDTH = 210;
/** Longer lines of text are hard to read. */
const MAX_PROSE_WIDTH = 110;
const INDENT = "  ";

type Paragraph = readonly string[];

function joinParagraphs(paragraphs: readonly Paragraph[]): string {
  const texts = paragraphs.filter((lines) => lines.length > 0).map((lines) => lines.join("\n"));
  return withoutCiCommands(`${texts.join("\n\n")}\n`);
}

export function pageText({ title, remarks, tables }: Page, terminal: Terminal): string {
  const width = Math.max(terminal.width, MIN_PAGE_WIDTH);
  const colors = picocolors.createColors(terminal.color);
  const head = [colors.bold(printable(title)), ...remarks.map(printable).map(colors.dim)];
  return joinParagraphs([
    head.flatMap((line) => wrap(line, width)),
    ...tables.map((table) => textTable(table, width, colors)),
  ]);
}

class TextReview {
  private readonly colors: Colors;
  private readonly width: number;
  private readonly charts: TextCharts;
  private readonly chartOf: ReturnType<typeof chartsOf>;

  constructor(
    private readonly report: Report,
    { width, color }: Terminal,
  ) {
    const chartWidth = Math.min(Math.max(width, MIN_CHART_WIDTH), MAX_CHART_WIDTH);
    this.colors = picocolors.createColors(color);
    this.width = Math.min(chartWidth, MAX_PROSE_WIDTH);
    this.charts = new TextCharts(report.week, { width: chartWidth, colors: this.colors, symbols: SYMBOLS.terminal });
    this.chartOf = chartsOf(report);
  }

  private prose(text: string, prefix = "", paint: (text: string) => string = String): Paragraph {
    return wrap(paint(printable(text)), this.width, prefix);
  }

  private figures(title: string, figures: readonly Figure[]): Paragraph {
    if (figures.length === 0) return [];
    const table = figureTable(title, figures, this.report);
    return textTable(table, this.width - INDENT.length, this.colors).map((line) => INDENT + line);
  }

  private change(change: WordedChange): Paragraph[] {
    const { bold, dim, cyan } = this.colors;
    const chart = this.chartOf(change);
    return [
      [
        ...wrap(`${bold(printable(change.name))} ${dim(printable(change.place))}`, this.width, cyan("▌ ")),
        ...this.prose(change.actions, INDENT, dim),
        ...change.words.flatMap((line) => this.prose(line, "  • ")),
        ...change.notes.flatMap((line) => this.prose(line, INDENT, dim)),
      ],
      chart ? this.charts.draw(chart) : [],
      this.figures(USAGE_TITLE, figuresOf(change, this.report)),
    ];
  }

  private finding({ severity, code, tone, place, label, accepted, problem, when, fix }: WordedFinding): Paragraph {
    const { bold, dim } = this.colors;
    const paint = (text: string): string => painted({ text, tone }, this.colors);
    const where = printable(`on ${place}${label ? ` (${label})` : ""}`);
    const head = wrap(`${bold(paint(`${severity} ${code}`))} ${dim(where)}`, this.width, paint("▌ "));
    if (accepted) return head;
    return [
      ...head,
      ...this.prose(problem, INDENT),
      ...this.prose(when, dim("  First: ")),
      ...this.prose(fix, dim("  Fix:   ")),
    ];
  }

  /** The most important parts come last, so that they stay on the screen. */
  paragraphs(): Paragraph[] {
    const { report, colors } = this;
    const { bold, dim, yellow } = colors;
    const { verdicts, week, footnote, changes, findings, notChecked } = reportInWords(report);
    const totals = totalFigures(report);
    const summary = verdicts.map((verdict) => (verdict.tone === "quiet" ? String : bold)(painted(verdict, colors)));
    return [
      [...this.prose(report.title, "", bold), ...this.prose(`${week}.`, "", dim), ...this.prose(footnote, "", dim)],
      ...changes.flatMap((change) => this.change(change)),
      ...findings.map((finding) => this.finding(finding)),
      notChecked.length > 0
        ? [yellow(`▌ ${bold("Not checked")}`), ...notChecked.flatMap((line) => this.prose(line, "  • "))]
        : [],
      [...this.figures(TOTALS_TITLE, totals), ...(hasRange(totals) ? this.prose(RANGE_NOTE, INDENT, dim) : [])],
      report.notices.flatMap((notice) => this.prose(notice, yellow("Note: "))),
      wrap(summary.join(", "), this.width),
    ];
  }
}

export function reviewText(report: Report, terminal: Terminal): string {
  return joinParagraphs(new TextReview(report, terminal).paragraphs());
}
