// Between the port's config, whose targets are ids, and the stored one, whose targets are names.
import { isDeepStrictEqual } from "node:util";
import type { RoutingConfig } from "../../../model/config.js";
import { shortId } from "../../../model/ids.js";
import { DEPLOYMENTS, idOf } from "../resources.js";
import type { Schedule } from "./stored.js";

function mapTargets(config: RoutingConfig, translate: (target: string) => string): RoutingConfig {
  const { enabled, windows, defaultTarget, rule, services } = config;
  return {
    enabled,
    windows: windows.map(({ name, startCron, endCron, timezone, target }) => ({
      name,
      startCron,
      endCron,
      timezone,
      target: translate(target),
    })),
    ...(defaultTarget !== undefined && { defaultTarget: translate(defaultTarget) }),
    ...(rule !== undefined && { rule }),
    ...(services !== undefined && { services }),
  };
}

export function withNames(config: RoutingConfig): RoutingConfig {
  return mapTargets(config, shortId);
}

export function configOf(schedule: Schedule | undefined, namespace: string): RoutingConfig {
  if (!schedule) return { enabled: false, windows: [] };
  return mapTargets(schedule, (name) => idOf(DEPLOYMENTS, namespace, name));
}

/** Whether two configs would be stored alike. Their targets may be names or ids. */
export function isSameConfig(one: RoutingConfig, other: RoutingConfig): boolean {
  const stored = (config: RoutingConfig): unknown => JSON.parse(JSON.stringify(withNames(config)));
  return isDeepStrictEqual(stored(one), stored(other));
}
