import type { Backend, Live, ScheduleKind } from "../backends/backend.js";
import { parentGone } from "../backends/reread.js";
import { parseClosingDateTime } from "../core/date-text.js";
import { instantOf } from "../core/dates.js";
import { type Diagnostic, errorAt, Failure, Fault, TYPESCRIPT_TERMS, throwErrors } from "../core/diagnostic.js";
import { parseDuration } from "../core/duration.js";
import { checkCount, LIMITS, tooLong } from "../core/limits.js";
import { plural, quote } from "../core/text.js";
import { DAY, formatMinute, type Minute, minuteOf, modulo } from "../core/time.js";
import { parseClockTime } from "../core/weekly.js";
import { type Zone, zoneOf } from "../core/zone.js";
import { locate } from "../lifecycle/locate.js";
import { statusOf } from "../lifecycle/outputs.js";
import { obstacleToClear } from "../lifecycle/traffic-check.js";
import { liveFleet, troubleInWords } from "../load/fleets.js";
import { readLimits } from "../load/limits.js";
import {
  type ConfigRef,
  type Host,
  hasConfig,
  openScope,
  orFailure,
  Reader,
  readEach,
  type Snapshot,
  type Where,
  withOnly,
} from "../load/snapshot.js";
import { readAround, unreadIn } from "../load/surroundings.js";
import type { Override } from "../model/config.js";
import { routingOf, scalingOf, valuesOver } from "../model/fleet/behaviour.js";
import type { Fleet, Fleets } from "../model/fleet/index.js";
import { Scope } from "../model/fleet/scope.js";
import { DEFINITIONS, type ParentKey, type Platform } from "../model/kinds.js";
import { serviceIn } from "../model/parent-kinds.js";
import type { Named } from "../model/parents.js";
import type { Policy } from "../model/policy/index.js";
import { rulesIn } from "../model/policy/index.js";
import type { Limits } from "../model/policy/limits.js";
import { clearCommand } from "../model/renewal.js";
import { compact } from "../model/unknown.js";
import { PLATFORMS } from "../platforms/index.js";
import { findingsOfChange, inOrder } from "../reports/findings.js";
import { leftBehindInWords, overrideJson, type ReportedOverride, WOULD_BE_LEFT } from "../reports/phrases.js";
import type { PolicyResult } from "../reports/policy.js";
import { checkSnapshot, hasLimits, skippedRules, uncheckedRules } from "../reports/policy.js";
import type { NotChecked, ReportedFinding } from "../reports/review/json.js";
import type { Views } from "../reports/review/subject-views.js";
import { View } from "../reports/view.js";

// Checks the flags of `mlsched override`, before any server is asked.

/** As the user typed them. */
export interface OverrideFlags extends Where {
  readonly deployment?: string;
  readonly endpoint?: string;
  readonly replicas?: string;
  readonly target?: string;
  readonly rule?: string;
  readonly for?: string;
  readonly until?: string;
  readonly reason?: string;
  readonly clear?: boolean;
  readonly force?: boolean;
  readonly dryRun?: boolean;
}

interface OverrideRequest {
  readonly where: Where;
  readonly kind: ScheduleKind;
  /** The deployment or the endpoint, as typed. */
  readonly parent: string;
  /** Absent to clear. Its target is a name, as typed. */
  readonly override?: Override;
  readonly rule?: string;
  /** Clear even if requests then fail. */
  readonly force?: boolean;
  readonly dryRun: boolean;
}

/** A time of day alone means the next time that the clocks show it. */
function parseEnd(text: string, now: Minute, zone: Zone): Minute | Fault {
  const clock = parseClockTime(text);
  if (clock instanceof Fault || clock.day !== undefined) {
    const time = parseClosingDateTime(text);
    return time instanceof Fault ? time : instantOf(time, zone);
  }
  const wallNow = now + zone.stretchAt(now).offset;
  const wall = wallNow + (modulo(clock.minute - wallNow, DAY) || DAY);
  return instantOf({ wall, isEdgeOfDay: clock.minute === DAY, hasTime: true }, zone);
}

