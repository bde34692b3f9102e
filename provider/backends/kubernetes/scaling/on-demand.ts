// OnDemandConfig on Kubernetes: an entry on the ScaledObject, and an InterceptorRoute. The InterceptorRoute stays while
// the config is disabled, so that an HTTPRoute that goes through the interceptor keeps working.

import { type Diagnostic, errorAt, Failure, Fault } from "../../../core/diagnostic.js";
import { quote } from "../../../core/text.js";
import type { Minute } from "../../../core/time.js";
import type { OnDemandSettings } from "../../../model/spec.js";
import { asTroubles, type Change, type Freshness, type Live } from "../../backend.js";
import { FRESH } from "../../run-cache.js";
import { withKeys } from "../annotations.js";
import { type KindBackend, retryOnConflict } from "../cluster.js";
import {
  INTERCEPTOR_ROUTES,
  type InterceptorRoute,
  type KubeDeployment,
  SCALED_OBJECTS,
  SERVICES,
} from "../objects.js";
import {
  firstRejection,
  missingGrant,
  reroute,
  routesThroughInterceptor,
  waitForGateways,
} from "../routing/interceptor.js";
import {
  addOnNamespaceOf,
  interceptorFor,
  isManaged,
  MANAGED_LABELS,
  objectNameFor,
  type ServicePort,
  serviceFor,
} from "../workload.js";
import { addOnFault, kedaErrors, validateScaling } from "./checks.js";
import { existingDeployment, lastModified, makeSnapshot, readSnapshot, type Snapshot } from "./deployments.js";
import { entriesOf } from "./format.js";
import { handEditsOf, interceptorRouteEdits, isSame, renderingAnnotation } from "./hand-edits.js";
import { interceptorRouteSpec } from "./render.js";
import {
  type DeploymentRef,
  disableOnDemand,
  getManagedObject,
  kedaStatusFault,
  nameTaken,
  removeEntry,
  storeEntry,
  throwIfCountLost,
  throwIfPaused,
} from "./scaled-object.js";
import { afterWaking } from "./wake.js";

const KIND = "OnDemandConfig";

export interface AddOnSetting {
  /** Undefined when the user has not set it. */
  readonly namespace: string | undefined;
  /** Where the user can set it. The text follows the word "set". */
  readonly setAt: string;
}

const DEFAULT_KEDA_NAMESPACE = "keda";

/** If the Service is missing or ambiguous, uses the target of `keep`, so that reading and disabling still work. */
async function findService(
  { cluster, namespace }: DeploymentRef,
  deployment: KubeDeployment,
  { services }: OnDemandSettings,
  options: Freshness & { readonly keep?: InterceptorRoute } = {},
): Promise<ServicePort | Fault> {
  const found = serviceFor(deployment, await cluster.list(SERVICES, namespace, options), services);
  const kept = options.keep?.spec.target;
  return found instanceof Fault && kept ? { name: kept.service, port: kept.port ?? 0 } : found;
}

/** For a config that is disabled, or whose Deployment is gone. Removes the entry last, so it can be repeated. */
export async function deleteOnDemandObjects(ref: DeploymentRef, now: Minute): Promise<void> {
  await reroute(ref.cluster, ref.namespace, ref.deployment);
  // Without the InterceptorRoute, the interceptor returns 404 for requests that a gateway still sends to it.
  await waitForGateways(ref.cluster, ref.namespace);
  await deleteInterceptorRoute(ref);
  await removeEntry(ref, KIND, now);
}

export class OnDemandConfigs implements KindBackend<typeof KIND> {
  constructor(
    private readonly refOf: (deploymentId: string) => DeploymentRef,
    private readonly addOn: AddOnSetting,
  ) {}

  async read(parentId: string, options?: Freshness): Promise<Live<typeof KIND> | undefined> {
    const ref = this.refOf(parentId);
    const snapshot = await readSnapshot(ref, options);
    if (!snapshot) return undefined;
    const route = entriesOf(snapshot.object)[KIND] && (await getInterceptorRoute(ref));
    const live = await this.#liveOf(ref, snapshot, route);
    // Read again without the cache: a Service that this run changed would look like a hand edit.
    return live.handEdits?.length ? this.#liveOf(ref, snapshot, route, FRESH) : live;
  }

