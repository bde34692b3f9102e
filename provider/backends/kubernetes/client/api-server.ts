import { Failure, Fault } from "../../../core/diagnostic.js";
import type { Freshness } from "../../backend.js";
import type { Reply } from "../../requests/reply.js";
import { RunCache } from "../../requests/run-cache.js";
import type { Connection } from "../../settings.js";
import { Conflict, FIELD_MANAGER, FRESH, type ListOptions } from "../api.js";
import type { Cluster } from "../cluster.js";
import type { KubeObject, Metadata } from "../objects.js";
import { groupOf, pathOf, type Resource } from "../resources.js";
import { actionOn, badReply, bodyOf, forbidden, statusOf } from "./refusal.js";
import { Transport } from "./transport.js";

interface Page {
  readonly items: readonly KubeObject[];
  readonly metadata: { readonly continue?: string };
}

interface Discovery {
  readonly groups?: readonly {
    readonly name: string;
    readonly versions: readonly { readonly groupVersion: string }[];
  }[];
  readonly resources?: readonly { readonly name: string }[];
}

const PAGE_SIZE = "500";
const AS_US = `?fieldManager=${FIELD_MANAGER}`;

/** Only the server's own word, about this very object, counts for absence. */
function isAbsence(reply: Reply, name: string): boolean {
  return reply.status === 404 && statusOf(reply)?.details?.name === name;
}

/** The cluster that a connection's kubeconfig names. Making it does no I/O. */
export class ApiServer implements Cluster {
  readonly #transport: Transport;
  readonly #lists = new Map<string, RunCache<readonly KubeObject[]>>();
  readonly #documents = new RunCache(async (path) =>
    bodyOf<object>({ verb: "get", resource: path }, await this.#transport.send("GET", path)),
  );

