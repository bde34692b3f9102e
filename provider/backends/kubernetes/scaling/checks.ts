// The errors and warnings for a DeploymentSchedule or an OnDemandConfig that only the cluster can show.

import { type Diagnostic, errorAt, Fault, hasCode, warningAt } from "../../../core/diagnostic.js";
import { quote } from "../../../core/text.js";
import type { Change, Freshness } from "../../backend.js";
import { FRESH } from "../../run-cache.js";
import type { Cluster } from "../cluster.js";
import {
  AUTOSCALERS,
  type KubeObject,
  type Resource,
  SCALED_OBJECTS,
  type ScaledObject,
  SERVICES,
} from "../objects.js";
import { ADD_ON_SERVICES, isManaged, objectNameFor, scales } from "../workload.js";
import { configuredReplicas, type Entries, type ScalingKind, withoutEndedOverride } from "./entries.js";
import { entriesOf } from "./format.js";
import { addOnReleaseFault, kedaFault } from "./releases.js";
import { type DeploymentRef, handEditsOf, kedaStatusFault, nameTaken } from "./scaled-object.js";
import { planFor, toleranceFault, unsupportedErrors } from "./supported.js";

/** Checks the HTTP add-on's release and its namespace. `setAt` says where the user can set the namespace. */
export async function addOnFault(cluster: Cluster, kedaNamespace: string, setAt: string): Promise<Fault | undefined> {
  const fault = await addOnReleaseFault(cluster);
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
export async function conflictingObjects(ref: DeploymentRef, options?: Freshness): Promise<Fault[]> {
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

async function listedObject(ref: DeploymentRef, options?: Freshness): Promise<ScaledObject | undefined> {
  const listed = await ref.cluster.list(SCALED_OBJECTS, ref.namespace, options);
  return listed.find((each) => isManaged(each) && each.metadata.name === objectNameFor(ref.deployment));
}

function entriesAfter<K extends ScalingKind>(kind: K, { desired, now }: Change<K>, object?: ScaledObject): Entries {
  return withoutEndedOverride({ ...entriesOf(object), [kind]: { config: desired } }, now);
}

/** Why KEDA could not carry out this change. Disabling an existing config is always allowed. */
export async function kedaErrors<K extends ScalingKind>(
  ref: DeploymentRef,
  kind: K,
  change: Change<K>,
  options?: Freshness,
): Promise<Diagnostic[]> {
  const { current, desired } = change;
  if (current.exists && !desired.enabled) return [];
  const [keda, conflicts] = await Promise.all([kedaFault(ref.cluster), conflictingObjects(ref, options)]);
  const unsupported = keda
    ? [errorAt(["namespace"], ref.namespace, keda)]
    : (await unsupportedErrors(ref.cluster, entriesAfter(kind, change, await listedObject(ref)))).map((error) =>
        kind === "DeploymentSchedule" ? error : { ...error, path: [] },
      );
  return [...unsupported, ...conflicts.map((fault) => errorAt(["deployment"], ref.deployment, fault))];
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

/** A write must succeed during an override, even if the HPA then cannot reach one of the counts. */
function overrideWarning(entries: Entries): Diagnostic[] {
  const stuck = entries.Override && toleranceFault(planFor(entries));
  if (!stuck) return [];
  const fix = "The override's count is among those counts. Change the override, or clear it.";
  return [warningAt([], undefined, new Fault(stuck.code, stuck.messages.problem, fix))];
}

/** The errors from `findErrors`, and the warnings about changing an existing ScaledObject. */
export async function validateScaling<K extends ScalingKind>(
  ref: DeploymentRef,
  kind: K,
  change: Change<K>,
  findErrors: (options?: Freshness) => Promise<Diagnostic[]>,
): Promise<Diagnostic[]> {
  const [cached, object] = await Promise.all([findErrors(), listedObject(ref)]);
  // Check again without the cache, because this run may have fixed the cause.
  const errors = cached.length > 0 ? await findErrors(FRESH) : [];
  if (!object) return errors;
  const status = kedaStatusFault(object);
  return [
    ...errors,
    ...replicasWarning(kind, change, object),
    ...handEditsWarning(change, object),
    ...overrideWarning(entriesAfter(kind, change, object)),
    ...(status ? [warningAt([], undefined, status)] : []),
  ];
}
