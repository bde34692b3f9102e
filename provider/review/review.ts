import { quote } from "../core/text.js";
import { HORIZON_DAYS } from "../core/time.js";
import { TZDATA_VERSION } from "../core/zone-name.js";
import { type Finding, type NotChecked, REPORT_VERSION, type Report } from "../reports/review-json.js";
import { type ChangeOptions, changesOf } from "./changes.js";
import { blindSpots } from "./findings/blind-spots.js";
import { type Found, firstTime, isAccepted } from "./findings/found.js";
import { findIn } from "./findings/index.js";
import type { Plan } from "./fleet.js";
import { type Subjects, sidesOf } from "./subjects.js";
import { totalsOf } from "./usage.js";
import { View, type ViewOptions } from "./view.js";

export interface ReviewOptions extends ViewOptions {
  readonly gpuHourPrice?: number;
  readonly currency?: string;
  readonly title?: string;
  readonly labels?: Report["labels"];
}

type Manner = Pick<ChangeOptions, "respellings" | "contrast">;
type Sides = ReturnType<typeof sidesOf>;

function uncheckedResources({ before, after }: Plan): NotChecked[] {
  const entries = [...(after.unchecked ?? []), ...(before.unchecked ?? [])].map(({ kind, name, address, reason }) => {
    const what = `${kind} ${quote(name)}`;
    return [`${address ?? what} ${reason}`, { what, reason }] as const;
  });
  return [...new Map(entries).values()];
}

function comparison(plan: Plan, sides: Sides, view: View, options: ReviewOptions, manner: Manner): Report {
  const { gpuHourPrice, currency, title = "Schedule review", labels = { before: "Before", after: "After" } } = options;
  const changes = changesOf(sides.before, sides.after, { view, gpuHourPrice, ...manner });
  const declared = new Set([...plan.before.resources, ...plan.after.resources].map(({ parent }) => parent.id));
  return {
    version: REPORT_VERSION,
    title,
    labels,
    now: view.instant(view.horizon.from),
    horizonDays: HORIZON_DAYS,
    timezone: view.zone.name,
    tzdata: TZDATA_VERSION,
    week: view.describeWeek(),
    gpuHourPrice,
    currency,
    partial: plan.partial ?? false,
    notices: plan.notices ?? [],
    changes,
    unchanged: declared.size - changes.length,
    notChecked: uncheckedResources(plan),
  };
}

const keyOf = ({ code, subjects, window }: Pick<Found, "code" | "subjects" | "window">): string =>
  JSON.stringify([code, subjects, window]);

function toFinding(found: Found, view: View): Omit<Finding, "introduced"> {
  const { code, resources, subjects, window, problem, fix, when, endsUnknown } = found;
  const [{ kind, name, address }] = resources;
  const spans = typeof when === "number" ? undefined : when;
  const end = spans?.[0]?.to;
  return {
    code,
    severity: code === "routes-to-zero" ? "error" : "warning",
    resource: { kind, name, address },
    subjects,
    window,
    problem,
    fix,
    first: view.instant(firstTime(found)),
    until: end === undefined || endsUnknown || end === view.horizon.to ? undefined : view.instant(end),
    times: spans?.length,
    inWeek: view.inWeek(spans ?? []),
    accepted: isAccepted(found),
  };
}

function findingsOf(before: Subjects, after: Subjects, changed: ReadonlySet<string>, view: View): Finding[] {
  const findings = Array.from(findIn(after, view.horizon), (found) => toFinding(found, view));
  const suspects = new Set(changed.size > 0 ? findings.flatMap(({ subjects }) => subjects) : []);
  const earlier = findIn(before, view.horizon, (id) => suspects.has(id));
  const known = new Set(Array.from(earlier, keyOf));
  const rank = ({ accepted, severity, introduced }: Finding): number =>
    Number(accepted) * 4 + Number(severity !== "error") * 2 + Number(!introduced);
  return findings
    .map((finding) => ({ ...finding, introduced: changed.size > 0 && !known.has(keyOf(finding)) }))
    .sort((a, b) => rank(a) - rank(b) || Date.parse(a.first) - Date.parse(b.first));
}

/** The two sides of a plan, for each deployment and endpoint whose resources differ in meaning or have notes. */
export function compare(plan: Plan, options: ReviewOptions): Report {
  return comparison(plan, sidesOf(plan), new View(options), options, { respellings: false, contrast: "not" });
}

/** What a change does to the week, and what is wrong with the fleet afterwards. */
export function review(plan: Plan, options: ReviewOptions): Report {
  const [sides, view] = [sidesOf(plan), new View(options)];
  const { before, after } = sides;
  const report = comparison(plan, sides, view, options, { respellings: true, contrast: "was" });
  return {
    ...report,
    findings: findingsOf(before, after, new Set(report.changes.map(({ subject }) => subject.id)), view),
    notChecked: [...report.notChecked, ...blindSpots(after)],
    // A part of a fleet has no total.
    totals: plan.partial ? undefined : totalsOf(before, after, view, options.gpuHourPrice),
  };
}

export function hasErrors({ findings = [] }: Report): boolean {
  return findings.some(({ severity, accepted }) => severity === "error" && !accepted);
}
