import type { Leftover } from "../../backends/backend.js";
import { type Fault, inTerms, type Terms, TYPESCRIPT_TERMS } from "../../core/diagnostic.js";
import { capitalized, plural, printable, quote } from "../../core/text.js";
import { type ActiveSnapshot, isScheduled, SCALING_KINDS } from "../../load/activity.js";
import { troublesOf } from "../../load/fleets.js";
import type { Fleet } from "../../model/fleet/index.js";
import { Scope } from "../../model/fleet/scope.js";
import { type Prices, replicaPrice } from "../../model/fleet/usage.js";
import type { Deployment, Endpoint, Named } from "../../model/parents.js";
import { acceptsZero, type Policy } from "../../model/policy/index.js";
import { formatCount, moneyFormat } from "../../render/words.js";
import { hasErrorFinding } from "../findings.js";
import type { NotChecked, ReportedFinding } from "../review/json.js";
import type { View } from "../view.js";
import { type Clock, type Count, countOf, lastWrite, REACTION_MINUTES, START_MINUTES } from "./counts.js";
import { type Outage, type Scene, type Serving, servingOf } from "./serving.js";

// What is wrong on a server now. A finding says what the schedules will do, and a problem says what is happening.
// `status`, `drift` and `watch` all take their problems from here.

/** Something that is wrong on the server now. */
export interface ReportedProblem {
  readonly code: string;
  readonly severity: "error" | "warning";
  readonly deployment: Named | null;
  readonly endpoint: Named | null;
  /** A clause that names the deployment and the cause. */
  readonly summary: string;
  readonly problem: string;
  readonly fix: string;
  /** When it began at the earliest, if the server or the schedule tells. */
  readonly since?: string;
}

export interface ProblemOptions extends Prices {
  readonly now: Date;
  /** How long a start may take. */
  readonly startMinutes?: number;
  readonly policy?: Policy;
}

interface Sources {
  readonly view: View;
  readonly terms?: Terms;
  readonly leftovers?: readonly Leftover[];
  /** Limits the search to some deployments and endpoints, by their ids. */
  isWanted?(id: string): boolean;
  /** Whether the code accepts `routes-to-zero` on this deployment or endpoint, where the server does not store that. */
  isZeroInCode?(id: string): boolean;
}

/** What a scope is doing now. The maps are by id. */
export interface Situation {
  readonly counts: ReadonlyMap<string, Count>;
  readonly servings: ReadonlyMap<string, Serving>;
  readonly problems: readonly ReportedProblem[];
  readonly notChecked: readonly NotChecked[];
}

/** A problem before it gets its places. */
interface Found extends Pick<ReportedProblem, "code" | "severity" | "summary" | "problem" | "fix"> {
  readonly deployment?: Named;
  readonly since?: number;
}

/** These faults of a server cost money or need tidying. Every other one means that the schedule is not carried out. */
const WARNINGS = ["held-for-traffic", "left-behind"];
/** These say that the traffic has not moved yet, which is an error only when the wait is too long. */
const WAITS = ["target-waiting", "override-waiting", "fell-back"];
const MOST_DETAIL = 400;

function said(detail: string | undefined): string {
  if (!detail) return "";
  const text = detail.length > MOST_DETAIL ? `${detail.slice(0, MOST_DETAIL)}..` : detail.replace(/\.$/, "");
  return ` The server says: ${printable(text)}.`;
}

function fromFault({ code, messages }: Fault, isError: boolean, terms: Terms): Found {
  const [problem, fix] = [inTerms(messages.problem, terms), inTerms(messages.fix, terms)];
  const severity = isError && !WARNINGS.includes(code) ? "error" : "warning";
  return { code, severity, summary: problem.replace(/\.( [A-Z].*)?$/, ""), problem, fix };
}

function startLate({ deployment, running = 0, hasReadyReplica, shortfall }: Count): Found[] {
  if (!shortfall?.isLate) return [];
  const { needed, cause, since } = shortfall;
  const count = `${hasReadyReplica ? running : 0} of ${plural(needed, "replica")}`;
  const summary = `${quote(deployment.name)} runs ${count}${cause ? `: ${cause.summary}` : ""}`;
  const slow = cause?.isLasting ? "" : " If it only loads slowly, raise --start-timeout.";
  const fix = (cause?.fix ?? "Look at its pods, the quota and the nodes.") + slow;
  return [{ code: "start-late", severity: "error", summary, problem: `${summary}.${said(cause?.detail)}`, fix, since }];
}

function tooMany({ deployment, level, surplus }: Count, { scope, platform }: ActiveSnapshot, prices: Prices): Found[] {
  if (surplus === 0) return [];
  const { name, gpus } = deployment;
  const price = replicaPrice({ name, gpus, scope: new Scope({ ...scope, platform }) }, prices);
  const costs = [
    gpus ? plural(surplus * gpus, "GPU-hour") : plural(surplus, "replica-hour"),
    ...(price ? [moneyFormat(prices)(surplus * price)] : []),
  ];
  const summary = `${quote(name)} runs ${plural(surplus, "replica")} more than the ${formatCount(level?.most ?? 0)} that its schedule allows`;
  const problem = `${summary}. Each hour of that costs ${costs.join(", or ")}.`;
  const fix = "Find what keeps the count up: an endpoint's traffic, an edit made by hand, or an autoscaler that hangs.";
  return [{ code: "too-many-replicas", severity: "warning", summary, problem, fix }];
}

