import { cronFields } from "../../../core/cron.js";
import { LIMITS } from "../../../core/limits.js";
import type { CronWindow } from "../../../core/window-types.js";
import type { OnDemandSettings, ScalingCronWindow } from "../../../model/config.js";
import { KEDA_DEFAULT_SECONDS, levelsOf } from "../../../platforms/kubernetes.js";
import type { InterceptorRoute, ScaledObjectSpec, Trigger } from "../objects.js";
import type { ServicePort } from "../service-lookup.js";
import { objectNameFor, scalerAddress, wakeHeader } from "../workload.js";
import { configuredReplicas, type Entry, type Stored } from "./stored.js";

// From what is stored to the specs that KEDA runs. Any change here shows as drift on every cluster.

const POLLING_SECONDS = 10;

/** By default an autoscaler holds a fall for five minutes, and rises in steps. */
const AT_ONCE = {
  behavior: {
    scaleUp: {
      stabilizationWindowSeconds: 0,
      selectPolicy: "Max",
      policies: [{ type: "Pods", value: LIMITS.replicas, periodSeconds: 15 }],
    },
    scaleDown: {
      stabilizationWindowSeconds: 0,
      selectPolicy: "Max",
      policies: [{ type: "Percent", value: 100, periodSeconds: 15 }],
    },
  },
};

/** A ScaledObject needs a trigger, even when its formula is a constant. */
const PLACEHOLDER: CronWindow = { name: "unused", startCron: "0 0 1 1 *", endCron: "1 0 1 1 *", timezone: "UTC" };

/** So high that traffic only wakes a workload, and never adds to it. */
const NEVER_REACHED = 1_000_000;

/** The windows that can set the count, highest first. */
function windowsInForce({ DeploymentSchedule: schedule, OnDemandConfig: onDemand }: Stored): ScalingCronWindow[] {
  const windows = schedule?.config.enabled ? schedule.config.windows : [];
  return windows
    .filter(({ desiredReplicas }) => desiredReplicas > 0 || !onDemand?.config.enabled)
    .toSorted((a, b) => b.desiredReplicas - a.desiredReplicas);
}

/** The counts above zero at which the workload can run, lowest first. */
function levelsIn(stored: Stored): number[] {
  const configured = configuredReplicas(stored) ?? 0;
  const lowest = stored.OnDemandConfig?.config.enabled ? configured : 0;
  return levelsOf([configured, ...windowsInForce(stored).map((window) => Math.max(lowest, window.desiredReplicas))]);
}

/** The outer levels are overshot and left to the bounds, which the autoscaler's tolerance does not blur. */
function metricFor(count: number, levels: readonly number[]): number {
  if (count === 0) return 0;
  if (count <= (levels[0] ?? 0)) return 1;
  return count === levels.at(-1) ? 2 * count : count;
}

function cronTrigger({ startCron, endCron, timezone }: CronWindow, name: string, metric: number): Trigger {
  const [start, end] = [cronFields(startCron).join(" "), cronFields(endCron).join(" ")];
  return { type: "cron", name, metadata: { start, end, timezone, desiredReplicas: String(metric) } };
}

/** A cron trigger cannot ask for zero, so each is only a flag, and the formula takes the first that is up. */
function scheduled(stored: Stored, levels: readonly number[]): Omit<ScaledObjectSpec, "scaleTargetRef"> {
  const windows = windowsInForce(stored);
  const configured = configuredReplicas(stored) ?? 0;
  const branches = windows.map(({ desiredReplicas }, at) => `w${at} > 0 ? ${metricFor(desiredReplicas, levels)} : `);
  const formula = `float(${branches.join("")}${metricFor(configured, levels)})`;
  const reachesZero = configured === 0 || windows.some(({ desiredReplicas }) => desiredReplicas === 0);
  return {
    cooldownPeriod: 0,
    ...(reachesZero && { idleReplicaCount: 0 }),
    advanced: {
      scalingModifiers: { formula, target: "1", activationTarget: "0", metricType: "AverageValue" },
      horizontalPodAutoscalerConfig: AT_ONCE,
    },
    triggers:
      windows.length > 0
        ? windows.map((window, at) => cronTrigger(window, `w${at}`, 1))
        : [cronTrigger(PLACEHOLDER, PLACEHOLDER.name, 1)],
  };
}

/** No formula: KEDA takes the highest trigger, which already makes each window a floor. */
function onDemand(
  deployment: string,
  stored: Stored,
  { config, kedaNamespace }: Entry<"OnDemandConfig">,
  levels: readonly number[],
): Omit<ScaledObjectSpec, "scaleTargetRef"> {
  const idleSeconds = config.idleSeconds ?? KEDA_DEFAULT_SECONDS.idle;
  const requests = { scalerAddress: scalerAddress(kedaNamespace), interceptorRoute: objectNameFor(deployment) };
  return {
    cooldownPeriod: idleSeconds,
    initialCooldownPeriod: idleSeconds,
    idleReplicaCount: 0,
    advanced: { horizontalPodAutoscalerConfig: AT_ONCE },
    triggers: [
      ...windowsInForce(stored).map((window, at) =>
        cronTrigger(window, `w${at}`, metricFor(window.desiredReplicas, levels)),
      ),
      { type: "external-push", name: "requests", metadata: requests },
    ],
  };
}

/** With neither resource enabled, it holds the configured count. */
export function scaledObjectSpec(deployment: string, stored: Stored): ScaledObjectSpec {
  const levels = levelsIn(stored);
  const { OnDemandConfig: entry } = stored;
  return {
    scaleTargetRef: { name: deployment },
    pollingInterval: POLLING_SECONDS,
    minReplicaCount: levels[0] ?? 1,
    maxReplicaCount: levels.at(-1) ?? 1,
    ...(entry?.config.enabled ? onDemand(deployment, stored, entry, levels) : scheduled(stored, levels)),
  };
}

export function interceptorRouteSpec(
  namespace: string,
  deployment: string,
  config: OnDemandSettings,
  service: ServicePort,
): InterceptorRoute["spec"] {
  return {
    target: { service: service.name, port: service.port },
    rules: [{ hosts: ["*"], headers: [wakeHeader(namespace, deployment)] }],
    // Concurrency sees a long request, and the rate sees a short one.
    scalingMetric: {
      concurrency: { targetValue: NEVER_REACHED },
      requestRate: { targetValue: NEVER_REACHED, window: "15s", granularity: "1s" },
    },
    timeouts: { readiness: `${config.coldStartSeconds ?? KEDA_DEFAULT_SECONDS.coldStart}s` },
  };
}
