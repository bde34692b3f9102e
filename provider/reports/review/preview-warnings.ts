import { withoutCiCommands } from "../../core/ci-commands.js";
import { Fault, formatFault, formatPath, isError, translated } from "../../core/diagnostic.js";
import { formatMinute, horizonFrom, minuteOf } from "../../core/time.js";
import { DEFAULT_ZONE } from "../../core/zone-name.js";
import { type Engine, type Given, type PlannedResource, providerOf } from "../../frontends/plan.js";
import { withEngineAdvice } from "../../lifecycle/conflicts.js";
import { resourceOf } from "../../load/fleets.js";
import type { ReviewedEntry } from "../../load/for-review.js";
import { entriesOf } from "../../load/plan-entries.js";
import { placementOf } from "../../load/plan-scopes.js";
import { FINDING_CODES, type FindingCode } from "../../model/findings/codes.js";
import { type Finding, firstTime, isAccepted } from "../../model/findings/finding.js";
import { findingsIn } from "../../model/findings/index.js";
import { fleetsOfChange } from "../../model/fleet/index.js";
import type { Kind } from "../../model/kinds.js";
import type { WindowSpec } from "../../model/spec.js";
import type { ReportedDiagnostic, ReportedFinding } from "./json.js";

// The findings that `pulumi preview` shows as warnings, and the warnings of a preview that its review shows.

/** A resource as a running program knows it. */
export interface ProgramResource {
  readonly kind: Kind;
  readonly name: string;
  /** An input that is secret or not known yet is `UNKNOWN`. */
  readonly inputs: Given;
  readonly kubeconfigId?: string;
  /** Known when the preview leaves the resource unchanged. */
  readonly state?: string;
}

/** A resource's own check gives these warnings whenever its windows will be written. */
const GIVEN_BY_CHECK: readonly FindingCode[] = ["clock-change", "engine-disagreement"];

function messageOf(finding: Finding): string {
  const { code, resources } = finding;
  const fault = new Fault(code, finding.problem, finding.fix);
  if (GIVEN_BY_CHECK.includes(code)) return formatFault(fault);
  const [window] = resources.flatMap((spec): readonly WindowSpec[] => ("windows" in spec ? spec.windows : []));
  const zone = window?.times.zone.name ?? DEFAULT_ZONE;
  return formatFault({
    ...fault,
    problem: `${fault.problem} First on ${formatMinute(firstTime(finding), zone)} (${zone}).`,
  });
}

/** The findings that are not accepted. It uses only the program and its state. */
export async function previewWarnings<Recorded extends ProgramResource>(
  recorded: readonly Recorded[],
  now: Date,
): Promise<{ owner: Recorded; message: string }[]> {
  const provider = providerOf("", {});
  const resources = recorded.map(({ kind, name, inputs: given, kubeconfigId, state }, index): PlannedResource => {
    const inputs = { given, kubeconfigId };
    const common = { kind, name, address: String(index), inputs, provider };
    return state === undefined
      ? { ...common, step: "create" }
      : { ...common, step: "same", stored: { ...inputs, state } };
  });
  const entries = await entriesOf({ resources, providers: [provider] });
  const { placed } = placementOf(entries.flatMap(({ after }) => after ?? []));
  const { after } = fleetsOfChange(
    [],
    entries.flatMap(({ name, address, step, after }) =>
      after ? resourceOf({ name, address, step }, placed(after), after.state?.renewal) : [],
    ),
  );
  return [...findingsIn(after, horizonFrom(minuteOf(now)))].flatMap((finding) => {
    const owner = recorded[Number(finding.resources[0].resource.address)] as Recorded;
    const isRepeat = owner.state === undefined && GIVEN_BY_CHECK.includes(finding.code);
    return isRepeat || isAccepted(finding) ? [] : [{ owner, message: withoutCiCommands(messageOf(finding)) }];
  });
}

const oneLine = (text: string): string => text.replace(/\s*\n\s*/g, " ").trim();

function reportedOf(entry: ReviewedEntry, engine: Engine): ReportedDiagnostic[] {
  const { kind, name, address, before, after, ofWrite, ofDelete, warnings = [] } = entry;
  const where = { resource: { kind, name, address }, server: (after ?? before)?.place?.scope.server };
  const offline = after?.parsed.diagnostics.filter((diagnostic) => !isError(diagnostic)) ?? [];
  const advised = ofWrite.map((each) => withEngineAdvice(each, engine, address));
  const found = [...offline, ...advised, ...ofDelete].map((diagnostic) => {
    const { code, severity, path, problem, fix } = translated(diagnostic, entry.terms ?? engine.terms);
    const at = path.length > 0 ? `${formatPath(path)}: ` : "";
    return { code, severity, ...where, problem: at + oneLine(problem), fix };
  });
  // The review looks for the findings itself, and knows more than the preview did.
  const known = new Set<string>([
    ...FINDING_CODES.filter((code) => !GIVEN_BY_CHECK.includes(code)),
    ...found.map(({ code }) => code),
  ]);
  const onlyInPlan = warnings.filter(({ code, isError: isRefused }) =>
    isRefused ? !found.some(({ severity }) => severity === "error") : !known.has(code),
  );
  return [
    ...found,
    ...onlyInPlan.map(({ code, message, isError: isRefused }) => ({
      code,
      severity: isRefused ? ("error" as const) : ("warning" as const),
      ...where,
      problem: oneLine(message),
    })),
  ];
}

/** Errors first. */
export function diagnosticsOf(entries: readonly ReviewedEntry[], engine: Engine): ReportedDiagnostic[] {
  const all = entries.flatMap((entry) => reportedOf(entry, engine));
  return all.sort((a, b) => Number(a.severity !== "error") - Number(b.severity !== "error"));
}

/** Without the warnings that are findings too, such as `clock-change`. */
export function withoutFindings(
  diagnostics: readonly ReportedDiagnostic[],
  findings: readonly ReportedFinding[],
): ReportedDiagnostic[] {
  const keyOf = ({ code, resource }: ReportedDiagnostic | ReportedFinding): string => `${code} ${resource.address}`;
  const shown = new Set(findings.map(keyOf));
  return diagnostics.filter((each) => each.severity === "error" || !shown.has(keyOf(each)));
}
