import { isDeepStrictEqual } from "node:util";
import { Fault } from "../../../core/diagnostic.js";
import { plural, quote } from "../../../core/text.js";
import { servedBy } from "./backend-refs.js";
import { backendRefsAt, type HttpRoute, isRedirectAt, rulesOf } from "./http-route.js";
import type { Schedule } from "./stored.js";

function choices(route: HttpRoute): string {
  return rulesOf(route)
    .map(({ name }, position) => quote(name ?? `${position}`))
    .join(", ");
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
  if (length === 0) return new Fault("unknown-rule", `${subject} has no rules.`, "Give it one.");
  const fix = `Set \`rule\` to one of: ${choices(route)}.`;
  if (given === undefined) {
    return length === 1 ? 0 : new Fault("ambiguous-rule", `${subject} has ${plural(length, "rule")}.`, fix);
  }
  const named = positionOfName(route, given);
  if (named >= 0) return named;
  if (/^\d+$/.test(given) && Number(given) < length) return Number(given);
  return new Fault("unknown-rule", `${subject} has no rule ${quote(given)}.`, fix);
}

/** Whether a rule is on one of these backends, or detached. */
function couldBeLeftBy(backends: Schedule["backends"], route: HttpRoute, position: number): boolean {
  const refs = backendRefsAt(route, position);
  if (refs.length === 0) return !isRedirectAt(route, position);
  return servedBy(refs, route.metadata.namespace, backends) !== undefined;
}

/**
 * Where a stored schedule's rule is now. A position alone is not trusted: once the route's owner has added or removed
 * a rule, it would be someone else's. The same goes for a route's only rule, unless its traffic is where we could
 * have left it.
 */
export function findRule(route: HttpRoute, stored: Pick<Schedule, "rule" | "matches" | "backends">): number | Fault {
  const { rule, matches, backends } = stored;
  const chosen = chooseRule(route, rule);
  const isOurs = (position: number) => isDeepStrictEqual(matchesAt(route, position), matches);
  if (typeof chosen === "number") {
    const isKnown = rule === undefined ? couldBeLeftBy(backends, route, chosen) : positionOfName(route, rule) >= 0;
    if (isKnown || isOurs(chosen)) return chosen;
  }
  const [position, ...others] = [...rulesOf(route).keys()].filter(isOurs);
  if (position !== undefined && others.length === 0) return position;
  return new Fault(
    "unknown-rule",
    `The rule that is scheduled on HTTPRoute ${quote(route.metadata.name)} has changed or gone.`,
    "Check the schedule's `rule`, then refresh and apply it again.",
  );
}
