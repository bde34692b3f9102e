import {
  nextRoute,
  onDemandReplicas,
  scheduledReplicas,
  winningRoutingWindow,
  winningScalingWindow,
} from "../core/rules.js";
import { DAY } from "../core/time.js";
import { openSpans } from "../core/window.js";
import { Clock } from "./clock.js";
import { configuredReplicas, type Deployment, deploymentNamed, type Endpoint, stateOf, type Window } from "./model.js";
import { Refusal } from "./refusal.js";
import type { Settings } from "./settings.js";
import { readingFaults, timingOf } from "./window-checks.js";

const second = 1000;
const minute = 60 * second;

/** The windows that are open, and the time to look again. One that cannot be read never opens. */
function survey<W extends Window>(windows: readonly W[], now: number): { open: W[]; until: number } {
  const from = Math.floor(now / minute);
  const open: W[] = [];
  let until = Infinity;
  for (const window of windows.filter((window) => readingFaults(window).length === 0)) {
    const [span] = openSpans(timingOf(window), { from, to: from + DAY });
    if (span?.from === from) open.push(window);
    until = Math.min(until, (span?.from === from ? span.to : span?.from) ?? from + DAY);
  }
  return { open, until: until * minute };
}

/** Does what the server's controllers do: keeps pods and routes in step with the configs and the time. */
export class Runtime {
  readonly clock = new Clock<Deployment | Endpoint>((due) => this.settleAll(due));

  constructor(private readonly settings: Settings) {}

  /** Deployments go first, so that a route sees the pods of the same instant. */
  settleAll(items: readonly (Deployment | Endpoint)[]): void {
    for (const item of items) if ("elements" in item) this.scale(item);
    for (const item of items) if ("path" in item) this.route(item);
  }

  scale(deployment: Deployment): void {
    const { now } = this.clock;
    const { schedule, paused, held, startupSeconds = this.settings.startupSeconds } = deployment;
    const { open, until } = survey(schedule?.enabled && !paused ? schedule.windows : [], now);
    const onDemand = deployment.onDemand?.enabled && !paused ? deployment.onDemand : undefined;
    const idleMs = (onDemand?.idleTimeout ?? this.settings.defaultIdleSeconds) * second;
    const coldStartMs = (onDemand?.coldStartTimeout ?? this.settings.defaultColdStartSeconds) * second;

    if (held.size > 0) deployment.lastUsedAt = now;
    const sleepsAt = deployment.lastUsedAt + idleMs;
    const window = winningScalingWindow(open);
    deployment.activeWindow = window;
    for (const element of deployment.elements) {
      const configured = configuredReplicas(element);
      const count = onDemand
        ? onDemandReplicas(window, configured, "h2o")[now < sleepsAt ? "awake" : "idle"]
        : scheduledReplicas(window, configured);
      element.pods.scaleTo(count, now + startupSeconds * second);
    }

    this.#answerHeld(deployment, coldStartMs);
    this.clock.book(deployment, [
      until,
      ...(onDemand ? [sleepsAt] : []),
      ...deployment.elements.flatMap(({ pods }) => pods.dueAfter(now)),
      ...[...held].map(({ since }) => since + coldStartMs),
    ]);
  }

  route(endpoint: Endpoint): void {
    const { now } = this.clock;
    const { schedule, workspace } = endpoint;
    const { open, until } = survey(schedule?.enabled ? schedule.windows : [], now);
    endpoint.activeWindow = winningRoutingWindow(open);
    const { target, waitingFor } = nextRoute({
      windowTarget: endpoint.activeWindow?.target,
      defaultTarget: endpoint.target || undefined,
      current: endpoint.effectiveTarget || undefined,
      exists: (name) => deploymentNamed(workspace, name) !== undefined,
      isHealthy: (name) => this.#passesHealthGate(deploymentNamed(workspace, name)),
    });
    endpoint.effectiveTarget = target ?? "";
    const nextMinute = (Math.floor(now / minute) + 1) * minute;
    this.clock.book(endpoint, [waitingFor === undefined ? until : nextMinute]);
  }

  /** Takes a scoring request, and gives the milliseconds for which it was held. */
  async score(deployment: Deployment): Promise<number> {
    const { now } = this.clock;
    if (deployment.onDemand?.enabled && !deployment.paused) {
      return new Promise((resolve, reject) => {
        deployment.held.add({ since: now, resolve, reject });
        this.scale(deployment);
      });
    }
    const state = stateOf(deployment, now);
    if (state !== "HEALTHY") throw new Refusal("unavailable", `${deployment.displayName} is ${state}`);
    return 0;
  }

  forget(item: Deployment | Endpoint): void {
    this.clock.book(item, []);
    if (!("held" in item)) return;
    for (const request of item.held) request.reject(new Refusal("unavailable", `${item.displayName} was deleted`));
  }

  #answerHeld(deployment: Deployment, coldStartMs: number): void {
    const state = stateOf(deployment, this.clock.now);
    for (const request of deployment.held) {
      const heldMs = this.clock.now - request.since;
      if (state === "HEALTHY") request.resolve(heldMs);
      else if (state === "STOPPED") request.reject(new Refusal("unavailable", `${deployment.displayName} is STOPPED`));
      else if (heldMs >= coldStartMs) {
        const message = `${deployment.displayName} was not ready within its cold-start timeout; try again`;
        request.reject(new Refusal("deadlineExceeded", message));
      } else continue;
      deployment.held.delete(request);
    }
  }

  #passesHealthGate(target: Deployment | undefined): boolean {
    if (!target || target.paused) return false;
    const state = stateOf(target, this.clock.now);
    const isAsleep = state === "STOPPED" && target.onDemand?.enabled === true;
    return state === "HEALTHY" || (isAsleep && this.settings.sleepingIsHealthy);
  }
}
