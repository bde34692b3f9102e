// An HTTPRoute's rules and backends: which rule a schedule controls, and where that rule sends traffic.

import { isDeepStrictEqual } from "node:util";
import { Fault, type Message } from "../../../core/diagnostic.js";
import { plural, quote } from "../../../core/text.js";
import type { Interceptor } from "../../../model/kinds.js";
import { GATEWAY_API, type KubeObject, type Resource } from "../objects.js";
import { WAKE_HEADER, wakeHeader } from "../workload.js";

export interface Filter {
  readonly type: string;
  readonly requestHeaderModifier?: {
    readonly set?: readonly Header[];
    readonly add?: readonly Header[];
    readonly remove?: readonly string[];
  };
}

interface Header {
  readonly name: string;
  readonly value: string;
}

export interface BackendRef {
  readonly group?: string;
  readonly kind?: string;
  readonly name: string;
  readonly namespace?: string;
  readonly port?: number;
  readonly weight?: number;
  readonly filters?: readonly Filter[];
}

export interface Rule {
  readonly name?: string;
  readonly matches?: readonly unknown[];
  readonly filters?: readonly Filter[];
  readonly backendRefs?: readonly BackendRef[];
}

export interface HttpRoute extends KubeObject {
  readonly spec: { readonly rules?: readonly Rule[] };
}

export const HTTP_ROUTES: Resource<HttpRoute> = {
  apiVersion: "gateway.networking.k8s.io/v1",
  kind: "HTTPRoute",
  plural: "httproutes",
  extension: GATEWAY_API,
};

export function rulesOf(route: HttpRoute): readonly Rule[] {
  return route.spec.rules ?? [];
}

export function backendRefsAt(route: HttpRoute, position: number): readonly BackendRef[] {
  return rulesOf(route)[position]?.backendRefs ?? [];
}

/** A redirect can have no backend. */
export function isRedirectAt(route: HttpRoute, position: number): boolean {
  return rulesOf(route)[position]?.filters?.some(({ type }) => type === "RequestRedirect") ?? false;
}

/** The only change that mlsched makes to a route's spec. */
export function withBackendRefs(route: HttpRoute, position: number, refs: readonly BackendRef[]): HttpRoute {
  if (refs.length === 0 && backendRefsAt(route, position).length === 0) return route;
  const rules = rulesOf(route).map((rule, at) => (at === position ? { ...rule, backendRefs: refs } : rule));
  return { ...route, spec: { ...route.spec, rules } };
}

// The API server's defaults. They are written out, so that a read returns exactly what was written.
const DEFAULTS = { group: "", kind: "Service", weight: 1 } as const;

/** A Deployment, and the Service and port that reach it. */
export interface TargetService {
  readonly deployment: string;
  readonly service: string;
  readonly port: number;
}

/** What a stored schedule knows about its rule. */
interface RuleHints {
  readonly rule?: string;
  readonly matches: readonly unknown[];
  readonly backends: readonly TargetService[];
}

export function refsTo({ service, port }: TargetService, interceptor: Interceptor | undefined): BackendRef[] {
  if (!interceptor) return [{ ...DEFAULTS, name: service, port }];
  // The filter goes on the backend, because the rule's filters belong to the route's owner.
  const filters = [{ type: "RequestHeaderModifier", requestHeaderModifier: { set: [interceptor.header] } }];
  return [{ ...DEFAULTS, ...interceptor.backendRef, filters }];
}

/** The values that a filter sets for the wake header. The interceptor picks a workload by that header. */
function wakeHeaders({ requestHeaderModifier: { set = [], add = [] } = {} }: Filter): string[] {
  return [...set, ...add].filter(({ name }) => name.toLowerCase() === WAKE_HEADER).map(({ value }) => value);
}

export function onlySetsWakeHeader(filter: Filter): boolean {
  const changes = Object.values(filter.requestHeaderModifier ?? {}).flat();
  return changes.length > 0 && changes.length === wakeHeaders(filter).length;
}

