import type { Diagnostic, Fault } from "../core/diagnostic.js";
import type { Platform } from "../core/rules.js";
import type { Configs, Kind, ScalingCronWindow } from "../model/config.js";

/** A workspace or a namespace, or something in one. */
export interface Named {
  /**
   * `workspaces/W`, `workspaces/W/deployments/D` and `workspaces/W/endpoints/E` on H2O; `namespaces/N`,
   * `namespaces/N/deployments/D` and `namespaces/N/httproutes/R` on Kubernetes.
   */
  readonly id: string;
  /** What people call it. On H2O, two can share one. */
  readonly name: string;
}

export interface Deployment extends Named {
  readonly paused: boolean;
  /** Whether an endpoint would move onto it now. */
  readonly healthy: boolean;
  /** The configured count, never one that a schedule or a pause has set. Absent when it cannot be told. */
  readonly replicas?: number;
  readonly runningReplicas?: number;
  /** For each replica. Absent when it cannot be told. */
  readonly gpus?: number;
}

export interface Endpoint extends Named {
  /** H2O only. */
  readonly path?: string;
  /** Deployment ids. */
  readonly defaultTarget?: string;
  readonly effectiveTarget?: string;
}

export interface Parents {
  DeploymentSchedule: Deployment;
  EndpointSchedule: Endpoint;
  OnDemandConfig: Deployment;
}

/** What a route's rule needs to reach an on-demand workload on Kubernetes. */
export interface Interceptor {
  readonly backendRef: { readonly name: string; readonly namespace: string; readonly port: number };
  readonly header: { readonly name: string; readonly value: string };
}

/** One parent's config of one kind, as the server has it now. */
export interface Live<K extends Kind> {
  readonly parent: Parents[K];
  /** When false, `config` is disabled and empty, apart from an H2O endpoint's default target. */
  readonly exists: boolean;
  readonly config: Configs[K];
  /** Kubernetes only: each way in which the real objects are not what `config` renders to, as a short phrase. */
  readonly handEdits?: readonly string[];
  /** Why the config, though stored, will not be carried out. No write mends it, so it is not drift. */
  readonly trouble?: Fault;
  /** RFC 3339. */
  readonly lastModifiedTime?: string;
  /** The name of the cron window in force. */
  readonly activeWindow?: string;
  /** The id of the deployment that the window in force names. */
  readonly activeTarget?: string;
  readonly interceptor?: Interceptor;
}

export interface Change<K extends Kind> {
  /** As read just before. A backend that can tell fails with `edited-elsewhere` when it no longer holds. */
  readonly current: Live<K>;
  /** The whole config afterwards. */
  readonly desired: Configs[K];
  /** The fields to send. It may be empty when the write only undoes hand edits. */
  readonly fields: readonly (keyof Configs[K])[];
}

export interface Preset {
  readonly name: string;
  readonly windows: readonly ScalingCronWindow[];
}

export interface Freshness {
  /** Ask the server again, instead of using what this run has listed. */
  readonly fresh?: boolean;
}

/**
 * One server, for one run. Making it does no I/O. A method that cannot do its job throws a `Failure`, and a
 * with the code `not-configured` when the address or the credentials are missing. Absence is a value, and only the server's own word
 * counts for it: a refusal or a network fault never does.
 */
export interface Backend {
  readonly platform: Platform;

  /** What state records to know this server again. It holds no credential and no local path. */
  server(): Promise<string>;
  /** Needs no request and no token while the configuration is as it was. */
  isServer(recorded: string): Promise<boolean>;

  /** The workspace of this id or display name, or the namespace. Throws `unknown-scope` or `ambiguous-name`. */
  scope(given: string): Promise<Named>;
  /** Empty when the scope is gone. Each list is fetched once a run, unless asked afresh. */
  deployments(scopeId: string, options?: Freshness): Promise<readonly Deployment[]>;
  endpoints(scopeId: string, options?: Freshness): Promise<readonly Endpoint[]>;
  presets(): Promise<readonly Preset[]>;

  /** Nothing when the parent is gone. The config is always read anew; the parent may come from this run's list. */
  read<K extends Kind>(kind: K, parentId: string, options?: Freshness): Promise<Live<K> | undefined>;
  /** What only this backend can tell about a change, writing nothing. Paths are those of the resource's inputs. */
  validate<K extends Kind>(kind: K, change: Change<K>): Promise<readonly Diagnostic[]>;
  /** Can be repeated safely. Gives what the server holds afterwards. */
  write<K extends Kind>(kind: K, change: Change<K>): Promise<Live<K>>;
  /** Succeeds when the config or its parent is already gone. Throws `paused` on a paused deployment. */
  remove<K extends Kind>(kind: K, current: Live<K>): Promise<void>;
  /** Removes a config whose parent is gone, on a server where it would come back with a new parent of that name. */
  removeLeftovers?(kind: Kind, parentId: string): Promise<void>;
}
