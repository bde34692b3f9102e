// The checks of a schedule's floors, ceilings and triggers that need no cluster.

import { type Diagnostic, errorAt, Fault, type Message, type Path } from "../../core/diagnostic.js";
import { capitalized, quote } from "../../core/text.js";
import {
  type Autoscaling,
  type AutoscalingTrigger,
  isSurelyCredential,
  measuresPods,
} from "../../model/autoscaling.js";
import type { PartialSpec, PartialWindow, PartlyKnown } from "../../model/spec.js";

// KEDA's formula gets a trigger's bare metric. To turn that into replicas, mlsched must know the trigger's threshold,
// which each type keeps under its own key. Stored objects are generated from this table, so it may only grow.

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

/** The windows and the exceptions, each with its path. */
export function boundsIn({ windows = [], exceptions = [] }: PartialSpec): (PartialWindow & { path: Path })[] {
  return [
    ...windows.map((window, index) => ({ ...window, path: ["windows", index] })),
    ...exceptions.map((exception, index) => ({ ...exception, path: ["exceptions", index] })),
  ];
}

function underFloor(path: Path, value: number, floor: number, ceiling: number, fix: Message): Diagnostic[] {
  if (ceiling >= floor) return [];
  const problem = `The ceiling of ${ceiling} is below the floor of ${floor}.`;
  return [errorAt(path, value, new Fault("ceiling-under-floor", problem, fix))];
}

function checkCeilings({ known, unknown }: PartlyKnown, { maxReplicas: shared }: Autoscaling): Diagnostic[] {
  const floor = unknown.includes("defaultReplicas") ? 0 : (known.defaultReplicas ?? known.replicas ?? 0);
  const ofDefault = underFloor(
    ["autoscaling", "maxReplicas"],
    shared,
    floor,
    shared,
    ({ input }) => `Write ${floor} or more, or lower ${input(known.defaultReplicas ? "defaultReplicas" : "replicas")}.`,
  );
  const ofBounds = boundsIn(known).flatMap(({ path, desiredReplicas: count = 0, maxReplicas: own }) => {
    if (own !== undefined) return underFloor([...path, "maxReplicas"], own, count, own, `Write ${count} or more.`);
    // Its own ceiling may be among the values that are not known.
    if (unknown.includes(path[0] as "windows" | "exceptions")) return [];
    const fix: Message = ({ code, input }) =>
      `Add ${code({ maxReplicas: count })} or more here, or raise the ceiling in ${input("autoscaling")}.`;
    return underFloor([...path, "desiredReplicas"], count, count, shared, fix);
  });
  return [...ofDefault, ...ofBounds];
}

/** The HPA reads `cpu` and `memory` itself, and it has one maximum. A ceiling of 0 works, because KEDA applies it. */
function checkPodTriggers(known: PartialSpec, { triggers, maxReplicas: shared }: Autoscaling): Diagnostic[] {
  if (!triggers.some(measuresPods)) return [];
  const own = boundsIn(known).filter(({ maxReplicas }) => maxReplicas);
  const only = shared || own[0]?.maxReplicas;
  const fault = new Fault(
    "trigger-not-supported",
    `With a cpu or memory trigger, the ceiling cannot change by the clock. It is ${only} at other times.`,
    `Write ${only}, or scale by another metric, such as a queue's length.`,
  );
  return own
    .filter(({ maxReplicas }) => maxReplicas !== only)
    .map(({ path, maxReplicas }) => errorAt([...path, "maxReplicas"], maxReplicas, fault));
}

function checkTriggers({ triggers }: Autoscaling): Diagnostic[] {
  const path = ["autoscaling", "triggers"];
  return triggers.flatMap(({ type, name, metricType }, index) => {
    const at = (key: string, value: unknown, code: string, problem: string, fix: Message): Diagnostic =>
      errorAt([...path, index, key], value, new Fault(code, problem, fix));
    if (type === "external-push") {
      const fix: Message = (t) =>
        `To wake on a request, use ${t.resource("OnDemandConfig")}. Otherwise write "external".`;
      return at("type", type, "trigger-not-supported", "mlsched reserves this type for on-demand.", fix);
    }
    if (name !== undefined && triggers.slice(0, index).some((other) => other.name === name)) {
      return at("name", name, "duplicate-name", "An earlier trigger has this name.", "Give each trigger its own name.");
    }
    const allowed = ["AverageValue", measuresPods({ type }) ? "Utilization" : "Value"];
    if (metricType === undefined ? !measuresPods({ type }) : allowed.includes(metricType)) return [];
    const problem = metricType
      ? "KEDA has no such metric type for this trigger."
      : `A ${type} trigger needs this input.`;
    const code = metricType ? "trigger-not-supported" : "missing";
    return at("metricType", metricType, code, problem, `Write "${allowed[1]}" or "${allowed[0]}".`);
  });
}

function checkCredentials({ triggers }: Autoscaling): Diagnostic[] {
  const fault = new Fault(
    "exposed-credential",
    "This is a credential. Everyone who can read the ScaledObject or its HPA would see it.",
    ({ input }) => `Move it to a TriggerAuthentication, and name that in ${input("authenticationRef")}.`,
  );
  return triggers.flatMap(({ metadata }, index) =>
    Object.entries(metadata)
      .filter(([key, value]) => isSurelyCredential(key, value))
      .map(([key]) => errorAt(["autoscaling", "triggers", index, "metadata", key], undefined, fault)),
  );
}

export function checkAutoscaling(parsed: PartlyKnown): Diagnostic[] {
  const { known, unknown } = parsed;
  const { autoscaling } = known;
  if (autoscaling) {
    return [
      ...checkTriggers(autoscaling),
      ...checkCredentials(autoscaling),
      ...checkCeilings(parsed, autoscaling),
      ...checkPodTriggers(known, autoscaling),
    ];
  }
  const fault = new Fault(
    "needs-autoscaling",
    "Without autoscaling, the count never rises above the floor, so a ceiling has no effect.",
    ({ input }) => `Add ${input("autoscaling")} to the schedule, or remove this input.`,
  );
  if (unknown.includes("autoscaling")) return [];
  return boundsIn(known)
    .filter(({ maxReplicas }) => maxReplicas !== undefined)
    .map(({ path, maxReplicas }) => errorAt([...path, "maxReplicas"], maxReplicas, fault));
}
