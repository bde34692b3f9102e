import { isDeepStrictEqual } from "node:util";
import type { Live } from "../../backends/backend.js";
import { Failure, type Terms, TYPESCRIPT_TERMS } from "../../core/diagnostic.js";
import { plural } from "../../core/text.js";
import { type Minute, minuteOf } from "../../core/time.js";
import type { Plan } from "../../frontends/plan.js";
import type { State } from "../../lifecycle/state.js";
import { handEditsInWords, resourceOf, troubleInWords } from "../../load/fleets.js";
import type { DriftSnapshot, Reading, Unmanaged, Watched } from "../../load/for-drift.js";
import { fleetOnServers, isAppliedThere } from "../../load/overlay.js";
import type { Side } from "../../load/plan-entries.js";
import { placementOf, type Snapshots } from "../../load/plan-scopes.js";
import { parentInput } from "../../load/snapshot.js";
import { changedFields } from "../../model/compare.js";
import { compile } from "../../model/compile.js";
import { type Config, differingFields } from "../../model/config.js";
import { type Fleet, fleetsOfChange, type Resolved, type Resource, subjectsOf } from "../../model/fleet/index.js";
import type { Inputs } from "../../model/inputs.js";
import { DEFINITIONS, type Kind, type ParentKey } from "../../model/kinds.js";
import { type Deployment, mapTargets, matching } from "../../model/parents.js";
import { parseStored, type ValidResource } from "../../model/parse.js";
import { isOverdue } from "../../model/renewal.js";
import { inputsOfField, managedFields } from "../../model/spec.js";
import { inputsFor, observedInputs } from "../../model/to-inputs.js";
import { compact } from "../../model/unknown.js";
import { PLATFORMS } from "../../platforms/index.js";
import { instantInWords } from "../../render/words.js";
import { type BrokenTarget, brokenInWords, brokenTargets, findingsOfServer, inOrder } from "../findings.js";
import { overdueInWords } from "../phrases.js";
import { checkPlan, skippedRules } from "../policy.js";
import {
  inOrderOfUrgency,
  overdueProblems,
  type ProblemOptions,
  type ReportedProblem,
  type Situation,
  situationOf,
  startingIn,
} from "../problems/index.js";
import { differences, notingEmptyPlan, type PlanFleets, type ReviewOptions } from "../review/index.js";
import type { Change, Report, ResourceName } from "../review/json.js";
import { viewsOf } from "../review/subject-views.js";
import { View } from "../view.js";

// Tells how each resource of a plan differs from what its server holds.

type Drift =
  | "edited"
  | "deleted"
  | "parent-gone"
  | "broken-target"
  | "stale-target"
  | "not-applied"
  | "removed"
  | "unmanaged"
  | "renewal-due";

/** What a read of the server showed. */
interface Outcome {
  readonly result: Drift | "clean" | "not-checked" | "failed";
  /** A sentence, for `not-checked` and `failed`. */
  readonly reason?: string;
  readonly live?: Live<Kind>;
  /** The inputs that would ask for what the server has. */
  readonly onServer?: Inputs;
  /** The inputs that the server differs from. */
  readonly differs?: readonly string[];
  /** The names that its code uses. */
  readonly terms?: Terms;
  readonly brokenTargets?: readonly BrokenTarget[];
}

/** A resource of the plan, or a config that no resource owns. */
interface Checked extends Outcome, ResourceName {
  /** A side in the same scope. It is the resource's own, unless the config is unmanaged. */
  readonly side: Side | undefined;
  readonly parentId: string | undefined;
  readonly isInCode: boolean;
}

interface Comparison {
  readonly code: ValidResource;
  /** Absent unless it was applied to this parent. */
  readonly state: State | undefined;
  readonly live: Live<Kind>;
  readonly deployments: readonly Deployment[];
}

/** What the code asks of the server: what was applied, and on top of that whatever the code has changed since. */
function wantedConfig({ code, state, live, deployments }: Comparison, now: Minute): Config {
  const { spec, platform } = code;
  if (state && isDeepStrictEqual(state.inputs, code.inputs)) return state.applied;
  const fields = state ? changedFields(parseStored(spec.kind, state.inputs, PLATFORMS), code) : managedFields(code);
  if (state && fields.length === 0) return state.applied;
  const idOf = (name: string): string => {
    const [found, another] = matching(name, deployments);
    return found && !another ? found.id : name;
  };
  return { ...(state?.applied ?? live.config), ...mapTargets(compile(spec, fields, platform, now).config, idOf) };
}

