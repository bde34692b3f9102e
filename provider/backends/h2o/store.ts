import { Failure } from "../../core/diagnostic.js";
import { quote } from "../../core/text.js";
import type { Kind } from "../../model/config.js";
import type { Change, Endpoint, Freshness, Live, Named, Parents } from "../backend.js";
import type { Api } from "./api.js";
import type { Directory } from "./directory.js";
import { type Patch, type Stored, WIRE } from "./kinds.js";
import { endpointReply } from "./parents.js";
import { type Answer, FAILED_PRECONDITION, UPGRADE_FIX } from "./replies.js";

/** Reads and writes the three configs. */
export class Store {
  constructor(
    private readonly api: Api,
    private readonly directory: Directory,
  ) {}

  /** A missing config is a 404 on some servers and an empty object on others. */
  async stored<K extends Kind>(kind: K, parentId: string): Promise<Stored<K>> {
    const { route, reply, absent } = WIRE[kind];
    const answer = await this.api.get("deployer", `${parentId}/${route}`);
    return answer.notFound ? absent : answer.parse(reply);
  }

  async read<K extends Kind>(
    kind: K,
    parentId: string,
    { fresh = false }: Freshness = {},
  ): Promise<Live<K> | undefined> {
    const [parent, stored] = await Promise.all([this.#parent(kind, parentId, fresh), this.stored(kind, parentId)]);
    return parent && liveOf(parent, stored);
  }

  async write<K extends Kind>(kind: K, { current, desired, fields }: Change<K>): Promise<Live<K>> {
    let { parent } = current;
    // The default goes first: between the two writes, traffic must not fall back to one that may be gone.
    if (fields.some((field) => field === "defaultTarget")) {
      const { path } = parent as Endpoint;
      const body = { path, target: "defaultTarget" in desired ? desired.defaultTarget : undefined };
      const answer = await this.api.patch(parent.id, ["target"], body);
      if (answer.notFound && !(await this.#parent(kind, parent.id, true))) throw parentGone(parent);
      parent = this.directory.endpoints.remember(answer.parse(endpointReply)) as Parents[K];
    }

    const patch = WIRE[kind].patch(desired, fields);
    if (patch.mask.length === 0) return fields.length > 0 ? liveOf(parent, current) : current;
    const answer = await this.#patch(kind, parent, patch);
    if (answer.notFound && !(await this.#parent(kind, parent.id, true))) throw parentGone(parent);
    const stored = answer.parse(WIRE[kind].reply);
    const mayHaveMoved = stored.activeTarget !== current.activeTarget;
    return liveOf((mayHaveMoved && (await this.#parent(kind, parent.id, true))) || parent, stored);
  }

  async remove<K extends Kind>(kind: K, { parent, exists }: Live<K>): Promise<void> {
    if (!exists) return;
    if (isPaused(parent)) throw paused(parent);
    const answer = await this.#patch(kind, parent, WIRE[kind].clear);
    // The route has just been read, so it is the config or its parent that is missing.
    if (answer.notFound) return;
    if (answer.parse(WIRE[kind].reply).config.enabled) {
      const problem = `H2O took the request to delete the config of ${quote(parent.name)}, and has left it enabled.`;
      throw new Failure("not-deleted", problem, UPGRADE_FIX);
    }
  }

  #parent<K extends Kind>(kind: K, id: string, fresh: boolean): Promise<Parents[K] | undefined> {
    const collection = kind === "EndpointSchedule" ? this.directory.endpoints : this.directory.deployments;
    return collection.find(id, { fresh }) as Promise<Parents[K] | undefined>;
  }

  async #patch(kind: Kind, parent: Named, { mask, body }: Patch): Promise<Answer> {
    const answer = await this.api.patch(`${parent.id}/${WIRE[kind].route}`, mask, body);
    if (answer.error?.code !== FAILED_PRECONDITION || kind === "EndpointSchedule") return answer;
    // A pause and a feature that is off have the same code.
    if (isPaused(await this.#parent(kind, parent.id, true))) throw paused(parent);
    if (kind !== "OnDemandConfig") return answer;
    throw new Failure(
      "on-demand-off",
      `H2O will not change the on-demand config of ${quote(parent.name)}, most likely because on-demand mode is switched off in this environment. ${answer.details}`,
      "Ask H2O's administrator to turn it on, and try again.",
    );
  }
}

function isPaused(parent: Named | undefined): boolean {
  return parent !== undefined && "paused" in parent && parent.paused === true;
}

/** Puts together what H2O keeps in two places. */
function liveOf<K extends Kind>(parent: Parents[K], { paused, ...stored }: Stored<K>): Live<K> {
  if ("paused" in parent) {
    // The config's word on a pause is newer than a list's, but a missing config may not have one.
    const isPaused = paused || (!stored.exists && parent.paused);
    return { ...stored, parent: { ...parent, paused: isPaused, healthy: parent.healthy && !isPaused } };
  }
  const { defaultTarget } = parent as Endpoint;
  return { ...stored, parent, config: { ...stored.config, defaultTarget } };
}

function paused({ name }: Named): Failure {
  const problem = `The deployment ${quote(name)} is paused, and H2O refuses changes to its configs until it is resumed.`;
  return new Failure("paused", problem, "Resume it in H2O, and try again.");
}

function parentGone({ name }: Named): Failure {
  return new Failure("parent-gone", `${quote(name)} was deleted during this run.`, "Refresh, and apply again.");
}
