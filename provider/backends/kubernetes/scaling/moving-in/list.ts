// The autoscalers of a namespace that an import offers to take over.

import { formatFault } from "../../../../core/diagnostic.js";
import type { Deployment } from "../../../../model/parents.js";
import type { ExistingAutoscaler } from "../../../backend.js";
import type { Cluster } from "../../cluster.js";
import { scales } from "../../workload.js";
import { asConfig } from "./as-config.js";
import { inWords, otherAutoscalers, takeoverFault } from "./other-autoscalers.js";

/** An autoscaler whose workload is not among `workloads` scales nothing that a schedule could name. */
export async function existingAutoscalers(
  cluster: Cluster,
  namespace: string,
  workloads: readonly Deployment[],
): Promise<ExistingAutoscaler[]> {
  const all = await otherAutoscalers(cluster, namespace);
  return workloads.flatMap((parent) =>
    all
      .filter(({ object }) => scales(object, parent.name))
      .map((other, _, rivals) => {
        const { config, problems, notes } = asConfig(other);
        const fault = takeoverFault(other);
        const shared = rivals.length > 1 ? ["Several autoscalers scale this workload. Delete all but one."] : [];
        const refusals = [...(fault ? [formatFault(fault)] : []), ...shared];
        return { parent, source: inWords(other), config, problems: [...refusals, ...problems], notes };
      }),
  );
}