function compareWithCode(
  { code, state, live, deployments }: Comparison,
  wanted: Config,
  wasApplied: boolean,
): Pick<Checked, "result" | "differs" | "onServer"> {
  const { kind } = code.spec;
  const observed = observedInputs({ kind, inputs: code.inputs, applied: wanted, live: live.config, deployments });
  const different = differingFields(kind, wanted, live.config, managedFields(code));
  // The observed inputs also differ when another deployment has taken a target's name.
  const isAsWritten = isDeepStrictEqual(observed, code.inputs);
  const rebound = isAsWritten ? [] : changedFields(code, parseStored(kind, observed, PLATFORMS));
  const fields = [...new Set([...different, ...rebound])];
  const isAsApplied = state ? differingFields(kind, state.applied, live.config, fields).length === 0 : !wasApplied;

  let result: Checked["result"] = fields.length > 0 ? "stale-target" : "clean";
  if (live.handEdits?.length) result = "edited";
  else if (different.length > 0) result = isAsApplied ? "not-applied" : live.exists ? "edited" : "deleted";
  const differs = fields.map((field) => inputsOfField(field)[0]);
  return { result, differs, onServer: live.exists || result === "clean" ? observed : undefined };
}

function outcomeOf({ entry, side, live, deployments }: Reading, now: Minute): Outcome {
  const { kind, before, after } = entry;
  if (live instanceof Failure) return { result: "failed", reason: live.message };
  if (!side) return { result: "clean" };
  if (!side.server || side.reason !== undefined) return { result: "not-checked", reason: side.reason };
  if (live === undefined) return { result: after ? "parent-gone" : "clean" };

  const state = isAppliedThere(side) ? entry.state : undefined;
  const code = !after && state ? parseStored(kind, state.inputs, PLATFORMS) : (side.parsed as ValidResource);
  const comparison = { code, state, live, deployments };
  const wasApplied = before !== undefined && entry.state === state;
  const compared = compareWithCode(comparison, wantedConfig(comparison, now), wasApplied);
  if (!after) return { live, onServer: compared.onServer, result: live.exists ? "removed" : "clean" };

  const broken = live.config.enabled ? brokenTargets(live.config, deployments, now, state?.targets) : [];
  const ifAsInCode = broken.length > 0 ? "broken-target" : isOverdue(live.renewal, now) ? "renewal-due" : "clean";
  const result = compared.result === "clean" ? ifAsInCode : compared.result;
  return { live, ...compared, result, brokenTargets: broken };
}

function checkResource(reading: Reading, now: Minute, engine: Plan["engine"]): Checked {
  const { entry, side } = reading;
  const { kind, name, address, after, terms = engine.terms } = entry;
  const outcome = outcomeOf(reading, now);
  const parentId = outcome.result === "failed" ? undefined : side?.parentId;
  return { kind, name, address, side, parentId, terms, isInCode: after !== undefined, ...outcome };
}

function checkUnmanaged({ live, neighbour: side, snapshot }: Unmanaged): Checked {
  const { kind, parent, config } = live;
  const { scope = snapshot.scope.id, server } = side.parsed.known.location;
  const onServer = {
    ...compact({ [snapshot.platform.scopeKey]: scope, context: server?.context }),
    ...parentInput(live, snapshot),
    ...inputsFor(kind, config, snapshot.lists.deployment),
  };
  return { kind, name: parent.name, side, parentId: parent.id, isInCode: false, result: "unmanaged", live, onServer };
}

// The drift report: a review's report, with the code as "before" and the server as "after".

/** `incomplete`: some resources could not be checked, and the others have no drift. */
type Verdict = "clean" | "drift" | "incomplete" | "failed";

interface ResourceResult extends ResourceName, Pick<Checked, "result" | "reason" | "differs" | "brokenTargets"> {
  /** The id of its deployment or endpoint. */
  readonly id?: string;
  readonly server?: string;
  readonly lastModifiedTime?: string;
  readonly handEdits?: readonly string[];
}

export interface DriftReport extends Report {
  readonly verdict: Verdict;
  readonly resources: readonly ResourceResult[];
  /** What is wrong now, as in a status, in and around the code's resources. Absent when no server has answered. */
  readonly problems?: readonly ReportedProblem[];
}

const CAUSES: Readonly<Record<Drift, (parentKey: ParentKey) => string | undefined>> = {
  edited: () => "was edited on the server",
  deleted: () => "was deleted on the server",
  "parent-gone": (parentKey) => `is not on the server, because its ${parentKey} does not exist`,
  "broken-target": () => undefined,
  "stale-target": () => "still routes to an old deployment, but a new deployment now has that target's name",
  "not-applied": () => "has a change in the code that is not applied yet",
  removed: () => "was removed from the code, but is still on the server",
  unmanaged: () => "is on the server, but not in this code",
  "renewal-due": () => undefined,
};

