import { Fault } from "../../../core/diagnostic.js";
import { quote } from "../../../core/text.js";
import type { Freshness } from "../../backend.js";
import type { KubeObject } from "../objects.js";
import { AUTOSCALERS, type Resource, SCALED_OBJECTS } from "../resources.js";
import { isOurs, objectNameFor, scales } from "../workload.js";
import type { Site } from "./site.js";

export function nameTaken({ kind }: Resource, { metadata }: KubeObject): Fault {
  const problem = `The ${kind} for this deployment would be named ${quote(metadata.name)}, and one that mlsched did not make has that name.`;
  return new Fault("name-taken", problem, "Rename or delete that one.");
}

function rival({ kind }: Resource, { metadata }: KubeObject, deployment: string): Fault {
  return new Fault(
    "other-autoscaler",
    `The ${kind} ${quote(metadata.name)} already scales the deployment ${quote(deployment)}, and with two autoscalers neither works.`,
    "Delete it, or leave this deployment to it.",
  );
}

/** Other people's objects that stand in the way. KEDA's webhook also looks for them, but it may be absent or down. */
export async function rivalsOf({ cluster, namespace, deployment }: Site, options?: Freshness): Promise<Fault[]> {
  const [scaledObjects, autoscalers] = await Promise.all([
    cluster.list(SCALED_OBJECTS, namespace, options),
    cluster.list(AUTOSCALERS, namespace, options),
  ]);
  const isStaying = ({ metadata }: KubeObject): boolean => !metadata.deletionTimestamp;
  const hasOurName = ({ metadata }: KubeObject): boolean => metadata.name === objectNameFor(deployment);
  const isKedas = ({ metadata }: KubeObject): boolean =>
    (metadata.ownerReferences ?? []).some(({ kind }) => kind === SCALED_OBJECTS.kind);
  return [
    ...scaledObjects
      .filter((object) => isStaying(object) && !(hasOurName(object) && isOurs(object)))
      .flatMap((object) => {
        if (scales(object, deployment)) return rival(SCALED_OBJECTS, object, deployment);
        return hasOurName(object) ? nameTaken(SCALED_OBJECTS, object) : [];
      }),
    ...autoscalers
      .filter((autoscaler) => isStaying(autoscaler) && !isKedas(autoscaler) && scales(autoscaler, deployment))
      .map((autoscaler) => rival(AUTOSCALERS, autoscaler, deployment)),
  ];
}