/** Whether a rule or a backendRef sets the wake header for this Deployment. */
export function setsWakeHeader(
  { filters = [] }: Pick<BackendRef, "filters">,
  namespace: string,
  deployment: string,
): boolean {
  return filters.flatMap(wakeHeaders).includes(wakeHeader(namespace, deployment).value);
}

/** The target that gets all of a rule's traffic, directly or through the interceptor. */
export function servedBy(
  refs: readonly BackendRef[],
  namespace: string,
  backends: readonly TargetService[],
): TargetService | undefined {
  const [ref, ...others] = refs.filter(({ weight }) => weight !== 0);
  if (!ref || others.length > 0) return undefined;
  const isLocal = (ref.namespace ?? namespace) === namespace && (ref.kind ?? DEFAULTS.kind) === DEFAULTS.kind;
  return backends.find(
    ({ deployment, service, port }) =>
      setsWakeHeader(ref, namespace, deployment) || (isLocal && ref.name === service && ref.port === port),
  );
}

function positionOfName(route: HttpRoute, given: string): number {
  return rulesOf(route).findIndex(({ name }) => name === given);
}

export function matchesAt(route: HttpRoute, position: number): readonly unknown[] {
  return rulesOf(route)[position]?.matches ?? [];
}

/** The position of the rule that a user means by `rule`. */
export function chooseRule(route: HttpRoute, given: string | undefined): number | Fault {
  const { length } = rulesOf(route);
  const subject = `HTTPRoute ${quote(route.metadata.name)}`;
  if (length === 0) return new Fault("unknown-rule", `${subject} has no rules.`, "Add a rule to the route.");
  const choices = rulesOf(route).map(({ name }, position) => quote(name ?? `${position}`));
  const fix: Message = (t) => `Set \`${t.input("rule")}\` to one of: ${choices.join(", ")}.`;
  if (given === undefined) {
    return length === 1 ? 0 : new Fault("ambiguous-rule", `${subject} has ${plural(length, "rule")}.`, fix);
  }
  const named = positionOfName(route, given);
  if (named >= 0) return named;
  if (/^\d+$/.test(given) && Number(given) < length) return Number(given);
  return new Fault("unknown-rule", `${subject} has no rule ${quote(given)}.`, fix);
}

/** Whether the rule points at one of these targets, or is detached. */
function looksScheduled(backends: readonly TargetService[], route: HttpRoute, position: number): boolean {
  const refs = backendRefsAt(route, position);
  if (refs.length === 0) return !isRedirectAt(route, position);
  return servedBy(refs, route.metadata.namespace, backends) !== undefined;
}

/**
 * The current position of a stored schedule's rule.
 *
 * A stored position is not enough: after the route's owner adds or removes a rule, the position means another rule. So
 * the rule must have the stored name or the stored matches. A route's only rule also counts, if a schedule could have
 * set its backends.
 */
export function findRule(route: HttpRoute, stored: RuleHints): number | Fault {
  const { rule, matches, backends } = stored;
  const chosen = chooseRule(route, rule);
  const hasMatches = (position: number) => isDeepStrictEqual(matchesAt(route, position), matches);
  if (typeof chosen === "number") {
    const isKnown = rule === undefined ? looksScheduled(backends, route, chosen) : positionOfName(route, rule) >= 0;
    if (isKnown || hasMatches(chosen)) return chosen;
  }
  const [position, ...others] = [...rulesOf(route).keys()].filter(hasMatches);
  if (position !== undefined && others.length === 0) return position;
  return new Fault(
    "unknown-rule",
    `The scheduled rule of HTTPRoute ${quote(route.metadata.name)} was changed or deleted.`,
    (t) => `Check the schedule's \`${t.input("rule")}\`. ${t.refresh} afterwards.`,
  );
}
