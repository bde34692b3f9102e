import { quote } from "../core/text.js";
import { HORIZON_DAYS } from "../core/time.js";
import { TZDATA_VERSION } from "../core/zone-name.js";
import type { Plan } from "../frontends/plan.js";
import { type Finding, firstTime, isAccepted, severityOf } from "../model/findings/finding.js";
import { findingsIn, missingFacts } from "../model/findings/index.js";
import type { Fleet, Fleets, Subject } from "../model/fleet.js";
import type { Prices } from "../model/prices.js";
import { monthlySums, totalsOf } from "../model/usage.js";
import { type ChangeOptions, changesOf } from "./changes.js";
import { entriesOf } from "./plan-entries.js";
import { fleetsOfPlan, type PlanFleets } from "./plan-fleets.js";
import { type NotChecked, REPORT_VERSION, type Report, type ReportedFinding } from "./review-json.js";
import { type Views, viewsOf } from "./subject-views.js";
import type { ViewOptions } from "./view.js";

export interface ReviewOptions extends ViewOptions, Prices {
  readonly title?: string;
  readonly labels?: Report["labels"];
}

const subjectsOf = ({ endpoints, deployments }: Fleet): Subject[] => [...endpoints.values(), ...deployments.values()];

const STEPS_IN_WORDS = { create: "created", update: "updated", replace: "replaced", delete: "deleted" };

function uncheckedResources({ before, after }: Fleets): NotChecked[] {
  const entries = [...after.unchecked, ...before.unchecked].map(
    ({ kind, name, address, reason = "", step = "same" }) => {
      const what = `${kind} ${quote(name)}`;
      const notChecked =
        step === "same"
          ? { what, reason }
          : { what: `${what} (will be ${STEPS_IN_WORDS[step]})`, reason, action: step };
      return [`${address ?? what} ${reason}`, notChecked] as const;
    },
  );
  return [...new Map(entries).values()];
}

function reportOf(
  fleets: PlanFleets,
  views: Views,
  options: ReviewOptions,
  style: Pick<ChangeOptions, "listsRenames" | "contrast">,
): Report {
  const { gpuHourPrice, currency, title = "Schedule review", labels = { before: "Before", after: "After" } } = options;
  const view = views.common;
  const changes = changesOf(fleets, { views, prices: options, ...style });
  const withResources = [fleets.before, fleets.after]
    .flatMap(subjectsOf)
    .filter(({ resources }) => resources.length > 0);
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
    priceFile: options.priceList?.file,
    currency,
    partial: fleets.isPartial ?? false,
    notices: fleets.notices ?? [],
    changes,
    unchanged: new Set(withResources.map(({ key }) => key)).size - changes.length,
    notChecked: uncheckedResources(fleets),
  };
}

const keyOf = ({ code, subjects, window }: Pick<Finding, "code" | "subjects" | "window">): string =>
  JSON.stringify([code, subjects, window]);

function reported(finding: Finding, views: Views): Omit<ReportedFinding, "introduced"> {
  const { code, resources, subjects, window, problem, fix, when, endsUnknown } = finding;
  const { kind, name, address, scope } = resources[0].resource;
  const spans = typeof when === "number" ? undefined : when;
  const end = spans?.[0]?.to;
  const view = views.of(resources[0].location.parent);
  const inOwnWeek = subjects
    .filter((key) => views.of(key) !== views.common)
    .map((key) => [key, views.of(key).inWeek(spans ?? [])] as const);
  return {
    code,
    severity: severityOf(finding),
    resource: { kind, name, address },
    subjects,
    server: scope?.server,
    window,
    problem,
    fix,
    first: view.instant(firstTime(finding)),
    until: end === undefined || endsUnknown || end === view.horizon.to ? undefined : view.instant(end),
    times: spans?.length,
    inWeek: views.common.inWeek(spans ?? []),
    inOwnWeek: inOwnWeek.length > 0 ? Object.fromEntries(inOwnWeek) : undefined,
    timezone: view === views.common ? undefined : view.zone.name,
    accepted: isAccepted(finding),
  };
}

function findingsOf({ before, after }: Fleets, hasChanges: boolean, views: Views): ReportedFinding[] {
  const { horizon } = views.common;
  const findings = Array.from(findingsIn(after, horizon), (finding) => reported(finding, views));
  const affected = new Set(hasChanges ? findings.flatMap(({ subjects }) => subjects) : []);
  const earlier = findingsIn(before, horizon, (key) => affected.has(key));
  const old = new Set(Array.from(earlier, keyOf));
  const rank = ({ accepted, severity, introduced }: ReportedFinding): number =>
    Number(accepted) * 4 + Number(severity !== "error") * 2 + Number(!introduced);
  return findings
    .map((finding) => ({ ...finding, introduced: hasChanges && !old.has(keyOf(finding)) }))
    .sort((a, b) => rank(a) - rank(b) || Date.parse(a.first) - Date.parse(b.first));
}

/** Only the differences in meaning between two fleets, with no findings and no totals. */
export function differences(fleets: PlanFleets, options: ReviewOptions): Report {
  return reportOf(fleets, viewsOf([fleets.after, fleets.before], options), options, {
    listsRenames: false,
    contrast: "not",
  });
}

/** What a change does to the week, and what is wrong with the fleet afterwards. */
export function review(fleets: PlanFleets, options: ReviewOptions): Report {
  const views = viewsOf([fleets.before, fleets.after], options);
  const report = reportOf(fleets, views, options, { listsRenames: true, contrast: "was" });
  const incomplete = subjectsOf(fleets.after).flatMap((subject) => {
    const [reason, { type, name, scope }] = [missingFacts(subject), subject];
    return reason ? [{ what: `${type} ${quote(name)} in ${quote(scope.name)}`, reason }] : [];
  });
  return {
    ...report,
    findings: findingsOf(fleets, report.changes.length > 0, views),
    notChecked: [...report.notChecked, ...(fleets.notChecked ?? []), ...incomplete],
    // A total of a part of a fleet would mislead.
    totals: fleets.isPartial ? undefined : totalsOf(fleets, views.common, options),
    monthly: fleets.isPartial ? undefined : monthlySums(fleets, views.common.horizon.from, options),
  };
}

const OFFLINE = "Counts and GPUs come from the last apply, not from the server.";

/** The fleets before and after a plan. With no `env`, counts and GPUs come from the states. */
export async function fleetsToReview(plan: Plan, env: NodeJS.ProcessEnv | undefined): Promise<PlanFleets> {
  const options = { asksServers: env !== undefined, isPartial: plan.partial !== undefined };
  const fleets = await fleetsOfPlan(await entriesOf(plan, env), options);
  const notices = [plan.partial, env === undefined && OFFLINE, ...(fleets.notices ?? [])];
  return { ...fleets, notices: notices.filter((notice) => typeof notice === "string") };
}

export function hasErrors({ findings = [] }: Report): boolean {
  return findings.some(({ severity, accepted }) => severity === "error" && !accepted);
}