function endAfter(text: string, now: Minute): Minute | Fault {
  const seconds = parseDuration(text);
  if (typeof seconds === "number") return now + Math.ceil(seconds / 60);
  // The parser's own fix is for timeouts. It would turn "8", which means hours here, into "8s" or "8m".
  const fix = `Write a number and its unit, such as "30m", "8h" or "3d". The most is "${LIMITS.overrideDays}d".`;
  return new Fault(seconds.code, seconds.problem, fix);
}

function checkEnd(end: Minute | Fault, now: Minute, zone: Zone): Fault | undefined {
  if (end instanceof Fault) return end;
  const timeOf = (at: Minute): string => `${formatMinute(at, zone.name)} (${zone.name})`;
  if (end <= now) {
    return new Fault("bad-time", `The override would end at once. It is now ${timeOf(now)}.`, "Give a later end.");
  }
  const latest = now + LIMITS.overrideDays * DAY;
  if (end <= latest) return undefined;
  return new Fault(
    "too-long",
    `An override lasts at most ${LIMITS.overrideDays} days.`,
    `End it by ${timeOf(latest)}. For a longer time, add an exception to the code.`,
  );
}

function missing(what: string, fix: string): Diagnostic {
  return errorAt([], undefined, new Fault("missing-flag", `Missing ${what}.`, fix));
}

/** Throws every error at once. */
export function parseOverride(flags: OverrideFlags, date: Date, timezone: string): OverrideRequest {
  const { workspace, namespace, context, deployment, endpoint, replicas, target, until, clear, dryRun = false } = flags;
  const [now, zone, reason] = [minuteOf(date), zoneOf(timezone), flags.reason?.trim() ?? ""];
  const parent = (deployment ?? endpoint ?? "").trim();
  const kind = deployment === undefined ? "EndpointSchedule" : "DeploymentSchedule";
  const errors: Diagnostic[] = [];
  const check = (flag: string, value: string | undefined, fault: Fault | undefined): void => {
    if (fault) errors.push(errorAt([flag], value, fault));
  };
  if (parent === "") {
    errors.push(missing("--deployment or --endpoint", "Give --deployment NAME to scale, or --endpoint NAME to route."));
  }
  const request = { where: { workspace, namespace, context }, kind, parent, rule: flags.rule?.trim(), dryRun } as const;
  if (clear) {
    throwErrors(errors);
    return { ...request, force: flags.force };
  }

  const desiredReplicas =
    replicas === undefined ? undefined : /^\s*\d+\s*$/.test(replicas) ? Number(replicas) : Number.NaN;
  if (desiredReplicas !== undefined) check("--replicas", replicas, checkCount(desiredReplicas));
  else if (deployment !== undefined) errors.push(missing("--replicas", "Give the count, or give --clear."));
  if (endpoint !== undefined && !target?.trim()) {
    errors.push(missing("--target", "Give the deployment that gets the traffic, or give --clear."));
  }
  const end = until === undefined ? flags.for && endAfter(flags.for, now) : parseEnd(until, now, zone);
  if (end === undefined || end === "") errors.push(missing("--for or --until", "Say when it ends, as in --for 8h."));
  else check(until === undefined ? "--for" : "--until", until ?? flags.for, checkEnd(end, now, zone));
  check("--reason", reason, tooLong(reason, LIMITS.nameLength));
  throwErrors(errors);
  return {
    ...request,
    override: compact({ from: now, to: end as Minute, reason, desiredReplicas, target: target?.trim() }),
  };
}

// Sets or clears an override, and tells what is then in force.

const OVERRIDE_VERSION = 1;

/** This is also the JSON format. */
export interface OverrideReport {
  readonly version: typeof OVERRIDE_VERSION;
  readonly platform: Platform;
  readonly scope: Named;
  readonly subject: Named & { readonly type: ParentKey };
  readonly timezone: string;
  readonly dryRun: boolean;
  /** Null when it is cleared. */
  readonly override: ReportedOverride | null;
  /** The override that it replaces or clears. */
  readonly previous: ReportedOverride | null;
  /** The count or the target now, and when the override ends. Null when it is not known or does not run. */
  readonly inForce: string | null;
  readonly afterwards: string | null;
  readonly notes: readonly string[];
  /** The command that removes it, if no apply ever will. */
  readonly clearCommand: string | null;
  /** Those that this command brings, those of the routing override that it sets, and those of a policy's rules. */
  readonly findings: readonly ReportedFinding[];
  readonly notChecked: readonly NotChecked[];
}

