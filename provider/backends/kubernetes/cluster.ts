import pRetry from "p-retry";
import type { Diagnostic, Fault } from "../../core/diagnostic.js";
import type { Kind } from "../../model/config.js";
import type { Change, Freshness, Live } from "../backend.js";
import { type Api, Conflict } from "./api.js";
import type { KubeObject, Metadata } from "./objects.js";
import type { Resource } from "./resources.js";

/** An API server as the provider uses it, which is more than the controller needs. */
export interface Cluster extends Api {
  /** Throws `Conflict` unless the server still has this `uid` and `resourceVersion`. Does not wait for finalizers. */
  delete(resource: Resource, object: KubeObject): Promise<void>;
  /** Merges into the object's status. Throws `Conflict` as `replace` does. */
  patchStatus<T extends KubeObject>(resource: Resource<T>, object: T, status: object): Promise<T>;
  /** Throws `forbidden` unless this user may. For a change of several steps, which must not stop halfway. */
  demand(verb: string, resource: Resource, object: Metadata, subresource?: string): Promise<void>;
  /** `not-installed` or `too-old`, when the cluster does not serve this kind. Asked once a run, unless afresh. */
  lacks(resource: Resource, options?: Freshness): Promise<Fault | undefined>;
  /** A document that every user may read, such as an OpenAPI schema. Fetched once a run, unless afresh. */
  document(path: string, options?: Freshness): Promise<unknown>;
}

/** The verbs of `Backend`, for one kind. */
export interface KindBackend<K extends Kind> {
  read(parentId: string, options?: Freshness): Promise<Live<K> | undefined>;
  validate(change: Change<K>): Promise<readonly Diagnostic[]>;
  write(change: Change<K>): Promise<Live<K>>;
  remove(current: Live<K>): Promise<void>;
}

/** Runs a read followed by a guarded write, again and again while something else gets in between. */
export function untilNoConflict<Value>(attempt: () => Promise<Value>): Promise<Value> {
  return pRetry(attempt, {
    retries: 30,
    minTimeout: 10,
    maxTimeout: 500,
    randomize: true,
    shouldRetry: ({ error }) => error instanceof Conflict,
  });
}
