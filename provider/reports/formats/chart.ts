import { union } from "../../core/spans.js";
import type { Span } from "../../core/time.js";
import type { Change, Count, Finding, Report, Side, Target } from "../review-json.js";
import { toneOf } from "./phrases.js";

export interface Mark {
  readonly label: string;
  readonly tone: "change" | "error" | "warning";
  readonly spans: readonly Span[];
}

/** What a change's chart shows, however it is drawn. */
export interface Chart {
  readonly panels: readonly { readonly title: string; readonly side: Side }[];
  /** The name of the row that holds the outcome. */
  readonly outcome: "replicas" | "traffic";
  /** Each target's number, by its id. It is the same in both panels. */
  readonly targets: ReadonlyMap<string, number>;
  /** The counts that occur, in rising order. */
  readonly counts: readonly number[];
  readonly marks: readonly Mark[];
  /** Some window is open while another wins. */
  readonly overrules: boolean;
}

export const OVERRULED = "open, but another window wins";

export function isCount(stretch: Count | Target): stretch is Count {
  return "least" in stretch;
}

function marksOf(change: Change, findings: readonly Finding[]): Mark[] {
  const marks = new Map<string, Mark>([["differs", { label: "differs", tone: "change", spans: change.changed }]]);
  for (const { code, severity, inWeek } of findings) {
    marks.set(code, { label: code, tone: severity, spans: union([...(marks.get(code)?.spans ?? []), ...inWeek]) });
  }
  return [...marks.values()].filter(({ spans }) => spans.length > 0);
}

/** Gives the chart of any change of the report, or nothing for one of which neither side is known. */
export function chartsOf({ findings = [], labels }: Report): (change: Change) => Chart | undefined {
  const bySubject = new Map<string, Finding[]>();
  for (const finding of findings.filter((one) => toneOf(one) !== "quiet")) {
    for (const id of finding.subjects) if (!bySubject.get(id)?.push(finding)) bySubject.set(id, [finding]);
  }
  return (change) => {
    const alike = JSON.stringify(change.before) === JSON.stringify(change.after);
    const titled = alike
      ? [{ title: "Both", side: change.after }]
      : (["before", "after"] as const).map((key) => ({ title: labels[key], side: change[key] }));
    const panels = titled.flatMap(({ title, side }) => (side ? [{ title, side }] : []));
    if (panels.length === 0) return undefined;
    const stretches = panels.flatMap(({ side }) => side.effective as readonly (Count | Target)[]);
    const ids = [...stretches, ...panels.flatMap(({ side }) => side.windows)].flatMap((one) =>
      "target" in one ? (one.target ?? []) : [],
    );
    const counts = stretches.filter(isCount).flatMap(({ least, most }) => [least ?? 0, most ?? 0]);
    return {
      panels,
      outcome: change.subject.type === "endpoint" ? "traffic" : "replicas",
      targets: new Map([...new Set(ids)].map((id, index) => [id, index])),
      counts: [...new Set(counts)].sort((a, b) => a - b),
      overrules: panels.some(({ side }) => side.windows.some(({ overruled }) => overruled.length > 0)),
      marks: marksOf(change, bySubject.get(change.subject.id) ?? []),
    };
  };
}

/** A to Z, then a to z. Any further targets share one sign. */
export function letterOf(target: number): string {
  return "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"[target] ?? "#";
}
