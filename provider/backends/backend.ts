import type { Diagnostic, Fault } from "../core/diagnostic.js";
import type { Minute, Span } from "../core/time.js";
import type { Configs, ConfigWindow, Override, ScalingCronWindow } from "../model/config.js";
import type { Interceptor, Kind, Platform } from "../model/kinds.js";
import type { Deployment, Endpoint, FixedRule, Named } from "../model/parents.js";
import type { GpuUse } from "../model/policy/limits.js";
import type { Renewal } from "../model/renewal.js";
import type { Activity } from "./activity.js";

/** Stands for whoever wrote a config and left no id: a person, another tool, or a plain create on H2O. */
export const UNNAMED = "unnamed";

/**
 * The resources that have a config, each by the `ownerId` of its state. Undefined when the server has no list, which
 * means the same as `[UNNAMED]`. Empty when the last owner has left the config for a resource that is still to come.
 */
export type OwnerList = readonly string[] | undefined;

export function isSameList(a: OwnerList, b: OwnerList): boolean {
  return a?.toSorted().join() === b?.toSorted().join();
}

/** The state of a resource stores this phrase with the edits made by hand, so it must not change. */
export const DUE_MOVE = "the traffic is due to move, and no controller moves it";

/** Some faults as the fields of a `Live`, the most urgent first. */
export function asTroubles(faults: readonly (Fault | undefined)[]): Pick<Live<Kind>, "trouble" | "otherTroubles"> {
  const [trouble, ...otherTroubles] = faults.filter((fault) => fault !== undefined);
  return { trouble, ...(otherTroubles.length > 0 && { otherTroubles }) };
}

export interface Parents {
  DeploymentSchedule: Deployment;
  EndpointSchedule: Endpoint;
  OnDemandConfig: Deployment;
}

/** One parent's config of one kind, as the server has it now. */
export interface Live<K extends Kind> {
  readonly parent: Parents[K];
  /** When false, `config` is disabled and empty, apart from an H2O endpoint's default target. */
  readonly exists: boolean;
  readonly config: Configs[K];
  /** A short phrase for each difference between `config` and the objects or windows made from it. State stores them. */
  readonly handEdits?: readonly string[];
  /** A phrase for a move of the traffic that only a write would make. It is no edit, but a refresh plans that write. */
  readonly dueMove?: string;
  /** Why the server will not carry out the stored config. A write would not fix that, so it is not drift. */
  readonly trouble?: Fault;
  /** More such reasons, which are less urgent. */
  readonly otherTroubles?: readonly Fault[];
  /** Only from a write: the server stored it, but a program that must carry it out has refused it. */
  readonly rejection?: Fault;
  /** RFC 3339. */
  readonly lastModifiedTime?: string;
  /** It may have ended. It counts for neither `exists` nor `config`. */
  readonly override?: Override;
  /** Present when the server's windows are exact only until a date. */
  readonly renewal?: Renewal;
  /** The times at which a lower count was left out, because a route that the server holds still leads here. */
  readonly waitsForRoute?: readonly Span[];
  /** The cron windows that the server really holds, if they are not those of `config`. */
  readonly sentWindows?: readonly ConfigWindow[];
  /** The name of the cron window or the exception of `config` that applies now. Absent while an override applies. */
  readonly activeWindow?: string;
  /** The id of that window's target. */
  readonly activeTarget?: string;
  readonly interceptor?: Interceptor;
}

/** Something that mlsched generated and that `read` does not show, such as a config whose deployment is gone. */
export interface Leftover extends Live<"DeploymentSchedule" | "OnDemandConfig"> {
  readonly kind: "DeploymentSchedule" | "OnDemandConfig";
  readonly trouble: Fault;
}

