import { setTimeout as sleep } from "node:timers/promises";
import { Failure } from "../../../core/diagnostic.js";
import { formatDuration } from "../../../core/duration.js";
import type { Cluster } from "../cluster.js";

/** One Deployment in one cluster. It need not exist. */
export interface Site {
  readonly cluster: Cluster;
  readonly namespace: string;
  readonly deployment: string;
  /** How long KEDA may take over one step. */
  readonly patienceSeconds: number;
}

/** Asks until `isDone`. `step` is what KEDA has to do, to follow "did not". */
export async function waitForKeda(site: Site, step: string, isDone: () => Promise<boolean>): Promise<void> {
  const deadline = Date.now() + site.patienceSeconds * 1000;
  for (let pause = 100; !(await isDone()); pause = Math.min(2 * pause, 2000)) {
    if (Date.now() > deadline) {
      const problem = `KEDA did not ${step} within ${formatDuration(site.patienceSeconds)}.`;
      throw new Failure("keda-unresponsive", problem, "Check that its operator is running, and try again.");
    }
    await sleep(pause);
  }
}
