import { type Diagnostic, errorAt, Failure, Fault } from "../../../core/diagnostic.js";
import { quote } from "../../../core/text.js";
import type { OnDemandSettings } from "../../../model/config.js";
import type { Change, Freshness, Live } from "../../backend.js";
import { FRESH } from "../api.js";
import type { KindBackend } from "../cluster.js";
import type { InterceptorRoute, KubeDeployment } from "../objects.js";
import { INTERCEPTOR_ROUTES, SCALED_OBJECTS, SERVICES } from "../resources.js";
import { letGatewaysCatchUp, missingGrant, reroute, routesThroughInterceptor } from "../routing/reroute.js";
import { type ServicePort, serviceFor } from "../service-lookup.js";
import { interceptorFor, isOurs, objectNameFor, wakingNamespace } from "../workload.js";
import {
  existingDeployment,
  kedaObstacles,
  lastModified,
  refuseObstacles,
  type Snapshot,
  snapshotOf,
  snapshotWith,
  vetted,
} from "./common.js";
import { addOnFault, addOnPlaceFault } from "./installation.js";
import { deleteRoute, fetchRoute, putRoute, routeEdits } from "./interceptor-route.js";
import { kedaTrouble } from "./keda-status.js";
import { interceptorRouteSpec } from "./manifests.js";
import { nameTaken } from "./rivals.js";
import {
  disableOnDemand,
  handEditsOf,
  readObject,
  refuseOrphan,
  refusePaused,
  removeEntry,
  storeEntry,
} from "./scaled-object.js";
import type { Site } from "./site.js";
import { storedOn } from "./stored.js";

const KIND = "OnDemandConfig";

export interface AddOnSetting {
  /** Absent when the user has not said. */
  readonly namespace: string | undefined;
  /** Where they can, to follow "Set". */
  readonly setAt: string;
}

const DEFAULT_KEDA_NAMESPACE = "keda";

/** A Service that can no longer be told from the others is kept, so that reading and disabling always work. */
async function targetOf(
  { cluster, namespace }: Site,
  deployment: KubeDeployment,
  { services }: OnDemandSettings,
  options: Freshness & { readonly keep?: InterceptorRoute } = {},
): Promise<ServicePort | Fault> {
  const found = serviceFor(deployment, await cluster.list(SERVICES, namespace, options), services);
  const kept = options.keep?.spec.target;
  return found instanceof Fault && kept ? { name: kept.service, port: kept.port ?? 0 } : found;
}

/** For a workload that is no longer put to sleep, or is gone. The entry goes last, so that it can be repeated. */
export async function dismantleOnDemand(site: Site): Promise<void> {
  await reroute(site.cluster, site.namespace, site.deployment);
  // Without its route, the interceptor answers 404 to what a gateway still sends it.
  await letGatewaysCatchUp(site.cluster, site.namespace);
  await deleteRoute(site);
  await removeEntry(site, KIND);
}

export class OnDemandConfigs implements KindBackend<typeof KIND> {
  constructor(
    private readonly siteOf: (deploymentId: string) => Site,
    private readonly addOn: AddOnSetting,
  ) {}

  async read(parentId: string, options?: Freshness): Promise<Live<typeof KIND> | undefined> {
    const site = this.siteOf(parentId);
    const snapshot = await snapshotOf(site, options);
    if (!snapshot) return undefined;
    const route = storedOn(snapshot.object)[KIND] && (await fetchRoute(site));
    const live = await this.#liveOf(site, snapshot, route);
    // A Service that this run has changed since it was listed would pass for a hand edit.
    return live.handEdits?.length ? this.#liveOf(site, snapshot, route, FRESH) : live;
  }

