// What a namespace's objects say about the targets of an endpoint.
//
// A target that is not a Deployment is judged by its Service and its ScaledObject. So the controller needs no permission
// for the target's kind, and no knowledge of that kind's status.

import { isDeepStrictEqual } from "node:util";
import { Fault, hasCode } from "../../../core/diagnostic.js";
import type { Interceptor } from "../../../model/kinds.js";
import { KEDA_DEFAULT_SECONDS } from "../../../platforms/kubernetes/index.js";
import type { Freshness } from "../../backend.js";
import { PREFIX } from "../annotations.js";
import type { Cluster } from "../cluster.js";
import { isHeld, isZeroAccepted, mayHold } from "../hold.js";
import {
  DEPLOYMENTS,
  type KubeDeployment,
  type KubeObject,
  type Resource,
  SCALED_OBJECTS,
  type ScaledObject,
  SERVICES,
  type Service,
} from "../objects.js";
import {
  addOnNamespaceOf,
  interceptorFor,
  isManaged,
  isOtherKind,
  isPausedObject,
  scales,
  selects,
  serviceFor,
} from "../workload.js";
import type { TargetState } from "./choose.js";
import { type EndpointObject, isService, missingPort, podSelectorOf } from "./endpoint.js";
import type { Schedule } from "./format.js";
import { type Destination, isLocalService, type TargetService } from "./http-route.js";

interface EndpointSlice extends KubeObject {
  readonly endpoints?: readonly { readonly conditions?: { readonly ready?: boolean } }[] | null;
}

export const ENDPOINT_SLICES: Resource<EndpointSlice> = {
  apiVersion: "discovery.k8s.io/v1",
  kind: "EndpointSlice",
  plural: "endpointslices",
};

/** The label by which an EndpointSlice names its Service. */
export const SERVICE_NAME = "kubernetes.io/service-name";

export function isSliceReady({ endpoints }: EndpointSlice): boolean {
  return endpoints?.some(({ conditions }) => conditions?.ready !== false) ?? false;
}

/** The objects of an endpoint's namespace that decide where its traffic can go. */
export interface NamespaceObjects {
  readonly deployments: readonly KubeDeployment[];
  readonly scaledObjects: readonly ScaledObject[];
  readonly services: readonly Service[];
  /** Listed only when traffic may move. */
  readonly endpointSlices?: readonly EndpointSlice[];
  /** Workloads of other kinds. Only the provider reads them, to find their Services. */
  readonly otherKinds?: readonly KubeDeployment[];
}

/** Without the permission, a Deployment is judged by its own status. Another kind cannot be. */
function listEndpointSlices(
  api: Pick<Cluster, "list">,
  namespace: string,
  targets: readonly string[],
  options?: Freshness,
) {
  return api.list(ENDPOINT_SLICES, namespace, options).catch((error: unknown) => {
    if (hasCode(error, "forbidden") && !targets.some(isOtherKind)) return undefined;
    throw error;
  });
}

/** `targets` are the workloads whose state will be asked for. */
export async function listNamespaceObjects(
  api: Pick<Cluster, "list">,
  namespace: string,
  options?: Freshness,
  targets: readonly string[] = [],
): Promise<NamespaceObjects> {
  const [deployments, scaledObjects, services, endpointSlices] = await Promise.all([
    api.list(DEPLOYMENTS, namespace, options),
    api.list(SCALED_OBJECTS, namespace, options),
    api.list(SERVICES, namespace, options),
    targets.length > 0 ? listEndpointSlices(api, namespace, targets, options) : undefined,
  ]);
  return { deployments, scaledObjects, services, endpointSlices };
}

function named<T extends KubeObject>(list: readonly T[], name: string): T | undefined {
  return list.find(({ metadata }) => metadata.name === name);
}

export function findWorkload(
  { deployments, otherKinds = [] }: NamespaceObjects,
  name: string,
): KubeDeployment | undefined {
  return named(isOtherKind(name) ? otherKinds : deployments, name);
}

export function findService({ services }: NamespaceObjects, name: string): Service | undefined {
  return named(services, name);
}

/** mlsched's ScaledObject for a workload. */
export function findScaledObject({ scaledObjects }: NamespaceObjects, name: string): ScaledObject | undefined {
  return scaledObjects.find((object) => scales(object, name) && isManaged(object));
}

