import { z } from "zod";
import { type Diagnostic, Failure, Fault, warningAt } from "../../core/diagnostic.js";
import { stemOf } from "../../core/piece-names.js";
import { quote } from "../../core/text.js";
import type { Kind, ScalingConfig, ScalingCronWindow } from "../../model/config.js";
import { scopeIdOf } from "../../model/ids.js";
import type { Change, Deployment } from "../backend.js";
import { RunCache } from "../requests/run-cache.js";
import type { Api } from "./api.js";
import type { Directory } from "./directory.js";
import { UPGRADE_FIX } from "./replies.js";
import type { Store } from "./store.js";

const maxReplicasReply = z.object({ maxReplicas: z.int().nullish() });

/** Warnings about what H2O may refuse, or may not run as meant. Its exact rules are not known, so it has the last word. */
export class Advice {
  readonly #maxReplicas = new RunCache(() =>
    unlessItFails(async () => {
      const answer = await this.api.get("deployer", "configuration:discoverKubernetesDeploymentMaxReplicas");
      return answer.parse(maxReplicasReply).maxReplicas;
    }),
  );
  readonly #lacksScheduling = new RunCache(() =>
    unlessItFails(async () => (await this.api.get("deployer", "deploymentSchedulePresets")).notFound),
  );
  // A change is vetted at its check and again at its write.
  readonly #schedules = new RunCache((id) => unlessItFails(() => this.store.stored("DeploymentSchedule", id)));
  readonly #onDemand = new RunCache((id) => unlessItFails(() => this.store.stored("OnDemandConfig", id)));

  readonly #byKind: { [K in Kind]: (change: Change<K>) => Promise<Diagnostic[]>[] } = {
    DeploymentSchedule: (change) => [this.#overLimit(change), this.#lowWindowsOfSchedule(change)],
    EndpointSchedule: (change) => [this.#stoppedTargets(change)],
    OnDemandConfig: (change) => [this.#lowWindowsUnderOnDemand(change)],
  };

  constructor(
    private readonly api: Api,
    private readonly directory: Directory,
    private readonly store: Store,
  ) {}

  async on<K extends Kind>(kind: K, change: Change<K>): Promise<Diagnostic[]> {
    if (!change.desired.enabled) return [];
    return (await Promise.all([this.#olderServer(change), ...this.#byKind[kind](change)])).flat();
  }

  async #olderServer<K extends Kind>({ current }: Change<K>): Promise<Diagnostic[]> {
    if (current.exists || !(await this.#lacksScheduling.get())) return [];
    const problem = "Scheduling is most likely not supported by this H2O server: it has no route for schedule presets.";
    return [warningAt([], undefined, new Fault("unsupported", problem, UPGRADE_FIX))];
  }

  async #overLimit({ desired }: Change<"DeploymentSchedule">): Promise<Diagnostic[]> {
    const most = (await this.#maxReplicas.get()) ?? Number.POSITIVE_INFINITY;
    const over = desired.windows.filter(({ desiredReplicas }) => most >= 0 && desiredReplicas > most);
    if (over.length === 0) return [];
    const problem = `This server allows ${most} replicas, so it may refuse or cap ${namesOf(over)}.`;
    const fix = `Ask for at most ${most}, or ask H2O's administrator to raise the limit.`;
    return [warningAt(["windows"], undefined, new Fault("over-max-replicas", problem, fix))];
  }

  async #lowWindowsOfSchedule({ current: { parent }, desired }: Change<"DeploymentSchedule">): Promise<Diagnostic[]> {
    const fault = lowWindows(parent, desired);
    const onDemand = fault && (await this.#onDemand.get(parent.id));
    return fault && onDemand?.config.enabled ? [warningAt(["windows"], undefined, fault)] : [];
  }

  async #lowWindowsUnderOnDemand({ current: { parent, config } }: Change<"OnDemandConfig">): Promise<Diagnostic[]> {
    if (config.enabled) return [];
    const schedule = await this.#schedules.get(parent.id);
    const fault = schedule && lowWindows(parent, schedule.config);
    return fault ? [warningAt([], undefined, fault)] : [];
  }

  async #stoppedTargets({ current, desired }: Change<"EndpointSchedule">): Promise<Diagnostic[]> {
    const targets = new Set(desired.windows.map(({ target }) => target));
    const deployments = await this.directory.deployments.list(scopeIdOf(current.parent.id));
    const stopped = deployments.filter((one) => targets.has(one.id) && !one.paused && one.runningReplicas === 0);
    const warnings = stopped.map(async ({ id, name }) => {
      const schedule = await this.#schedules.get(id);
      if (schedule?.config.enabled !== false) return [];
      const problem = `${quote(name)} has no running replica and no schedule, and H2O moves an endpoint only onto a healthy target.`;
      const fix = "Give it a scaling window that opens before traffic does, as scaleWithTraffic makes.";
      return [warningAt(["windows"], undefined, new Fault("target-stopped", problem, fix))];
    });
    return (await Promise.all(warnings)).flat();
  }
}

function lowWindows({ name, replicas = 1 }: Deployment, { enabled, windows }: ScalingConfig): Fault | undefined {
  const least = Math.max(1, replicas);
  const low = windows.filter(({ desiredReplicas }) => desiredReplicas < least);
  if (!enabled || low.length === 0) return undefined;
  return new Fault(
    "low-window-on-demand",
    `With on-demand mode on ${quote(name)} a window can only raise the count, so H2O may refuse or ignore ${namesOf(low)}.`,
    `Ask for at least ${least}, or use only one of the two.`,
  );
}

function namesOf(windows: readonly ScalingCronWindow[]): string {
  return [...new Set(windows.map(({ name }) => quote(stemOf(name))))].join(", ");
}

/** Advice is never a reason to stop a run. */
async function unlessItFails<Value>(ask: () => Promise<Value>): Promise<Value | undefined> {
  try {
    return await ask();
  } catch (error) {
    if (error instanceof Failure) return undefined;
    throw error;
  }
}
