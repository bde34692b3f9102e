// What the gateways say about an HTTPRoute, in its status.

import { setTimeout as sleep } from "node:timers/promises";
import { Fault } from "../../../core/diagnostic.js";
import { quote } from "../../../core/text.js";
import type { Cluster } from "../cluster.js";
import { type Condition, HTTP_ROUTES, type HttpRoute } from "./http-route.js";

/** With its default settings, Traefik needs up to two seconds to apply a change. */
export const GATEWAY_DELAY_MS = 5000;
const ANSWER_TIMEOUT_MS = 15_000;
const POLL_MS = 200;

/** The value of each condition that means a rejection. */
const REJECTING: Readonly<Record<string, string>> = {
  Accepted: "False",
  ResolvedRefs: "False",
  PartiallyInvalid: "True",
};

/** A condition about an earlier spec says nothing about this spec. */
function isCurrent({ metadata: { generation } }: HttpRoute, { observedGeneration = generation }: Condition): boolean {
  return observedGeneration === generation;
}

/** A warning when a gateway rejects the route, or a part of it. */
export function rejectionOf(route: HttpRoute): Fault | undefined {
  const { namespace, name } = route.metadata;
  const reasons = (route.status?.parents ?? []).flatMap(({ parentRef, conditions = [] }) =>
    conditions
      .filter((condition) => isCurrent(route, condition) && REJECTING[condition.type] === condition.status)
      .map(({ type, status, reason, message }) => {
        const cause = `${reason}${message ? `: ${quote(message)}` : ""}`;
        return `${parentRef.kind ?? "Gateway"} ${quote(parentRef.name)} rejects HTTPRoute ${quote(name)} (${type} is ${status}, ${cause}).`;
      }),
  );
  if (reasons.length === 0) return undefined;
  return new Fault(
    "route-rejected",
    `${[...new Set(reasons)].join(" ")} Requests may fail.`,
    `Run \`kubectl describe -n ${namespace} httproute ${name}\`, and correct the route or the Gateway.`,
  );
}

/** For how long after a write to keep reading a route that has this status. */
function waitMsFor(route: HttpRoute): number {
  const parents = route.status?.parents ?? [];
  if (!parents.every(({ conditions = [] }) => conditions.some((each) => isCurrent(route, each))))
    return ANSWER_TIMEOUT_MS;
  return rejectionOf(route) ? GATEWAY_DELAY_MS : 0;
}

/**
 * The route with the gateways' answer to a write. A rejection counts only if it lasts: a gateway may see the route before
 * a Service that the same run made. It does not wait for a route that no gateway has ever judged.
 */
export async function withGatewayStatus(cluster: Cluster, written: HttpRoute): Promise<HttpRoute> {
  const { namespace, name, generation } = written.metadata;
  let route = written;
  for (const began = performance.now(); performance.now() - began < waitMsFor(route); ) {
    await sleep(POLL_MS);
    // The write has succeeded, so a failed read must not fail it.
    const latest = await cluster.get(HTTP_ROUTES, namespace, name).catch(() => undefined);
    if (!latest || latest.metadata.generation !== generation) break;
    route = { ...written, status: latest.status };
  }
  return route;
}
