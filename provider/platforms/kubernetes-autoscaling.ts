// The checks of a schedule's floors, ceilings and triggers that need no cluster.

import { type Diagnostic, errorAt, Fault, type Message, type Path } from "../core/diagnostic.js";
import { type Autoscaling, measuresPods } from "../model/autoscaling.js";
import type { PartialSpec, PartialWindow, PartlyKnown } from "../model/spec.js";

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

export function checkAutoscaling(parsed: PartlyKnown): Diagnostic[] {
  const { known, unknown } = parsed;
  const { autoscaling } = known;
  if (autoscaling) {
    return [
      ...checkTriggers(autoscaling),
      ...checkCeilings(parsed, autoscaling),
      ...checkPodTriggers(known, autoscaling),
    ];
  }
  const fault = new Fault(
    "needs-autoscaling",
    "Without autoscaling, the count never rises above the floor, so a ceiling has no effect.",
    ({ input }) => `Add ${input("autoscaling")} to the schedule, or remove this input.`,
  );
  return unknown.includes("autoscaling") ? [] : refuseCeilings(known, fault);
}

export function refuseCeilings(known: PartialSpec, fault: Fault): Diagnostic[] {
  return boundsIn(known)
    .filter(({ maxReplicas }) => maxReplicas !== undefined)
    .map(({ path, maxReplicas }) => errorAt([...path, "maxReplicas"], maxReplicas, fault));
}
