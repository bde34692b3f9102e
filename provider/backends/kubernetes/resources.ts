import { Fault } from "../../core/diagnostic.js";
import { quote } from "../../core/text.js";
import type { Autoscaler, InterceptorRoute, KubeDeployment, KubeObject, ScaledObject, Service } from "./objects.js";

/** A project that adds kinds to a cluster. */
export interface Extension {
  readonly name: string;
  /** The oldest release that works. */
  readonly oldest: string;
}

/** A kind of namespaced object, whose JSON is a `T`. */
export interface Resource<T extends KubeObject = KubeObject> {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  /** Absent for the kinds that every cluster has. */
  readonly extension?: Extension;
  /** Never set: it carries the type. */
  readonly object?: T;
}

const KEDA: Extension = { name: "KEDA", oldest: "2.20" };
const HTTP_ADD_ON: Extension = { name: "KEDA's HTTP add-on", oldest: "0.15" };
export const GATEWAY_API: Extension = { name: "Gateway API", oldest: "1.0" };

export const DEPLOYMENTS: Resource<KubeDeployment> = {
  apiVersion: "apps/v1",
  kind: "Deployment",
  plural: "deployments",
};

export const SERVICES: Resource<Service> = { apiVersion: "v1", kind: "Service", plural: "services" };

export const AUTOSCALERS: Resource<Autoscaler> = {
  apiVersion: "autoscaling/v2",
  kind: "HorizontalPodAutoscaler",
  plural: "horizontalpodautoscalers",
};

export const SCALED_OBJECTS: Resource<ScaledObject> = {
  apiVersion: "keda.sh/v1alpha1",
  kind: "ScaledObject",
  plural: "scaledobjects",
  extension: KEDA,
};

export const INTERCEPTOR_ROUTES: Resource<InterceptorRoute> = {
  apiVersion: "http.keda.sh/v1beta1",
  kind: "InterceptorRoute",
  plural: "interceptorroutes",
  extension: HTTP_ADD_ON,
};

/** Empty for the core group. */
export function groupOf({ apiVersion }: Resource): string {
  return apiVersion.includes("/") ? (apiVersion.split("/")[0] ?? "") : "";
}

/** The path of a namespace's collection, or of one object in it. */
export function pathOf(resource: Resource, namespace: string, name?: string): string {
  const steps = ["namespaces", namespace, resource.plural, ...(name === undefined ? [] : [name])];
  return `/${groupOf(resource) ? "apis" : "api"}/${resource.apiVersion}/${steps.map(encodeURIComponent).join("/")}`;
}

/** The id by which the rest of the program knows an object. */
export function idOf({ plural }: Resource, namespace: string, name: string): string {
  return `namespaces/${namespace}/${plural}/${name}`;
}

/** Of the id of an object or a namespace. */
export function namespaceOf(id: string): string {
  return id.split("/")[1] ?? "";
}

export function namespaceFault(name: string): Fault | undefined {
  if (/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/.test(name)) return undefined;
  const fix = "Write at most 63 lower-case letters, digits and hyphens.";
  return new Fault("unknown-scope", `No namespace can be named ${quote(name)}.`, fix);
}
