import type { V1ConfigMap, V1Namespace } from "@kubernetes/client-node";
import { request as send } from "undici";
import { gateway } from "../../../tools/cluster/gateway.js";
import { interceptorProxy } from "../../../tools/cluster/http-add-on.js";
import { host, ports } from "../../../tools/cluster/rig.js";
import { admin, ref } from "./admin.js";
import { eventually } from "./eventually.js";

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
 * Waits until no other namespace uses the interceptor, and reserves it until this namespace is deleted.
 * Traefik before 3.7.6 applies one route's backend filters to every route with that backend. Two tests at once would
 * get each other's wake header.
 */
export async function reserveInterceptor(namespace: string): Promise<void> {
  const reservation = ref("ConfigMap", interceptorProxy.namespace, "interceptor-reservation");
  await admin.apply(reservation);
  await eventually(async () => {
    const { metadata, data } = await admin.get<V1ConfigMap>(reservation);
    const holder = data?.namespace;
    if (holder) {
      const found = await admin.find<V1Namespace>(ref("Namespace", undefined, holder));
      if (found?.status?.phase === "Active") throw new Error(`Namespace ${holder} still uses the interceptor.`);
      // Its routes can outlive the test. Without the grant, the gateway ignores their backend.
      await admin.delete(ref("ReferenceGrant", interceptorProxy.namespace, holder));
    }
    // The resourceVersion makes this fail if another test was quicker.
    await admin.patch(reservation, { metadata: { resourceVersion: metadata?.resourceVersion }, data: { namespace } });
  }, 540);
}

/** Lets a namespace's routes send to the interceptor, by a ReferenceGrant in KEDA's namespace named after it. */
export async function allowInterceptor(namespace: string): Promise<void> {
  await reserveInterceptor(namespace);
  await admin.apply({
    ...ref("ReferenceGrant", interceptorProxy.namespace, namespace),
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
