import type { Backend } from "../../backends/backend.js";
import { Backends } from "../../backends/index.js";
import { type Connection, whereToSet } from "../../backends/settings.js";
import { Failure } from "../../core/diagnostic.js";
import { printable } from "../../core/text.js";
import { platformOf } from "../../model/ids.js";
import { type Draft, platformFor } from "../../resources/inputs.js";
import { known } from "../../resources/unknown.js";
import type { Entry } from "./entries.js";

/** The servers that a plan's resources are on. */
export class Servers {
  readonly #connection: Connection;
  readonly #backends: Backends;

  constructor(given: Connection["given"], env: NodeJS.ProcessEnv) {
    this.#connection = { frontEnd: "cli", given, env };
    this.#backends = new Backends(this.#connection);
  }

  /** Throws unless it is the server that the resource's state records. */
  async of({ state, hasKubeconfig, kubeconfig }: Entry, draft: Draft): Promise<Backend> {
    const platform = platformFor(draft) ?? "h2o";
    const backend = await this.#backends.for({ platform, kubeconfig, context: known(draft.context) });
    const recorded = state && platformOf(state.parent.id) === platform ? state.server : undefined;
    if (recorded === undefined && hasKubeconfig && kubeconfig === undefined) {
      const problem = "Its cluster is named only by its secret kubeconfig.";
      throw new Failure("not-configured", problem, "Apply it once, so that its state records the cluster.");
    }
    if (recorded === undefined || (await backend.isServer(recorded))) return backend;
    throw new Failure(
      "wrong-server",
      `The stack is on ${printable(recorded)}, but this run points at ${printable(await backend.server())}.`,
      `Set ${whereToSet(this.#connection, platform === "h2o" ? "environment" : "kubeconfig")} to reach it.`,
    );
  }
}
