import { type Diagnostic, errorAt, Failure, Fault, warningAt } from "../core/diagnostic.js";
import { printable } from "../core/text.js";
import type { Kind } from "../model/kinds.js";
import { parse } from "../model/parse.js";
import { contains, UNKNOWN } from "../model/unknown.js";
import { PLATFORMS } from "../platforms/index.js";
import type { Run } from "./run.js";

// Users give a resource the Kubernetes provider of its cluster, as they do for other resources. mlsched does not connect
// through that provider, so a create must not go to another cluster in silence.

/** The settings of Pulumi's Kubernetes provider that choose a cluster. Each may be `UNKNOWN`. */
export interface ClusterSettings {
  readonly kubeconfig?: unknown;
  readonly context?: unknown;
  readonly cluster?: unknown;
}

const FIX = "Give this resource the inputs `kubeconfig` and `context`, with the same values as that provider.";

function cannotTell(): Diagnostic[] {
  const problem =
    "mlsched does not use this resource's Kubernetes provider, and cannot tell whether that provider leads to the same cluster.";
  return [warningAt([], undefined, new Fault("other-cluster", problem, FIX))];
}

/** Checks a resource that will be created against the Kubernetes provider in its options. */
export async function checkCluster(
  run: Run,
  kind: Kind,
  given: object,
  theirs: ClusterSettings,
): Promise<Diagnostic[]> {
  const { known, platform } = parse(kind, given, PLATFORMS);
  const { server } = known.location;
  // If the resource's own kubeconfig is not known yet, the check runs again in the apply.
  if (platform?.scopeKey !== "namespace" || server === undefined) return [];
  const text = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);
  if (theirs.kubeconfig === UNKNOWN || text(theirs.cluster)) return cannotTell();
  try {
    const [ours, other] = await Promise.all([
      run.backends.for(platform.name, server),
      run.backends.withOnly(platform.name, { kubeconfig: text(theirs.kubeconfig), context: text(theirs.context) }),
    ]);
    const [actual, expected] = await Promise.all([ours.server(), other.server()]);
    if (actual === expected) return [];
    // A preview cannot tell a setting that was left out from one that is not known yet. The apply checks again.
    const report = contains(theirs, UNKNOWN) ? warningAt : errorAt;
    const problem = `This resource would be created on ${printable(actual)}, but its Kubernetes provider leads to ${printable(expected)}. mlsched does not use that provider.`;
    return [report([], undefined, new Fault("other-cluster", problem, FIX))];
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return cannotTell();
  }
}
