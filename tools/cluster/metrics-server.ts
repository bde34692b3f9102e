// The real metrics-server, which the HPA asks for a pod's CPU, and the part of the kubelet that metrics-server reads.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import type { V1Pod } from "@kubernetes/client-node";
import { type Access, credentialFile } from "./access.js";
import { type Running, startProgram, waitFor, waitForPort } from "./processes.js";
import { currentRig, host } from "./rig.js";

const PORT = 16445;

/** How many cores a pod uses at this moment. `pods` are all those that run. */
export type CpuUse = (pod: V1Pod, pods: readonly V1Pod[]) => number;

async function serveUsage({ api }: Access, coresOf: CpuUse): Promise<number> {
  const mirrored = await api.mirror<V1Pod>({ apiVersion: "v1", kind: "Pod" }, () => {});
  const used = new Map<string | undefined, { at: number; seconds: number }>();
  const linesOf = (pod: V1Pod, _: number, pods: readonly V1Pod[]): string[] => {
    const { namespace, name, uid } = pod.metadata ?? {};
    const at = Date.now();
    // metrics-server ignores a counter of zero.
    const last = used.get(uid) ?? { at, seconds: 1 };
    const seconds = last.seconds + (coresOf(pod, pods) * (at - last.at)) / 1000;
    used.set(uid, { at, seconds });
    const labels = `{container="${pod.spec?.containers[0]?.name}",namespace="${namespace}",pod="${name}"}`;
    return [
      `container_cpu_usage_seconds_total${labels} ${seconds} ${at}\n`,
      `container_memory_working_set_bytes${labels} 1000000 ${at}\n`,
    ];
  };
  const tls = { cert: readFileSync(credentialFile("tls.crt")), key: readFileSync(credentialFile("tls.key")) };
  const server = createServer(tls, (_, response) => {
    const pods = [...mirrored.values()].filter(({ metadata }) => !metadata?.deletionTimestamp);
    const node = `node_cpu_usage_seconds_total ${process.uptime()}\nnode_memory_working_set_bytes 1000000\n`;
    response.end(node + pods.flatMap(linesOf).join(""));
  });
  await once(server.listen(0, host).unref(), "listening");
  return (server.address() as AddressInfo).port;
}

export async function startMetricsServer(access: Access, coresOf: CpuUse): Promise<Running> {
  const { api, kubeconfig } = access;
  const binary = currentRig().programs.metricsServer;
  if (!binary)
    throw new Error("This test needs metrics-server. Set MLSCHED_TEST_METRICS_SERVER=1, or run .ci/versions.");
  const node = { apiVersion: "v1", kind: "Node", metadata: { name: "node" } };
  await api.patch(node, { status: { addresses: [{ type: "InternalIP", address: host }] } }, "status");
  const running = startProgram("metrics-server", binary, {
    kubeconfig,
    "authentication-kubeconfig": kubeconfig,
    "authorization-kubeconfig": kubeconfig,
    "bind-address": host,
    "secure-port": PORT,
    "tls-cert-file": credentialFile("tls.crt"),
    "tls-private-key-file": credentialFile("tls.key"),
    "kubelet-certificate-authority": credentialFile("ca.crt"),
    "kubelet-port": await serveUsage(access, coresOf),
    "kubelet-request-timeout": "5s",
    "metric-resolution": "10s",
  });
  await waitForPort("metrics-server", PORT);

  const service = { namespace: "default", name: "metrics-server" };
  const [group, version] = ["metrics.k8s.io", "v1beta1"];
  await api.apply({
    apiVersion: "v1",
    kind: "Service",
    metadata: service,
    spec: { type: "ExternalName", externalName: host },
  });
  const apiService = {
    apiVersion: "apiregistration.k8s.io/v1",
    kind: "APIService",
    metadata: { name: `${version}.${group}` },
  };
  // The cluster's one certificate does not name this Service.
  const spec = { group, version, service: { ...service, port: PORT }, insecureSkipTLSVerify: true };
  await api.apply({ ...apiService, spec: { ...spec, groupPriorityMinimum: 100, versionPriority: 100 } });
  await waitFor("the resource metrics API", () => api.call("GET", `/apis/${group}/${version}`));
  return {
    async stop() {
      // While an API is registered and does not answer, no namespace can be deleted.
      await api.delete(apiService);
      await running.stop();
    },
  };
}
