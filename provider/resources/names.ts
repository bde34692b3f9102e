import type { Backend, Deployment, Endpoint, Freshness, Named } from "../backends/backend.js";
import { Fault } from "../core/diagnostic.js";
import { nearest, quote } from "../core/text.js";
import { platformOf, shortId } from "../model/ids.js";

// From what a user calls a deployment or an endpoint to its id, and back.

type Listed = Named & { readonly path?: string };

const indexes = new WeakMap<readonly Listed[], Map<string, Listed[]>>();

const pathKey = (path: string): string => `path ${path.replace(/^\/+|\/+$/g, "")}`;

function indexOf(list: readonly Listed[]): Map<string, Listed[]> {
  let index = indexes.get(list);
  if (index) return index;
  index = new Map();
  for (const item of list) {
    const ids = [item.id, shortId(item.id)].map((id) => `id ${id.toLowerCase()}`);
    for (const key of [...ids, `name ${item.name.trim().normalize()}`, ...(item.path ? [pathKey(item.path)] : [])]) {
      index.set(key, [...(index.get(key) ?? []), item]);
    }
  }
  indexes.set(list, index);
  return index;
}

/** Those that have this id or, failing that, this name or path. */
export function matching<Item extends Listed>(given: string, list: readonly Item[]): Item[] {
  const [text, index] = [given.trim(), indexOf(list)];
  const byName = [`name ${text.normalize()}`, pathKey(text)].flatMap((key) => index.get(key) ?? []);
  return (index.get(`id ${text.toLowerCase()}`) ?? [...new Set(byName)]) as Item[];
}

/** What to write in code for an id: its name, unless that would not lead back to it. */
export function referenceTo(id: string, list: readonly Listed[]): string {
  const name = matching(id, list)[0]?.name.trim();
  const matches = name ? matching(name, list) : [];
  return name && matches.length === 1 && matches[0]?.id === id ? name : shortId(id);
}

function listOf(
  backend: Backend,
  noun: "deployment" | "endpoint",
  scopeId: string,
  options?: Freshness,
): Promise<readonly (Deployment | Endpoint)[]> {
  return noun === "deployment" ? backend.deployments(scopeId, options) : backend.endpoints(scopeId, options);
}

export const NOT_FOUND = { deployment: "unknown-deployment", endpoint: "unknown-endpoint" } as const;

function notFound(noun: keyof typeof NOT_FOUND, given: string, scopeId: string, list: readonly Listed[]): Fault {
  const names = list.map(({ name }) => name);
  const likely = nearest(given, names);
  const some = `${names.slice(0, 8).map(quote).join(", ")}${names.length > 8 ? " and more" : ""}`;
  const fix = names.length > 0 ? `Create it first, or write one that is there: ${some}.` : "Create it first.";
  const place = platformOf(scopeId) === "h2o" ? "workspace" : "namespace";
  return new Fault(
    NOT_FOUND[noun],
    `The ${place} has no such ${noun}.`,
    likely ? `Did you mean ${quote(likely)}?` : fix,
  );
}

export async function find(
  backend: Backend,
  noun: "deployment" | "endpoint",
  scopeId: string,
  given: string,
): Promise<Deployment | Endpoint | Fault> {
  let list = await listOf(backend, noun, scopeId);
  // This run may have made it since the list was fetched.
  if (matching(given, list).length === 0) list = await listOf(backend, noun, scopeId, { fresh: true });
  const [first, ...others] = matching(given, list);
  if (first === undefined) return notFound(noun, given, scopeId, list);
  if (others.length === 0) return first;
  const ids = [first, ...others].map(({ id }) => quote(shortId(id)));
  return new Fault("ambiguous-name", `It names ${ids.length} ${noun}s.`, `Write the id of one: ${ids.join(" or ")}.`);
}
