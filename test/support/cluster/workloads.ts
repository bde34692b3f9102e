import { readFileSync } from "node:fs";
import type { V1Deployment, V1EndpointSlice, V1Pod } from "@kubernetes/client-node";
import { expect } from "vitest";
import { behaviour } from "../../../tools/cluster/node/model-server.js";
import { podLogFile } from "../../../tools/cluster/node/node-container.js";
import { admin, ref } from "./admin.js";
import { eventually } from "./eventually.js";

interface WorkloadOptions {
  replicas?: number;
  /** False keeps its pods unready until `setReady`. */
  ready?: boolean;
  startupSeconds?: number;
  /** False leaves the Service out. */
  service?: boolean;
  /** A bare API server's client. Nothing runs there, so nothing is waited for. */
  api?: typeof admin;
}

/** Creates a Deployment labelled `app: name` and a Service of the same name on port 80, and waits for its pods. */
export async function createWorkload(namespace: string, name: string, options: WorkloadOptions = {}): Promise<void> {
  const { replicas = 1, ready = true, startupSeconds = 0, service = true, api = admin } = options;
  const labels = { app: name };
  const annotations = { [behaviour.ready]: `${ready}`, [behaviour.startupSeconds]: `${startupSeconds}` };
  const container = { name: "model", image: "model-server", ports: [{ name: "http", containerPort: 8080 }] };
  await api.apply({
    ...ref("Deployment"),
    metadata: { namespace, name, labels, annotations },
    spec: {
      replicas,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [container] } },
    },
  });
  if (service) {
    const spec = { selector: labels, ports: [{ name: "http", port: 80, targetPort: "http" }] };
    await api.apply({ ...ref("Service", namespace, name), spec });
  }
  if (!ready || api !== admin) return;
  await eventually(async () => {
    expect((await replicasOf(namespace, name)).ready).toBe(replicas);
    if (service) await expectEndpoints(namespace, name, replicas > 0);
  });
}

/** Makes all of a workload's pods ready or unready, and waits until its Deployment and its Service say so. */
export async function setReady(namespace: string, name: string, ready: boolean): Promise<void> {
  const annotations = { [behaviour.ready]: `${ready}` };
  await admin.patch(ref("Deployment", namespace, name), { metadata: { annotations } });
  await eventually(async () => {
    const replicas = await replicasOf(namespace, name);
    expect(replicas.ready).toBe(ready ? replicas.desired : 0);
    await expectEndpoints(namespace, name, replicas.ready > 0);
  });
}

/** While it is false, the workload's new pods stay Pending. */
export async function setSchedulable(namespace: string, name: string, schedulable: boolean): Promise<void> {
  const annotations = { [behaviour.schedulable]: `${schedulable}` };
  await admin.patch(ref("Deployment", namespace, name), { metadata: { annotations } });
}

export async function replicasOf(namespace: string, name: string): Promise<{ desired: number; ready: number }> {
  const { spec, status } = await admin.get<V1Deployment>(ref("Deployment", namespace, name));
  return { desired: spec!.replicas!, ready: status?.readyReplicas ?? 0 };
}

async function endpointsOf(namespace: string, service: string) {
  const selector = `kubernetes.io/service-name=${service}`;
  const slices = await admin.list<V1EndpointSlice>(ref("EndpointSlice", namespace), selector);
  return slices.flatMap(({ endpoints }) => endpoints ?? []);
}

/** A Service's endpoints can be seconds behind its Deployment. */
async function expectEndpoints(namespace: string, service: string, isReady: boolean): Promise<void> {
  const endpoints = await endpointsOf(namespace, service);
  expect(
    endpoints.some(({ conditions }) => conditions?.ready),
    `${service} has a ready endpoint`,
  ).toBe(isReady);
}

export function untilEndpoints(namespace: string, service: string): Promise<void> {
  return eventually(() => expectEndpoints(namespace, service, true));
}

export function untilNoEndpoints(namespace: string, service: string): Promise<void> {
  return eventually(async () => expect(await endpointsOf(namespace, service)).toEqual([]));
}

/** A Deployment's pods, without those that are being deleted. */
export async function podsOf(namespace: string, name: string): Promise<V1Pod[]> {
  const { spec } = await admin.get<V1Deployment>(ref("Deployment", namespace, name));
  const selector = Object.entries(spec!.selector.matchLabels!).map(([label, value]) => `${label}=${value}`);
  const pods = await admin.list<V1Pod>(ref("Pod", namespace), selector.join(","));
  return pods.filter((pod) => !pod.metadata!.deletionTimestamp);
}

/** All that a pod with a Node image has printed, across restarts, or why it could not start. */
export function podLog({ metadata }: V1Pod): string {
  return readFileSync(podLogFile(metadata!.namespace, metadata!.name), "utf8");
}
