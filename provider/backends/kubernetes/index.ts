import { Failure } from "../../core/diagnostic.js";
import { quote } from "../../core/text.js";
import type { Kind } from "../../model/config.js";
import { shortId } from "../../model/ids.js";
import type { Backend } from "../backend.js";
import { timeoutSeconds } from "../requests/limits.js";
import { RunCache } from "../requests/run-cache.js";
import { badSetting, type Connection, setting, whereToSet } from "../settings.js";
import { FRESH } from "./api.js";
import { ApiServer } from "./client/api-server.js";
import type { KindBackend } from "./cluster.js";
import { namespaceFault, namespaceOf } from "./resources.js";
import { EndpointSchedules } from "./routing/schedules.js";
import { listDeployments } from "./scaling/deployments.js";
import { dismantleOnDemand, OnDemandConfigs } from "./scaling/on-demand.js";
import { removeEntry } from "./scaling/scaled-object.js";
import { deploymentSchedules } from "./scaling/schedule.js";
import type { Site } from "./scaling/site.js";
import { Turns } from "./turns.js";

export { contextOfServer } from "./client/kubeconfig.js";

/** The cluster that the connection's kubeconfig names. */
export function kubernetesBackend(connection: Connection): Backend {
  const kedaNamespace = setting(connection, "kedaNamespace");
  if (kedaNamespace && namespaceFault(kedaNamespace))
    throw badSetting(connection, "kedaNamespace", "a namespace's name");

  const cluster = new ApiServer(connection);
  const namespaces = new RunCache((name) => cluster.hasNamespace(name));
  const siteOf = (id: string): Site => ({
    cluster,
    namespace: namespaceOf(id),
    deployment: shortId(id),
    patienceSeconds: timeoutSeconds(connection),
  });
  const routing = new EndpointSchedules(cluster);
  const turns = new Turns();
  const addOn = { namespace: kedaNamespace, setAt: whereToSet(connection, "kedaNamespace") };
  const kinds: { [K in Kind]: KindBackend<K> } = {
    DeploymentSchedule: deploymentSchedules(siteOf),
    EndpointSchedule: turns.routes(routing),
    OnDemandConfig: turns.workloads(new OnDemandConfigs(siteOf, addOn)),
  };

  return {
    platform: "kubernetes",
    server: () => cluster.server(),
    isServer: async (recorded) => recorded === (await cluster.server()),

    async scope(given) {
      const name = given.trim().replace(/^namespaces\//, "");
      const misnamed = namespaceFault(name);
      if (misnamed) throw Failure.of(misnamed);
      // This run may have made it since it was first asked for.
      if ((await namespaces.get(name)) || (await namespaces.get(name, FRESH))) {
        return { id: `namespaces/${name}`, name };
      }
      const problem = `The cluster at ${await cluster.server()} has no namespace ${quote(name)}.`;
      throw new Failure("unknown-scope", problem, "Create it first, or check the name and the kubeconfig's context.");
    },
    deployments: (scopeId, options) => listDeployments(cluster, namespaceOf(scopeId), options),
    endpoints: (scopeId, options) => routing.endpoints(scopeId, options),
    presets: async () => [],

    read: (kind, parentId, options) => kinds[kind].read(parentId, options),
    validate: (kind, change) => kinds[kind].validate(change),
    write: (kind, change) => kinds[kind].write(change),
    remove: (kind, current) => kinds[kind].remove(current),
    async removeLeftovers(kind, parentId) {
      if (kind === "OnDemandConfig") await dismantleOnDemand(siteOf(parentId));
      if (kind === "DeploymentSchedule") await removeEntry(siteOf(parentId), kind);
    },
  };
}
