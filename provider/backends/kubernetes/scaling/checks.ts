// The errors and warnings for a DeploymentSchedule or an OnDemandConfig that only the cluster can show.

import { type Diagnostic, errorAt, Fault, hasCode, warningAt } from "../../../core/diagnostic.js";
import { quote } from "../../../core/text.js";
import type { Change, Freshness } from "../../backend.js";
import { FRESH } from "../../run-cache.js";
import type { Cluster } from "../cluster.js";
import { controllerFault } from "../controller/installed.js";
import { DEPLOYMENTS, type KubeDeployment, SCALED_OBJECTS, type ScaledObject, SERVICES } from "../objects.js";
import { ADD_ON_SERVICES, isManaged, objectNameFor, scales, workloadInWords } from "../workload.js";
import { controllerWarning } from "../workload-kinds.js";
import { existingDeployment } from "./deployments.js";
import { configuredReplicas, type Entries, entriesOf, type ScalingKind, withoutEndedOverride } from "./format.js";
import { handEditsOf } from "./hand-edits.js";
import {
  inWords,
  isInPlace,
  isParked,
  isUnfinishedTakeover,
  type OtherAutoscaler,
  otherAutoscalers,
  takeoverFault,
} from "./moving-in/other-autoscalers.js";
import { planFor } from "./render.js";
import { type DeploymentRef, kedaStatusFault, nameTaken } from "./scaled-object.js";
import { addOnReleaseFault, kedaFault, olderKedaWarning, toleranceFault, unsupportedErrors } from "./supported.js";
import { floorsOf } from "./v2/plan.js";

// Finds a tool whose next run would set a workload's count, and so stop the pods that the schedule has started.

const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

/** Field managers that cannot be told to ignore a field of their manifest, as Pulumi and Argo CD can. */
const APPLIERS = ["kubectl", "helm", "helm-controller", "kustomize-controller"];

function hasReplicas(manifest: string | undefined): boolean {
  try {
    return typeof JSON.parse(manifest ?? "").spec.replicas === "number";
  } catch {
    return false;
  }
}

/** Removing the field from a manifest resets the count to 1, so each fix says how to avoid that. */
function countSetterWarning({ metadata, spec }: KubeDeployment): Fault | undefined {
  const { name, annotations = {}, managedFields = [] } = metadata;
  const warning = (tool: string, how: string): Fault =>
    new Fault(
      "count-set-elsewhere",
      `${tool} applies ${workloadInWords(name)} with \`spec.replicas\`. Its next run can stop pods that the schedule has started.`,
      `Remove \`replicas\` from the manifest. ${how}`,
    );
  const setters = managedFields.filter(({ fieldsV1 }) => fieldsV1?.["f:spec"]?.["f:replicas"]);
  const applier = setters.find(({ manager = "", operation }) => operation === "Apply" && APPLIERS.includes(manager));
  if (applier) {
    const how = "Apply that only after KEDA has changed the count once, or Kubernetes resets the count to 1.";
    return warning(`The field manager ${quote(applier.manager)}`, how);
  }
  // Helm 3 patches. It then owns the default of 1 too, so only another count shows that the chart has the field.
  if (spec.replicas !== 1 && setters.some(({ manager }) => manager === "helm")) {
    return warning(
      "Helm",
      "Upgrade only after KEDA has changed the count once, with Helm 4 and `--server-side=true`, or the count is reset to 1.",
    );
  }
  // Argo CD writes the same annotation.
  const isKubectl = !managedFields.some(({ manager }) => manager?.startsWith("argocd"));
  if (!isKubectl || !hasReplicas(annotations[LAST_APPLIED])) return undefined;
  return warning(
    "kubectl",
    "Then run `kubectl apply set-last-applied -f FILE`, or the next apply resets the count to 1.",
  );
}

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

/** The autoscaler that this change takes over. A workload that mlsched already scales has none. */
async function autoscalerToTakeOver<K extends ScalingKind>(
  ref: DeploymentRef,
  { adopt, desired }: Change<K>,
  options?: Freshness,
): Promise<OtherAutoscaler | undefined> {
  if (!adopt || !("autoscaling" in desired && desired.autoscaling)) return undefined;
  const all = await otherAutoscalers(ref.cluster, ref.namespace, options);
  const [other, second] = all.filter(({ object }) => scales(object, ref.deployment));
  const ours = await listedObject(ref);
  return second || (ours && !isParked(ours)) ? undefined : other;
}

/** Whether this change starts a takeover, or continues one that an earlier run began. */
export async function takesOver<K extends ScalingKind>(ref: DeploymentRef, change: Change<K>): Promise<boolean> {
  if (await autoscalerToTakeOver(ref, change)) return true;
  return Boolean(change.adopt) && isUnfinishedTakeover(await listedObject(ref));
}

