// When on-demand ends, scheduled routes leave the interceptor and go straight to the workload. If it still slept then,
// their requests would fail until its pods were ready.

import { setTimeout as sleep } from "node:timers/promises";
import type { Minute } from "../../../core/time.js";
import { stopSignal } from "../../request-context.js";
import { FRESH } from "../../run-cache.js";
import { retryOnConflict } from "../cluster.js";
import { isHeld, withHold } from "../hold.js";
import { SCALED_OBJECTS } from "../objects.js";
import { HTTP_ROUTES } from "../routing/http-route.js";
import { managedBackend } from "../routing/interceptor.js";
import { updateHolds } from "../routing/save.js";
import { coldStartSecondsOf, findInterceptor, listNamespaceObjects, podsOf } from "../routing/targets.js";
import { entriesOf } from "./format.js";
import { floorAt } from "./moving-in/give-back.js";
import { planFor } from "./render.js";
import { type DeploymentRef, getManagedObject } from "./scaled-object.js";

const POLL_MS = 1000;

/** For how long to wait for a pod. It is 0 if no route needs one, or one is ready. */
async function secondsToWake({ cluster, namespace, deployment }: DeploymentRef): Promise<number> {
  for (const route of await cluster.list(HTTP_ROUTES, namespace, FRESH)) {
    const backend = managedBackend(route, deployment);
    if (!backend) continue;
    const objects = await listNamespaceObjects(cluster, namespace, FRESH, [deployment]);
    const isAsleep = findInterceptor(objects, deployment) && podsOf(route, backend, objects)?.ready === false;
    return isAsleep ? coldStartSecondsOf(objects, deployment) : 0;
  }
  return 0;
}

/** False if the workload is to stay at zero, or cannot be held. If this run dies, the controller ends the hold. */
function hold(ref: DeploymentRef, now: Minute): Promise<boolean> {
  return retryOnConflict(async () => {
    const object = await getManagedObject(ref);
    const { OnDemandConfig: entry, ...others } = entriesOf(object);
    if (!object || !entry) return false;
    const disabled = { ...entry, config: { ...entry.config, enabled: false } };
    if (floorAt(planFor({ ...others, OnDemandConfig: disabled }), now) === 0) return false;
    const next = withHold(object, false, new Date(), Date.now());
    if (next !== object) await ref.cluster.replace(SCALED_OBJECTS, next);
    return isHeld(next);
  });
}

/** Starts the workload first, while the interceptor holds its requests. It waits as long as a request would. */
export async function afterWaking<Result>(
  ref: DeploymentRef,
  now: Minute,
  turnOff: () => Promise<Result>,
): Promise<Result> {
  const began = performance.now();
  const mustWait = async () => performance.now() - began < 1000 * (await secondsToWake(ref));
  let hasHeld = false;
  while (!stopSignal()?.aborted && (await mustWait()) && (await hold(ref, now))) {
    hasHeld = true;
    await sleep(POLL_MS);
  }
  const result = await turnOff();
  if (hasHeld) await updateHolds(ref.cluster, ref.namespace, [ref.deployment]);
  return result;
}
