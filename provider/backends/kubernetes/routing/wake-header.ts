// The header by which KEDA's interceptor picks a workload, in the filters of an HTTPRoute.

import { isDeepStrictEqual } from "node:util";
import { WAKE_HEADER, wakeHeader } from "../workload.js";

interface Header {
  readonly name: string;
  readonly value: string;
}

export interface Filter {
  readonly type: string;
  readonly requestHeaderModifier?: {
    readonly set?: readonly Header[];
    readonly add?: readonly Header[];
    readonly remove?: readonly string[];
  };
}

/** A rule or a backendRef. */
interface Filtered {
  readonly filters?: readonly Filter[];
}

const MODIFIER = "RequestHeaderModifier";

const isWakeHeader = (name: string): boolean => name.toLowerCase() === WAKE_HEADER;

function valuesIn({ requestHeaderModifier: { set = [], add = [] } = {} }: Filter): string[] {
  return [...set, ...add].filter(({ name }) => isWakeHeader(name)).map(({ value }) => value);
}

/** The value that a rule or a backendRef gives the wake header. */
export function wakeHeaderOf({ filters = [] }: Filtered): string | undefined {
  return filters.flatMap(valuesIn)[0];
}

/** Whether a rule or a backendRef sets the wake header for this Deployment. */
export function setsWakeHeader({ filters = [] }: Filtered, namespace: string, deployment: string): boolean {
  return filters.flatMap(valuesIn).includes(wakeHeader(namespace, deployment).value);
}

export function onlySetsWakeHeader(filter: Filter): boolean {
  const changes = Object.values(filter.requestHeaderModifier ?? {}).flat();
  return changes.length > 0 && changes.length === valuesIn(filter).length;
}

/** Undefined when the filter would then do nothing. */
function modified(filter: Filter, value: string | undefined): Filter | undefined {
  const { set = [], add = [], remove = [] } = filter.requestHeaderModifier ?? {};
  const others = (headers: readonly Header[]): Header[] => headers.filter(({ name }) => !isWakeHeader(name));
  const changes = Object.entries({
    set: [...others(set), ...(value === undefined ? [] : [{ name: WAKE_HEADER, value }])],
    add: others(add),
    // Gateway API allows only one action for a header.
    remove: remove.filter((name) => value === undefined || !isWakeHeader(name)),
  }).filter(([, list]) => list.length > 0);
  return changes.length > 0 ? { ...filter, requestHeaderModifier: Object.fromEntries(changes) } : undefined;
}

/**
 * Sets the wake header, or takes it out, and keeps everything else. A rule may have only one header filter, so an
 * existing filter is shared with the route's owner.
 */
export function withWakeHeader<Part extends Filtered>(part: Part, value: string | undefined): Part {
  const { filters = [], ...rest } = part;
  if (isDeepStrictEqual(filters.flatMap(valuesIn), value === undefined ? [] : [value])) return part;
  const all = filters.some(({ type }) => type === MODIFIER) ? filters : [...filters, { type: MODIFIER }];
  const changed = all.flatMap((filter) => (filter.type === MODIFIER ? (modified(filter, value) ?? []) : filter));
  return (changed.length > 0 ? { ...rest, filters: changed } : rest) as Part;
}
