import { Failure } from "../../core/diagnostic.js";
import type { Freshness } from "../backend.js";
import type { KubeObject } from "./objects.js";
import type { Resource } from "./resources.js";

/** The name under which the API server records our writes. */
export const FIELD_MANAGER = "mlsched";

export const FRESH: Freshness = { fresh: true };

export interface ListOptions extends Freshness {
  readonly labelSelector?: string;
}

/**
 * An API server, in plain JSON. A kind that the cluster does not have reads as absent, and cannot be created.
 * Every write is guarded, so that repeating one whose reply was lost gives a `Conflict` and no second change.
 */
export interface Api {
  get<T extends KubeObject>(resource: Resource<T>, namespace: string, name: string): Promise<T | undefined>;
  /** Every page. It is fetched once a run, unless asked afresh. */
  list<T extends KubeObject>(resource: Resource<T>, namespace: string, options?: ListOptions): Promise<readonly T[]>;
  /** Throws `Conflict` when it exists. */
  create<T extends KubeObject>(resource: Resource<T>, object: T): Promise<T>;
  /** Throws `Conflict` unless the server still has the object's `resourceVersion`. */
  replace<T extends KubeObject>(resource: Resource<T>, object: T): Promise<T>;
}

/** The object changed, came or went after it was read. Read it again and start over. */
export class Conflict extends Failure {
  constructor({ kind }: Resource, { metadata }: KubeObject) {
    super(
      "busy",
      `Something else keeps changing ${kind} ${metadata.namespace}/${metadata.name}.`,
      "Wait for any other run to end, and try again.",
    );
  }
}
