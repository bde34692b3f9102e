import type { Kind } from "../../model/config.js";
import type { Change, Report } from "../../reports/review-json.js";
import { type Entry, type Side, wholeSide } from "../../review/plan/entries.js";
import { fleetsOf } from "../../review/plan/fleets.js";
import type { Servers } from "../../review/plan/servers.js";
import { compare } from "../../review/review.js";
import { View, type ViewOptions } from "../../review/view.js";
import { troubleInWords } from "../notes.js";
import type { Checked } from "./check.js";
import { driftInWords, nextSteps, summary, type Verdict } from "./words.js";

interface ResourceResult extends Pick<Checked, "result" | "reason" | "differs" | "brokenTargets"> {
  readonly kind: Kind;
  readonly name: string;
  readonly address?: string;
  /** The id of its deployment or endpoint. */
  readonly id?: string;
  readonly lastModifiedTime?: string;
  readonly handEdits?: readonly string[];
}

/** A review's report, with the code as "before" and the server as "after". */
export interface DriftReport extends Report {
  readonly verdict: Verdict;
  readonly resources: readonly ResourceResult[];
}

function asEntry(checked: Checked, view: View): Entry {
  const { entry, result, reason, onServer } = checked;
  const code = entry.after;
  if (reason !== undefined) {
    const unread: Side = { draft: (code ?? entry.before)?.draft ?? {}, reason };
    return { ...entry, before: unread, after: unread };
  }
  const after = result === "clean" ? code : onServer && wholeSide(onServer);
  return { ...entry, before: code, after, notes: driftInWords(checked, view) };
}

/** The cause comes first. A deployment or an endpoint that is gone has no week to show. */
function withCause(change: Change, causes: ReadonlySet<string>, orphans: ReadonlySet<unknown>): Change {
  const cause = change.notes.filter((note) => causes.has(note));
  if (change.resources.some(({ address }) => orphans.has(address))) {
    return { ...change, behaviour: "changed", words: cause, notes: [], before: null, after: null, changed: [] };
  }
  const effect = change.behaviour === "changed" || cause.length === 0 ? change.words : [];
  return { ...change, words: [...cause, ...effect], notes: change.notes.filter((note) => !causes.has(note)) };
}

function resultOf({ entry, found, result, reason, differs, live, brokenTargets }: Checked): ResourceResult {
  const { kind, name, address } = entry;
  const some = <Item>(items?: readonly Item[]): readonly Item[] | undefined => (items?.length ? items : undefined);
  return {
    kind,
    name,
    address,
    id: found?.parentId,
    result,
    reason,
    differs: some(differs),
    lastModifiedTime: live?.lastModifiedTime,
    handEdits: some(live?.handEdits),
    brokenTargets: some(brokenTargets),
  };
}

interface ReportOptions extends ViewOptions {
  readonly partial: boolean;
  readonly notices: readonly string[];
}

export async function driftReport(
  all: readonly Checked[],
  servers: Servers,
  options: ReportOptions,
): Promise<DriftReport> {
  const { partial, notices } = options;
  const view = new View(options);
  const { verdict, title } = summary(all, partial);
  const entries = all.map((checked) => asEntry(checked, view));
  // Only a chart has any use for the server's counts.
  const plan = await fleetsOf(entries, verdict === "drift" ? servers : undefined);
  const report = compare(
    { ...plan, partial },
    { ...options, title, labels: { before: "In code", after: "On the server" } },
  );

  const causes = new Set(entries.flatMap(({ notes = [] }) => notes));
  const orphans = new Set(all.filter(({ result }) => result === "parent-gone").map(({ entry }) => entry.address));
  const troubles = new Set(all.flatMap(({ live }) => troubleInWords(live)));
  return {
    ...report,
    verdict,
    notices: [...notices, ...report.notices, ...troubles, ...nextSteps(all)],
    changes: report.changes.map((change) => withCause(change, causes, orphans)),
    resources: all.map(resultOf),
  };
}
