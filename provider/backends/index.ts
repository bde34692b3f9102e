import type { Platform } from "../model/kinds.js";
import type { Location } from "../model/spec.js";
import type { Backend, Preset } from "./backend.js";
import { timeOn } from "./clock.js";
import { rereading } from "./reread.js";
import { type Connection, refusePending, type SettingName, whereToSet } from "./settings.js";

/** How to load one platform's backend. The code is loaded on first use, so a user of one platform never loads the other. */
interface Driver {
  /** The setting that chooses the server. */
  readonly serverSetting: SettingName;
  connect(connection: Connection): Promise<Backend>;
  /** A context of the user's kubeconfig that leads to this server. It contacts no server. */
  contextOf?(connection: Connection, server: string): Promise<string | undefined>;
}

const DRIVERS: Readonly<Record<Platform, Driver>> = {
  h2o: {
    serverSetting: "environment",
    connect: async (connection) => (await import("./h2o/index.js")).h2oBackend(connection),
  },
  kubernetes: {
    serverSetting: "kubeconfig",
    connect: async (connection) => rereading((await import("./kubernetes/index.js")).kubernetesBackend(connection)),
    contextOf: async (connection, server) =>
      (await import("./kubernetes/index.js")).contextOfServer(connection, server),
  },
};

/** The servers of one run. */
export class Backends {
  private readonly open = new Map<string, Promise<Backend>>();

  constructor(private readonly connection: Connection) {}

  /** A resource's own kubeconfig and context take priority over the connection's. */
  for(platform: Platform, { kubeconfig, context }: Location["server"] = {}): Promise<Backend> {
    const key = JSON.stringify([platform, kubeconfig, context]);
    const backend = this.open.get(key) ?? this.connect(platform, { kubeconfig, context });
    this.open.set(key, backend);
    return backend;
  }

  /** The server that these settings lead to, without the connection's own kubeconfig and context. */
  withOnly(platform: Platform, { kubeconfig, context }: Location["server"]): Promise<Backend> {
    const { connection } = this;
    return DRIVERS[platform].connect({ ...connection, given: { ...connection.given, kubeconfig, context } });
  }

  /** The server with this URL, if the user's own settings offer another way to it than the default one. */
  async find(platform: Platform, url: string): Promise<Backend | undefined> {
    const context = await DRIVERS[platform].contextOf?.(this.connection, url);
    return context === undefined ? undefined : this.for(platform, { context });
  }

  /** Where the user chooses this platform's server, to follow "Set". */
  whereToSetServer(platform: Platform): string {
    return whereToSet(this.connection, DRIVERS[platform].serverSetting);
  }

  async presets(): Promise<readonly Preset[]> {
    return (await this.for("h2o")).presets();
  }

  async timeOnH2o(): Promise<Date> {
    return timeOn([await this.for("h2o")]);
  }

  private async connect(platform: Platform, { kubeconfig, context }: Location["server"]): Promise<Backend> {
    const { connection } = this;
    refusePending(connection, platform);
    // The connection's context belongs to the connection's kubeconfig, and not to a resource's own.
    const own = kubeconfig?.trim() ? { kubeconfig, context } : { context: context ?? connection.given.context };
    const needsContext = connection.needsContext && !kubeconfig?.trim();
    return DRIVERS[platform].connect({ ...connection, needsContext, given: { ...connection.given, ...own } });
  }
}
