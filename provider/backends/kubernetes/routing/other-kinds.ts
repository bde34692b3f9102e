// A routing target that is not a Deployment is judged by its Service. So the controller needs no permission for the
// target's kind, and no knowledge of that kind's status.

import type { Interceptor } from "../../../model/kinds.js";
import type { KubeObject, Resource, ScaledObject } from "../objects.js";
import { addOnNamespaceOf, interceptorFor, isManaged, isPausedObject, scales } from "../workload.js";
import type { TargetService } from "./http-route.js";

export interface EndpointSlice extends KubeObject {
  readonly endpoints?: readonly { readonly conditions?: { readonly ready?: boolean } }[] | null;
}

export const ENDPOINT_SLICES: Resource<EndpointSlice> = {
  apiVersion: "discovery.k8s.io/v1",
  kind: "EndpointSlice",
  plural: "endpointslices",
};

/** Undefined unless on-demand is enabled. */
export function otherKindInterceptor(
  workload: string,
  scaledObjects: readonly ScaledObject[],
): Interceptor | undefined {
  const managed = scaledObjects.find((object) => isManaged(object) && scales(object, workload));
  const kedaNamespace = managed && addOnNamespaceOf(managed);
  return kedaNamespace ? interceptorFor(managed.metadata.namespace, workload, kedaNamespace) : undefined;
}

export function isOtherKindHealthy(
  { deployment, service }: TargetService,
  scaledObjects: readonly ScaledObject[],
  slices: readonly EndpointSlice[],
): boolean {
  if (scaledObjects.some((object) => scales(object, deployment) && isPausedObject(object))) return false;
  if (otherKindInterceptor(deployment, scaledObjects)) return true;
  return slices
    .filter(({ metadata }) => metadata.labels?.["kubernetes.io/service-name"] === service)
    .some(({ endpoints }) => endpoints?.some(({ conditions }) => conditions?.ready !== false));
}
