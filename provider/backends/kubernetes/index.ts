import { Failure } from "../../core/diagnostic.js";
import { quote } from "../../core/text.js";
import { minuteOf } from "../../core/time.js";
import type { Configs, RoutingConfig } from "../../model/config.js";
import type { Kind } from "../../model/kinds.js";
import { serviceIn } from "../../model/parent-kinds.js";
import { type Named, shortId, targetsIn } from "../../model/parents.js";
import type { Backend, ScheduleKind } from "../backend.js";
import { timeoutSeconds } from "../http.js";
import { FRESH, RunCache } from "../run-cache.js";
import { badSetting, type Connection, setting, whereToSet } from "../settings.js";
import { activityIn } from "./activity/index.js";
import { Cluster, type KindBackend, type ScheduleBackend } from "./cluster.js";
import { Directory } from "./directory.js";
import { gpuUseIn } from "./gpu-use.js";
import { namespaceFault, namespaceOf } from "./objects.js";
import { kubernetesOwners } from "./owners.js";
import { plannedTraffic } from "./planned-traffic.js";
import { EndpointSchedules } from "./routing/schedule.js";
import { leftoversIn } from "./scaling/leftovers.js";
import { existingAutoscalers } from "./scaling/moving-in/as-config.js";
import { deleteOnDemandObjects, OnDemandConfigs } from "./scaling/on-demand.js";
import { type DeploymentRef, removeEntry } from "./scaling/scaled-object.js";
import { deploymentSchedules } from "./scaling/schedule.js";

export { contextOfServer } from "./kubeconfig.js";

/** The cluster that the connection's kubeconfig names. */
export function kubernetesBackend(connection: Connection): Backend {
  const kedaNamespace = setting(connection, "kedaNamespace");
  if (kedaNamespace && namespaceFault(kedaNamespace)) {
    throw badSetting(connection, "kedaNamespace", "a namespace's name");
  }

  const cluster = new Cluster(connection);
  const namespaces = new RunCache((name) => cluster.hasNamespace(name));
  const refOf = (id: string): DeploymentRef => ({
    cluster,
    namespace: namespaceOf(id),
    deployment: shortId(id),
    timeoutSeconds: timeoutSeconds(connection),
    warnings: [],
  });
  const directory = new Directory(cluster);
  const routing = new EndpointSchedules(cluster, directory, () => timeoutSeconds(connection));
  const queue = new WriteQueue();
  const addOn = { namespace: kedaNamespace, setAt: whereToSet(connection, "kedaNamespace") };
  const schedules: { [K in ScheduleKind]: ScheduleBackend<K> } = {
    DeploymentSchedule: deploymentSchedules(refOf),
    EndpointSchedule: routing,
  };
  const kinds: { [K in Kind]: KindBackend<K> } = {
    ...schedules,
    OnDemandConfig: new OnDemandConfigs(refOf, addOn),
  };

  return {
    platform: "kubernetes",
    owners: kubernetesOwners(cluster, refOf),
    server: () => cluster.server(),
    isServer: async (recorded) => recorded === (await cluster.server()),

    async scope(given) {
      const name = given.trim().replace(/^namespaces\//, "");
      const fault = namespaceFault(name);
      if (fault) throw Failure.of(fault);
      // This run may have created the namespace after the first lookup.
      if ((await namespaces.get(name)) || (await namespaces.get(name, FRESH))) {
        return { id: `namespaces/${name}`, name };
      }
      const problem = `The cluster at ${await cluster.server()} has no namespace ${quote(name)}.`;
      throw new Failure("unknown-scope", problem, "Create it first, or check the name and the kubeconfig's context.");
    },
    deployments: (scopeId, options) => directory.list(namespaceOf(scopeId), options),
    lookUpWorkload(scopeId, given) {
      const [namespace, service] = [namespaceOf(scopeId), serviceIn(given)];
      return service === undefined ? directory.lookUp(namespace, given) : routing.lookUpService(namespace, service);
    },
    autoscalers: (scopeId, deployments) => existingAutoscalers(cluster, namespaceOf(scopeId), deployments),
    endpoints: (scopeId, options) => routing.endpoints(scopeId, options),
    outsideTraffic: (scopeId) => routing.outsideTraffic(namespaceOf(scopeId)),
    plannedTraffic: (scopeId, planned) => plannedTraffic(cluster, directory, namespaceOf(scopeId), planned),
    activity: (scopeId, short) => activityIn(cluster, directory, namespaceOf(scopeId), short),
    gpuUse: (scopeId) => gpuUseIn(cluster, directory, namespaceOf(scopeId)),
    presets: async () => [],

    read: (kind, parentId, options) => kinds[kind].read(parentId, options),
    validate: (kind, change) => kinds[kind].validate(change),
    write: (kind, change) =>
      queue.run(kind, change.current.parent, [change.current.config, change.desired], () => kinds[kind].write(change)),
    remove: (kind, current, now) =>
      queue.run(
        kind,
        current.parent,
        [current.config],
        async () => (await kinds[kind].remove(current, now)) ?? undefined,
      ),
    override: (kind, change) => schedules[kind].override(change),
    leftovers: (scopeId) => leftoversIn(cluster, namespaceOf(scopeId)),
    async removeLeftovers(kind, parentId) {
      const now = minuteOf(new Date());
      if (kind === "OnDemandConfig") await deleteOnDemandObjects(refOf(parentId), now);
      if (kind === "DeploymentSchedule") await removeEntry(refOf(parentId), kind, now);
    },
  };
}

interface PendingWrite {
  readonly kind: Kind;
  readonly deployments: readonly string[];
  readonly done: Promise<unknown>;
}

/**
 * An EndpointSchedule and the OnDemandConfig of one of its targets each read the other before they write. If one run
 * wrote both in parallel, neither would see the other. So the later write waits for the earlier write.
 */
class WriteQueue {
  readonly #pending = new Set<PendingWrite>();

  run<Value>(
    kind: Kind,
    parent: Named,
    configs: readonly Configs[Kind][],
    write: () => Promise<Value>,
  ): Promise<Value> {
    if (kind === "DeploymentSchedule") return write();
    const deployments = kind === "OnDemandConfig" ? [parent.id] : (configs as RoutingConfig[]).flatMap(targetsIn);
    const earlier = [...this.#pending].filter(
      (other) => other.kind !== kind && other.deployments.some((id) => deployments.includes(id)),
    );
    const pending = { kind, deployments, done: Promise.allSettled(earlier.map(({ done }) => done)).then(write) };
    this.#pending.add(pending);
    return pending.done.finally(() => this.#pending.delete(pending));
  }
}
