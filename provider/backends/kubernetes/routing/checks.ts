// Checks an EndpointSchedule against its route and namespace, and builds the schedule to store: which rule it controls,
// and which Service reaches each target.

import { type Diagnostic, errorAt, Fault, isError, warningAt } from "../../../core/diagnostic.js";
import { quote } from "../../../core/text.js";
import type { RoutingConfig } from "../../../model/config.js";
import { timestamp } from "../annotations.js";
import { serviceFor } from "../workload.js";
import { isSameConfig, type Schedule, scheduleOf, targetsInUse, targetsOf, withNames } from "./format.js";
import type { TargetService } from "./http-route.js";
import {
  backendRefsAt,
  chooseRule,
  findRule,
  type HttpRoute,
  isRedirectAt,
  matchesAt,
  onlySetsWakeHeader,
} from "./http-route.js";
import { currentBackend, findWorkload, type NamespaceObjects } from "./reconcile.js";

export interface CheckedSchedule {
  /** Absent when there is an error. */
  readonly schedule?: Schedule;
  readonly diagnostics: readonly Diagnostic[];
}

export function resolveTarget(
  deployment: string,
  { services }: RoutingConfig,
  objects: NamespaceObjects,
): TargetService | Fault {
  const workload = findWorkload(objects, deployment);
  if (!workload) {
    const problem = `The namespace has no Deployment ${quote(deployment)}.`;
    return new Fault("unknown-target", problem, "Create the Deployment, or correct the name.");
  }
  const found = serviceFor(workload.deployment, objects.services, services);
  return found instanceof Fault ? found : { deployment, service: found.name, port: found.port };
}

function resolveTargets(config: RoutingConfig, previous: Schedule | undefined, objects: NamespaceObjects) {
  const backends: TargetService[] = [];
  const faults: Fault[] = [];
  // Disabling a schedule must work even when its targets are gone.
  for (const target of targetsInUse(config)) {
    const known = config.enabled ? undefined : previous?.backends.find(({ deployment }) => deployment === target);
    const found = resolveTarget(target, config, objects);
    const backend = found instanceof Fault ? (known ?? found) : found;
    if (backend instanceof Fault) {
      faults.push(backend);
      continue;
    }
    const sharing = backends.find(({ service, port }) => service === backend.service && port === backend.port);
    if (sharing) {
      const problem = `Service ${quote(sharing.service)} serves both ${quote(sharing.deployment)} and ${quote(target)}, so traffic cannot move between them.`;
      faults.push(
        new Fault(
          "shared-service",
          problem,
          (t) => `Give each Deployment its own Service, and list them in \`${t.input("services")}\`.`,
        ),
      );
    }
    backends.push(backend);
  }
  return { backends, diagnostics: faults.map((fault) => errorAt(["services"], undefined, fault)) };
}

function resolveRule(
  route: HttpRoute,
  { rule, enabled }: RoutingConfig,
  previous: Schedule | undefined,
): number | Fault {
  const chosen = chooseRule(route, rule);
  const current = previous && previous.rule === rule ? findRule(route, previous) : undefined;
  if (typeof current !== "number" || current === chosen) return chosen;
  if (!enabled) return current;
  const problem = `The route's rules have changed, and the scheduled rule is now at position ${current}.`;
  return new Fault(
    "rule-moved",
    problem,
    (t) => `Set \`${t.input("rule")}\` to "${current}", or give the rule a name and use the name.`,
  );
}

/** Checks what would be lost when a schedule first replaces the rule's backends. */
function takeoverDiagnostics(route: HttpRoute, position: number): Diagnostic[] {
  if (isRedirectAt(route, position)) {
    const problem = "The rule is a redirect, and a redirect cannot have a backend.";
    return [errorAt(["rule"], undefined, new Fault("redirect-rule", problem, "Schedule another rule."))];
  }
  const refs = backendRefsAt(route, position);
  const filtered = refs.find(({ filters = [] }) => !filters.every(onlySetsWakeHeader));
  if (filtered) {
    const problem = `The rule's backend ${quote(filtered.name)} has filters of its own, which would be lost when traffic moves.`;
    return [
      errorAt(
        ["endpoint"],
        undefined,
        new Fault("backend-filters", problem, "Move the filters from the backend to the rule."),
      ),
    ];
  }
  if (refs.length <= 1) return [];
  const problem = `The rule splits its traffic among ${refs.length} backends, and a schedule sends all traffic to one backend.`;
  const fix = "To keep the split, schedule another rule.";
  return [warningAt(["endpoint"], undefined, new Fault("split-replaced", problem, fix))];
}

export function checkSchedule(
  route: HttpRoute,
  desired: RoutingConfig,
  objects: NamespaceObjects,
  now: Date,
): CheckedSchedule {
  const config = withNames(desired);
  const previous = scheduleOf(route);
  const { backends, diagnostics } = resolveTargets(config, previous, objects);
  const position = resolveRule(route, config, previous);
  if (position instanceof Fault) return { diagnostics: [errorAt(["rule"], config.rule, position), ...diagnostics] };
  const isSameRule = previous !== undefined && findRule(route, previous) === position;
  if (!isSameRule) diagnostics.push(...takeoverDiagnostics(route, position));
  if (diagnostics.some(isError)) return { diagnostics };

  // A removed target keeps the traffic until the next target is healthy, so the annotation must still list it.
  const serving = isSameRule ? currentBackend(route, previous) : undefined;
  if (config.enabled && serving && !targetsOf(config).includes(serving.deployment)) backends.push(serving);
  const modified = previous && isSameConfig(previous, config) ? previous.modified : timestamp(now);
  return { schedule: { ...config, matches: matchesAt(route, position), backends, modified }, diagnostics };
}
