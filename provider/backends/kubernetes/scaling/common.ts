import { type Diagnostic, errorAt, Failure, isError } from "../../../core/diagnostic.js";
import type { Change, Deployment, Freshness } from "../../backend.js";
import { FRESH } from "../api.js";
import type { KubeDeployment, KubeObject, ScaledObject } from "../objects.js";
import { AUTOSCALERS, SCALED_OBJECTS } from "../resources.js";
import { isOurs, objectNameFor, workloadOf } from "../workload.js";
import { cautions } from "./cautions.js";
import { describeWorkload, findDeployment } from "./deployments.js";
import { kedaFault } from "./installation.js";
import { rivalsOf } from "./rivals.js";
import { readObject } from "./scaled-object.js";
import type { Site } from "./site.js";
import type { ScalingKind } from "./stored.js";

// The steps that a schedule and an on-demand config have in common.

export interface Snapshot {
  readonly deployment: KubeDeployment;
  readonly parent: Deployment;
  /** Ours. */
  readonly object: ScaledObject | undefined;
}

export async function snapshotWith(site: Site, deployment: KubeDeployment, object?: ScaledObject): Promise<Snapshot> {
  if (object) return { deployment, object, parent: describeWorkload({ deployment, scaledObjects: [object] }, []) };
  const [scaledObjects, autoscalers] = await Promise.all([
    site.cluster.list(SCALED_OBJECTS, site.namespace),
    site.cluster.list(AUTOSCALERS, site.namespace),
  ]);
  const others = scaledObjects.filter((listed) => !isOurs(listed));
  return { deployment, object, parent: describeWorkload(workloadOf(deployment, others), autoscalers) };
}

/** Nothing when the Deployment is gone. */
export async function snapshotOf(site: Site, options?: Freshness): Promise<Snapshot | undefined> {
  const [deployment, object] = await Promise.all([
    findDeployment(site.cluster, site.namespace, site.deployment, options),
    readObject(site),
  ]);
  return deployment && snapshotWith(site, deployment, object);
}

export async function existingDeployment({ cluster, namespace, deployment }: Site, options?: Freshness) {
  const found = await findDeployment(cluster, namespace, deployment, options);
  if (found) return found;
  const problem = `The deployment ${namespace}/${deployment} no longer exists.`;
  throw new Failure("parent-gone", problem, "Create it again, or remove this resource.");
}

/** After a hand edit our own note of the time is stale, and the server's record of writers has the later one. */
export function lastModified(
  noted: string,
  objects: readonly (KubeObject | undefined)[],
  handEdits: readonly string[],
) {
  const writes = handEdits.length === 0 ? [] : objects.flatMap((object) => object?.metadata.managedFields ?? []);
  const times = writes.flatMap(({ subresource, time }) => (subresource || !time ? [] : time));
  return [noted, ...times].sort().at(-1);
}

/** Why KEDA could not take this change. Turning off what is already there always works. */
export async function kedaObstacles<K extends ScalingKind>(
  site: Site,
  { current, desired }: Change<K>,
  options?: Freshness,
) {
  if (current.exists && !desired.enabled) return [];
  const [keda, rivals] = await Promise.all([kedaFault(site.cluster), rivalsOf(site, options)]);
  return [
    ...(keda ? [errorAt(["namespace"], site.namespace, keda)] : []),
    ...rivals.map((rival) => errorAt(["deployment"], site.deployment, rival)),
  ];
}

/** Goes by this run's lists, but looks again before it objects, since the run may have cleared the way. */
export async function vetted<K extends ScalingKind>(
  site: Site,
  kind: K,
  change: Change<K>,
  obstacles: (options?: Freshness) => Promise<Diagnostic[]>,
): Promise<Diagnostic[]> {
  const [found, listed] = await Promise.all([obstacles(), site.cluster.list(SCALED_OBJECTS, site.namespace)]);
  const object = listed.find((each) => isOurs(each) && each.metadata.name === objectNameFor(site.deployment));
  return [...(found.some(isError) ? await obstacles(FRESH) : found), ...(object ? cautions(kind, change, object) : [])];
}

export function refuseObstacles(obstacles: readonly Diagnostic[]): void {
  const first = obstacles.find(isError);
  if (first) throw Failure.of(first);
}
