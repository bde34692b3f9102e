import type { Activity } from "../backends/activity.js";
import type { Backend, Live } from "../backends/backend.js";
import { minuteOn } from "../backends/clock.js";
import type { Minute, Span } from "../core/time.js";
import type { Timeline } from "../core/timeline.js";
import type { Config } from "../model/config.js";
import { type Level, levelsOnServer } from "../model/fleet/behaviour.js";
import { standingTargets } from "../model/fleet/scope.js";
import type { Kind } from "../model/kinds.js";
import { type Deployment, type Endpoint, type Named, targetsIn } from "../model/parents.js";
import type { PlatformRules } from "../model/platform.js";

// Asks a server why the deployments that have too few replicas are short of them.

/** The part of a `Snapshot` that says what should run, and what the server says is happening. */
export interface ActiveSnapshot {
  readonly platform: PlatformRules;
  readonly scope: Named;
  readonly lists: { readonly deployment: readonly Deployment[]; readonly endpoint: readonly Endpoint[] };
  config(kind: Kind, parentId: string): (Omit<Live<Kind>, "config"> & { readonly config: Config }) | undefined;
  /** Absent when it could not be read. */
  readonly activity?: Activity;
}

export const SCALING_KINDS = ["DeploymentSchedule", "OnDemandConfig"] as const;

/** The counts that the server's own windows ask for. */
export function levelsIn({ platform, config }: ActiveSnapshot, deployment: Deployment, range: Span): Timeline<Level> {
  const [DeploymentSchedule, OnDemandConfig] = SCALING_KINDS.map((kind) => config(kind, deployment.id));
  return levelsOnServer(platform, deployment, { DeploymentSchedule, OnDemandConfig }, range);
}

export function levelIn(snapshot: ActiveSnapshot, deployment: Deployment, at: Minute): Level {
  return (levelsIn(snapshot, deployment, { from: at, to: at + 1 })[0] as Timeline<Level>[number]).value;
}

/** Whether a config or an override decides its count. */
export function isScheduled({ config }: ActiveSnapshot, { id }: Deployment): boolean {
  return SCALING_KINDS.some((kind) => {
    const live = config(kind, id);
    return live?.config.enabled || live?.config.autoscaling || live?.override;
  });
}

/** A split deployment is not healthy while one of its models has no replica, whatever its first model has. */
export function readyReplicas({ runningReplicas, healthy, paused }: Deployment): number | undefined {
  return healthy || paused ? runningReplicas : 0;
}

/** The floor, or one replica while the server is waking a deployment. */
export function neededReplicas({ least }: Level, { requestedReplicas = 0 }: Deployment): number {
  return least || Math.min(requestedReplicas, 1);
}

/** `deployments` are those whose configs the snapshot has. */
export async function readActivity(
  backend: Backend,
  snapshot: ActiveSnapshot,
  deployments: readonly Deployment[] = snapshot.lists.deployment,
): Promise<Activity> {
  const now = await minuteOn(backend);
  const routed = new Set(
    snapshot.lists.endpoint.flatMap((endpoint) => {
      const { activeTarget, override, config = {} } = snapshot.config("EndpointSchedule", endpoint.id) ?? {};
      const others = [endpoint.effectiveTarget, activeTarget, override?.target];
      return [...standingTargets(endpoint), ...targetsIn(config), ...others];
    }),
  );
  const short = deployments
    .filter((each) => routed.has(each.id) || isScheduled(snapshot, each))
    .filter((each) => (readyReplicas(each) ?? 0) < neededReplicas(levelIn(snapshot, each, now), each));
  // A server may answer only about the first few.
  const urgency = (each: Deployment): number => Number(routed.has(each.id)) + Number(!readyReplicas(each));
  return backend.activity(
    snapshot.scope.id,
    short.sort((a, b) => urgency(b) - urgency(a)),
  );
}
