import { NO_WINDOWS } from "../platforms/h2o-windows.js";
import {
  configuredReplicas,
  type Deployment,
  type DeploymentSchedule,
  deploymentNamed,
  type Endpoint,
  type EndpointSchedule,
  noDeploymentSchedule,
  noEndpointSchedule,
  noOnDemand,
  type OnDemand,
  type ScalingWindow,
  type Window,
} from "./model.js";
import { Refusal } from "./refusal.js";
import type { Runtime } from "./runtime.js";
import type { Settings } from "./settings.js";
import { windowFaults } from "./window-checks.js";

/** `save` applies every rule. `existing` is for what was saved long ago, so leaves out the rules about the date. */
export type Checks = "save" | "existing" | "none";

function refuseAny(faults: readonly string[]): void {
  if (faults.length > 0) throw new Refusal("invalidArgument", faults.join("; "));
}

/** Writes to the three configs and the default target, under the server's rules. A change holds the masked fields. */
export class Configs {
  constructor(
    private readonly settings: Settings,
    private readonly runtime: Runtime,
  ) {}

  writeSchedule(deployment: Deployment, change: Partial<DeploymentSchedule>, checks: Checks): void {
    const next = { ...noDeploymentSchedule, ...deployment.schedule, ...change, updatedAt: this.runtime.clock.now };
    const clears = !next.enabled && next.windows.length === 0;
    if (checks !== "none") {
      this.#refuseIfLocked(deployment, clears);
      if (next.enabled && next.windows.length === 0) refuseAny([NO_WINDOWS]);
      if (change.windows) refuseAny(this.#scalingFaults(change.windows, checks));
      this.#refuseLowWindows(deployment, next, deployment.onDemand);
    }
    const keepsLabel = this.settings.presetSurvivesClear && next.preset !== "";
    deployment.schedule = clears && !keepsLabel ? undefined : next;
    this.runtime.scale(deployment);
  }

  writeOnDemand(deployment: Deployment, change: Partial<OnDemand>, checks: Checks): void {
    const { now } = this.runtime.clock;
    const next = { ...noOnDemand, ...deployment.onDemand, ...change, updatedAt: now };
    const clears = !next.enabled && next.idleTimeout === null && next.coldStartTimeout === null;
    if (checks === "save" && !this.settings.onDemand) {
      throw new Refusal("failedPrecondition", "on-demand deployments are not enabled in this environment");
    }
    if (checks !== "none") {
      this.#refuseIfLocked(deployment, clears);
      refuseAny(this.#timeoutFaults(change));
      this.#refuseLowWindows(deployment, deployment.schedule, next);
    }
    if (!deployment.onDemand?.enabled) deployment.lastUsedAt = now;
    deployment.onDemand = clears ? undefined : next;
    this.runtime.scale(deployment);
  }

  writeEndpointSchedule(endpoint: Endpoint, change: Partial<EndpointSchedule>, checks: Checks): void {
    const { now } = this.runtime.clock;
    const next = { ...noEndpointSchedule, ...endpoint.schedule, ...change, updatedAt: now };
    if (checks !== "none") {
      // As on H2O, this is checked only when the call itself enables the schedule.
      if (change.enabled && next.windows.length === 0) refuseAny([NO_WINDOWS]);
      const windows = change.windows ?? [];
      refuseAny([
        ...this.#countFaults(windows),
        ...windowFaults(windows, checks === "save" ? now : undefined),
        ...windows.flatMap(({ target }, index) => targetFaults(endpoint, target, `windows[${index}].target`)),
      ]);
    }
    endpoint.schedule = !next.enabled && next.windows.length === 0 ? undefined : next;
    this.runtime.route(endpoint);
  }

  writeTarget(endpoint: Endpoint, target: string): void {
    if (target !== "") refuseAny(targetFaults(endpoint, target, "target"));
    endpoint.target = target;
    this.runtime.route(endpoint);
  }

  #refuseIfLocked(deployment: Deployment, clears: boolean): void {
    if (deployment.paused && !(clears && this.settings.clearWhilePaused)) {
      throw new Refusal("failedPrecondition", "the deployment is paused; resume it first");
    }
    if (!deployment.updatesAllowed) throw new Refusal("aborted", "the deployment is being rolled out; try again");
  }

  #countFaults(windows: readonly Window[]): string[] {
    const { maxWindows } = this.settings;
    return maxWindows !== null && windows.length > maxWindows ? [`windows: at most ${maxWindows} are allowed`] : [];
  }

  #scalingFaults(windows: readonly ScalingWindow[], checks: Checks): string[] {
    const { enforceMaxReplicas, maxReplicas, refuseRareScalingCrons } = this.settings;
    const most = (enforceMaxReplicas ? maxReplicas : null) ?? Infinity;
    const savedAt = checks === "save" && refuseRareScalingCrons ? this.runtime.clock.now : undefined;
    return [
      ...this.#countFaults(windows),
      ...windowFaults(windows, savedAt),
      ...windows.flatMap(({ desiredReplicas }, index) =>
        desiredReplicas > most
          ? [`windows[${index}].desiredReplicas: ${desiredReplicas} is over the limit of ${most}`]
          : [],
      ),
    ];
  }

  #timeoutFaults({ idleTimeout: idle, coldStartTimeout: coldStart }: Partial<OnDemand>): string[] {
    const { minIdleSeconds, maxColdStartSeconds } = this.settings;
    const faults: string[] = [];
    for (const [field, value] of Object.entries({ idle_timeout: idle, cold_start_timeout: coldStart })) {
      if (typeof value === "number" && !(Number.isInteger(value) && value >= 1)) {
        faults.push(`${field} must be a whole number of seconds, at least 1s (got ${value}s)`);
      }
    }
    if (faults.length > 0) return faults;
    if (idle && idle < minIdleSeconds) faults.push(`idle_timeout must be at least ${minIdleSeconds}s (got ${idle}s)`);
    if (coldStart && coldStart > maxColdStartSeconds) {
      faults.push(`cold_start_timeout must be at most ${maxColdStartSeconds}s (got ${coldStart}s)`);
    }
    return faults;
  }

  #refuseLowWindows(deployment: Deployment, schedule?: DeploymentSchedule, onDemand?: OnDemand): void {
    if (!(this.settings.refuseLowWindowsOnDemand && schedule?.enabled && onDemand?.enabled)) return;
    const least = Math.max(1, ...deployment.elements.map(configuredReplicas));
    const low = schedule.windows.find(({ desiredReplicas }) => desiredReplicas < least);
    if (low) refuseAny([`window "${low.name}" must ask for at least ${least} replicas on an on-demand deployment`]);
  }
}

function targetFaults(endpoint: Endpoint, target: string, path: string): string[] {
  if (deploymentNamed(endpoint.workspace, target)) return [];
  return [`${path}: "${target}" is not a deployment in ${endpoint.workspace.name}`];
}
