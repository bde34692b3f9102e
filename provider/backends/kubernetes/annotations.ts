import { Failure } from "../../core/diagnostic.js";
import type { KubeObject, Labels } from "./objects.js";
import type { Resource } from "./resources.js";

/** Of every label and annotation of ours. */
export const PREFIX = "mlsched/";

const VERSION = 1;

/** The text of an annotation: one JSON object that begins with the format's version. */
export function formatAnnotation(value: object): string {
  return JSON.stringify({ version: VERSION, ...value });
}

/** In whole seconds, as the API server keeps its own. */
export function timestamp(at: Date | number): string {
  return new Date(at).toISOString().replace(/\.\d+/, "");
}

/**
 * What one of our annotations holds, or nothing when the object lacks it. `check` is given the fields other than the
 * version, and gives nothing when their shape is wrong. Throws `newer-format` or `bad-annotation`.
 */
export function readAnnotation<Value>(
  { kind }: Resource,
  { metadata }: KubeObject,
  key: string,
  check: (fields: Record<string, unknown>) => Value | undefined,
): Value | undefined {
  const text = metadata.annotations?.[key];
  if (text === undefined) return undefined;
  const place = `The annotation ${key} of ${kind} ${metadata.namespace}/${metadata.name}`;
  const { version, ...fields } = parseObject(text);
  if (typeof version === "number" && version > VERSION) {
    const problem = `${place} has format ${version}, and this release of mlsched reads up to ${VERSION}.`;
    throw new Failure("newer-format", problem, "Upgrade mlsched.");
  }
  const value = version === VERSION ? check(fields) : undefined;
  if (value !== undefined) return value;
  throw new Failure(
    "bad-annotation",
    `${place} is not as mlsched writes it.`,
    `Remove it with \`kubectl annotate -n ${metadata.namespace} ${kind.toLowerCase()} ${metadata.name} ${key}-\`, then refresh and apply again.`,
  );
}

/** For going through a whole namespace, which one unreadable annotation must not hide. */
export function readable<Holder, Value>(reader: (object: Holder) => Value, object: Holder): Value | undefined {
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

/** Labels or annotations with some set, and those given as undefined removed. */
export function withEntries(entries: Labels | undefined, changes: Record<string, string | undefined>): Labels {
  const merged = Object.entries({ ...entries, ...changes });
  return Object.fromEntries(merged.filter((entry): entry is [string, string] => entry[1] !== undefined));
}