  readonly #rights = new RunCache(async (attributes) => {
    const path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
    const reply = await this.#transport.send("POST", path, { spec: { resourceAttributes: JSON.parse(attributes) } });
    return bodyOf<{ status: { allowed: boolean } }>({ verb: "create", resource: path }, reply, "status").status.allowed;
  });

  constructor(connection: Connection) {
    this.#transport = new Transport(connection);
  }

  server(): Promise<string> {
    return this.#transport.server();
  }

  document(path: string, options?: Freshness): Promise<unknown> {
    return this.#documents.get(path, options);
  }

  /** Few users may read namespaces, so one that cannot be read is taken to exist. */
  async hasNamespace(name: string): Promise<boolean> {
    const reply = await this.#transport.send("GET", `/api/v1/namespaces/${encodeURIComponent(name)}`);
    if (isAbsence(reply, name)) return false;
    if (reply.status !== 403 || !statusOf(reply))
      bodyOf({ verb: "get", resource: "namespaces", name }, reply, "metadata");
    return true;
  }

  async lacks(resource: Resource, options?: Freshness): Promise<Fault | undefined> {
    const { extension, apiVersion, kind, plural } = resource;
    if (!extension) return undefined;
    const { groups } = (await this.document("/apis", options)) as Discovery;
    if (!groups) throw badReply({ verb: "get", resource: "/apis" }, { status: 200, headers: {}, text: "" });
    const group = groups.find(({ name }) => name === groupOf(resource));
    const wanted = `${extension.name} ${extension.oldest} or later`;
    if (!group) {
      return new Fault("not-installed", `${extension.name} is not installed in this cluster.`, `Install ${wanted}.`);
    }
    if (group.versions.some(({ groupVersion }) => groupVersion === apiVersion)) {
      const { resources = [] } = (await this.document(`/apis/${apiVersion}`, options)) as Discovery;
      if (resources.some(({ name }) => name === plural)) return undefined;
    }
    const problem = `${extension.name} is too old: the cluster has no ${kind} in ${apiVersion}.`;
    return new Fault("too-old", problem, `Upgrade to ${wanted}, with its CRDs.`);
  }

  async demand(verb: string, resource: Resource, { namespace, name }: Metadata, subresource?: string): Promise<void> {
    const attributes = { verb, group: groupOf(resource), resource: resource.plural, subresource, namespace };
    // One answer serves the whole namespace, unless the Role lists names.
    if (await this.#rights.get(JSON.stringify(attributes))) return;
    if (await this.#rights.get(JSON.stringify({ ...attributes, name }), FRESH)) return;
    throw forbidden(actionOn(verb, resource, namespace, name, subresource));
  }

  async get<T extends KubeObject>(resource: Resource<T>, namespace: string, name: string): Promise<T | undefined> {
    const reply = await this.#transport.send("GET", pathOf(resource, namespace, name));
    if (isAbsence(reply, name) || (await this.#unserved(resource, reply))) return undefined;
    return bodyOf(actionOn("get", resource, namespace, name), reply, "metadata");
  }

  async list<T extends KubeObject>(resource: Resource<T>, namespace: string, options: ListOptions = {}) {
    const path = pathOf(resource, namespace);
    const cache = this.#lists.get(path) ?? new RunCache((selector) => this.#listPages(resource, namespace, selector));
    this.#lists.set(path, cache);
    return (await cache.get(options.labelSelector, options)) as readonly T[];
  }

  async create<T extends KubeObject>(resource: Resource<T>, object: T): Promise<T> {
    const { apiVersion, kind } = resource;
    const path = pathOf(resource, object.metadata.namespace) + AS_US;
    const reply = await this.#transport.send("POST", path, { apiVersion, kind, ...object });
    return this.#written("create", resource, object, reply);
  }

  async replace<T extends KubeObject>(resource: Resource<T>, object: T): Promise<T> {
    const { apiVersion, kind } = resource;
    const path = pathOf(resource, object.metadata.namespace, object.metadata.name) + AS_US;
    const reply = await this.#transport.send("PUT", path, { apiVersion, kind, ...object });
    return this.#written("update", resource, object, reply);
  }

  async patchStatus<T extends KubeObject>(resource: Resource<T>, object: T, status: object): Promise<T> {
    const { namespace, name, resourceVersion } = object.metadata;
    const path = `${pathOf(resource, namespace, name)}/status${AS_US}`;
    const reply = await this.#transport.send("PATCH", path, { metadata: { resourceVersion }, status });
    return this.#written("patch", resource, object, reply, "status");
  }

  async delete(resource: Resource, object: KubeObject): Promise<void> {
    const { namespace, name, uid, resourceVersion } = object.metadata;
    const options = { preconditions: { uid, resourceVersion } };
    const reply = await this.#transport.send("DELETE", pathOf(resource, namespace, name), options);
    if (!isAbsence(reply, name)) await this.#written("delete", resource, object, reply);
  }

  async #written<T>(
    verb: string,
    resource: Resource,
    object: KubeObject,
    reply: Reply,
    subresource?: string,
  ): Promise<T> {
    const { namespace, name } = object.metadata;
    const gone = verb !== "create" && isAbsence(reply, name);
    if (gone || (reply.status === 409 && statusOf(reply))) throw new Conflict(resource, object);
    const lack = await this.#unserved(resource, reply);
    if (lack) throw Failure.of(lack);
    return bodyOf(actionOn(verb, resource, namespace, name, subresource), reply, "metadata");
  }

  /** Rights are checked first, so a kind that does not exist can answer 403 as well as 404. */
  async #unserved(resource: Resource, { status }: Reply): Promise<Fault | undefined> {
    return status === 403 || status === 404 ? this.lacks(resource) : undefined;
  }

  async #listPages(resource: Resource, namespace: string, labelSelector: string): Promise<KubeObject[]> {
    const action = actionOn("list", resource, namespace);
    const items: KubeObject[] = [];
    const seen = new Set<string>();
    for (let next = ""; ; ) {
      const query = new URLSearchParams({
        limit: PAGE_SIZE,
        ...(labelSelector && { labelSelector }),
        ...(next && { continue: next }),
      });
      const reply = await this.#transport.send("GET", `${pathOf(resource, namespace)}?${query}`);
      if (await this.#unserved(resource, reply)) return [];
      const page = bodyOf<Page>(action, reply, "items");
      items.push(...page.items);
      // A page may be empty and still not be the last.
      next = page.metadata.continue ?? "";
      if (next === "") return items;
      if (seen.has(next)) throw badReply(action, reply);
      seen.add(next);
    }
  }
}
