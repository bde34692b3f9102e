import { Failure } from "../../../core/diagnostic.js";
import { quote } from "../../../core/text.js";
import type { Change } from "../../backend.js";
import { timestamp, withEntries } from "../annotations.js";
import { untilNoConflict } from "../cluster.js";
import { differences } from "../differences.js";
import type { ScaledObject } from "../objects.js";
import { DEPLOYMENTS, SCALED_OBJECTS } from "../resources.js";
import {
  isOurs,
  isPausedObject,
  isSwitchedOn,
  OUR_LABELS,
  objectNameFor,
  PAUSED_REPLICAS,
  RELEASING,
  wakingNamespace,
} from "../workload.js";
import { scaledObjectSpec } from "./manifests.js";
import { nameTaken } from "./rivals.js";
import { type Site, waitForKeda } from "./site.js";
import { annotationFor, configuredReplicas, type Entry, type ScalingKind, storedOn } from "./stored.js";

// The ScaledObject that a schedule and an on-demand config share. Every write changes one annotation, renders the
// whole spec from both, and is guarded by the version that was read.

/** Short of a pause, each of these keeps KEDA from following the spec, so setting one is a hand edit. */
const OVERRIDES = ["paused-scale-in", "paused-scale-out", "force-activation"].map(
  (name) => `autoscaling.keda.sh/${name}`,
);

const overridesOn = (object: ScaledObject | undefined): string[] =>
  OVERRIDES.filter((annotation) => object && isSwitchedOn(object, annotation));

const same = (a: unknown, b: unknown): boolean => differences(a, b, []).length === 0;

function fetchObject({ cluster, namespace, deployment }: Site): Promise<ScaledObject | undefined> {
  return cluster.get(SCALED_OBJECTS, namespace, objectNameFor(deployment));
}

/** Nothing when there is none, or it is someone else's, or it is on its way out. */
export async function readObject(site: Site): Promise<ScaledObject | undefined> {
  const object = await fetchObject(site);
  return object && isOurs(object) && !object.metadata.deletionTimestamp ? object : undefined;
}

/** Whatever has our name, once any deletion is over. */
async function settledObject(site: Site): Promise<ScaledObject | undefined> {
  let object: ScaledObject | undefined;
  await waitForKeda(site, `finish deleting ScaledObject ${quote(objectNameFor(site.deployment))}`, async () => {
    object = await fetchObject(site);
    return !object?.metadata.deletionTimestamp;
  });
  return object;
}

export function handEditsOf({ deployment }: Pick<Site, "deployment">, object: ScaledObject): string[] {
  const edits = differences(object.spec, scaledObjectSpec(deployment, storedOn(object)), ["spec"]);
  edits.push(...overridesOn(object).map((annotation) => `the annotation ${annotation} was added`));
  if (object.metadata.annotations?.[RELEASING] !== undefined) edits.push("a removal was begun and not finished");
  return edits.map((edit) => `ScaledObject ${object.metadata.name}: ${edit}`);
}

/** It keeps other people's labels, annotations and finalizers, and calls off a removal that has begun. */
function withEntry<K extends ScalingKind>(site: Site, object: ScaledObject | undefined, kind: K, entry?: Entry<K>) {
  const { namespace, deployment } = site;
  const ourPause = object && !isPausedObject(object) && { [PAUSED_REPLICAS]: undefined };
  const dropped = Object.fromEntries([RELEASING, ...overridesOn(object)].map((annotation) => [annotation, undefined]));
  const changes = { ...annotationFor(kind, entry), ...dropped, ...ourPause };
  const metadata = {
    ...object?.metadata,
    namespace,
    name: objectNameFor(deployment),
    labels: withEntries(object?.metadata.labels, OUR_LABELS),
    annotations: withEntries(object?.metadata.annotations, changes),
  };
  return { metadata, spec: scaledObjectSpec(deployment, { ...storedOn(object), [kind]: entry }) };
}

export function refusePaused({ deployment }: Site, object: ScaledObject | undefined): void {
  if (!object || !isPausedObject(object)) return;
  const problem = `The deployment ${quote(deployment)} is paused, by an annotation on its ScaledObject.`;
  throw new Failure("paused", problem, "Resume it, and try again.");
}

/** With both entries removed by hand the spec still runs, and the count to return to is lost. */
export function refuseOrphan({ namespace, deployment }: Site, object: ScaledObject | undefined): void {
  if (!object || configuredReplicas(storedOn(object)) !== undefined) return;
  throw new Failure(
    "bad-annotation",
    `The ScaledObject of the deployment ${quote(deployment)} still scales it, but has lost the annotation that holds its configured count.`,
    `Run \`kubectl delete -n ${namespace} scaledobject ${object.metadata.name}\`, scale the deployment to that count, and try again.`,
  );
}

