import type { Deployment, Endpoint, Named } from "../../backends/backend.js";
import { nextRoute, winningRoutingWindow } from "../../core/rules.js";
import { TZDATA_VERSION } from "../../core/zone-name.js";
import type { Kind } from "../../model/config.js";
import { shortId } from "../../model/ids.js";
import {
  type DeploymentStatus,
  type EndpointStatus,
  STATUS_VERSION,
  type StatusReport,
} from "../../reports/status-json.js";
import { matching } from "../../resources/names.js";
import { inputsFor } from "../../resources/view.js";
import { scalingOf } from "../../review/behaviour.js";
import type { Workload } from "../../review/subjects.js";
import { View } from "../../review/view.js";
import type { Held, Inventory } from "../inventory.js";
import { brokenInWords, handEditsInWords } from "../notes.js";
import { brokenTargets } from "../targets.js";
import { inForce, type Moment } from "./moment.js";

interface StatusOptions {
  readonly now: Date;
  /** Another time to look at. */
  readonly at?: Date;
  readonly timezone?: string;
}

type HeldOf<K extends Kind> = Extract<Held, { kind: K }>;

interface Context extends Moment {
  readonly inventory: Inventory;
  held<K extends Kind>(kind: K, parent: Named): HeldOf<K> | undefined;
}

function endpointStatus(listed: Endpoint, context: Context): EndpointStatus {
  const { deployments } = context.inventory;
  const schedule = context.held("EndpointSchedule", listed);
  const { id, name, effectiveTarget, defaultTarget: ownDefault } = schedule?.parent ?? listed;
  const config = schedule?.config ?? { enabled: false, windows: [], defaultTarget: ownDefault };
  const found = (target: string): Deployment | undefined => matching(target, deployments)[0];
  const named = (target?: string): Named | null =>
    target === undefined ? null : { id: target, name: found(target)?.name ?? shortId(target) };
  const route = (windowTarget?: string) =>
    nextRoute({
      windowTarget,
      defaultTarget: config.defaultTarget,
      current: config.defaultTarget,
      exists: (target) => found(target) !== undefined,
      isHealthy: (target) => found(target)?.paused === false,
    });

  const windows = config.enabled ? config.windows : [];
  const behaviour = {
    windows,
    winner: winningRoutingWindow,
    valueUnder: (won?: { target: string }) => route(won?.target).target,
  };
  const { winner, next, row } = inForce<(typeof windows)[number], string | undefined>(schedule, behaviour, context);
  const target = context.projected && schedule ? route(winner?.target).target : effectiveTarget;
  return {
    id,
    name,
    ...row,
    defaultTarget: named(config.defaultTarget),
    effectiveTarget: named(target),
    waitingFor: named(winner?.target === target ? undefined : winner?.target),
    next: next ? { at: next.at, window: next.window, target: named(next.value) } : null,
    notes: [...row.notes, ...brokenTargets(config, deployments).map(brokenInWords)],
  };
}

function routesByTarget(
  endpoints: readonly EndpointStatus[],
  context: Context,
): Map<string, DeploymentStatus["endpoints"]> {
  const routes = new Map<string, DeploymentStatus["endpoints"]>();
  for (const endpoint of endpoints) {
    const { id, name, defaultTarget, effectiveTarget } = endpoint;
    const config = context.held("EndpointSchedule", endpoint)?.config;
    const scheduled = config?.enabled ? config.windows.map(({ target }) => target) : [];
    for (const target of new Set([defaultTarget?.id, effectiveTarget?.id, ...scheduled])) {
      if (target)
        routes.set(target, [...(routes.get(target) ?? []), { id, name, routing: target === effectiveTarget?.id }]);
    }
  }
  return routes;
}

function deploymentStatus(
  listed: Deployment,
  endpoints: DeploymentStatus["endpoints"],
  context: Context,
): DeploymentStatus {
  const [schedule, onDemand] = [context.held("DeploymentSchedule", listed), context.held("OnDemandConfig", listed)];
  const { id, name, paused, runningReplicas, replicas: own } = (schedule ?? onDemand)?.parent ?? listed;
  const replicas = schedule?.config.replicas ?? onDemand?.config.replicas ?? own;
  const { platform } = context.inventory;
  const workload = { platform, paused, replicas, schedule: schedule?.config, onDemand: onDemand?.config };
  const { value, next, row } = inForce(schedule, scalingOf(workload as Workload), context);
  const { idleTimeout, coldStartTimeout } = onDemand ? inputsFor("OnDemandConfig", onDemand.config, []) : {};
  return {
    id,
    name,
    ...row,
    status: paused ? "paused" : row.status,
    replicas: value ?? null,
    configuredReplicas: replicas ?? null,
    runningReplicas: context.projected ? null : (runningReplicas ?? null),
    onDemand: onDemand?.config.enabled ? { idleTimeout, coldStartTimeout } : null,
    endpoints,
    next: next ? { at: next.at, window: next.window, replicas: next.value } : null,
    notes: [...new Set([...row.notes, ...handEditsInWords(onDemand)])],
  };
}

export function statusReport(inventory: Inventory, { now, at, timezone }: StatusOptions): StatusReport {
  const view = new View({ now: at ?? now, timezone });
  const configs = new Map(inventory.configs.map((held) => [`${held.kind} ${held.parent.id}`, held]));
  const context: Context = {
    inventory,
    view,
    projected: at !== undefined,
    held: <K extends Kind>(kind: K, { id }: Named) => configs.get(`${kind} ${id}`) as HeldOf<K> | undefined,
  };
  const endpoints = inventory.endpoints.map((endpoint) => endpointStatus(endpoint, context));
  const routes = routesByTarget(endpoints, context);
  return {
    version: STATUS_VERSION,
    platform: inventory.platform,
    scope: inventory.scope,
    at: view.instant(view.horizon.from),
    projected: context.projected,
    timezone: view.zone.name,
    tzdata: TZDATA_VERSION,
    endpoints,
    deployments: inventory.deployments.map((one) => deploymentStatus(one, routes.get(one.id) ?? [], context)),
  };
}