const NEXT_STEPS: readonly [readonly Checked["result"][], string][] = [
  [
    ["edited", "deleted", "parent-gone", "stale-target", "not-applied", "removed"],
    "To make the server match the code, run `pulumi up --refresh` or `terraform apply`.",
  ],
  [["renewal-due"], "To renew, run `mlsched renew`. If it should run each night, find out why it has stopped."],
  [["edited", "unmanaged"], "To keep what the server has, `mlsched import` prints it as code."],
];

const OWNERS_UNKNOWN =
  "mlsched did not look for unmanaged schedules, because it does not know all the schedules that the code owns.";

const isDrift = ({ result }: Checked): boolean => result in CAUSES;

function driftInWords(checked: Checked, view: View): string[] {
  if (!isDrift(checked)) return [];
  const { kind, result, live, differs = [], brokenTargets = [], terms = TYPESCRIPT_TERMS } = checked;
  const { noun, parentKey } = DEFINITIONS[kind];
  const cause = CAUSES[result as Drift](parentKey);
  const which = result === "edited" && differs.length > 0 ? ` (${differs.map(terms.input).join(", ")})` : "";
  const changed = new Date(live?.lastModifiedTime ?? Number.NaN);
  const when = changed.toJSON()
    ? ` It last changed on ${instantInWords(view.instant(minuteOf(changed)))} (${view.zone.name}).`
    : "";
  return [
    ...(cause ? [`The ${noun} ${cause}${which}.${when}`] : []),
    ...handEditsInWords(live),
    ...(live?.renewal && isOverdue(live.renewal, view.horizon.from) ? [overdueInWords(live.renewal, view)] : []),
    ...brokenTargets.map(brokenInWords),
  ];
}

function nextSteps(all: readonly Checked[]): string[] {
  const steps = NEXT_STEPS.filter(([results]) => all.some(({ result }) => results.includes(result)));
  return steps.length > 0 ? [steps.map(([, step]) => step).join(" ")] : [];
}

function summary(all: readonly Checked[], isPartial: boolean): { verdict: Verdict; title: string } {
  const count = (result: Checked["result"]): number => all.filter((each) => each.result === result).length;
  const [drifted, failed, unchecked] = [all.filter(isDrift).length, count("failed"), count("not-checked")];
  const resources = plural(all.length, "resource");
  if (failed > 0) {
    return { verdict: "failed", title: `Drift check failed: ${failed} of ${resources} could not be read` };
  }
  if (drifted > 0) return { verdict: "drift", title: `Drift in ${drifted} of ${resources}` };
  if (isPartial) return { verdict: "incomplete", title: "Drift check incomplete" };
  if (unchecked > 0) {
    return { verdict: "incomplete", title: `Drift check incomplete: ${unchecked} of ${resources} not checked` };
  }
  return { verdict: "clean", title: `No drift in ${all.length > 0 ? resources : "a plan with no mlsched resources"}` };
}

/** The code and the servers as two fleets. They compare schedules alone, so they show no override. */
function codeAgainstServers(all: readonly Checked[], snapshots: Snapshots, view: View, isPartial: boolean): PlanFleets {
  const lists = [...snapshots].map(
    ([key, each]) => [key, each instanceof Failure ? each : { ...each, config: () => undefined }] as const,
  );
  const { placed, notices } = placementOf(
    all.flatMap(({ side }) => side ?? []),
    new Map(lists),
  );
  const pairs = all.map((checked): [inCode?: Resource, onServer?: Resource] => {
    const { kind, name, address, side, parentId, result, reason, onServer, isInCode } = checked;
    if (!side) return [];
    const about = { name, address, notes: driftInWords(checked, view) };
    const where = { ...placed(side), kind, parentId: parentId ?? side.parentId, reason };
    const renewal = result === "unmanaged" ? undefined : side.state?.renewal;
    const code = isInCode || reason !== undefined ? resourceOf(about, where, renewal) : undefined;
    if (reason !== undefined || result === "clean" || result === "renewal-due") return [code, code];
    return [code, onServer && resourceOf(about, { ...where, parsed: parseStored(kind, onServer, PLATFORMS) }, renewal)];
  });
  const [before, after] = [pairs.flatMap(([code]) => code ?? []), pairs.flatMap(([, server]) => server ?? [])];
  return { ...fleetsOfChange(before, after, isPartial), isPartial, notices };
}

/** Puts the cause first. A deployment or an endpoint that is gone has no week to show. */
function withCause(change: Change, causes: ReadonlySet<string>, parentless: ReadonlySet<unknown>): Change {
  const cause = change.notes.filter((note) => causes.has(note));
  if (change.resources.some(({ address }) => parentless.has(address))) {
    return { ...change, behaviour: "changed", words: cause, notes: [], before: null, after: null, changed: [] };
  }
  const effect = change.behaviour === "changed" || cause.length === 0 ? change.words : [];
  return { ...change, words: [...cause, ...effect], notes: change.notes.filter((note) => !causes.has(note)) };
}