/** Undefined unless on-demand is enabled. A ScaledObject that has outlived its Deployment does not count. */
export function findInterceptor(objects: NamespaceObjects, name: string): Interceptor | undefined {
  if (!isOtherKind(name) && !findWorkload(objects, name)) return undefined;
  const managed = findScaledObject(objects, name);
  const kedaNamespace = managed && addOnNamespaceOf(managed);
  return kedaNamespace ? interceptorFor(managed.metadata.namespace, name, kedaNamespace) : undefined;
}

/** It reads one field of any version of the entry, so that a newer scaling format does not stop a running controller. */
export function coldStartSecondsOf(objects: NamespaceObjects, name: string): number {
  const entry = findScaledObject(objects, name)?.metadata.annotations?.[`${PREFIX}on-demand-config`] ?? "";
  return Number(/"coldStartSeconds":(\d+)/.exec(entry)?.[1] ?? KEDA_DEFAULT_SECONDS.coldStart);
}

function hasReadyEndpoint({ endpointSlices = [] }: NamespaceObjects, service: string): boolean {
  return endpointSlices.some((slice) => slice.metadata.labels?.[SERVICE_NAME] === service && isSliceReady(slice));
}

/** A gateway sends requests only to a Service's endpoints, and Kubernetes may add a ready pod to them seconds late. */
function lacksEndpoints(objects: NamespaceObjects, service: string): boolean {
  const { selector, type } = findService(objects, service)?.spec ?? {};
  return Boolean(objects.endpointSlices && selector) && type !== "ExternalName" && !hasReadyEndpoint(objects, service);
}

/** Undefined when the workload is gone. A target of another kind exists for as long as its Service does. */
export function podsOf(
  endpoint: EndpointObject,
  { deployment, service }: TargetService,
  objects: NamespaceObjects,
): { readonly wanted: boolean; readonly ready: boolean } | undefined {
  if (!isOtherKind(deployment)) {
    const found = findWorkload(objects, deployment);
    if (!found || found.metadata.deletionTimestamp) return undefined;
    const wanted = found.spec.replicas !== 0;
    // A Service that is the endpoint selects the pods itself.
    const isReached = isService(endpoint) || !lacksEndpoints(objects, service);
    return { wanted, ready: wanted && (found.status?.availableReplicas ?? 0) > 0 && isReached };
  }
  const managed = findScaledObject(objects, deployment);
  const isActive = managed?.status?.conditions?.some(({ type, status }) => type === "Active" && status === "True");
  return { wanted: !managed || Boolean(isActive), ready: hasReadyEndpoint(objects, service) };
}

/** The target's Service, if only its lack of endpoints keeps the target from being ready. */
export function emptyServiceOf(
  endpoint: EndpointObject,
  { backends }: Schedule,
  objects: NamespaceObjects,
  name: string,
): string | undefined {
  const backend = backends.find(({ deployment }) => deployment === name);
  if (!backend || podsOf(endpoint, backend, objects)?.ready) return undefined;
  return podsOf(endpoint, backend, { ...objects, endpointSlices: undefined })?.ready ? backend.service : undefined;
}

/** A port that no target serves fails wherever the traffic goes. So it counts only if the endpoint has no other. */
function servesEndpoint(endpoint: Service, target: string, { backends }: Schedule, objects: NamespaceObjects): boolean {
  const serves = (name: string, ports: Service["spec"]["ports"]) =>
    missingPort({ ...endpoint, spec: { ports } }, findWorkload(objects, name), objects.services) === undefined;
  if (serves(target, endpoint.spec.ports)) return true;
  const existing = backends.filter(({ deployment }) => isOtherKind(deployment) || findWorkload(objects, deployment));
  const served = endpoint.spec.ports?.filter((port) => existing.some(({ deployment }) => serves(deployment, [port])));
  return Boolean(served?.length) && serves(target, served);
}

function isReachable(
  endpoint: EndpointObject,
  schedule: Schedule,
  backend: TargetService,
  objects: NamespaceObjects,
): boolean {
  const service = findService(objects, backend.service);
  if (!service || service.metadata.deletionTimestamp) return false;
  if (isService(endpoint)) return servesEndpoint(endpoint, backend.deployment, schedule, objects);
  return service.spec.ports?.some(({ port }) => port === backend.port) ?? false;
}

export function goesToZero({ spec }: ScaledObject): boolean {
  return (spec.idleReplicaCount ?? spec.minReplicaCount ?? 0) === 0;
}

function isAboutToStop(object: ScaledObject): boolean {
  const isIdle = object.status?.conditions?.some(({ type, status }) => type === "Active" && status === "False");
  return Boolean(isIdle) && goesToZero(object) && mayHold(object) && !isHeld(object);
}