interface Options {
  readonly now: Date;
  readonly timezone: string;
  readonly host: Host;
  readonly policy?: Policy;
}

async function find(backend: Backend, kind: ScheduleKind, scope: Named, flag: string, name: string): Promise<Named> {
  const { parent, diagnostics } = await locate(backend, kind, { scope: scope.id, parent: name });
  if (parent) return parent;
  // A command has no flag for the kind, so a name that no route has may be that of a scheduled Service.
  const endpoints = kind === "EndpointSchedule" ? await backend.endpoints(scope.id) : [];
  const service = endpoints.find(({ id }) => serviceIn(id) === name);
  if (service) return service;
  // A Service with no schedule is not taken in silence, because an override changes its selector.
  const asService = { scope: scope.id, parent: `Service/${name}` };
  const other = kind === "EndpointSchedule" ? (await locate(backend, kind, asService)).parent : undefined;
  if (other) {
    const fix = `For the Service of that name, write ${quote(other.name)}.`;
    throw new Failure([errorAt([flag], name, new Fault("unknown-endpoint", "No HTTPRoute has this name.", fix))]);
  }
  throw new Failure(diagnostics.map((fault) => errorAt([flag], name, fault)));
}

/** In a scope with more endpoints, their schedules are read only if an outage is possible. */
const MOST_ROUTES_FOR_A_WARNING = 50;

const IDLE_GPUS_NOT_CHECKED: NotChecked = {
  what: "Idle GPUs",
  reason: "That would mean reading the schedule of every endpoint. `mlsched status` checks them.",
};

interface Nearby {
  /** Only the parent, and what routes to or from it. */
  readonly snapshot: Snapshot;
  readonly whole: Snapshot;
  readonly limits: Limits;
  readonly hasAllRoutes: boolean;
}

/** `mayStop` says that the parent is a deployment, and that it may now be off when a route needs it. */
async function readNearby(
  reader: Reader,
  scope: Named,
  { own, targets, mayStop }: { own: ConfigRef; targets: readonly string[]; mayStop: boolean },
  { host, policy }: Options,
): Promise<Nearby> {
  host.progress("Listing deployments and endpoints");
  const all = await reader.list(scope);
  const { platform, lists, config } = all;
  const hasAllRoutes = mayStop || lists.endpoint.length <= MOST_ROUTES_FOR_A_WARNING;
  const endpoints = lists.endpoint.map(({ id }) => id).filter((id) => hasAllRoutes || id === own.id);
  const listed = new Scope({ ...scope, platform, listed: lists, observed: config });
  const around = await readAround(listed, { own: [own], targets, endpoints }, (configs) =>
    readEach(unreadIn(listed, configs), host, (each) => reader.read(each)),
  );
  // A label has an id if another deployment has the same name, so namesakes stay.
  const ids = new Set(around.map(({ id }) => id));
  const names = new Set(lists.deployment.filter(({ id }) => ids.has(id)).map(({ name }) => name));
  for (const { id, name } of lists.deployment) if (names.has(name)) ids.add(id);
  const snapshot = withOnly(all, ({ id }) => ids.has(id));
  return { snapshot, whole: all, limits: await readLimits(reader, all, host, { policy }), hasAllRoutes };
}

/** Of the quotas, only those that this command breaks. The user has asked for the rules, so all of them count. */
function limitsBroken({ whole, limits }: Nearby, fleetsOf: (snapshot: Snapshot) => Fleets, views: Views): PolicyResult {
  if (!hasLimits(limits)) return { findings: [], notSeen: [] };
  const { before, after } = fleetsOf(whole);
  const { findings, notSeen } = checkSnapshot(whole, limits, views, after, before);
  return { findings: findings.filter(({ rule, introduced }) => introduced || rule !== undefined), notSeen };
}

function labelAt(fleet: Fleet | undefined, id: string, at: number): string | null {
  const [deployment, endpoint] = [fleet?.deployments.get(id), fleet?.endpoints.get(id)];
  const minute = { from: at, to: at + 1 };
  // With autoscaling a count falls some minutes later. The count that it falls to is the one to name.
  const scaling = deployment && !deployment.isUnknown && { ...scalingOf(deployment), delay: undefined };
  if (scaling) return valuesOver(scaling, minute)[0]?.value.label ?? null;
  return (fleet && endpoint && valuesOver(routingOf(endpoint, fleet), minute)[0]?.value.label) ?? null;
}

