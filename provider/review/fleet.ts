import type { Platform } from "../core/rules.js";
import type { ScalingWindow, Window } from "../core/window-types.js";
import type { Kind } from "../model/config.js";

// What a review takes: plain data, with no trace of the tool that it came from.

/** A deployment or an endpoint. */
export interface Ref {
  /** Any text that is the same wherever this thing is meant, before and after, and differs for every other thing. */
  readonly id: string;
  /** What people call it. */
  readonly name: string;
}

interface Resource {
  /** Its name in the code. */
  readonly name: string;
  /** Its URN or Terraform address. */
  readonly address?: string;
  /** Sentences to show with its change, such as when it was last edited. */
  readonly notes?: readonly string[];
}

interface Known extends Resource {
  readonly platform: Platform;
  /** The name of the workspace or namespace. */
  readonly scope: string;
  readonly parent: Ref;
  readonly enabled: boolean;
  readonly acceptFindings?: readonly string[];
}

// Windows are in either form and well formed, and each carries its zone unless that is UTC.

export interface Scaling extends Known {
  readonly kind: "DeploymentSchedule";
  readonly windows: readonly ScalingWindow[];
  /** Kubernetes only: the configured count. */
  readonly replicas?: number;
}

export type TargetWindow = Window & { readonly target: Ref };

export interface Routing extends Known {
  readonly kind: "EndpointSchedule";
  readonly windows: readonly TargetWindow[];
  /** Null when the endpoint detaches between windows. Absent when the code leaves the server's default alone. */
  readonly defaultTarget?: Ref | null;
}

export interface OnDemand extends Known {
  readonly kind: "OnDemandConfig";
  readonly idleSeconds?: number;
  readonly coldStartSeconds?: number;
  /** Kubernetes only: the configured count. */
  readonly replicas?: number;
}

export type Declared = Scaling | Routing | OnDemand;

/** A resource with a value that is unknown, secret or invalid. Whatever depends on it is reported as not checked. */
export interface Unchecked extends Resource {
  readonly kind: Kind;
  /** Absent when the parent is itself such a value. */
  readonly parent?: Ref;
  /** A sentence, such as `windows[0].startCron is a secret.` It never holds the value. */
  readonly reason: string;
}

/** What the server or the state says of a deployment. A figure that neither gives is left out, and never guessed. */
export interface DeploymentFacts {
  /** The configured count. A resource's own `replicas` comes before it. */
  readonly replicas?: number;
  /** For each replica. */
  readonly gpus?: number;
  readonly paused?: boolean;
}

export interface EndpointFacts {
  /** Null when the server says that there is none. */
  readonly defaultTarget: Ref | null;
}

export interface Fleet {
  readonly resources: readonly Declared[];
  readonly unchecked?: readonly Unchecked[];
  /** By id. Only those that a resource names are looked at, so these may hold a whole workspace. */
  readonly deployments?: ReadonlyMap<string, DeploymentFacts>;
  readonly endpoints?: ReadonlyMap<string, EndpointFacts>;
}

/** Both fleets hold the unchanged resources too. */
export interface Plan {
  readonly before: Fleet;
  readonly after: Fleet;
  /** Some unchanged resources are missing, so findings that span two resources may be. */
  readonly partial?: boolean;
  /** Sentences for the top of the report, such as why the plan is partial or where the counts came from. */
  readonly notices?: readonly string[];
}
