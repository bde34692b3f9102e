// The errors and warnings for a DeploymentSchedule or an OnDemandConfig that only the cluster can show.

import { type Diagnostic, errorAt, Fault, hasCode, warningAt } from "../../../core/diagnostic.js";
import { quote } from "../../../core/text.js";
import type { Change, Freshness } from "../../backend.js";
import { FRESH } from "../../run-cache.js";
import type { Cluster } from "../cluster.js";
import {
  AUTOSCALERS,
  INTERCEPTOR_ROUTES,
  type KubeObject,
  type Resource,
  SCALED_OBJECTS,
  type ScaledObject,
  SERVICES,
} from "../objects.js";
import { ADD_ON_SERVICES, isManaged, objectNameFor, scales } from "../workload.js";
import type { ScalingKind } from "./entries.js";
import { configuredReplicas, entriesOf } from "./format.js";
import { type DeploymentRef, handEditsOf, kedaStatusFault, nameTaken } from "./scaled-object.js";

interface Schema {
  readonly properties?: Readonly<Record<string, Schema>>;
  readonly enum?: readonly string[];
}

/** Ordinary users cannot read a release's version. They can read its schema, so `isRecent` looks for a new field. */
async function releaseFault(
  cluster: Cluster,
  resource: Resource,
  isRecent: (spec: Schema["properties"]) => unknown,
): Promise<Fault | undefined> {
  const { apiVersion, kind, extension } = resource;
  const check = async (options?: Freshness): Promise<Fault | undefined> => {
    const missing = await cluster.missingKind(resource, options);
    if (missing) return missing;
    const openApi = (await cluster.document(`/openapi/v3/apis/${apiVersion}`, options)) as {
      components?: { schemas?: Record<string, Schema> };
    };
    const [, schema] =
      Object.entries(openApi.components?.schemas ?? {}).find(([name]) => name.endsWith(`.${kind}`)) ?? [];
    if (isRecent(schema?.properties?.spec?.properties)) return undefined;
    const problem = `${extension?.name} is too old: the cluster's ${kind} CRD is from a release before ${extension?.oldest}.`;
    return new Fault("too-old", problem, `Upgrade to ${extension?.oldest} or later, with its CRDs.`);
  };
  // Check again without the cache, because this run may have installed the release.
  return (await check()) && check(FRESH);
}

/** Before 2.20, KEDA counts closed windows wrongly, or fails on a cron that contains a comma. */
function kedaFault(cluster: Cluster): Promise<Fault | undefined> {
  return releaseFault(cluster, SCALED_OBJECTS, (spec) =>
    spec?.fallback?.properties?.behavior?.enum?.includes("scalingModifiers"),
  );
}

/** Checks the HTTP add-on's release and its namespace. `setAt` says where the user can set the namespace. */
export async function addOnFault(cluster: Cluster, kedaNamespace: string, setAt: string): Promise<Fault | undefined> {
  // Before 0.15, the add-on confuses the two metrics of mlsched's InterceptorRoute.
  const fault = await releaseFault(cluster, INTERCEPTOR_ROUTES, (spec) => spec?.coldStart?.properties?.placeholder);
  if (fault) return fault;
  const services = await cluster.list(SERVICES, kedaNamespace).catch((error: unknown) => {
    if (!hasCode(error, "forbidden")) throw error;
  });
  // When the user may not list that namespace, trust the setting.
  if (!services) return undefined;
  for (const { name } of ADD_ON_SERVICES) {
    const isListed = services.some(({ metadata }) => metadata.name === name);
    if (isListed || (await cluster.get(SERVICES, kedaNamespace, name))) continue;
    const problem = `KEDA's HTTP add-on is not in the namespace ${quote(kedaNamespace)}, which has no Service ${quote(name)}.`;
    return new Fault("not-installed", problem, `Install the add-on there, or set ${setAt} to its namespace.`);
  }
  return undefined;
}

