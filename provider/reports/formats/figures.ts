import { plural } from "../../core/text.js";
import type { Change, Range, Report, Total } from "../review-json.js";
import { instantInWords } from "./phrases.js";

/** One figure on both sides of a change, as text. */
export interface Figure {
  readonly name: string;
  readonly before: string;
  readonly after: string;
  /** Absent when either side is not known, or the two are the same. */
  readonly change?: { readonly text: string; readonly direction: "up" | "down" | "either" };
  readonly note?: string;
}

type Spell = (value: number) => string;

const count: Spell = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 }).format;
const cents: Spell = new Intl.NumberFormat("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 2 }).format;
const rate: Spell = new Intl.NumberFormat("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 9 }).format;
const money =
  ({ currency = "" }: Report): Spell =>
  (value) =>
    currency + cents(value);

function between(first: string, second: string): string {
  return first === second ? first : `${first} to ${second}`;
}

/** Each end against the same end: the same traffic, before and after. */
function changeOf(before: Range, after: Range, spell: Spell): Figure["change"] {
  const [idle, busy] = [after.least - before.least, after.most - before.most];
  const [low, high] = [Math.min(idle, busy), Math.max(idle, busy)];
  if (low === 0 && high === 0) return undefined;
  const signed: Spell = (value) => (value === 0 ? "0" : (value > 0 ? "+" : "-") + spell(Math.abs(value)));
  const percent = low === high && before.most > 0 && before.least === before.most ? (100 * low) / before.most : 0;
  const share = Math.abs(percent) >= 1 ? ` (${percent > 0 ? "+" : ""}${Math.trunc(percent * 10) / 10}%)` : "";
  return {
    text: between(signed(low), signed(high)) + share,
    direction: low >= 0 ? "up" : high <= 0 ? "down" : "either",
  };
}

function figure(name: string, before: Range | null = null, after: Range | null = null, spell: Spell = count): Figure {
  const text = (range: Range | null): string => (range ? between(spell(range.least), spell(range.most)) : "not known");
  return {
    name,
    before: text(before),
    after: text(after),
    change: before && after ? changeOf(before, after, spell) : undefined,
  };
}

/** A deployment's week. One with no GPU has no GPU figures. */
export function figuresOf({ before, after }: Change, report: Report): Figure[] {
  const [was, now] = [before?.usage, after?.usage];
  if (!was?.runningHours && !now?.runningHours) return [];
  const hasGpus = [was, now].some((usage) => usage && usage.gpuHours?.most !== 0);
  return [
    figure("Running hours", was?.runningHours, now?.runningHours),
    figure("Replica-hours", was?.replicaHours, now?.replicaHours),
    ...(hasGpus ? [figure("GPU-hours", was?.gpuHours, now?.gpuHours)] : []),
    ...(hasGpus && report.gpuHourPrice !== undefined ? [figure("GPU cost", was?.cost, now?.cost, money(report))] : []),
  ];
}

/** The fleet's week. */
export function totalFigures(report: Report): Figure[] {
  const { totals } = report;
  if (!totals || totals.deployments === 0) return [];
  const total = (name: string, { before, after, leftOut }: Total, spell?: Spell, ...notes: string[]): Figure => {
    if (after && leftOut > 0) notes.push(`leaves out ${leftOut} of ${plural(totals.deployments, "deployment")}`);
    return { ...figure(name, before, after, spell), note: notes.join("; ") || undefined };
  };
  const { replicaHours, gpuHours, cost, peakGpus } = totals;
  const price = `at ${report.currency ?? ""}${rate(report.gpuHourPrice ?? 0)} a GPU-hour`;
  const peak = peakGpus.after?.most ? [`first on ${instantInWords(peakGpus.after.at)}`] : [];
  return [
    total("Replica-hours", replicaHours),
    total("GPU-hours", gpuHours),
    ...(cost ? [total("GPU cost", cost, money(report), price)] : []),
    total("Peak GPUs", peakGpus, count, ...peak),
  ];
}

export const RANGE_NOTE = "A range is on demand: from no requests at all to requests all the time.";

export function hasRange(figures: readonly Figure[]): boolean {
  return figures.some(({ before, after }) => `${before}${after}`.includes(" to "));
}
