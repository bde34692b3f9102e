import { type Diagnostic, Fault, warningAt } from "../../../core/diagnostic.js";
import type { Change } from "../../backend.js";
import type { ScaledObject } from "../objects.js";
import { kedaTrouble } from "./keda-status.js";
import { handEditsOf } from "./scaled-object.js";
import { configuredReplicas, type ScalingKind, storedOn } from "./stored.js";

function disagreement<K extends ScalingKind>(kind: K, { desired }: Change<K>, object: ScaledObject): Diagnostic[] {
  const otherKind = kind === "DeploymentSchedule" ? "OnDemandConfig" : "DeploymentSchedule";
  const stored = storedOn(object);
  const theirs = stored[otherKind]?.config.replicas;
  if (theirs === undefined || theirs === desired.replicas) return [];
  const applies = configuredReplicas({ ...stored, [kind]: { config: desired } });
  const problem = `The ${otherKind} of this deployment has replicas: ${theirs}. While they differ, ${applies} applies.`;
  const fault = new Fault("replicas-disagree", problem, "Give both the same count, unless this run already does.");
  return [warningAt(["replicas"], desired.replicas, fault)];
}

/** An existing resource shows hand edits as its own drift. A new one would undo them unseen. */
function undoing<K extends ScalingKind>({ current }: Change<K>, object: ScaledObject): Diagnostic[] {
  const edits = current.exists ? [] : handEditsOf({ deployment: current.parent.name }, object);
  if (edits.length === 0) return [];
  const problem = `This write undoes hand edits to the object that it shares: ${edits.join("; ")}.`;
  return [warningAt([], undefined, new Fault("undoes-hand-edits", problem, "Copy any that you want into the code."))];
}

/** What a user should know before changing a ScaledObject that exists. None of it stops the write. */
export function cautions<K extends ScalingKind>(kind: K, change: Change<K>, object: ScaledObject): Diagnostic[] {
  const trouble = kedaTrouble(object);
  return [
    ...disagreement(kind, change, object),
    ...undoing(change, object),
    ...(trouble ? [warningAt([], undefined, trouble)] : []),
  ];
}
