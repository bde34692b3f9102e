// KEDA's formula gets a trigger's bare metric. To turn that into replicas, mlsched must know the trigger's threshold,
// which each type keeps under its own key. Stored objects are generated from this table, so it may only grow.

import { Fault } from "../core/diagnostic.js";
import { capitalized, quote } from "../core/text.js";
import type { AutoscalingTrigger } from "../model/autoscaling.js";

/** The types that use each key. */
const TYPES_BY_KEY: Readonly<Record<string, readonly string[]>> = {
  threshold: ["prometheus", "azure-log-analytics", "dynatrace", "graphite", "loki", "new-relic"],
  targetValue: ["metrics-api", "azure-monitor", "azure-app-insights", "gcp-stackdriver", "elasticsearch"],
  targetMetricValue: ["aws-cloudwatch"],
  queueLength: ["aws-sqs-queue", "azure-queue"],
  messageCount: ["azure-servicebus"],
  lagThreshold: ["kafka", "apache-kafka", "nats-jetstream"],
  listLength: ["redis", "redis-cluster", "redis-sentinel"],
  value: ["gcp-pubsub", "kubernetes-workload", "rabbitmq"],
  targetQueryValue: ["postgresql"],
};

export interface Thresholds {
  /** The metric's value that one replica should carry. */
  readonly perReplica: number;
  /** The deployment leaves zero when the metric is above this. */
  readonly activation: number;
}

const unsupported = (problem: string, fix: string): Fault => new Fault("trigger-not-supported", problem, fix);

const numberIn = (text = ""): number => (/^\d{1,15}(\.\d{1,6})?$/.test(text.trim()) ? Number(text) : Number.NaN);

export function thresholdsOf({ type, metadata, metricType = "AverageValue" }: AutoscalingTrigger): Thresholds | Fault {
  const key = Object.keys(TYPES_BY_KEY).find((each) => TYPES_BY_KEY[each]?.includes(type));
  if (key === undefined) {
    return unsupported(
      `mlsched cannot put a trigger of the type ${quote(type)} in a formula.`,
      `Use one of these types: ${Object.values(TYPES_BY_KEY).flat().sort().join(", ")}.`,
    );
  }
  if (metricType !== "AverageValue") {
    return unsupported(
      `A formula cannot use a metric of the type ${quote(metricType)}.`,
      "Use a metric that is a total over all replicas, such as a queue's length, with the type AverageValue.",
    );
  }
  const activationKey = `activation${capitalized(key)}`;
  const [perReplica, activation] = [numberIn(metadata[key]), numberIn(metadata[activationKey] || "0")];
  if (perReplica > 0 && activation >= 0) return { perReplica, activation };
  const [bad, wanted] = perReplica > 0 ? [activationKey, "0 or more"] : [key, "above 0"];
  return unsupported(
    `It needs a number for the trigger's ${bad}.`,
    `In the metadata, set ${bad} to a number ${wanted}.`,
  );
}
