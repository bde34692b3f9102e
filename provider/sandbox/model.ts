import { parseCron } from "../core/cron.js";
import { Fault } from "../core/diagnostic.js";
import { quote } from "../core/text.js";
import type { CronTiming } from "../core/window.js";
import { parseZoneName } from "../core/zone-name.js";
import type { Collection, Item } from "./collection.js";

// All times are milliseconds since the epoch, on the sandbox's clock.

export interface Window {
  readonly name: string;
  readonly startCron: string;
  readonly endCron: string;
  /** Empty means UTC. */
  readonly timezone: string;
}

export interface ScalingWindow extends Window {
  readonly desiredReplicas: number;
}

interface RoutingWindow extends Window {
  /** A deployment's full name. */
  readonly target: string;
}

export interface DeploymentSchedule {
  readonly enabled: boolean;
  readonly preset: string;
  readonly windows: readonly ScalingWindow[];
}

export interface EndpointSchedule {
  readonly enabled: boolean;
  readonly windows: readonly RoutingWindow[];
}

export interface OnDemand {
  readonly enabled: boolean;
  /** In seconds; null means the server's default. */
  readonly idleTimeout: number | null;
  readonly coldStartTimeout: number | null;
}

type Saved<Config> = Config & { readonly updatedAt: number };

export const noDeploymentSchedule: DeploymentSchedule = { enabled: false, preset: "", windows: [] };
export const noEndpointSchedule: EndpointSchedule = { enabled: false, windows: [] };
export const noOnDemand: OnDemand = { enabled: false, idleTimeout: null, coldStartTimeout: null };

export interface Workspace extends Item {
  readonly createdAt: number;
  readonly deployments: Collection<Deployment>;
  readonly endpoints: Collection<Endpoint>;
}

/** One model of a deployment. Split and shadow deployments have several. */
export interface Element {
  /** The configured count. Null means that it is not set, which H2O reads as 1. */
  replicas: number | null;
  previousReplicas: number | null;
  readonly pods: Pods;
}

/** A scoring request that waits for a sleeping deployment. */
interface HeldRequest {
  since: number;
  readonly resolve: (heldMs: number) => void;
  readonly reject: (reason: Error) => void;
}

export interface Deployment extends Item {
  readonly workspace: Workspace;
  readonly createdAt: number;
  readonly kind: "single" | "split" | "shadow" | "external";
  readonly elements: readonly [Element, ...Element[]];
  /** Each pod's resource requests, by Kubernetes resource name. */
  readonly resources: Readonly<Record<string, string>>;
  readonly passphrase: string;
  readonly held: Set<HeldRequest>;
  startupSeconds?: number;
  paused: boolean;
  healthy: boolean;
  updatesAllowed: boolean;
  /** When the idle timeout started: at the last scoring request, or when on-demand was enabled or resumed. */
  lastUsedAt: number;
  schedule?: Saved<DeploymentSchedule>;
  onDemand?: Saved<OnDemand>;
  activeWindow?: ScalingWindow;
}

export interface Endpoint extends Item {
  readonly workspace: Workspace;
  readonly createdAt: number;
  readonly path: string;
  description: string;
  /** The default target's full name; empty when there is none. */
  target: string;
  effectiveTarget: string;
  schedule?: Saved<EndpointSchedule>;
  activeWindow?: RoutingWindow;
}

export interface Preset {
  readonly name: string;
  readonly windows: readonly ScalingWindow[];
}

/** The deployment with this full name, if the workspace has it. */
export function deploymentNamed(workspace: Workspace, name: string): Deployment | undefined {
  const prefix = `${workspace.name}/deployments/`;
  return name.startsWith(prefix) ? workspace.deployments.get(name.slice(prefix.length)) : undefined;
}

export function configuredReplicas(element: Element): number {
  return element.replicas ?? 1;
}

export function stateOf(deployment: Deployment, now: number): "STOPPED" | "LAUNCHING" | "UNHEALTHY" | "HEALTHY" {
  const wanted = deployment.elements.filter(({ pods }) => pods.requested > 0);
  if (wanted.length === 0) return "STOPPED";
  if (!deployment.healthy) return "UNHEALTHY";
  return wanted.every(({ pods }) => pods.readyAt(now) > 0) ? "HEALTHY" : "LAUNCHING";
}

export function runningReplicas(deployment: Deployment, element: Element, now: number): number {
  return deployment.healthy ? element.pods.readyAt(now) : 0;
}

export function timingOf({ startCron, endCron, timezone }: Window): CronTiming {
  return { startCron, endCron, timezone: timezone || undefined };
}

/** Why the window's crons or time zone cannot be parsed. Empty if they can. */
export function parseProblems({ startCron, endCron, timezone }: Window): string[] {
  const problems: string[] = [];
  for (const [field, text] of Object.entries({ startCron, endCron })) {
    const cron = parseCron(text);
    if (cron instanceof Fault) problems.push(`${field} ${quote(text)}: ${cron.problem}`);
  }
  if (timezone !== "" && parseZoneName(timezone) !== timezone) problems.push(`timezone ${quote(timezone)} is unknown`);
  return problems;
}

/** The pods of one model, in batches that were started together. */
export class Pods {
  #batches: { count: number; readyAt: number }[] = [];

  get requested(): number {
    return this.readyAt(Number.POSITIVE_INFINITY);
  }

  readyAt(now: number): number {
    return this.#batches.reduce((sum, batch) => sum + (batch.readyAt <= now ? batch.count : 0), 0);
  }

  /** When each batch that is still starting will be ready. */
  dueAfter(now: number): number[] {
    return this.#batches.map((batch) => batch.readyAt).filter((time) => time > now);
  }

  /** Scaling down removes the newest pods first, as Kubernetes does. */
  scaleTo(count: number, newPodsReadyAt: number): void {
    let remaining = count;
    for (const batch of this.#batches) {
      batch.count = Math.min(batch.count, remaining);
      remaining -= batch.count;
    }
    this.#batches = [...this.#batches, { count: remaining, readyAt: newPodsReadyAt }].filter(
      (batch) => batch.count > 0,
    );
  }

  shift(milliseconds: number): void {
    for (const batch of this.#batches) batch.readyAt += milliseconds;
  }
}