/** Whether all that differs from what was read before the write is what the write itself would bring about. */
function isAsExpected<K extends ScalingKind>(site: Site, object: ScaledObject | undefined, kind: K, change: Change<K>) {
  const { current, desired } = change;
  const config = storedOn(object)[kind]?.config;
  if (!object || !config) return !current.exists;
  const isKnown = same(config, desired) || (current.exists && same(config, current.config));
  return isKnown && handEditsOf(site, object).every((edit) => current.handEdits?.includes(edit));
}

/** KEDA counts idleness from when a trigger was last active, which for an older object may be long ago, or never. */
function startIdleClock({ cluster }: Site, object: ScaledObject): Promise<ScaledObject> {
  // Rounded up, because the server keeps whole seconds.
  return cluster.patchStatus(SCALED_OBJECTS, object, { lastActiveTime: timestamp(Date.now() + 1000) });
}

/** Stores one kind's config, and gives the object afterwards. `extra` is what its entry holds beside the config. */
export function storeEntry<K extends ScalingKind>(
  site: Site,
  kind: K,
  change: Change<K>,
  extra: Omit<Entry<K>, "config" | "modified">,
): Promise<ScaledObject> {
  return untilNoConflict(async () => {
    let object = await settledObject(site);
    if (object && !isOurs(object)) throw Failure.of(nameTaken(SCALED_OBJECTS, object));
    refusePaused(site, object);
    if (!isAsExpected(site, object, kind, change)) {
      const problem = `The ${kind} of the deployment ${quote(site.deployment)} was changed elsewhere during this run.`;
      throw new Failure("edited-elsewhere", problem, "Refresh to see the difference, and apply again.");
    }
    const entry = { ...extra, config: change.desired, modified: timestamp(Date.now()) } as Entry<K>;
    const before = storedOn(object)[kind];
    if (object && same(before, { ...entry, modified: before?.modified }) && handEditsOf(site, object).length === 0) {
      return object;
    }
    const next = withEntry(site, object, kind, entry);
    if (!object) return site.cluster.create(SCALED_OBJECTS, next);
    if (wakingNamespace(next) && !wakingNamespace(object)) object = await startIdleClock(site, object);
    return site.cluster.replace(SCALED_OBJECTS, withEntry(site, object, kind, entry));
  });
}

/** Makes an on-demand config stop putting the workload to sleep, whatever it holds. */
export function disableOnDemand(site: Site): Promise<void> {
  return untilNoConflict(async () => {
    const object = await readObject(site);
    const entry = storedOn(object).OnDemandConfig;
    if (!entry?.config.enabled) return;
    refusePaused(site, object);
    const disabled = { ...entry, config: { ...entry.config, enabled: false } };
    await site.cluster.replace(SCALED_OBJECTS, withEntry(site, object, "OnDemandConfig", disabled));
  });
}

/**
 * One step of removing an entry. True when none is left. The last entry takes the object with it, after KEDA's pause
 * has put the workload at its configured count with no autoscaler to undo that. The entry stays until then, so a
 * removal that is cut off can be repeated.
 */
async function removalStep(site: Site, kind: ScalingKind): Promise<boolean> {
  const { cluster, namespace } = site;
  const [object, deployment] = await Promise.all([
    readObject(site),
    cluster.get(DEPLOYMENTS, namespace, site.deployment),
  ]);
  const stored = storedOn(object);
  if (deployment) refuseOrphan(site, object);
  if (!object || !stored[kind]) return true;
  if (deployment) refusePaused(site, object);
  if (Object.values({ ...stored, [kind]: undefined }).some(Boolean)) {
    await cluster.replace(SCALED_OBJECTS, withEntry(site, object, kind));
    return true;
  }

  const count = configuredReplicas(stored);
  const { metadata, status } = object;
  // Without its finalizer, KEDA has not begun to act on the object.
  const isHeld = status?.pausedReplicaCount === count || !metadata.finalizers?.length;
  if (!deployment || (isHeld && deployment.spec.replicas === count)) {
    await cluster.delete(SCALED_OBJECTS, object);
    await settledObject(site);
    return true;
  }
  const annotations = withEntries(metadata.annotations, { [RELEASING]: `${count}`, [PAUSED_REPLICAS]: `${count}` });
  if (!same(annotations, metadata.annotations)) {
    await cluster.demand("delete", SCALED_OBJECTS, metadata);
    await cluster.replace(SCALED_OBJECTS, { ...object, metadata: { ...metadata, annotations } });
  }
  return false;
}

export function removeEntry(site: Site, kind: ScalingKind): Promise<void> {
  const step = `return the deployment ${quote(site.deployment)} to its configured count`;
  return waitForKeda(site, step, () => untilNoConflict(() => removalStep(site, kind)));
}