  validate(change: Change<typeof KIND>): Promise<readonly Diagnostic[]> {
    const ref = this.refOf(change.current.parent.id);
    return validateScaling(ref, KIND, change, async (options) => {
      const [deployment, routes] = await Promise.all([
        existingDeployment(ref, options),
        ref.cluster.list(INTERCEPTOR_ROUTES, ref.namespace, options),
      ]);
      const route = routes.find(({ metadata }) => metadata.name === objectNameFor(ref.deployment));
      return (await this.#check(ref, change, deployment, route, options)).errors;
    });
  }

  /**
   * A new InterceptorRoute is written before the ScaledObject, whose trigger needs it. An existing InterceptorRoute is
   * written afterwards: of two concurrent runs, only the run that wrote the ScaledObject then changes it.
   */
  async write(change: Change<typeof KIND>): Promise<Live<typeof KIND>> {
    const ref = this.refOf(change.current.parent.id);
    const { cluster, namespace } = ref;
    const [deployment, object, route] = await Promise.all([
      existingDeployment(ref, FRESH),
      getManagedObject(ref),
      getInterceptorRoute(ref),
    ]);
    throwIfPaused(ref, object);
    const { errors, target, kedaNamespace } = await this.#check(ref, change, deployment, route, FRESH);
    if (errors[0]) throw Failure.of(errors[0]);
    if (target instanceof Fault) throw Failure.of(target);

    const metadata = { namespace, name: objectNameFor(ref.deployment) };
    const isOnDemand = object !== undefined && addOnNamespaceOf(object) !== undefined;
    await cluster.requirePermission(object ? "update" : "create", SCALED_OBJECTS, metadata);
    await cluster.requirePermission(route ? "update" : "create", INTERCEPTOR_ROUTES, metadata);
    if (object && !isOnDemand && change.desired.enabled)
      await cluster.requirePermission("patch", SCALED_OBJECTS, metadata, "status");

    const spec = interceptorRouteSpec(namespace, ref.deployment, change.desired, target);
    const created = route ? undefined : await putInterceptorRoute(ref, spec);
    const store = () => storeEntry(ref, KIND, change, { kedaNamespace });
    const written = await (isOnDemand && !change.desired.enabled ? afterWaking(ref, store) : store());
    const routeAfter = created ?? (await putInterceptorRoute(ref, spec));
    const rejection = await firstRejection(cluster, await reroute(cluster, namespace, ref.deployment));
    return { ...(await this.#liveOf(ref, await makeSnapshot(ref, deployment, written), routeAfter)), rejection };
  }

  async remove({ parent }: Live<typeof KIND>, now: Minute): Promise<void> {
    const ref = this.refOf(parent.id);
    const { cluster, namespace, deployment } = ref;
    const [object, route] = await Promise.all([getManagedObject(ref), getInterceptorRoute(ref)]);
    throwIfCountLost(ref, object);
    const entries = entriesOf(object);
    if (!entries[KIND] && !(route && isManaged(route))) return;
    throwIfPaused(ref, object);

    const routes = await routesThroughInterceptor(cluster, namespace, deployment);
    if (routes.length > 0) {
      const problem = `HTTPRoute ${routes.map(quote).join(", ")} still sends requests for the deployment ${quote(deployment)} through the interceptor. After this removal, they would get 404.`;
      throw new Failure("interceptor-in-use", problem, "Point the route at the deployment's Service, and try again.");
    }
    const metadata = { namespace, name: objectNameFor(deployment) };
    await cluster.requirePermission("delete", INTERCEPTOR_ROUTES, metadata);
    if (!entries.DeploymentSchedule) await cluster.requirePermission("delete", SCALED_OBJECTS, metadata);

    await afterWaking(ref, () => disableOnDemand(ref));
    await deleteOnDemandObjects(ref, now);
  }

  async #check(
    ref: DeploymentRef,
    change: Change<typeof KIND>,
    deployment: KubeDeployment,
    route: InterceptorRoute | undefined,
    options?: Freshness,
  ): Promise<{ errors: Diagnostic[]; target: ServicePort | Fault; kedaNamespace: string }> {
    const { cluster, namespace } = ref;
    const { current, desired } = change;
    const kedaNamespace = this.addOn.namespace ?? current.interceptor?.backendRef.namespace ?? DEFAULT_KEDA_NAMESPACE;
    const isDisabling = current.exists && !desired.enabled;
    const [keda, target, addOn, grant] = await Promise.all([
      kedaErrors(ref, KIND, change, options),
      findService(ref, deployment, desired, { ...options, keep: isDisabling ? route : undefined }),
      isDisabling || addOnFault(cluster, kedaNamespace, this.addOn.setAt),
      desired.enabled && missingGrant(cluster, namespace, ref.deployment, kedaNamespace, options),
    ]);
    const taken = route && !isManaged(route) && nameTaken(INTERCEPTOR_ROUTES, route);
    const at = (key: string, value: unknown, fault: unknown): Diagnostic[] =>
      fault instanceof Fault ? [errorAt([key], value, fault)] : [];
    const errors = [
      ...keda,
      ...at("namespace", namespace, addOn),
      ...at("deployment", ref.deployment, taken),
      ...at("services", desired.services, target),
      ...at("deployment", ref.deployment, grant),
    ];
    return { errors, target, kedaNamespace };
  }

  async #liveOf(
    ref: DeploymentRef,
    { deployment, parent, object }: Snapshot,
    route: InterceptorRoute | undefined,
    options?: Freshness,
  ): Promise<Live<typeof KIND>> {
    const entry = entriesOf(object)[KIND];
    if (!object || !entry) return { parent, exists: false, config: { enabled: false } };
    const { config, kedaNamespace, modified } = entry;
    const target = await findService(ref, deployment, config, { ...options, keep: route });
    // The Service is unknown only when the route is deleted.
    const routeEdits =
      route && !(target instanceof Fault)
        ? interceptorRouteEdits(ref.deployment, route, config, target)
        : ["it was deleted"];
    const moved = (this.addOn.namespace ?? kedaNamespace) !== kedaNamespace;
    // State stores these phrases and compares them as text: do not reword them.
    const handEdits = [
      ...handEditsOf(ref.deployment, object),
      ...routeEdits.map((edit) => `InterceptorRoute ${objectNameFor(ref.deployment)}: ${edit}`),
      ...(moved ? [`it wakes through the add-on in ${quote(kedaNamespace)}, not ${quote(this.addOn.namespace)}`] : []),
    ];
    return {
      parent,
      exists: true,
      config,
      handEdits,
      ...asTroubles([ref.warnings[0], kedaStatusFault(object)]),
      lastModifiedTime: lastModified(modified, [object, route], handEdits),
      interceptor: interceptorFor(ref.namespace, ref.deployment, kedaNamespace),
    };
  }
}

type RouteSpec = InterceptorRoute["spec"];

/** The InterceptorRoute with mlsched's name, whoever owns it. */
function getInterceptorRoute({ cluster, namespace, deployment }: DeploymentRef): Promise<InterceptorRoute | undefined> {
  return cluster.get(INTERCEPTOR_ROUTES, namespace, objectNameFor(deployment));
}

function putInterceptorRoute(ref: DeploymentRef, spec: RouteSpec): Promise<InterceptorRoute> {
  const { cluster, namespace, deployment } = ref;
  return retryOnConflict(async () => {
    const route = await getInterceptorRoute(ref);
    const annotations = withKeys(route?.metadata.annotations, renderingAnnotation(spec));
    if (!route) {
      const metadata = { namespace, name: objectNameFor(deployment), labels: MANAGED_LABELS, annotations };
      return cluster.create(INTERCEPTOR_ROUTES, { metadata, spec });
    }
    if (!isManaged(route)) throw Failure.of(nameTaken(INTERCEPTOR_ROUTES, route));
    return isSame([route.spec, route.metadata.annotations], [spec, annotations])
      ? route
      : cluster.replace(INTERCEPTOR_ROUTES, { ...route, metadata: { ...route.metadata, annotations }, spec });
  });
}

function deleteInterceptorRoute(ref: DeploymentRef): Promise<void> {
  return retryOnConflict(async () => {
    const route = await getInterceptorRoute(ref);
    if (route && isManaged(route)) await ref.cluster.delete(INTERCEPTOR_ROUTES, route);
  });
}
