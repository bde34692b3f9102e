// Checks an EndpointSchedule against its route and namespace, and builds the schedule to store: which rule it controls,
// and which Service reaches each target.

import { type Diagnostic, errorAt, Fault, isError, warningAt } from "../../../core/diagnostic.js";
import { quote } from "../../../core/text.js";
import type { RoutingConfig } from "../../../model/config.js";
import { timestamp } from "../annotations.js";
import { serviceFor, workloadInWords } from "../workload.js";
import { declaredScheduleOf, isSameConfig, type Schedule, scheduleOf, targetsInUse, withNames } from "./format.js";
import type { TargetService } from "./http-route.js";
import {
  backendRefsAt,
  chooseRule,
  findRule,
  type HttpRoute,
  isRedirectAt,
  matchesAt,
  withDestination,
} from "./http-route.js";
import { currentBackend, findWorkload, type NamespaceObjects } from "./reconcile.js";
import { onlySetsWakeHeader } from "./wake-header.js";

export interface CheckedSchedule {
  /** Absent when there is an error. */
  readonly schedule?: Schedule;
  readonly diagnostics: readonly Diagnostic[];
}

export function resolveTarget(
  deployment: string,
  { services }: Pick<RoutingConfig, "services">,
  objects: NamespaceObjects,
): TargetService | Fault {
  const workload = findWorkload(objects, deployment);
  if (!workload) {
    const problem = `The namespace has no ${workloadInWords(deployment)}.`;
    return new Fault("unknown-target", problem, "Create it, or correct the name.");
  }
  const found = serviceFor(workload.deployment, objects.services, services);
  return found instanceof Fault ? found : { deployment, service: found.name, port: found.port };
}

export function sharedServiceFault(backend: TargetService, others: readonly TargetService[]): Fault | undefined {
  const sharing = others.find(({ service, port }) => service === backend.service && port === backend.port);
  if (!sharing) return undefined;
  return new Fault(
    "shared-service",
    `Service ${quote(sharing.service)} serves both ${quote(sharing.deployment)} and ${quote(backend.deployment)}, so traffic cannot move between them.`,
    (t) => `Give each Deployment its own Service, and list them in \`${t.input("services")}\`.`,
  );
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
    const shared = sharedServiceFault(backend, backends);
    if (shared) faults.push(shared);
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

/** An override is stored with the schedule, so it would leave its own rule and take the traffic of the new rule. */
function overrideOnOtherRule({ metadata: { namespace, name } }: HttpRoute, position: number): Fault {
  return new Fault(
    "override-in-force",
    `HTTPRoute ${quote(name)} has an override on its rule at position ${position}, and mlsched controls only one rule of a route.`,
    `Wait for the override to end, or clear it with \`mlsched override --namespace ${namespace} --endpoint ${name} --clear\`.`,
  );
}

/** Checks what would be lost when a schedule first replaces the rule's backends. */
export function takeoverDiagnostics(route: HttpRoute, position: number): Diagnostic[] {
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

/** `override` is the stored override, if the write keeps it. */
export function checkSchedule(
  route: HttpRoute,
  desired: RoutingConfig,
  objects: NamespaceObjects,
  now: Date,
  override?: Schedule["override"],
): CheckedSchedule {
  const config = withNames(desired);
  const [previous, declared] = [scheduleOf(route), declaredScheduleOf(route)];
  const { backends, diagnostics } = resolveTargets(config, previous, objects);
  const position = resolveRule(route, config, declared);
  if (position instanceof Fault) return { diagnostics: [errorAt(["rule"], config.rule, position), ...diagnostics] };
  const controlled = previous && findRule(route, previous);
  const isSameRule = previous !== undefined && controlled === position;
  if (override && typeof controlled === "number" && !isSameRule) {
    diagnostics.push(errorAt(["rule"], config.rule, overrideOnOtherRule(route, controlled)));
  }
  if (!isSameRule || previous.original) {
    // During an override, the backends that would be lost are the stored ones.
    const owners = isSameRule && previous.original ? withDestination(route, position, previous.original) : route;
    diagnostics.push(...takeoverDiagnostics(owners, position));
  }
  if (diagnostics.some(isError)) return { diagnostics };

  // A removed target keeps the traffic until the next target is healthy, so the annotation must still list it.
  const serving = isSameRule && (config.enabled || override) ? currentBackend(route, previous) : undefined;
  const overriding = previous?.backends.find(({ deployment }) => deployment === override?.target);
  for (const kept of [serving, overriding]) {
    if (kept && !backends.some(({ deployment }) => deployment === kept.deployment)) backends.push(kept);
  }
  const modified = declared && isSameConfig(declared, config) ? declared.modified : timestamp(now);
  return { schedule: { ...config, matches: matchesAt(route, position), backends, modified, override }, diagnostics };
}
