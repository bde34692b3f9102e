import { type Diagnostic, Failure, formatPath, isError, type Terms, translated } from "../core/diagnostic.js";
import type { Minute } from "../core/time.js";
import { propose } from "../lifecycle/write.js";
import { changedFields } from "../model/compare.js";
import { compile } from "../model/compile.js";
import { FINDING_CODES } from "../model/findings/codes.js";
import { managedFields } from "../model/spec.js";
import type { Host } from "./host.js";
import { readEach } from "./inventory.js";
import { parentOf } from "./live-configs.js";
import type { Entry } from "./plan-entries.js";
import { whyNotCheckable } from "./plan-fleets.js";
import { configKey, type PlacedEntries, type ScopeOnServer } from "./plan-scopes.js";
import type { ReportedDiagnostic, ReportedFinding } from "./review-json.js";

// The warnings and errors of a preview, for its review. The checks run again, because Terraform's plan does not hold
// their results, and because a server may have changed since any plan was made.

/** The checks of a write that need the clock or the server. */
async function checksOfWrite(
  entry: Entry,
  place: ScopeOnServer | undefined,
  now: Minute,
): Promise<readonly Diagnostic[]> {
  const { kind, step, before, after } = entry;
  const platform = after?.parsed.platform;
  if (!after || !platform || step === "same" || whyNotCheckable(after.parsed.known.windows)) return [];
  const { parsed } = after;
  const parent = parentOf(kind, after);
  const fields = step === "update" && before ? changedFields(before.parsed, parsed) : managedFields(parsed);
  if (fields.every((field) => field === "enabled" && parsed.known.enabled === false)) return [];
  const compiled = compile(parsed.known, fields, platform, now, parsed.spec !== undefined);
  const live = parent && place?.configs.get(configKey(kind, parent.id));
  if (!place || !live) return compiled.diagnostics;
  const isNew = step === "create" || (step === "replace" && (!before || parentOf(kind, before)?.key !== parent.key));
  try {
    const { clockChecks, serverChecks } = await propose(place.backend, live, { parsed, fields, compiled, isNew, now });
    const asWarning = (each: Diagnostic): Diagnostic => ({ ...each, severity: "warning" });
    return [...clockChecks, ...(platform.sameRunMayCreateParents ? serverChecks.map(asWarning) : serverChecks)];
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return error.diagnostics.map((each) => ({ ...each, severity: "warning" }));
  }
}

const oneLine = (text: string): string => text.replace(/\s*\n\s*/g, " ").trim();

function reportedOf(entry: Entry, ofWrite: readonly Diagnostic[], terms: Terms): ReportedDiagnostic[] {
  const { kind, name, address, before, after, warnings = [] } = entry;
  const where = { resource: { kind, name, address }, server: (after ?? before)?.scope?.server };
  const offline = after?.parsed.diagnostics.filter((diagnostic) => !isError(diagnostic)) ?? [];
  const found = [...offline, ...ofWrite].map((diagnostic) => {
    const { code, severity, path, problem, fix } = translated(diagnostic, terms);
    const at = path.length > 0 ? `${formatPath(path)}: ` : "";
    return { code, severity, ...where, problem: at + oneLine(problem), fix };
  });
  // The review looks for the findings itself, and knows more than the preview did.
  const known = new Set<string>([...FINDING_CODES, ...found.map(({ code }) => code)]);
  const onlyInPlan = warnings.filter(({ code }) => !known.has(code));
  return [
    ...found,
    ...onlyInPlan.map(({ code, message }) => ({
      code,
      severity: "warning" as const,
      ...where,
      problem: oneLine(message),
    })),
  ];
}

/** `placed` must be as the plan has it, with the configs of its servers read. */
export async function previewChecks(
  { entries, onServers }: PlacedEntries,
  { host, now, terms }: { readonly host: Host; readonly now: Minute; readonly terms: Terms },
): Promise<ReportedDiagnostic[]> {
  const places = new Map(onServers.map((place) => [place.scope as unknown, place]));
  const all = await readEach(entries, { ...host, progress: () => {} }, async (entry) =>
    reportedOf(entry, await checksOfWrite(entry, places.get(entry.after?.scope), now), terms),
  );
  return all.flat().sort((a, b) => Number(a.severity !== "error") - Number(b.severity !== "error"));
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
