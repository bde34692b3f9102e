import type { Backend } from "../backends/backend.js";
import { Backends } from "../backends/index.js";
import type { Connection, FrontEnd } from "../backends/settings.js";
import type { Diagnostic } from "../core/diagnostic.js";
import { type Minute, minuteOf } from "../core/time.js";
import { platformOf } from "../model/ids.js";
import { Claims } from "./claims.js";
import { wrongServer } from "./conflicts.js";
import { type Draft, platformFor } from "./inputs.js";
import type { Outputs } from "./outputs.js";
import type { State } from "./state.js";
import { UNKNOWN } from "./unknown.js";

/** A resource as the program declares it. */
export interface Declared {
  /** Tells it from the program's other resources, and names it in messages. */
  readonly owner: string;
  /** Its inputs, unchecked. A value that is not known yet is `UNKNOWN`. */
  readonly given: object;
}

/** A resource as a front end has stored it. */
export interface Held {
  readonly state: State;
  /** The input of that name, which is kept apart from the state because it is a credential. */
  readonly kubeconfig?: string;
}

export interface Result {
  readonly state: State;
  readonly outputs: Outputs;
  readonly warnings: readonly Diagnostic[];
}

/** What the verbs of one preview, apply or refresh share. */
export class Run {
  readonly claims = new Claims();
  readonly frontEnd: FrontEnd;
  readonly backends: Backends;
  private readonly said = new Set<string>();

  constructor(
    connection: Connection,
    private readonly clock: () => Date,
  ) {
    this.frontEnd = connection.frontEnd;
    this.backends = new Backends(connection);
  }

  now(): Minute {
    return minuteOf(this.clock());
  }

  /** True once a run, for what would otherwise be said on every resource. */
  isFirst(message: string): boolean {
    const isNew = !this.said.has(message);
    this.said.add(message);
    return isNew;
  }

  /** Nothing while the inputs do not say which server. */
  async backendFor(draft: Draft): Promise<Backend | undefined> {
    const [platform, { kubeconfig, context }] = [platformFor(draft), draft];
    if (platform === undefined || kubeconfig === UNKNOWN || context === UNKNOWN) return undefined;
    return this.backends.for({ platform, kubeconfig, context });
  }

  /** The server that a stored resource is on. Fails when the configuration now leads to another. */
  async backendOf({ state, kubeconfig }: Held): Promise<Backend> {
    const { context } = state.inputs;
    const backend = await this.backends.for({ platform: platformOf(state.parent.id), kubeconfig, context });
    if (await backend.isServer(state.server)) return backend;
    throw wrongServer(state.server, await backend.server());
  }
}