/** Other people's objects that scale the Deployment or use its name. KEDA's webhook checks too, but may be down. */
async function conflictingObjects(ref: DeploymentRef, options?: Freshness): Promise<Fault[]> {
  const { cluster, namespace, deployment } = ref;
  const [scaledObjects, autoscalers] = await Promise.all([
    cluster.list(SCALED_OBJECTS, namespace, options),
    cluster.list(AUTOSCALERS, namespace, options),
  ]);
  const isDeleted = ({ metadata }: KubeObject): boolean => Boolean(metadata.deletionTimestamp);
  const hasOurName = ({ metadata }: KubeObject): boolean => metadata.name === objectNameFor(deployment);
  const belongsToKeda = ({ metadata }: KubeObject): boolean =>
    (metadata.ownerReferences ?? []).some(({ kind }) => kind === SCALED_OBJECTS.kind);
  const otherAutoscaler = ({ kind }: Resource, { metadata }: KubeObject): Fault =>
    new Fault(
      "other-autoscaler",
      `The ${kind} ${quote(metadata.name)} already scales the deployment ${quote(deployment)}, and a deployment can have only one autoscaler.`,
      `Delete that ${kind}, or remove this resource.`,
    );
  return [
    ...scaledObjects
      .filter((object) => !isDeleted(object) && !(hasOurName(object) && isManaged(object)))
      .flatMap((object) => {
        if (scales(object, deployment)) return otherAutoscaler(SCALED_OBJECTS, object);
        return hasOurName(object) ? nameTaken(SCALED_OBJECTS, object) : [];
      }),
    ...autoscalers
      .filter((autoscaler) => !isDeleted(autoscaler) && !belongsToKeda(autoscaler) && scales(autoscaler, deployment))
      .map((autoscaler) => otherAutoscaler(AUTOSCALERS, autoscaler)),
  ];
}

/** Why KEDA could not carry out this change. Disabling an existing config is always allowed. */
export async function kedaErrors<K extends ScalingKind>(
  ref: DeploymentRef,
  { current, desired }: Change<K>,
  options?: Freshness,
): Promise<Diagnostic[]> {
  if (current.exists && !desired.enabled) return [];
  const [keda, conflicts] = await Promise.all([kedaFault(ref.cluster), conflictingObjects(ref, options)]);
  return [
    ...(keda ? [errorAt(["namespace"], ref.namespace, keda)] : []),
    ...conflicts.map((fault) => errorAt(["deployment"], ref.deployment, fault)),
  ];
}

function replicasWarning<K extends ScalingKind>(kind: K, { desired }: Change<K>, object: ScaledObject): Diagnostic[] {
  const otherKind = kind === "DeploymentSchedule" ? "OnDemandConfig" : "DeploymentSchedule";
  const entries = entriesOf(object);
  const replicas = entries[otherKind]?.config.replicas;
  if (replicas === undefined || replicas === desired.replicas) return [];
  const used = configuredReplicas({ ...entries, [kind]: { config: desired } });
  const fault = new Fault(
    "replicas-disagree",
    (t) =>
      `The ${t.resource(otherKind)} of this deployment has ${t.code({ replicas })}. While the two counts differ, mlsched uses ${used}.`,
    "Give both resources the same count. If this run already does that, ignore this warning.",
  );
  return [warningAt(["replicas"], desired.replicas, fault)];
}

/** An existing resource shows hand edits as drift. A new resource would undo them without showing them. */
function handEditsWarning<K extends ScalingKind>({ current }: Change<K>, object: ScaledObject): Diagnostic[] {
  const edits = current.exists ? [] : handEditsOf(current.parent.name, object);
  if (edits.length === 0) return [];
  const problem = `This write undoes hand edits to the deployment's ScaledObject: ${edits.join("; ")}.`;
  const fix = "Copy the edits that you want to keep into your code.";
  return [warningAt([], undefined, new Fault("undoes-hand-edits", problem, fix))];
}

/** The errors from `findErrors`, and the warnings about changing an existing ScaledObject. */
export async function validateScaling<K extends ScalingKind>(
  ref: DeploymentRef,
  kind: K,
  change: Change<K>,
  findErrors: (options?: Freshness) => Promise<Diagnostic[]>,
): Promise<Diagnostic[]> {
  const [cached, listed] = await Promise.all([findErrors(), ref.cluster.list(SCALED_OBJECTS, ref.namespace)]);
  // Check again without the cache, because this run may have fixed the cause.
  const errors = cached.length > 0 ? await findErrors(FRESH) : [];
  const object = listed.find((each) => isManaged(each) && each.metadata.name === objectNameFor(ref.deployment));
  if (!object) return errors;
  const status = kedaStatusFault(object);
  return [
    ...errors,
    ...replicasWarning(kind, change, object),
    ...handEditsWarning(change, object),
    ...(status ? [warningAt([], undefined, status)] : []),
  ];
}