function resourceResult(checked: Checked): ResourceResult {
  const { kind, name, address, side, parentId, result, reason, differs, live, brokenTargets } = checked;
  const unlessEmpty = <Item>(items?: readonly Item[]): readonly Item[] | undefined =>
    items?.length ? items : undefined;
  return {
    kind,
    name,
    address,
    id: parentId,
    server: side?.server?.url,
    result,
    reason,
    differs: unlessEmpty(differs),
    lastModifiedTime: live?.lastModifiedTime,
    handEdits: unlessEmpty(live?.handEdits),
    brokenTargets: unlessEmpty(brokenTargets),
  };
}

type DriftOptions = Omit<ReviewOptions, "title" | "labels"> & ProblemOptions;

function situationIn({ scope, snapshot, ids }: Watched, fleet: Fleet, terms: Terms, options: DriftOptions): Situation {
  const subjects = new Map(
    subjectsOf(fleet).flatMap((each) => (each.scope === scope ? [[each.id, each] as const] : [])),
  );
  const resourcesOn = (id: string): readonly Resolved[] => subjects.get(id)?.resources ?? [];
  return situationOf(snapshot, options, {
    view: new View(options),
    terms,
    // A problem would show the values of a secret input.
    isWanted: (id) => ids.has(id) && !subjects.get(id)?.isUnknown,
    isZeroInCode: (id) => resourcesOn(id).some(({ acceptFindings }) => acceptFindings?.includes("routes-to-zero")),
  });
}

/** The findings and the problems of what the servers hold, in and around the code's resources. */
function liveFindings(
  plan: Plan,
  snapshot: DriftSnapshot,
  options: DriftOptions,
): Partial<Pick<DriftReport, "findings" | "problems" | "notSeen" | "notChecked" | "notices">> {
  if (snapshot.answered.length === 0) return { notices: skippedRules(options.policy, []) };
  const now = minuteOf(options.now);
  const [onServers, { terms }] = [fleetOnServers(snapshot, plan, now), plan.engine];
  const scopes = snapshot.watched.map((each) => ({ ...each, ...situationIn(each, onServers, terms, options) }));
  const starting = scopes.flatMap((each) => startingIn(each).map((id) => each.scope.find("deployment", id).key));
  const fleet = { ...onServers, starting: new Set(starting) };
  const views = viewsOf([fleet], options);
  const findings = findingsOfServer(fleet, now, views, terms, options.policy);
  const policy = checkPlan(snapshot.limits, views, fleet);
  return {
    findings: inOrder([...policy.findings, ...findings]),
    notices: policy.notices,
    problems: inOrderOfUrgency([...scopes.flatMap(({ problems }) => problems), ...overdueProblems(findings, fleet)]),
    notSeen: [snapshot.surroundings, ...scopes, policy].flatMap(({ notSeen }) => notSeen),
    notChecked: scopes.flatMap(({ notChecked }) => notChecked),
  };
}

/** Compares the code in a plan with what the servers hold. */
export function drift(plan: Plan, snapshot: DriftSnapshot, options: DriftOptions): DriftReport {
  const { readings, unmanaged, snapshots } = snapshot;
  const view = new View(options);
  const isPartial = plan.partial !== undefined;
  const all = [
    ...readings.map((each) => checkResource(each, view.horizon.from, plan.engine)),
    ...(unmanaged ?? []).map(checkUnmanaged),
  ];
  const { verdict, title } = summary(all, isPartial);
  // Only the charts need the server's counts, and there are no charts without drift.
  const fleets = codeAgainstServers(all, verdict === "drift" ? snapshots : new Map(), view, isPartial);
  const report = differences(fleets, { ...options, title, labels: { before: "In code", after: "On the server" } });

  const causes = new Set(all.flatMap((checked) => driftInWords(checked, view)));
  const parentless = new Set(all.filter(({ result }) => result === "parent-gone").map(({ address }) => address));
  const troubles = new Set(all.flatMap(({ live }) => troubleInWords(live)));
  const notices = [plan.partial, !unmanaged && OWNERS_UNKNOWN].filter((notice) => typeof notice === "string");
  const { notChecked = [], ...live } = liveFindings(plan, snapshot, options);
  return notingEmptyPlan(
    {
      ...report,
      ...live,
      notChecked: [...report.notChecked, ...notChecked],
      verdict,
      notices: [...notices, ...report.notices, ...(live.notices ?? []), ...troubles, ...nextSteps(all)],
      changes: report.changes.map((change) => withCause(change, causes, parentless)),
      resources: all.map(resourceResult),
    },
    plan,
  );
}
