import type { Kind } from "../../model/config.js";
import type { Live } from "../backend.js";
import type { KindBackend } from "./cluster.js";
import { targetsOf } from "./routing/stored.js";

interface Turn {
  readonly kind: Kind;
  readonly deployments: readonly string[];
  readonly done: Promise<unknown>;
}

/**
 * A route's schedule and its targets' on-demand configs each look at the other before they change. Side by side in one
 * run, neither would see the other, so they take turns.
 */
export class Turns {
  readonly #pending = new Set<Turn>();

  routes(backend: KindBackend<"EndpointSchedule">): KindBackend<"EndpointSchedule"> {
    return this.#inTurn("EndpointSchedule", backend, ({ config }) => targetsOf(config));
  }

  workloads(backend: KindBackend<"OnDemandConfig">): KindBackend<"OnDemandConfig"> {
    return this.#inTurn("OnDemandConfig", backend, ({ parent }) => [parent.id]);
  }

  #inTurn<K extends Kind>(kind: K, backend: KindBackend<K>, concerns: (live: Live<K>) => string[]): KindBackend<K> {
    return {
      read: (parentId, options) => backend.read(parentId, options),
      validate: (change) => backend.validate(change),
      write: (change) => {
        const deployments = [change.current, { ...change.current, config: change.desired }].flatMap(concerns);
        return this.#take(kind, deployments, () => backend.write(change));
      },
      remove: (current) => this.#take(kind, concerns(current), () => backend.remove(current)),
    };
  }

  /** Runs `change` after the earlier changes of the other kind that concern any of these Deployments. */
  #take<Value>(kind: Kind, deployments: readonly string[], change: () => Promise<Value>): Promise<Value> {
    const earlier = [...this.#pending].filter(
      (turn) => turn.kind !== kind && turn.deployments.some((id) => deployments.includes(id)),
    );
    const turn = { kind, deployments, done: Promise.allSettled(earlier.map(({ done }) => done)).then(change) };
    this.#pending.add(turn);
    return turn.done.finally(() => this.#pending.delete(turn));
  }
}
