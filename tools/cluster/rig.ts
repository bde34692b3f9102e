import type { Programs } from "./programs.js";

/** One run of the cluster, as every process inside it finds it. */
export interface Rig {
  readonly programs: Programs;
  /** The folder of log files. */
  readonly logs: string;
  /** A folder in memory, for keys and data, that is deleted when the run ends. */
  readonly state: string;
  /** False when root is only mapped from an ordinary user, so that no other user exists. */
  readonly privileged: boolean;
}

/** The address of the cluster's own programs. It and the rest of its /16 are local to the run. */
export const host = "10.77.0.1";

export const ranges = { local: `${host}/16`, services: "10.77.128.0/17" } as const;

/** Several programs listen on every address, so their ports must differ from those that Services and pods use. */
export const ports = {
  gateway: 80,
  etcd: 12379,
  etcdPeers: 12380,
  apiServer: 16443,
  kedaOperatorHealth: 18081,
  kedaMetrics: 19666,
  kedaAdapter: 16444,
  kedaAdapterStatistics: 18082,
  kedaWebhooks: 19443,
  kedaWebhooksHealth: 18083,
  interceptorProxy: 18080,
  interceptorAdmin: 19090,
  scaler: 19091,
} as const;

/** The environment from which `currentRig` reads a rig back. */
export function describeRig(rig: Rig): Record<string, string> {
  return { MLSCHED_TEST_CLUSTER: JSON.stringify(rig) };
}

export function currentRig(): Rig {
  const description = process.env.MLSCHED_TEST_CLUSTER;
  if (description === undefined) {
    throw new Error(
      "The test cluster is not running. Use `npm run test:cluster`, or put `npx tsx tools/cluster/main.ts` before the command.",
    );
  }
  return JSON.parse(description) as Rig;
}