function editedByHand({ name }: Named, terms: Terms): Found {
  const summary = `${quote(name)} may not follow its schedule, because of an edit made by hand`;
  const fix = `If the edit should stay, put it in the code. ${terms.refresh} afterwards.`;
  return { code: "edited-elsewhere", severity: "error", summary, problem: `${summary}.`, fix };
}

function ofDeployment(count: Count, { snapshot, clock }: Scene, prices: Prices, terms: Terms): Found[] {
  const { deployment } = count;
  const faults = [
    ...SCALING_KINDS.flatMap((kind) => troublesOf(snapshot.config(kind, deployment.id))),
    ...(snapshot.activity?.deployments.get(deployment.id)?.troubles ?? []),
  ];
  // KEDA reports a fault for a moment after an edit.
  const isSettled = ({ code }: Fault): boolean =>
    code !== "keda-trouble" || clock.now - lastWrite(snapshot, deployment, clock) >= REACTION_MINUTES;
  const hasSchedule = isScheduled(snapshot, deployment);
  // Where the server shows the edited windows, they are the schedule that the counts and the findings follow.
  const isEdited = SCALING_KINDS.map((kind) => snapshot.config(kind, deployment.id)).some(
    (live) => live?.handEdits?.length && !live.sentWindows,
  );
  // A pause may pin a count above zero.
  const isStopped = deployment.paused && !count.level?.least;
  return [
    ...(hasSchedule && !isStopped ? startLate(count) : []),
    ...(hasSchedule && !deployment.paused ? tooMany(count, snapshot, prices) : []),
    ...(isEdited ? [editedByHand(deployment, terms)] : []),
    ...faults.map((fault) => fromFault(fault, isSettled(fault), terms)),
  ];
}

function notServed({ name }: Endpoint, { state, deployment, summary, detail, fix, since }: Outage): Found[] {
  if (state === "off") return [];
  const problem = `Requests to ${quote(name)} fail, because ${summary}.${said(detail)}`;
  const severity = state === "starting" ? "warning" : "error";
  return [{ code: "not-served", severity, deployment, summary, problem, fix, since }];
}

function notMoved(endpoint: Endpoint, { wait }: Serving, scene: Scene): Found[] {
  if (!wait?.isLate) return [];
  const { target, outage, since } = wait;
  const deployment = outage?.deployment ?? scene.countOf(target)?.deployment;
  const summary = `the traffic of ${quote(endpoint.name)} has not moved`;
  const why = outage ? `, because ${outage.summary}` : ` to ${quote(deployment?.name)}, which is ready`;
  const fix = outage?.fix ?? "Check that the server's endpoint controller is working.";
  const problem = `${capitalized(summary)}${why}.`;
  return [{ code: "target-waiting", severity: "error", deployment, summary: summary + why, problem, fix, since }];
}

function ofEndpoint(endpoint: Endpoint, serving: Serving, scene: Scene, terms: Terms): Found[] {
  const { snapshot } = scene;
  const { outages, wait, backends } = serving;
  const { rejection, isCutOff } = snapshot.activity?.endpoints.get(endpoint.id) ?? {};
  const faults = [...troublesOf(snapshot.config("EndpointSchedule", endpoint.id)), ...(rejection ? [rejection] : [])];
  // After a fallback, the traffic also waits for a target that is ready.
  const isStuck = ({ code }: Fault): boolean => Boolean(wait?.isLate && (wait.outage || code !== "fell-back"));
  const ofServer = faults.map((fault) => fromFault(fault, !WAITS.includes(fault.code) || isStuck(fault), terms));
  // Another problem may already say why the traffic has not moved.
  const isExplained = wait?.outage
    ? backends.length === 0 || faults.some(({ code }) => WAITS.includes(code))
    : faults.length > 0;
  return [
    ...outages.flatMap((outage) => notServed(endpoint, outage)),
    ...(isExplained ? [] : notMoved(endpoint, serving, scene)),
    ...(isCutOff ? [editedByHand(endpoint, terms)] : []),
    ...ofServer,
  ];
}

function unseenBackends({ name }: Endpoint, { backends }: Serving): NotChecked[] {
  const unseen = backends.filter(({ deployments, cause, isReady }) => deployments.length === 0 && !cause && !isReady);
  if (unseen.length === 0) return [];
  const names = [...new Set(unseen.map((each) => quote(each.name)))].join(", ");
  return [{ what: `whether ${quote(name)} is served`, reason: `mlsched cannot see the pods behind ${names}.` }];
}

/** Errors first, and of those first the ones that fail requests, then the ones that name a cause. */
export function inOrderOfUrgency(problems: readonly ReportedProblem[]): ReportedProblem[] {
  const rank = ({ severity, code }: ReportedProblem): number =>
    Number(severity !== "error") * 4 + Number(code !== "not-served") * 2 + Number(code !== "start-late");
  const distinct = new Map(problems.map((each) => [JSON.stringify(each), each]));
  return [...distinct.values()].sort((a, b) => rank(a) - rank(b));
}

