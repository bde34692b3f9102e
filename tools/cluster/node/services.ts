// Simulates kube-proxy and the cluster's DNS.
import { randomInt } from "node:crypto";
import { connect, createServer, isIPv4, type Server, type Socket } from "node:net";
import { pipeline } from "node:stream";
import type { V1EndpointSlice, V1Service } from "@kubernetes/client-node";
import type { Api } from "../api.js";
import { serveDns } from "./dns.js";

interface Target {
  readonly host: string;
  readonly port: number;
}

export async function startServices(api: Api): Promise<void> {
  const listeners = new Map<string, Server>();
  let slices: ReadonlyMap<string, V1EndpointSlice> = new Map();
  let services: ReadonlyMap<string, V1Service> = new Map();
  slices = await api.mirror<V1EndpointSlice>({ apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice" }, listen);
  services = await api.mirror<V1Service>({ apiVersion: "v1", kind: "Service" }, listen);

  /**
   * Like kube-proxy, refuses connections to a port that has no ready endpoint. The interceptor can learn of a ready pod
   * first. It dials again after a refusal, but answers 502 if its connection is accepted and then reset.
   */
  function listen(): void {
    const wanted = new Map<string, () => Server>();
    for (const service of services.values()) {
      const address = clusterAddress(service);
      if (address === undefined) continue;
      for (const { name = "", port } of service.spec?.ports ?? []) {
        if (targetsOf(service, name).length === 0) continue;
        wanted.set(`${service.metadata?.uid}/${name}/${port}`, () =>
          createServer({ noDelay: true }, (client) => forward(client, targetsOf(service, name))).listen(port, address),
        );
      }
    }
    for (const [key, listener] of listeners) {
      if (wanted.has(key)) continue;
      listener.close();
      listeners.delete(key);
    }
    for (const [key, open] of wanted) if (!listeners.has(key)) listeners.set(key, open());
  }

  function targetsOf({ metadata }: V1Service, portName: string): Target[] {
    return [...slices.values()]
      .filter((slice) => slice.metadata?.namespace === metadata?.namespace)
      .filter((slice) => slice.metadata?.labels?.["kubernetes.io/service-name"] === metadata?.name)
      .flatMap((slice) => readyTargets(slice, portName));
  }

  await serveDns(([name, namespace, ...domain]) =>
    ["", "svc", "svc.cluster.local"].includes(domain.join("."))
      ? clusterAddress(services.get(`${namespace}/${name}`))
      : undefined,
  );
}

function forward(client: Socket, targets: readonly Target[]): void {
  pipeline(client, connect({ ...(targets[randomInt(targets.length)] as Target), noDelay: true }), client, () => {});
}

function clusterAddress(service: V1Service | undefined): string | undefined {
  const address = service?.spec?.clusterIP;
  return address && isIPv4(address) ? address : undefined;
}

function readyTargets(slice: V1EndpointSlice, portName: string): Target[] {
  const port = slice.ports?.find(({ name = "" }) => name === portName)?.port;
  if (port === undefined) return [];
  return (slice.endpoints ?? [])
    .filter(({ conditions }) => conditions?.ready)
    .flatMap(({ addresses }) => addresses.map((host) => ({ host, port })));
}
