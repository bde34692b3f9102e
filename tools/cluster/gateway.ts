import type { V1Condition } from "@kubernetes/client-node";
import type { Access } from "./access.js";
import { startProgram, waitFor } from "./processes.js";
import { currentRig, host, ports } from "./rig.js";

/** The Gateway, which takes routes from every namespace. */
export const gateway = { namespace: "default", name: "gateway" };

export async function startGateway({ api, kubeconfig }: Access): Promise<void> {
  const apiVersion = "gateway.networking.k8s.io/v1";
  await api.apply({
    apiVersion,
    kind: "GatewayClass",
    metadata: { name: "traefik" },
    spec: { controllerName: "traefik.io/gateway-controller" },
  });
  const listener = {
    name: "web",
    protocol: "HTTP",
    port: ports.gateway,
    allowedRoutes: { namespaces: { from: "All" } },
  };
  const object = await api.apply({
    apiVersion,
    kind: "Gateway",
    metadata: gateway,
    spec: { gatewayClassName: "traefik", listeners: [listener] },
  });
  const flags = {
    "global.checknewversion": false,
    "global.sendanonymoususage": false,
    "providers.kubernetesgateway": true,
    "providers.providersthrottleduration": "100ms",
    "entrypoints.web.address": `${host}:${ports.gateway}`,
    // The default of 60 s cuts off an upload that is held while its workload wakes.
    "entrypoints.web.transport.respondingtimeouts.readtimeout": 0,
    accesslog: true,
  };
  startProgram("traefik", currentRig().programs.traefik, flags, { KUBECONFIG: kubeconfig });
  await waitFor("the Gateway", async () => {
    const { status } = await api.get<{ status?: { conditions?: V1Condition[] } }>(object);
    return status?.conditions?.some(({ type, status }) => type === "Programmed" && status === "True") ?? false;
  });
}
