import { plural } from "../../core/text.js";
import type { Range, Total } from "../../model/usage.js";
import type { Change, Report } from "../review-json.js";
import { instantInWords } from "../time-phrases.js";
import type { Phrase } from "./phrases.js";
import type { Table } from "./table.js";

/** One usage figure, such as GPU-hours, before and after a change. */
export interface Figure {
  readonly name: string;
  readonly before: string;
  readonly after: string;
  /** Absent if either side is not known, or if the two sides are equal. */
  readonly change?: Phrase;
  readonly note?: string;
}

export const USAGE_TITLE = "Usage for the week";
export const TOTALS_TITLE = "Totals for the week";
export const RANGE_NOTE =
  "On-demand deployments show a range: the low end assumes no traffic, the high end constant traffic.";

type NumberFormat = (value: number) => string;

function withDecimals(minimumFractionDigits: number, maximumFractionDigits: number): NumberFormat {
  return new Intl.NumberFormat("en-US", { minimumFractionDigits, maximumFractionDigits }).format;
}

const formatCount = withDecimals(0, 2);
const formatAmount = withDecimals(2, 2);
const formatPrice = withDecimals(2, 9);

function moneyFormat({ currency = "" }: Report): NumberFormat {
  return (value) => currency + formatAmount(value);
}

function between(first: string, second: string): string {
  return first === second ? first : `${first} to ${second}`;
}

/** Compares low end with low end and high end with high end, so that both sides assume the same traffic. */
function changeOf(before: Range, after: Range, format: NumberFormat): Phrase | undefined {
  const [idle, busy] = [after.least - before.least, after.most - before.most];
  const [low, high] = [Math.min(idle, busy), Math.max(idle, busy)];
  if (low === 0 && high === 0) return undefined;
  const signed: NumberFormat = (value) => (value === 0 ? "0" : (value > 0 ? "+" : "-") + format(Math.abs(value)));
  const percent = low === high && before.most > 0 && before.least === before.most ? (100 * low) / before.most : 0;
  const percentText = Math.abs(percent) >= 1 ? ` (${percent > 0 ? "+" : ""}${Math.trunc(percent * 10) / 10}%)` : "";
  return {
    text: between(signed(low), signed(high)) + percentText,
    tone: low >= 0 ? "warning" : high <= 0 ? "good" : undefined,
  };
}

function figure(name: string, before: Range | null = null, after: Range | null = null, format = formatCount): Figure {
  const text = (range: Range | null): string =>
    range ? between(format(range.least), format(range.most)) : "not known";
  return {
    name,
    before: text(before),
    after: text(after),
    change: before && after ? changeOf(before, after, format) : undefined,
  };
}

/** The figures of one deployment. A deployment without GPUs has no GPU figures. */
export function figuresOf({ before, after }: Change, report: Report): Figure[] {
  const [was, now] = [before?.usage, after?.usage];
  if (!was?.runningHours && !now?.runningHours) return [];
  const hasGpus = [was, now].some((usage) => usage && usage.gpuHours?.most !== 0);
  return [
    figure("Running hours", was?.runningHours, now?.runningHours),
    figure("Replica-hours", was?.replicaHours, now?.replicaHours),
    ...(hasGpus ? [figure("GPU-hours", was?.gpuHours, now?.gpuHours)] : []),
    ...(hasGpus && report.gpuHourPrice !== undefined
      ? [figure("GPU cost", was?.cost, now?.cost, moneyFormat(report))]
      : []),
  ];
}

/** The figures of all deployments together. */
export function totalFigures(report: Report): Figure[] {
  const { totals } = report;
  if (!totals || totals.deployments === 0) return [];
  const total = (
    name: string,
    { before, after, leftOut }: Total,
    format?: NumberFormat,
    ...notes: string[]
  ): Figure => {
    if (after && leftOut > 0)
      notes.push(`leaves out ${leftOut} of ${plural(totals.deployments, "deployment")} (usage not known)`);
    return { ...figure(name, before, after, format), note: notes.join("; ") || undefined };
  };
  const { replicaHours, gpuHours, cost, peakGpus } = totals;
  const price = `at ${report.currency ?? ""}${formatPrice(report.gpuHourPrice ?? 0)} per GPU-hour`;
  const peak = peakGpus.after?.most ? [`reached on ${instantInWords(peakGpus.after.at)}`] : [];
  return [
    total("Replica-hours", replicaHours),
    total("GPU-hours", gpuHours),
    ...(cost ? [total("GPU cost", cost, moneyFormat(report), price)] : []),
    total("Peak GPUs", peakGpus, formatCount, ...peak),
  ];
}

export function hasRange(figures: readonly Figure[]): boolean {
  return figures.some(({ before, after }) => `${before}${after}`.includes(" to "));
}

export function figureTable(title: string, figures: readonly Figure[], { labels }: Report): Table {
  return {
    columns: [title, labels.before, labels.after, "Change"],
    align: "right",
    rows: figures.map(({ name, before, after, change, note }) => ({
      name,
      cells: [{ text: before }, { text: after }, change ?? { text: "" }],
      notes: note ? [{ text: note, tone: "quiet" }] : [],
    })),
  };
}
