// Works out what to store for a config: which rule it is about, and which Service reaches each target.
import { type Diagnostic, errorAt, Fault, isError, warningAt } from "../../../core/diagnostic.js";
import { quote } from "../../../core/text.js";
import type { RoutingConfig } from "../../../model/config.js";
import { timestamp } from "../annotations.js";
import { serviceFor } from "../service-lookup.js";
import { onlyWakes } from "./backend-refs.js";
import { isSameConfig, withNames } from "./config.js";
import { backendRefsAt, type HttpRoute, isRedirectAt } from "./http-route.js";
import { chooseRule, findRule, matchesAt } from "./rule.js";
import { currentBackend } from "./settle.js";
import { type Backend, type Schedule, scheduleOf, targetsInUse, targetsOf } from "./stored.js";
import { type Surroundings, workloadNamed } from "./surroundings.js";

export interface Draft {
  /** Absent when there is an error. */
  readonly schedule?: Schedule;
  readonly diagnostics: readonly Diagnostic[];
}

export function lookUpBackend(deployment: string, { services }: RoutingConfig, around: Surroundings): Backend | Fault {
  const workload = workloadNamed(around, deployment);
  if (!workload) {
    const problem = `The namespace has no Deployment ${quote(deployment)}.`;
    return new Fault("unknown-target", problem, "Create it, or correct the name.");
  }
  const found = serviceFor(workload.deployment, around.services, services);
  return found instanceof Fault ? found : { deployment, service: found.name, port: found.port };
}

function draftBackends(config: RoutingConfig, earlier: Schedule | undefined, around: Surroundings) {
  const backends: Backend[] = [];
  const faults: Fault[] = [];
  // Turning a schedule off must work whatever has become of its targets.
  for (const target of targetsInUse(config)) {
    const known = config.enabled ? undefined : earlier?.backends.find(({ deployment }) => deployment === target);
    const found = lookUpBackend(target, config, around);
    const backend = found instanceof Fault ? (known ?? found) : found;
    if (backend instanceof Fault) {
      faults.push(backend);
      continue;
    }
    const twin = backends.find(({ service, port }) => service === backend.service && port === backend.port);
    if (twin) {
      const problem = `Service ${quote(twin.service)} serves both ${quote(twin.deployment)} and ${quote(target)}, so traffic cannot move between them.`;
      faults.push(
        new Fault("shared-service", problem, "Give each a Service of its own, and name those in `services`."),
      );
    }
    backends.push(backend);
  }
  return { backends, diagnostics: faults.map((fault) => errorAt(["services"], undefined, fault)) };
}

function draftRule(route: HttpRoute, { rule, enabled }: RoutingConfig, earlier: Schedule | undefined): number | Fault {
  const chosen = chooseRule(route, rule);
  const followed = earlier && earlier.rule === rule ? findRule(route, earlier) : undefined;
  if (typeof followed !== "number" || followed === chosen) return chosen;
  if (!enabled) return followed;
  const problem = `The route's rules have changed, and the scheduled one is now at position ${followed}.`;
  return new Fault("rule-moved", problem, `Set \`rule\` to "${followed}", or give the rule a name and use that.`);
}

/** What would be lost when the rule's backends are first replaced. */
function takeoverDiagnostics(route: HttpRoute, position: number): Diagnostic[] {
  if (isRedirectAt(route, position)) {
    const problem = "The rule is a redirect, which can have no backend.";
    return [errorAt(["rule"], undefined, new Fault("redirect-rule", problem, "Schedule another rule."))];
  }
  const refs = backendRefsAt(route, position);
  const filtered = refs.find(({ filters = [] }) => !filters.every(onlyWakes));
  if (filtered) {
    const problem = `The rule's backend ${quote(filtered.name)} has filters of its own, which would be lost when traffic moves.`;
    return [
      errorAt(["endpoint"], undefined, new Fault("backend-filters", problem, "Move them to the rule's filters.")),
    ];
  }
  if (refs.length <= 1) return [];
  const problem = `The rule splits its traffic among ${refs.length} backends, and a schedule sends all of it to one.`;
  const fix = "To keep the split, schedule another rule.";
  return [warningAt(["endpoint"], undefined, new Fault("split-replaced", problem, fix))];
}

export function draft(route: HttpRoute, desired: RoutingConfig, around: Surroundings, now: Date): Draft {
  const config = withNames(desired);
  const earlier = scheduleOf(route);
  const { backends, diagnostics } = draftBackends(config, earlier, around);
  const position = draftRule(route, config, earlier);
  if (position instanceof Fault) return { diagnostics: [errorAt(["rule"], config.rule, position), ...diagnostics] };
  const isOurs = earlier !== undefined && findRule(route, earlier) === position;
  if (!isOurs) diagnostics.push(...takeoverDiagnostics(route, position));
  if (diagnostics.some(isError)) return { diagnostics };

  // A target that is dropped keeps the traffic until the next one is healthy, so it has to stay known.
  const serving = isOurs ? currentBackend(route, earlier) : undefined;
  if (config.enabled && serving && !targetsOf(config).includes(serving.deployment)) backends.push(serving);
  const modified = earlier && isSameConfig(earlier, config) ? earlier.modified : timestamp(now);
  return { schedule: { ...config, matches: matchesAt(route, position), backends, modified }, diagnostics };
}
