import type { Platform } from "../core/rules.js";
import type { Backend } from "./backend.js";
import { type Connection, refusePending } from "./settings.js";

/** Which server. A resource's own kubeconfig and context beat the connection's. */
export interface Address {
  readonly platform: Platform;
  readonly kubeconfig?: string;
  readonly context?: string;
}

/** The servers of one run. Each backend's code is loaded on first use, so nobody pays for the other one. */
export class Backends {
  private readonly open = new Map<string, Promise<Backend>>();

  constructor(private readonly connection: Connection) {}

  for(address: Address): Promise<Backend> {
    const key = JSON.stringify([address.platform, address.kubeconfig, address.context]);
    const backend = this.open.get(key) ?? this.connect(address);
    this.open.set(key, backend);
    return backend;
  }

  private async connect({ platform, kubeconfig, context }: Address): Promise<Backend> {
    const { connection } = this;
    refusePending(connection, platform);
    if (platform === "h2o") return (await import("./h2o/index.js")).h2oBackend(connection);
    // The connection's context belongs to the connection's kubeconfig.
    const own = kubeconfig?.trim() ? { kubeconfig, context } : { context: context ?? connection.given.context };
    const { kubernetesBackend } = await import("./kubernetes/index.js");
    return kubernetesBackend({ ...connection, given: { ...connection.given, ...own } });
  }
}