export interface Change<K extends Kind> {
  /** As read just before. If it has changed since, and the backend can tell, the write fails with `edited-elsewhere`. */
  readonly current: Live<K>;
  /** The whole config afterwards. */
  readonly desired: Configs[K];
  /** The fields to send. It may be empty when the write only undoes hand edits, or renews. */
  readonly fields: readonly (keyof Configs[K])[];
  /** With `autoscaling`, the write takes over an autoscaler that is already there. */
  readonly adopt?: boolean;
  /** The write keeps an override that has not ended by then, and removes one that has. */
  readonly now: Minute;
}

export type ScheduleKind = Exclude<Kind, "OnDemandConfig">;

export interface OverrideChange<K extends ScheduleKind> {
  readonly current: Live<K>;
  /** It replaces any other override. Absent to clear. */
  readonly override?: Override;
  /** Kubernetes: the rule of a route that has several, and no schedule to say which. A name or a position. */
  readonly rule?: string;
  readonly now: Minute;
  /** Runs every check, and writes nothing. */
  readonly dryRun?: boolean;
}

export interface RenewOptions {
  readonly now: Minute;
  readonly dryRun?: boolean;
}

export interface Renewed<K extends ScheduleKind> {
  readonly before: Live<K>;
  /** In a dry run, what the server would hold. */
  readonly after: Live<K>;
  /** In a dry run, whether it would have. */
  readonly wrote: boolean;
}

/** An autoscaler that mlsched did not create, read as the schedule that would do the same. */
export interface ExistingAutoscaler {
  readonly parent: Deployment;
  /** Its kind and its quoted name. */
  readonly source: string;
  readonly config: Configs["DeploymentSchedule"];
  /** Why it cannot be taken over as it is. */
  readonly problems: readonly string[];
  /** How the schedule would behave differently. */
  readonly notes: readonly string[];
}

export interface Preset {
  readonly name: string;
  readonly windows: readonly ScalingCronWindow[];
}

export interface Freshness {
  /** Ask the server again, instead of using what this run has listed. */
  readonly fresh?: boolean;
}

/** Where a server keeps the owners of its configs. `lifecycle/ownership.ts` has the rules. */
export interface Owners {
  /** False if users would see the list. It is then written only when a second resource meets the config. */
  readonly namesEveryWriter: boolean;
  /** It may answer from the read that gave `current`. */
  read(kind: Kind, parentId: string, current?: Live<Kind>): Promise<OwnerList>;
  /** Replaces the latest list with `next` of it. `next` may be called again, also with its own result. */
  update(
    kind: Kind,
    parentId: string,
    next: (owners: OwnerList) => OwnerList,
    how: Pick<Change<Kind>, "now" | "adopt">,
  ): Promise<void>;
}

/** What sends traffic to a scope's deployments, apart from its own endpoints. */
export interface OutsideTraffic {
  /** Those of other scopes. They have only `fixedRules`, and no schedule can name them. */
  readonly endpoints: readonly Endpoint[];
  /** Each permission without which some traffic is not seen. */
  readonly unread: readonly Fault[];
}

/** An HTTPRoute that an apply writes with another provider. An empty name or namespace is one that the plan hides. */
export interface PlannedRoute {
  readonly kind: "HTTPRoute";
  readonly name: string;
  readonly namespace?: string;
  /** As in its manifest. */
  readonly rules: readonly object[];
}

interface PlannedService {
  readonly kind: "Service";
  readonly name: string;
  readonly namespace?: string;
  /** Null when the plan hides it. */
  readonly selector?: Readonly<Record<string, string>> | null;
}

interface PlannedDeployment {
  readonly kind: "Deployment";
  readonly name: string;
  readonly namespace?: string;
  /** Those of its pods. */
  readonly labels: Readonly<Record<string, string>>;
}

export type PlannedRouting = PlannedRoute | PlannedService | PlannedDeployment;

/** Where a planned route sends requests in one scope. A backend that is not known stands for every deployment. */
export interface PlannedTraffic {
  readonly route: PlannedRoute;
  readonly fixedRules: readonly FixedRule[];
  readonly hasUnknownBackend: boolean;
}