/**
 * Other people's objects that scale the workload or use its name. KEDA's webhook checks too, but may be down.
 * `takenOver` is a conflict only if it cannot be taken over.
 */
export async function conflictingObjects(
  ref: DeploymentRef,
  options?: Freshness,
  takenOver?: OtherAutoscaler,
): Promise<Fault[]> {
  const { cluster, namespace, deployment } = ref;
  return (await otherAutoscalers(cluster, namespace, options)).flatMap((other) => {
    const { kind, object } = other;
    if (object.metadata.uid === takenOver?.object.metadata.uid) return takeoverFault(other) ?? [];
    if (!scales(object, deployment)) {
      // An edited target on mlsched's own ScaledObject is a hand edit.
      const hasOurName = kind === "ScaledObject" && object.metadata.name === objectNameFor(deployment);
      return hasOurName && !isManaged(object) ? nameTaken(SCALED_OBJECTS, object) : [];
    }
    return new Fault(
      "other-autoscaler",
      `The ${inWords(other)} already scales the deployment ${quote(deployment)}, and a deployment can have only one autoscaler.`,
      (t) =>
        `Delete that ${kind}. Or take it over with a new ${t.resource("DeploymentSchedule")} that has ${t.input("autoscaling")} and ${t.code({ adopt: true })}: \`mlsched import --namespace ${namespace}\` prints one.`,
    );
  });
}

async function takeoverWarning<K extends ScalingKind>(ref: DeploymentRef, change: Change<K>): Promise<Diagnostic[]> {
  const other = await autoscalerToTakeOver(ref, change);
  if (!other || takeoverFault(other)) return [];
  const problem = `This resource replaces the ${inWords(other)}. mlsched stores it, and puts it back when you delete this resource.`;
  const remove = "Remove it from the code or the manifests that created it";
  const fix = isInPlace({ kind: other.kind, name: other.object.metadata.name }, objectNameFor(ref.deployment))
    ? `${remove}, but do not let that tool delete it from the cluster. mlsched keeps the schedule in this same object.`
    : `${remove}.`;
  return [warningAt([], undefined, new Fault("replaces-autoscaler", problem, fix))];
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
  const [keda, takenOver] = await Promise.all([kedaFault(ref.cluster), autoscalerToTakeOver(ref, change, options)]);
  const conflicts = await conflictingObjects(ref, options, takenOver);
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

/** Who else may set the workload's count. */
async function ownerWarning<K extends ScalingKind>(ref: DeploymentRef, { desired }: Change<K>): Promise<Diagnostic[]> {
  const workload = desired.enabled ? await existingDeployment(ref) : undefined;
  const fault = workload && (controllerWarning(workload) ?? countSetterWarning(workload));
  return fault ? [warningAt(["deployment"], ref.deployment, fault)] : [];
}

/** While the add-on's scaler is down, KEDA ignores a formula. Only the controller's hold then starts the workload. */
async function holdWarning({ cluster, namespace }: DeploymentRef, entries: Entries): Promise<Diagnostic[]> {
  const plan = planFor(entries);
  if (!plan.onDemand || floorsOf(plan) || plan.ranges.every(({ floor }) => floor === 0)) return [];
  const effect = "so this on-demand deployment will not start on schedule while the HTTP add-on's scaler is down";
  const fault = controllerFault(namespace, await cluster.list(DEPLOYMENTS, namespace), effect);
  return fault ? [warningAt([], undefined, fault)] : [];
}

/** The errors from `findErrors`, and the warnings about the workload and its existing ScaledObject. */
export async function validateScaling<K extends ScalingKind>(
  ref: DeploymentRef,
  kind: K,
  change: Change<K>,
  findErrors: (options?: Freshness) => Promise<Diagnostic[]>,
): Promise<Diagnostic[]> {
  const [cached, object, owned] = await Promise.all([findErrors(), listedObject(ref), ownerWarning(ref, change)]);
  // Check again without the cache, because this run may have fixed the cause.
  const errors = cached.length > 0 ? await findErrors(FRESH) : [];
  const after = change.desired.enabled && errors.length === 0 ? entriesAfter(kind, change, object) : undefined;
  const limits = [
    ...(after && kind === "DeploymentSchedule" ? await olderKedaWarning(ref.cluster, after) : []),
    ...(after ? await holdWarning(ref, after) : []),
  ];
  if (!object || isParked(object) || isUnfinishedTakeover(object)) {
    return [...errors, ...owned, ...limits, ...(await takeoverWarning(ref, change))];
  }
  const status = kedaStatusFault(object);
  return [
    ...errors,
    ...owned,
    ...limits,
    ...replicasWarning(kind, change, object),
    ...handEditsWarning(change, object),
    ...overrideWarning(entriesAfter(kind, change, object)),
    ...(status ? [warningAt([], undefined, status)] : []),
  ];
}
