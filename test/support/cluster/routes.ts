import { request as send } from "undici";
import { gateway } from "../../../tools/cluster/gateway.js";
import { exposeHttpAddOn, interceptorProxy } from "../../../tools/cluster/http-add-on.js";
import { host, ports } from "../../../tools/cluster/rig.js";
import { admin, freshNamespace, ref } from "./admin.js";

/** The gateway's response. The optional fields are there when a pod answered. */
interface Answer {
  status: number;
  text: string;
  namespace?: string;
  deployment?: string;
  pod?: string;
  /** The path and the headers as the pod received them. */
  path?: string;
  headers?: Record<string, string>;
}

/**
 * Creates an HTTPRoute on the Gateway, to a workload's Service or with the given rules, and returns its hostname.
 * The gateway takes a moment to serve it.
 */
export async function createRoute(
  namespace: string,
  name: string,
  to: string | object[],
  api = admin,
): Promise<string> {
  const hostname = `${name}.${namespace}.test`;
  const rules = typeof to === "string" ? [{ backendRefs: [{ name: to, port: 80 }] }] : to;
  await api.apply({
    ...ref("HTTPRoute", namespace, name),
    spec: { parentRefs: [gateway], hostnames: [hostname], rules },
  });
  return hostname;
}

/**
 * Gives a namespace its own Services in front of the HTTP add-on, and returns the value for `kedaNamespace`. A route with
 * the wake header on its backend needs this: Traefik 3.7.0 to 3.7.5 applies one route's backend filters to every route
 * with that backend, so the route would take the requests of other tests.
 */
export async function ownInterceptor(namespace: string): Promise<string> {
  const kedaNamespace = await freshNamespace("add-on");
  await exposeHttpAddOn(admin, kedaNamespace);
  await allowInterceptor(namespace, kedaNamespace);
  return kedaNamespace;
}

/** Lets a namespace's routes send to the interceptor, by a ReferenceGrant in KEDA's namespace named after it. */
export async function allowInterceptor(namespace: string, kedaNamespace = interceptorProxy.namespace): Promise<void> {
  await admin.apply({
    ...ref("ReferenceGrant", kedaNamespace, namespace),
    spec: {
      from: [{ group: "gateway.networking.k8s.io", kind: "HTTPRoute", namespace }],
      to: [{ group: "", kind: "Service", name: interceptorProxy.name }],
    },
  });
}

/** Sends a GET through the gateway, on a kept-alive connection. With `?seconds=N` a pod takes that long to answer. */
export async function request(hostname: string, path = "/", headers: Record<string, string> = {}): Promise<Answer> {
  const response = await send(`http://${host}:${ports.gateway}${path}`, { headers: { ...headers, host: hostname } });
  const text = await response.body.text();
  const fromPod = response.headers["content-type"] === "application/json";
  return { status: response.statusCode, text, ...(fromPod ? JSON.parse(text) : {}) };
}
