import type { z } from "zod";
import { Failure } from "../../core/diagnostic.js";
import { nearest, quote } from "../../core/text.js";
import { scopeIdOf, shortId } from "../../model/ids.js";
import type { Deployment, Endpoint, Freshness, Named } from "../backend.js";
import { RunCache } from "../requests/run-cache.js";
import type { Api } from "./api.js";
import * as wire from "./parents.js";
import { allPages, pageOf } from "./replies.js";

const PAGE_SIZE = { pageSize: "200" };
const WORKSPACE_ID = /^(?:workspaces\/([\w-]+)|(default|global|[\da-fA-F]{8}(?:-[\da-fA-F]{4}){3}-[\da-fA-F]{12}))$/;

/** The deployments or the endpoints of each workspace. */
class Collection<Item extends Named> {
  readonly #lists = new RunCache((scopeId) => this.#fetchList(scopeId));
  /** The last word on each item, from a list, a read or a write. */
  readonly #byId = new Map<string, Item>();

  constructor(
    private readonly api: Api,
    private readonly workspaces: Workspaces,
    private readonly shape: { key: string; item: z.ZodType<Item>; reply: z.ZodType<Item> },
  ) {}

  list(scopeId: string, options?: Freshness): Promise<readonly Item[]> {
    return this.#lists.get(scopeId, options);
  }

  remember(item: Item): Item {
    this.#byId.set(item.id, item);
    return item;
  }

  /** Nothing when it is gone. A list can miss what moves between its pages, so it never proves that. */
  async find(id: string, { fresh }: Freshness = {}): Promise<Item | undefined> {
    if (!fresh) await this.list(scopeIdOf(id));
    if (!fresh && this.#byId.has(id)) return this.#byId.get(id);
    const answer = await this.api.get("deployer", id);
    if (!answer.notFound) return this.remember(answer.parse(this.shape.reply));
    // A route that the server lacks gives the same 404. The list throws in that case.
    await this.list(scopeIdOf(id));
    this.#byId.delete(id);
    return undefined;
  }

  async #fetchList(scopeId: string): Promise<Item[]> {
    const { key, item } = this.shape;
    const page = pageOf(key, item);
    const items = await allPages(key, async (query) => {
      const answer = await this.api.get("deployer", `${scopeId}/${key}`, { ...PAGE_SIZE, ...query });
      const gone = answer.notFound && (await this.workspaces.isGone(scopeId));
      return gone ? { items: [], nextPageToken: "" } : answer.parse(page);
    });
    return items.map((one) => this.remember(one));
  }
}

class Workspaces {
  readonly #byId = new RunCache(async (id) => {
    const answer = await this.api.get("authz", id);
    return answer.notFound ? undefined : answer.parse(wire.workspaceReply);
  });
  readonly #all = new RunCache(() => {
    const page = pageOf("workspaces", wire.workspace);
    return allPages("workspaces", async (query) =>
      (await this.api.get("authz", "workspaces", { ...PAGE_SIZE, ...query })).parse(page),
    );
  });

  constructor(private readonly api: Api) {}

  /** Names are matched here, because how H2O's filters take a quote is not known. */
  async resolve(given: string): Promise<Named> {
    const [, fullId, bareId] = WORKSPACE_ID.exec(given) ?? [];
    const id = fullId ?? bareId?.toLowerCase();
    const byId = id && (await this.#byId.get(`workspaces/${id}`));
    if (byId) return byId;

    const all = await this.#all.get();
    const matches = all.filter((one) => one.name.trim().normalize() === given.normalize() || shortId(one.id) === given);
    const [match, another] = matches;
    if (another) {
      const problem = `${matches.length} workspaces are called ${quote(given)}.`;
      const ids = matches.map((one) => quote(shortId(one.id)));
      throw new Failure("ambiguous-name", problem, `Write the id of one: ${ids.join(", ")}.`);
    }
    if (match) return match;
    const likely = nearest(
      given,
      all.map(({ name }) => name),
    );
    throw new Failure(
      "unknown-scope",
      `This user sees no workspace ${quote(given)}.`,
      likely ? `Did you mean ${quote(likely)}?` : "Write a workspace's name or id, or ask its owner for access.",
    );
  }

  async isGone(id: string): Promise<boolean> {
    if (await this.#byId.get(id, { fresh: true })) return false;
    // As with a deployment, the list shows that the route exists.
    await this.#all.get();
    return true;
  }
}

/** What exists in one environment. Each list is fetched once a run. */
export interface Directory {
  readonly workspaces: Workspaces;
  readonly deployments: Collection<Deployment>;
  readonly endpoints: Collection<Endpoint>;
}

export function directoryOf(api: Api): Directory {
  const workspaces = new Workspaces(api);
  const collection = <Item extends Named>(key: string, item: z.ZodType<Item>, reply: z.ZodType<Item>) =>
    new Collection(api, workspaces, { key, item, reply });
  return {
    workspaces,
    deployments: collection("deployments", wire.deployment, wire.deploymentReply),
    endpoints: collection("endpoints", wire.endpoint, wire.endpointReply),
  };
}