function cannotTakeTraffic(fleet: Fleet | undefined, id: string, at: number): boolean {
  const deployment = fleet?.deployments.get(id);
  if (deployment?.healthy === false) return true;
  if (!deployment || deployment.isUnknown) return false;
  return valuesOver(scalingOf(deployment), { from: at, to: at + 1 })[0]?.value.most === 0;
}

/** After a clear, the traffic stays with the deployment that has it while the schedule's target cannot take it. */
function keptTarget(fleet: Fleet | undefined, { parent }: Live<ScheduleKind>, now: Minute): string | undefined {
  const endpoint = fleet?.endpoints.get(parent.id);
  const holder = "effectiveTarget" in parent ? fleet?.deployments.get(parent.effectiveTarget ?? "") : undefined;
  if (!fleet || !endpoint || !holder) return undefined;
  const { windows, winner, valueUnder } = routingOf(endpoint, fleet);
  const window = winner(windows.filter(({ times }) => times.isOpen(now)));
  // Such a server has moved the traffic in the same write, if it could.
  if (endpoint.scope.platform.checksDefaultTarget) return holder.label;
  return window && cannotTakeTraffic(fleet, valueUnder(window).target ?? "", now) ? holder.label : undefined;
}

function waitingInWords({ name }: Named): string {
  return `${quote(name)} is not running now. The traffic moves only when it runs.`;
}

const REMOVED_BY_RENEW = "After it ends, the nightly `mlsched renew` removes it from H2O.";

/** A write may have to make the schedule's windows again. `written` is absent in a dry run. */
function undoneEdits({ handEdits = [] }: Live<ScheduleKind>, written?: Live<ScheduleKind>): string[] {
  const undone = handEdits.filter((edit) => !written?.handEdits?.includes(edit));
  return undone.map((edit) => `This ${written ? "undid" : "may undo"} an edit made by hand: ${edit}.`);
}

async function overMaximum(backend: Backend, count: number | undefined): Promise<string[]> {
  const most = count ? await backend.maxReplicas?.() : undefined;
  if (!count || typeof most !== "number" || most < 0 || count <= most) return [];
  return [
    `Warning: this server allows ${plural(most, "replica")}, so it may run fewer than ${count}. [over-max-replicas]`,
  ];
}

function refusePaused(current: Live<ScheduleKind>, isClearing: boolean): void {
  if (statusOf(current) !== "paused") return;
  const effect = isClearing ? "its override cannot be cleared now" : "an override cannot start it";
  const problem = `The deployment ${quote(current.parent.name)} is paused, so ${effect}.`;
  throw new Failure("paused", problem, "Resume the deployment, and run this command again.");
}

async function refuseOutage(backend: Backend, kind: ScheduleKind, current: Live<ScheduleKind>): Promise<void> {
  const obstacle = await obstacleToClear(backend, kind, current);
  if (obstacle === undefined) return;
  const fix = `Wait for ${obstacle.awaited}, and run this command again. If requests may fail, add --force.`;
  throw new Failure(obstacle.code, obstacle.problem, fix);
}

