// mlsched stores each config in an annotation. The annotation is a JSON object whose first field is a format version.

import { Failure, type Message } from "../../core/diagnostic.js";
import type { KubeObject, Labels, Resource } from "./objects.js";

/** The prefix of every label and annotation that mlsched writes. */
export const PREFIX = "mlsched/";

export interface Annotation<Value> {
  readonly key: string;
  /** The format version that this release writes. It also reads every earlier version. */
  readonly version: number;
  /** Checks the fields other than the version. */
  readonly schema: { safeParse(fields: unknown): { readonly data?: Value } };
}

export function formatAnnotation<Value>({ version }: Annotation<Value>, value: Value): string {
  return JSON.stringify({ version, ...value });
}

/** Undefined when the object does not have the annotation. Throws `newer-format` or `bad-annotation`. */
export function readAnnotation<Value>(
  { kind }: Resource,
  { metadata: { namespace, name, annotations } }: KubeObject,
  { key, version: newest, schema }: Annotation<Value>,
): { readonly version: number; readonly value: Value } | undefined {
  const text = annotations?.[key];
  if (text === undefined) return undefined;
  const subject = `The annotation ${key} of ${kind} ${namespace}/${name}`;
  const { version, ...fields } = parseObject(text);
  if (typeof version === "number" && version > newest) {
    const problem = `${subject} has format ${version}, and this release of mlsched reads up to ${newest}.`;
    throw new Failure("newer-format", problem, "Upgrade mlsched.");
  }
  const { data: value } = schema.safeParse(fields);
  if (value && typeof version === "number" && Number.isInteger(version) && version >= 1) return { version, value };
  const command = `kubectl annotate -n ${namespace} ${kind.toLowerCase()} ${name} ${key}-`;
  const fix: Message = (t) => `Remove it with \`${command}\`. ${t.refresh} afterwards.`;
  throw new Failure("bad-annotation", `${subject} is not in mlsched's format.`, fix);
}

/** Returns undefined instead of a `Failure`, so that one bad annotation does not stop a listing of the namespace. */
export function ifReadable<Source, Value>(reader: (object: Source) => Value, object: Source): Value | undefined {
  try {
    return reader(object);
  } catch (error) {
    if (error instanceof Failure) return undefined;
    throw error;
  }
}

function parseObject(text: string): Record<string, unknown> {
  try {
    return { ...JSON.parse(text) };
  } catch {
    return {};
  }
}

/** A copy of labels or annotations with these changes. A value of undefined removes the key. */
export function withKeys(entries: Labels | undefined, changes: Record<string, string | undefined>): Labels {
  const merged = Object.entries({ ...entries, ...changes });
  return Object.fromEntries(merged.filter((entry): entry is [string, string] => entry[1] !== undefined));
}

/** RFC 3339 in whole seconds, like the API server's own timestamps. */
export function timestamp(at: Date | number): string {
  return new Date(at).toISOString().replace(/\.\d+/, "");
}
