import { isDeepStrictEqual } from "node:util";
import { isEquivalentText } from "../../model/compare.js";
import { isTree } from "../../model/unknown.js";
import { isHidden, isSecret, plain, type Values } from "./values.js";

// Which properties Pulumi shows in a diff. The lifecycle has already decided whether the resource changes.

export interface PropertyChange {
  /** The input that it is part of. */
  readonly key: string;
  /** In Pulumi's syntax, such as `windows[0].opensAt`. */
  readonly path: string;
  readonly kind: "add" | "update" | "delete";
}

function pathTo(parent: string, key: string, isIndex: boolean): string {
  if (isIndex) return `${parent}[${key}]`;
  return /^[a-z]\w*$/i.test(key) ? `${parent}.${key}` : `${parent}["${key.replaceAll('"', '\\"')}"]`;
}

const keysOf = (before: object, after: object): string[] => Object.keys({ ...before, ...after });

function changesAt(
  path: string,
  key: string,
  before: unknown = null,
  after: unknown = null,
): Omit<PropertyChange, "key">[] {
  if (before === null) return after === null ? [] : [{ path, kind: "add" }];
  if (after === null) return [{ path, kind: "delete" }];
  // A path into a secret would show its keys.
  const hasParts = isTree(before) && isTree(after) && !isSecret(before) && !isSecret(after);
  if (hasParts && Array.isArray(before) === Array.isArray(after)) {
    return keysOf(before, after).flatMap((each) =>
      changesAt(pathTo(path, each, Array.isArray(after)), each, before[each], after[each]),
    );
  }
  const isSame = isDeepStrictEqual(plain(before), plain(after)) || isEquivalentText(key, before, after);
  return isSame ? [] : [{ path, kind: "update" }];
}

export function propertyChanges(before: Values, after: Values): PropertyChange[] {
  return keysOf(before, after)
    .filter((key) => !isHidden(key))
    .flatMap((key) => changesAt(key, key, before[key], after[key]).map((change) => ({ ...change, key })));
}
