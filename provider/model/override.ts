import type { Span } from "../core/time.js";

/**
 * A count or a target that the person on call has set for a time. It beats exceptions and windows. It is not part of a
 * config, so it is never drift, and a write keeps it until it has ended.
 */
export interface Override extends Span {
  readonly reason: string;
  /** On a deployment. */
  readonly desiredReplicas?: number;
  /** On an endpoint: a deployment's id. */
  readonly target?: string;
}