function sceneOf(snapshot: ActiveSnapshot, options: ProblemOptions, { isZeroInCode }: Sources): Scene {
  const { now, startMinutes = START_MINUTES, policy } = options;
  const clock: Clock = { now: now.getTime() / 60_000, startMinutes };
  const listed = new Map(snapshot.lists.deployment.map((each) => [each.id, each]));
  const counts = new Map<string, Count>();
  const scope = { ...snapshot.scope, platform: snapshot.platform };
  return {
    snapshot,
    clock,
    countOf(id) {
      const deployment = listed.get(id);
      if (deployment && !counts.has(id)) counts.set(id, countOf(snapshot, deployment, clock));
      return counts.get(id);
    },
    mayBeOff: (endpoint) => acceptsZero(policy, [{ ...endpoint, type: "endpoint", scope }], Math.floor(clock.now)),
    acceptsZero(endpoint, { deployment }) {
      const configs = [
        snapshot.config("EndpointSchedule", endpoint.id),
        snapshot.config("DeploymentSchedule", deployment.id),
      ];
      const subjects = [
        { ...endpoint, type: "endpoint", scope },
        { ...deployment, type: "deployment", scope },
      ] as const;
      return (
        configs.some((live) => live?.config.acceptsZero) ||
        subjects.some(({ id }) => isZeroInCode?.(id)) ||
        acceptsZero(policy, subjects, Math.floor(clock.now))
      );
    },
  };
}

export function situationOf(snapshot: ActiveSnapshot, options: ProblemOptions, sources: Sources): Situation {
  const { view, terms = TYPESCRIPT_TERMS, leftovers = [], isWanted = () => true } = sources;
  const scene = sceneOf(snapshot, options, sources);
  const wanted = <Item extends Named>(all: readonly Item[]): Item[] => all.filter(({ id }) => isWanted(id));
  const counts = wanted<Deployment>(snapshot.lists.deployment).map(({ id }) => scene.countOf(id) as Count);
  const servings = wanted(snapshot.lists.endpoint).map((each) => [each, servingOf(each, scene)] as const);

  const named = (parent?: Named): Named | null => (parent ? { id: parent.id, name: parent.name } : null);
  const placed = ({ since, deployment, ...found }: Found, on: { deployment?: Named; endpoint?: Named }) => ({
    ...found,
    deployment: named(deployment ?? on.deployment),
    endpoint: named(on.endpoint),
    since: since === undefined ? undefined : view.instant(Math.floor(since)),
  });
  const problems = [
    ...servings.flatMap(([endpoint, serving]) =>
      ofEndpoint(endpoint, serving, scene, terms).map((each) => placed(each, { endpoint })),
    ),
    ...counts.flatMap((count) => ofDeployment(count, scene, options, terms).map((each) => placed(each, count))),
    ...leftovers.map(({ trouble, parent }) => placed(fromFault(trouble, true, terms), { deployment: parent })),
  ];
  return {
    counts: new Map(counts.map((count) => [count.deployment.id, count])),
    servings: new Map(servings.map(([{ id }, serving]) => [id, serving])),
    problems: inOrderOfUrgency(problems),
    notChecked: [
      ...servings.flatMap(([endpoint, serving]) => unseenBackends(endpoint, serving)),
      ...(snapshot.activity?.unread ?? []).map(({ what, problem, fix }) => ({
        what: `${what ?? "why replicas are missing"} in ${quote(snapshot.scope.name)}`,
        reason: `${problem} ${fix}`,
      })),
    ],
  };
}

/** The ids of the deployments that are merely starting. The findings must not call them unhealthy. */
export function startingIn({ counts }: Situation): string[] {
  return [...counts].flatMap(([id, { shortfall }]) => (shortfall?.isStarting ? id : []));
}

/** An overdue renewal is found with the findings. */
export function overdueProblems(
  findings: readonly ReportedFinding[],
  { deployments, endpoints }: Fleet,
): ReportedProblem[] {
  return findings.flatMap(({ code, severity, accepted, subjects: [key = ""], problem, fix }) => {
    const subject = code === "renewal-overdue" && !accepted ? (deployments.get(key) ?? endpoints.get(key)) : undefined;
    if (!subject) return [];
    const { type, id, name } = subject;
    const summary = `the renewal of ${quote(name)} is overdue`;
    return { code, severity, deployment: null, endpoint: null, [type]: { id, name }, summary, problem, fix };
  });
}

interface Checked {
  readonly problems?: readonly ReportedProblem[];
  readonly findings?: readonly ReportedFinding[];
}

/** A broken rule of the policy fails a command, even without `--fail-on-findings`. */
export function breaksRule({ findings = [] }: Checked): boolean {
  return findings.some(({ rule }) => rule !== undefined);
}

/** What `--fail-on-findings` fails for. */
export function hasError({ problems = [], findings }: Checked): boolean {
  return problems.some(({ severity }) => severity === "error") || hasErrorFinding(findings);
}
