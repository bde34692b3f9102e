import { quote } from "../../core/text.js";
import { HORIZON_DAYS, minuteOf } from "../../core/time.js";
import { TZDATA_VERSION } from "../../core/zone-name.js";
import type { Engine, Plan } from "../../frontends/plan.js";
import { PULUMI } from "../../frontends/pulumi/plan.js";
import type { ReviewSnapshot } from "../../load/for-review.js";
import { fleetsOfApply } from "../../load/overlay.js";
import type { PlanLimits } from "../../load/whole-scopes.js";
import { missingFacts } from "../../model/findings/index.js";
import { type Fleets, subjectsOf } from "../../model/fleet/index.js";
import { monthlySums, type Prices, totalsOf } from "../../model/fleet/usage.js";
import { findingsOfChange, hasErrorFinding, inOrder, overdueFindings, reported } from "../findings.js";
import { nightlyJobNotice } from "../phrases.js";
import { checkPlan } from "../policy.js";
import type { ViewOptions } from "../view.js";
import { type ChangeOptions, changesOf } from "./changes.js";
import { type NotChecked, REPORT_VERSION, type Report, type ReportedDiagnostic } from "./json.js";
import { orderFindings } from "./order-findings.js";
import { otherWrites } from "./other-writes.js";
import { horizonPeak } from "./peak.js";
import { diagnosticsOf, withoutFindings } from "./preview-warnings.js";
import { type Traffic, withReplay } from "./replay.js";
import { type Views, viewsOf } from "./subject-views.js";

export interface ReviewOptions extends ViewOptions, Prices {
  readonly title?: string;
  readonly labels?: Report["labels"];
  readonly traffic?: Traffic;
}

export interface PlanFleets extends Fleets {
  /** Some unchanged resources are missing, so findings that involve two resources may be missing too. */
  readonly isPartial?: boolean;
  /** Sentences for the top of the report, such as where the counts came from. */
  readonly notices?: readonly string[];
  readonly notChecked?: readonly NotChecked[];
  readonly notSeen?: readonly NotChecked[];
  readonly diagnostics?: readonly ReportedDiagnostic[];
  readonly limits?: PlanLimits;
  /** Default: Pulumi. */
  readonly engine?: Engine;
}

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
    .filter(({ resources }) => resources.some(({ resource }) => !resource.isUnmanaged));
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
  const { engine = PULUMI, notSeen = [], diagnostics = [], limits = { places: [] } } = fleets;
  const policy = checkPlan(limits, views, fleets.after, fleets.before);
  const order = orderFindings(fleets, views.common.horizon, engine);
  const others = otherWrites(limits.places, fleets, views.common.horizon);
  const routed = new Set(others.routed);
  const findings = inOrder([
    ...policy.findings,
    ...findingsOfChange(fleets, report.changes.length > 0, views, engine.terms).filter(
      ({ code, subjects }) => code !== "nothing-wakes" || !subjects.some((key) => routed.has(key)),
    ),
    ...overdueFindings(fleets.after, views.common.horizon.from, views, engine.terms),
    ...order.findings.map((finding) => reported(finding, views, engine.terms, true)),
  ]);
  const checked: Report = {
    ...report,
    notices: [...report.notices, ...policy.notices, ...nightlyJobNotice(fleets.after, views.common.horizon.from)],
    findings,
    diagnostics: withoutFindings(diagnostics, findings),
    notChecked: [
      ...report.notChecked,
      ...(fleets.notChecked ?? []),
      ...incomplete,
      ...order.notChecked,
      ...others.notChecked,
    ],
    notSeen: [...notSeen, ...policy.notSeen],
    // A total of a part of a fleet would mislead.
    totals: fleets.isPartial ? undefined : totalsOf(fleets, views.common, options),
    peakGpus: fleets.isPartial ? undefined : horizonPeak(fleets, limits.places, policy.wholeFleets, views.common),
    monthly: fleets.isPartial ? undefined : monthlySums(fleets, views.common.horizon.from, options),
  };
  return options.traffic ? withReplay(checked, fleets, options.traffic, views, engine.terms) : checked;
}

const OFFLINE = "Counts and GPUs come from the last apply, not from the server.";

/** The fleets before and after a plan, which is laid over what its servers hold. */
export function fleetsToReview(plan: Plan, snapshot: ReviewSnapshot, now: Date): PlanFleets {
  const { engine, partial } = plan;
  const { entries, placement, surroundings, limits, isOffline } = snapshot;
  const { keptEdits, ...fleets } = fleetsOfApply(snapshot, plan, minuteOf(now));
  const notices = [partial, isOffline && OFFLINE, ...placement.notices, ...keptEdits];
  return {
    ...fleets,
    engine,
    limits,
    isPartial: partial !== undefined,
    notices: notices.filter((notice) => typeof notice === "string"),
    notChecked: placement.notChecked,
    notSeen: [...placement.notSeen, ...surroundings.notSeen],
    diagnostics: diagnosticsOf(entries, engine),
  };
}

/** A plan with no mlsched resource is often the wrong plan, so its report must not look like "no changes". */
export function notingEmptyPlan<Made extends Report>(report: Made, { resources, partial }: Plan): Made {
  if (resources.length > 0 || partial !== undefined) return report;
  const notice = "The plan has no mlsched resources. If you expected some, check the stack, the folder or the file.";
  return { ...report, emptyPlan: true, notices: [notice, ...report.notices] };
}

export function hasErrors({ findings, diagnostics = [] }: Report): boolean {
  return hasErrorFinding(findings) || diagnostics.some(({ severity }) => severity === "error");
}

export function isIncomplete({ partial, notChecked, notSeen = [] }: Report): boolean {
  return partial || notChecked.length > 0 || notSeen.length > 0;
}