  validate(change: Change<typeof KIND>): Promise<readonly Diagnostic[]> {
    const site = this.siteOf(change.current.parent.id);
    return vetted(site, KIND, change, async (options) => {
      const [deployment, routes] = await Promise.all([
        existingDeployment(site, options),
        site.cluster.list(INTERCEPTOR_ROUTES, site.namespace, options),
      ]);
      const route = routes.find(({ metadata }) => metadata.name === objectNameFor(site.deployment));
      return (await this.#survey(site, change, deployment, route, options)).obstacles;
    });
  }

  /**
   * The InterceptorRoute must exist before its trigger does. Otherwise it is written second, so that of two runs at
   * once only the one that got the ScaledObject goes on.
   */
  async write(change: Change<typeof KIND>): Promise<Live<typeof KIND>> {
    const site = this.siteOf(change.current.parent.id);
    const { cluster, namespace } = site;
    const [deployment, object, route] = await Promise.all([
      existingDeployment(site, FRESH),
      readObject(site),
      fetchRoute(site),
    ]);
    refusePaused(site, object);
    const { obstacles, target, kedaNamespace } = await this.#survey(site, change, deployment, route, FRESH);
    refuseObstacles(obstacles);
    if (target instanceof Fault) throw Failure.of(target);

    const named = { namespace, name: objectNameFor(site.deployment) };
    const wakes = object !== undefined && wakingNamespace(object) !== undefined;
    await cluster.demand(object ? "update" : "create", SCALED_OBJECTS, named);
    await cluster.demand(route ? "update" : "create", INTERCEPTOR_ROUTES, named);
    if (object && !wakes && change.desired.enabled) await cluster.demand("patch", SCALED_OBJECTS, named, "status");

    const spec = interceptorRouteSpec(namespace, site.deployment, change.desired, target);
    const created = route ? undefined : await putRoute(site, spec);
    const written = await storeEntry(site, KIND, change, { kedaNamespace });
    const routeAfter = created ?? (await putRoute(site, spec));
    await reroute(cluster, namespace, site.deployment);
    return this.#liveOf(site, await snapshotWith(site, deployment, written), routeAfter);
  }

  async remove({ parent }: Live<typeof KIND>): Promise<void> {
    const site = this.siteOf(parent.id);
    const { cluster, namespace, deployment } = site;
    const [object, route] = await Promise.all([readObject(site), fetchRoute(site)]);
    refuseOrphan(site, object);
    const stored = storedOn(object);
    if (!stored[KIND] && !(route && isOurs(route))) return;
    refusePaused(site, object);

    const users = await routesThroughInterceptor(cluster, namespace, deployment);
    if (users.length > 0) {
      const problem = `Requests for the deployment ${quote(deployment)} still go through the interceptor, and would get 404: HTTPRoute ${users.map(quote).join(", ")}.`;
      throw new Failure("interceptor-in-use", problem, "Send them to the deployment's Service first, and try again.");
    }
    const named = { namespace, name: objectNameFor(deployment) };
    await cluster.demand("delete", INTERCEPTOR_ROUTES, named);
    if (!stored.DeploymentSchedule) await cluster.demand("delete", SCALED_OBJECTS, named);

    await disableOnDemand(site);
    await dismantleOnDemand(site);
  }

  async #survey(
    site: Site,
    change: Change<typeof KIND>,
    deployment: KubeDeployment,
    route: InterceptorRoute | undefined,
    options?: Freshness,
  ): Promise<{ obstacles: Diagnostic[]; target: ServicePort | Fault; kedaNamespace: string }> {
    const { cluster, namespace } = site;
    const { current, desired } = change;
    const kedaNamespace = this.addOn.namespace ?? current.interceptor?.backendRef.namespace ?? DEFAULT_KEDA_NAMESPACE;
    const turnsOff = current.exists && !desired.enabled;
    const [keda, target, addOn, grant] = await Promise.all([
      kedaObstacles(site, change, options),
      targetOf(site, deployment, desired, { ...options, keep: turnsOff ? route : undefined }),
      turnsOff ||
        addOnFault(cluster).then((fault) => fault ?? addOnPlaceFault(cluster, kedaNamespace, this.addOn.setAt)),
      desired.enabled && missingGrant(cluster, namespace, site.deployment, kedaNamespace, options),
    ]);
    const taken = route && !isOurs(route) && nameTaken(INTERCEPTOR_ROUTES, route);
    const at = (key: string, value: unknown, fault: unknown): Diagnostic[] =>
      fault instanceof Fault ? [errorAt([key], value, fault)] : [];
    const obstacles = [
      ...keda,
      ...at("namespace", namespace, addOn),
      ...at("deployment", site.deployment, taken),
      ...at("services", desired.services, target),
      ...at("deployment", site.deployment, grant),
    ];
    return { obstacles, target, kedaNamespace };
  }

  async #liveOf(
    site: Site,
    { deployment, parent, object }: Snapshot,
    route: InterceptorRoute | undefined,
    options?: Freshness,
  ): Promise<Live<typeof KIND>> {
    const entry = storedOn(object)[KIND];
    if (!object || !entry) return { parent, exists: false, config: { enabled: false } };
    const { config, kedaNamespace, modified } = entry;
    const target = await targetOf(site, deployment, config, { ...options, keep: route });
    // Only without a route is there no target, and then its absence is the one difference.
    const wanted = target instanceof Fault ? { name: "", port: 0 } : target;
    const moved = (this.addOn.namespace ?? kedaNamespace) !== kedaNamespace;
    const handEdits = [
      ...handEditsOf(site, object),
      ...routeEdits(site, route, interceptorRouteSpec(site.namespace, site.deployment, config, wanted)),
      ...(moved ? [`it wakes through the add-on in ${quote(kedaNamespace)}, not ${quote(this.addOn.namespace)}`] : []),
    ];
    return {
      parent,
      exists: true,
      config,
      handEdits,
      trouble: kedaTrouble(object),
      lastModifiedTime: lastModified(modified, [object, route], handEdits),
      interceptor: interceptorFor(site.namespace, site.deployment, kedaNamespace),
    };
  }
}
