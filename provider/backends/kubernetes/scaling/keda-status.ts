import { Fault } from "../../../core/diagnostic.js";
import { printable, quote } from "../../../core/text.js";
import type { ScaledObject } from "../objects.js";
import { isPausedObject } from "../workload.js";

/** Why KEDA says that it cannot follow a ScaledObject, if it does. */
export function kedaTrouble(object: ScaledObject): Fault | undefined {
  const { metadata, status } = object;
  const failing = status?.conditions?.find(
    (condition) => ["Ready", "HPAActive"].includes(condition.type) && condition.status === "False",
  );
  if (failing === undefined || isPausedObject(object)) return undefined;
  const reason = printable(failing.message ?? "").replace(/\.$/, "");
  return new Fault(
    "keda-trouble",
    `KEDA reports ${failing.type}=False on ScaledObject ${quote(metadata.name)}: ${reason}.`,
    `See \`kubectl describe -n ${metadata.namespace} scaledobject ${metadata.name}\`.`,
  );
}