/**
 * One server, for one run. Creating it does no I/O. A method that cannot do its job throws a `Failure`, with the code
 * `not-configured` when the address or the credentials are missing. A thing counts as absent only when the server says
 * so, and never because of a permission error or a network fault.
 */
export interface Backend {
  readonly platform: Platform;
  readonly owners: Owners;

  /** What state records to identify this server. It holds no credential and no local path. */
  server(): Promise<string>;
  /** Needs no request and no token if the settings have not changed. */
  isServer(recorded: string): Promise<boolean>;
  /** Undefined unless this is mlsched's sandbox, and its clock is stopped. It never fails. */
  sandboxTime?(): Promise<Date | undefined>;

  /** The workspace with this id or display name, or the namespace. Throws `unknown-scope` or `ambiguous-name`. */
  scope(given: string): Promise<Named>;
  /** Empty when the scope is gone. Each list is fetched once a run, unless `fresh` is set. */
  deployments(scopeId: string, options?: Freshness): Promise<readonly Deployment[]>;
  endpoints(scopeId: string, options?: Freshness): Promise<readonly Endpoint[]>;
  outsideTraffic?(scopeId: string): Promise<OutsideTraffic>;
  plannedTraffic?(scopeId: string, planned: readonly PlannedRouting[]): Promise<PlannedTraffic[]>;
  /**
   * Why a name with a kind, such as "StatefulSet/llm", leads to nothing that can be scheduled. Call it first:
   * `deployments` lists a workload of another kind only if a schedule, an autoscaler or this call names it.
   * The same holds for `endpoints` and "Service/score".
   */
  lookUpWorkload?(scopeId: string, given: string): Promise<Fault | undefined>;
  /** What is happening now. It looks for causes only in the `short` deployments, with a fixed number of requests. */
  activity(scopeId: string, short: readonly Deployment[]): Promise<Activity>;
  /** Those that scale one of `deployments`. */
  autoscalers?(scopeId: string, deployments: readonly Deployment[]): Promise<readonly ExistingAutoscaler[]>;
  /** Absent when the server has no quotas, and `deployments` lists everything. */
  gpuUse?(scopeId: string): Promise<GpuUse>;
  /** The highest count that the server allows, if it says. */
  maxReplicas?(): Promise<number | null | undefined>;
  presets(): Promise<readonly Preset[]>;

  /** Undefined when the parent is gone. The config is always read again, but the parent may come from the cache. */
  read<K extends Kind>(kind: K, parentId: string, options?: Freshness): Promise<Live<K> | undefined>;
  /** The checks of a change that need this server. It writes nothing. Paths are those of the resource's inputs. */
  validate<K extends Kind>(kind: K, change: Change<K>): Promise<readonly Diagnostic[]>;
  /** Safe to repeat. Returns what the server holds afterwards. */
  write<K extends Kind>(kind: K, change: Change<K>): Promise<Live<K>>;
  /** Succeeds when the config or its parent is already gone. Throws `paused` on a paused deployment. It keeps an override as `write` does. A fault says what is left to finish. */
  remove<K extends Kind>(kind: K, current: Live<K>, now: Minute): Promise<Fault | undefined>;
  /** Returns what the server holds afterwards, or `current` in a dry run. A refusal names what can be done instead. */
  override<K extends ScheduleKind>(kind: K, change: OverrideChange<K>): Promise<Live<K>>;
  /**
   * Sends the dates that are near, and takes out passed dates and an ended override. Undefined when the parent is gone.
   * Renew the routes before the counts. Absent when the server needs no renewal.
   */
  renew?<K extends ScheduleKind>(kind: K, parentId: string, options: RenewOptions): Promise<Renewed<K> | undefined>;
  /** Absent when the server deletes a config together with its parent. */
  leftovers?(scopeId: string): Promise<readonly Leftover[]>;
  /** Removes a config whose parent is gone. On Kubernetes it would otherwise apply to a new parent of that name. */
  removeLeftovers?(kind: Kind, parentId: string): Promise<void>;
}
