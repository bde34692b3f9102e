import picocolors from "picocolors";
import type { Colors } from "picocolors/types.js";
import stringWidth from "string-width";
import { printable } from "../../core/text.js";
import type { Change, Finding, Report } from "../review-json.js";
import { chartsOf } from "./chart.js";
import { flow, padEnd, wrap } from "./columns.js";
import { type Figure, figuresOf, hasRange, RANGE_NOTE, totalFigures } from "./figures.js";
import * as phrases from "./phrases.js";
import { SIGNS, TextCharts } from "./text-chart.js";

export interface Terminal {
  readonly width: number;
  readonly color: boolean;
}

/** A week takes this much to draw, and a longer line is hard to read. */
const [NARROWEST, WIDEST, WIDEST_PROSE] = [40, 210, 110];
const TONES = { error: "red", warning: "yellow", change: "cyan", good: "green", quiet: "dim" } as const;

class TextReport {
  private readonly colors: Colors;
  private readonly width: number;
  private readonly charts: TextCharts;
  private readonly chartOf: ReturnType<typeof chartsOf>;

  constructor(
    private readonly report: Report,
    { width, color }: Terminal,
  ) {
    const whole = Math.min(Math.max(width, NARROWEST), WIDEST);
    this.colors = picocolors.createColors(color);
    this.width = Math.min(whole, WIDEST_PROSE);
    this.charts = new TextCharts(report.week, { width: whole, colors: this.colors, signs: SIGNS.terminal });
    this.chartOf = chartsOf(report);
  }

  private prose(text: string, lead = "", paint: (text: string) => string = String): string[] {
    return wrap(paint(printable(text)), this.width, lead);
  }

  private table(title: string, figures: readonly Figure[]): string[] {
    const { bold, dim, green, yellow } = this.colors;
    const { before, after } = this.report.labels;
    const moved = ({ change }: Figure): string =>
      change ? { down: green, up: yellow, either: String }[change.direction](change.text) : "";
    const rows = [
      [bold(title), dim(before), dim(after), ""],
      ...figures.map((figure) => [` ${figure.name}`, figure.before, bold(figure.after), moved(figure)]),
    ];
    const widths = [0, 1, 2].map((column) => Math.max(...rows.map((row) => stringWidth(row[column] ?? ""))));
    return rows.flatMap(([name = "", ...cells], index) => {
      const numbers = cells.map(
        (cell, column) => " ".repeat(Math.max(0, (widths[column + 1] ?? 0) - stringWidth(cell))) + cell,
      );
      const note = figures[index - 1]?.note;
      const items = [padEnd(name, widths[0] ?? 0), ...numbers, ...(note ? [dim(note)] : [])];
      // What does not fit stands further in than the names, so that it reads as part of its row.
      const [first = "", ...others] = flow(items.filter(Boolean), this.width, "  ");
      return [first, ...others.flatMap((line) => wrap(line.trimStart(), this.width, "     "))];
    });
  }

  private change(change: Change): string[][] {
    const { bold, dim, cyan } = this.colors;
    const [chart, figures] = [this.chartOf(change), figuresOf(change, this.report)];
    return [
      [
        ...wrap(`${bold(printable(change.subject.name))} ${dim(phrases.placeInWords(change))}`, this.width, cyan("▌ ")),
        ...this.prose(phrases.actionsInWords(change, this.report), "  ", dim),
        ...change.words.flatMap((line) => this.prose(line, "  • ")),
        ...change.notes.flatMap((line) => this.prose(line, "  ", dim)),
      ],
      chart ? this.charts.draw(chart) : [],
      figures.length > 0 ? this.table("This week", figures) : [],
    ];
  }

  private finding(finding: Finding): string[] {
    const { bold, dim } = this.colors;
    const paint = this.colors[TONES[phrases.toneOf(finding)]];
    const standing = phrases.standingOf(finding, this.report);
    const place = `on ${phrases.resourceInWords(finding.resource)}${standing ? ` (${standing})` : ""}`;
    const head = wrap(`${paint(bold(`${finding.severity} ${finding.code}`))} ${dim(place)}`, this.width, paint("▌ "));
    if (finding.accepted) return head;
    return [
      ...head,
      ...this.prose(finding.problem, "  "),
      ...this.prose(phrases.whenInWords(finding, this.report), dim("  First: ")),
      ...this.prose(finding.fix, dim("  Fix:   ")),
    ];
  }

  /** What matters most comes last, where it stays on the screen. */
  paragraphs(): string[][] {
    const { report, colors } = this;
    const [totals, notChecked] = [totalFigures(report), phrases.notCheckedInWords(report)];
    const verdicts = phrases
      .verdicts(report)
      .map(({ tone, text }) => colors[TONES[tone]](tone === "quiet" ? text : colors.bold(text)));
    return [
      [
        ...this.prose(report.title, "", colors.bold),
        ...this.prose(`${phrases.weekInWords(report)}.`, "", colors.dim),
        ...this.prose(phrases.smallPrint(report), "", colors.dim),
      ],
      ...report.changes.flatMap((change) => this.change(change)),
      ...(report.findings ?? []).map((finding) => this.finding(finding)),
      notChecked.length > 0
        ? [colors.yellow(`▌ ${colors.bold("Not checked")}`), ...notChecked.flatMap((line) => this.prose(line, "  • "))]
        : [],
      totals.length > 0
        ? [
            ...this.table("The fleet's week", totals),
            ...(hasRange(totals) ? this.prose(RANGE_NOTE, "  ", colors.dim) : []),
          ]
        : [],
      report.notices.flatMap((notice) => this.prose(notice, colors.yellow("Note: "))),
      wrap(verdicts.join(", "), this.width),
    ];
  }
}

export function text(report: Report, terminal: Terminal): string {
  const paragraphs = new TextReport(report, terminal).paragraphs().filter((lines) => lines.length > 0);
  return `${paragraphs.map((lines) => lines.join("\n")).join("\n\n")}\n`;
}