export function targetState(
  endpoint: EndpointObject,
  schedule: Schedule,
  objects: NamespaceObjects,
  name: string,
): TargetState {
  const { backends, acceptsZero, onlyOverride } = schedule;
  const backend = backends.find(({ deployment }) => deployment === name);
  const pods =
    backend && isReachable(endpoint, schedule, backend, objects) ? podsOf(endpoint, backend, objects) : undefined;
  if (!pods) return "gone";
  const isPaused = objects.scaledObjects.some((object) => scales(object, name) && isPausedObject(object));
  const managed = findScaledObject(objects, name);
  if (pods.ready && isPaused) return "paused";
  if (pods.ready) return acceptsZero === false && managed && isAboutToStop(managed) ? "stopping" : "running";
  if (isPaused) return "stopped";
  // A selector cannot lead to the interceptor.
  if (!isService(endpoint) && findInterceptor(objects, name)) return pods.wanted ? "waking" : "asleep";
  if (pods.wanted) return "starting";
  // The acceptance is about a schedule's outages, so it ends with that schedule.
  return !onlyOverride && (acceptsZero || (managed && isZeroAccepted(managed))) ? "off" : "stopped";
}

/** Whether a destination that is not a target can serve. Only a Service that selects Deployments can be judged. */
export function destinationState(
  { backendRefs, selector }: Destination,
  namespace: string,
  objects: NamespaceObjects,
): "running" | "down" | "unknown" {
  const behind = (spec: Service["spec"]) => {
    const selected = objects.deployments.filter((deployment) => selects({ spec }, deployment));
    if (selected.length === 0) return "unknown";
    return selected.some(({ spec, status }) => spec.replicas !== 0 && status?.availableReplicas) ? "running" : "down";
  };
  if (selector) return behind({ selector });
  const states = backendRefs
    .filter(({ weight }) => weight !== 0)
    .map((ref) => {
      if (!isLocalService(ref, namespace)) return "unknown";
      const spec = findService(objects, ref.name)?.spec;
      const state = spec?.ports?.some(({ port }) => port === ref.port) ? behind(spec) : "down";
      return state === "running" && lacksEndpoints(objects, ref.name) ? "down" : state;
    });
  return states.includes("running") ? "running" : states.includes("unknown") ? "unknown" : "down";
}

/** The backend on a port, with the port's name if it has one. */
export function backendOn(deployment: string, { metadata, spec }: Service, port: number): TargetService {
  const portName = spec.ports?.find((each) => each.port === port)?.name;
  return { deployment, service: metadata.name, port, ...(portName && { portName }) };
}

/** The backend as it is now, after a release has changed its port, its Service or the labels of its pods. */
function followed(endpoint: EndpointObject, schedule: Schedule, stored: TargetService, objects: NamespaceObjects) {
  const [workload, service] = [findWorkload(objects, stored.deployment), findService(objects, stored.service)];
  if (isService(endpoint)) {
    const selector =
      stored.service === endpoint.metadata.name ? workload && podSelectorOf(workload) : service?.spec.selector;
    return selector ? { ...stored, selector } : stored;
  }
  if (!service) {
    const found = workload && serviceFor(workload, objects.services, schedule.services);
    const isFree = found && !(found instanceof Fault) && !schedule.backends.some((each) => each.service === found.name);
    return isFree ? backendOn(stored.deployment, findService(objects, found.name) as Service, found.port) : stored;
  }
  const ports = (service.spec.ports ?? []).filter(({ protocol = "TCP" }) => protocol === "TCP");
  if (ports.some(({ port }) => port === stored.port)) return stored;
  const refs = endpoint.spec.rules?.flatMap(({ backendRefs = [] }) => backendRefs) ?? [];
  const found =
    ports.find(({ name }) => name && name === stored.portName) ??
    (ports.length === 1
      ? ports[0]
      : ports.find(({ port }) => refs.some((ref) => ref.name === stored.service && ref.port === port)));
  return found ? backendOn(stored.deployment, service, found.port) : stored;
}

/** The same schedule if no backend has changed. */
export function withPresentBackends(endpoint: EndpointObject, schedule: Schedule, objects: NamespaceObjects): Schedule {
  const backends = schedule.backends.map((stored) => followed(endpoint, schedule, stored, objects));
  return isDeepStrictEqual(backends, schedule.backends) ? schedule : { ...schedule, backends };
}