export async function changeOverride(request: OverrideRequest, options: Options): Promise<OverrideReport> {
  const { where, kind, rule, dryRun } = request;
  const { parentKey } = DEFINITIONS[kind];
  const [view, now] = [new View(options), minuteOf(options.now)];
  const { backend, scope } = await openScope(where, options.host);
  const parent = await find(backend, kind, scope, `--${parentKey}`, request.parent);
  const targetName = request.override?.target;
  const target = targetName && (await find(backend, "DeploymentSchedule", scope, "--target", targetName));
  const override = request.override && { ...request.override, ...(target && { target: target.id }) };

  // The write comes first, because the person on call waits for it.
  const current = await backend.read(kind, parent.id);
  if (current === undefined) throw parentGone(kind, parent.name);
  const hasWork =
    override !== undefined || current.override !== undefined || (!current.exists && current.trouble !== undefined);
  if (hasWork) refusePaused(current, override === undefined);
  if (!override && current.override && !request.force) await refuseOutage(backend, kind, current);
  const written = hasWork ? await backend.override(kind, { current, override, rule, now, dryRun }) : current;

  const own = { kind, id: parent.id };
  const targets = [current.override?.target, override?.target].filter((id) => id !== undefined);
  const isLower = override?.desiredReplicas === 0 || current.override !== undefined;
  const mayStop = kind === "DeploymentSchedule" && isLower;
  // A fault elsewhere in the scope must not stop the person on call.
  const read = await orFailure(readNearby(new Reader(backend), scope, { own, targets, mayStop }, options));
  const nearby = read instanceof Failure ? undefined : read;
  const fleetWith = (snapshot: Snapshot, each: Override | undefined, held: Live<ScheduleKind>): Fleet => {
    const { platform, config } = snapshot;
    // After an edit by hand, a fleet has the server's own windows. Leave out an override's, or it would never end.
    const sentWindows = held.sentWindows?.filter((window) => !platform.meaningOf?.(window).isOverride);
    const live = { ...current, sentWindows, override: each };
    return liveFleet(
      { ...snapshot, config: (of, id) => (of === kind && id === parent.id ? live : config(of, id)) },
      now,
    );
  };
  const fleetsOf = (snapshot: Snapshot): Fleets => ({
    before: fleetWith(snapshot, current.override, current),
    after: fleetWith(snapshot, override, written),
  });
  const { before, after } = nearby ? fleetsOf(nearby.snapshot) : {};
  const views = { common: view, of: () => view };
  const findings = before && after ? findingsOfChange({ before, after }, true, views, TYPESCRIPT_TERMS) : [];
  const rules = rulesIn(options.policy, { ...scope, platform: PLATFORMS[backend.platform] });
  const ofLimits = nearby
    ? limitsBroken(nearby, fleetsOf, views)
    : { findings: uncheckedRules(rules, "A read failed.", views), notSeen: [] };
  const deployments = nearby?.whole.lists.deployment ?? (target ? [target] : []);
  const skipsIdleGpus = nearby?.hasAllRoutes === false && nearby.snapshot.lists.deployment.some(({ gpus }) => gpus);
  const isAlone = override !== undefined && !hasConfig(current);
  const leftBehind = isAlone && (dryRun ? WOULD_BE_LEFT : leftBehindInWords(parentKey, written, view));
  const waits = target && cannotTakeTraffic(after, target.id, now) ? [waitingInWords(target)] : [];
  const kept = override || (dryRun && hasWork) ? undefined : keptTarget(after, written, now);
  return {
    version: OVERRIDE_VERSION,
    platform: backend.platform,
    scope,
    subject: { type: parentKey, id: parent.id, name: parent.name },
    timezone: view.zone.name,
    dryRun,
    override: overrideJson(override, deployments, view),
    previous: overrideJson(current.override, deployments, view),
    inForce: waits.length > 0 ? null : (kept ?? labelAt(after, parent.id, now)),
    afterwards: override ? labelAt(after, parent.id, override.to) : null,
    notes: [
      ...waits,
      ...(await overMaximum(backend, override?.desiredReplicas)),
      ...(hasWork ? undoneEdits(current, dryRun ? undefined : written) : []),
      ...troubleInWords(dryRun ? undefined : written),
      ...(override && written.renewal && !isAlone ? [REMOVED_BY_RENEW] : []),
      ...skippedRules(options.policy, [nearby?.limits ?? { rules, misspelt: [] }]),
      ...(leftBehind ? [leftBehind] : []),
    ],
    clearCommand: leftBehind ? clearCommand(where, parentKey, request.parent) : null,
    findings: inOrder([
      ...ofLimits.findings,
      ...findings
        .filter(({ code }) => !skipsIdleGpus || code !== "idle-target")
        .filter(
          ({ introduced, window, subjects }) => introduced || (window === "override" && subjects[0] === parent.id),
        ),
    ]),
    notChecked:
      read instanceof Failure
        ? [{ what: "Findings", reason: read.fault.problem }]
        : [...(skipsIdleGpus ? [IDLE_GPUS_NOT_CHECKED] : []), ...ofLimits.notSeen],
  };
}
