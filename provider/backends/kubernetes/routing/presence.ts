import { Fault } from "../../../core/diagnostic.js";
import { quote } from "../../../core/text.js";
import type { KubeDeployment } from "../objects.js";

export const CONTROLLER = "mlsched-controller";
/** Finds the controller whatever prefix a tool has put on its name. */
export const NAME_LABEL = "app.kubernetes.io/name";

/** Why nothing will move this namespace's routes at a window's edge, if nothing will. */
export function controllerFault(namespace: string, deployments: readonly KubeDeployment[]): Fault | undefined {
  const controllers = deployments.filter(({ metadata }) => metadata.labels?.[NAME_LABEL] === CONTROLLER);
  if (controllers.some(({ status }) => status?.availableReplicas)) return undefined;
  const effect = "so traffic will not move when a window opens or closes.";
  if (controllers[0]) {
    return new Fault(
      "controller-down",
      `The endpoint controller of namespace ${quote(namespace)} has no available pod, ${effect}`,
      `See why with \`kubectl describe -n ${namespace} pod -l ${NAME_LABEL}=${CONTROLLER}\`, and in its log.`,
    );
  }
  return new Fault(
    "no-controller",
    `Namespace ${quote(namespace)} has no endpoint controller, ${effect}`,
    `Add an EndpointController from mlsched/kubernetes, or apply \`mlsched controller manifest --namespace ${namespace}\`.`,
  );
}
