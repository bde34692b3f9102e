// When on-demand ends, scheduled routes leave the interceptor and go straight to the workload. If it still slept then,
// their requests would fail until its pods were ready.

import { setTimeout as sleep } from "node:timers/promises";
import { stopSignal } from "../../request-context.js";
import { FRESH } from "../../run-cache.js";
import { retryOnConflict } from "../cluster.js";
import { isHeld, withHold } from "../hold.js";
import { SCALED_OBJECTS } from "../objects.js";
import { HTTP_ROUTES } from "../routing/http-route.js";
import { managedBackend } from "../routing/interceptor.js";
import { updateHolds } from "../routing/save.js";
import { coldStartSecondsOf, findInterceptor, listNamespaceObjects, podsOf } from "../routing/targets.js";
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

/**
 * False if the workload cannot be held. It is held also while its schedule says 0, because the same run may delete that
 * schedule. If this run dies, the controller or the next try ends the hold.
 */
function hold(ref: DeploymentRef): Promise<boolean> {
  return retryOnConflict(async () => {
    const object = await getManagedObject(ref);
    if (!object) return false;
    const next = withHold(object, false, new Date(), Date.now());
    if (next !== object) await ref.cluster.replace(SCALED_OBJECTS, next);
    return isHeld(next);
  });
}

/** Starts the workload first, while the interceptor holds its requests. It waits as long as a request would. */
export async function afterWaking<Result>(ref: DeploymentRef, turnOff: () => Promise<Result>): Promise<Result> {
  const began = performance.now();
  const mustWait = async () => performance.now() - began < 1000 * (await secondsToWake(ref));
  while (!stopSignal()?.aborted && (await mustWait()) && (await hold(ref))) await sleep(POLL_MS);
  const result = await turnOff();
  await updateHolds(ref.cluster, ref.namespace, [ref.deployment]);
  return result;
}
