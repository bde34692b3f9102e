import { createInterface } from "node:readline";
import type { KubernetesObject, V1APIResourceList, V1ObjectMeta } from "@kubernetes/client-node";
import { Agent, type Dispatcher, request } from "undici";

/** Identifies an object, or a collection when it has no name. A whole object also works. */
export interface Reference {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata?: V1ObjectMeta;
}

/** Any object, with whatever fields its kind has. */
export type Manifest = Reference & Readonly<Record<string, unknown>>;

class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): boolean {
  return error instanceof ApiError && statuses.includes(error.status);
}

function undefinedIfMissing(error: unknown): undefined {
  if (!hasStatus(error, 404)) throw error;
}

/** A Kubernetes client that passes JSON through untouched, and shares no code with the client under test. */
export class Api {
  private readonly dispatcher: Agent;
  private readonly plurals = new Map<string, string>();

  constructor(
    readonly server: string,
    ca: string,
    private readonly token: string,
  ) {
    this.dispatcher = new Agent({ connect: { ca, timeout: 60_000 }, bodyTimeout: 0 });
  }

  /** Creates or updates an object by a forced server-side apply. */
  async apply<T = Manifest>(object: Manifest, fieldManager = "test"): Promise<T> {
    const path = `${await this.path(object)}?force=true&fieldManager=${fieldManager}`;
    return this.call("PATCH", path, object, "application/apply-patch+yaml");
  }

  async get<T = Manifest>(object: Reference): Promise<T> {
    return this.call("GET", await this.path(object));
  }

  /** Like `get`, but undefined when there is no such object. */
  async find<T = Manifest>(object: Reference): Promise<T | undefined> {
    return this.call<T>("GET", await this.path(object)).catch(undefinedIfMissing);
  }

  async list<T = Manifest>(collection: Reference, labelSelector = ""): Promise<T[]> {
    const path = `${await this.path(collection)}?${new URLSearchParams({ labelSelector })}`;
    return (await this.call<{ items: T[] }>("GET", path)).items;
  }

  /** An object is sent as a merge patch, and an array as a JSON patch. */
  async patch<T = Manifest>(object: Reference, patch: object, subresource?: string): Promise<T> {
    const type = Array.isArray(patch) ? "application/json-patch+json" : "application/merge-patch+json";
    return this.call("PATCH", await this.path(object, subresource), patch, type);
  }

  /** Posts to a subresource, such as a service account's `token`. */
  async post<T = Manifest>(object: Reference, subresource: string, body: object): Promise<T> {
    return this.call("POST", await this.path(object, subresource), body);
  }

  /** Asks for an object's deletion, if it exists, and does not wait for finalizers. */
  async delete(object: Reference, options: object = {}): Promise<void> {
    if (!object.metadata?.name) throw new Error(`Name the ${object.kind} to delete.`);
    await this.call("DELETE", await this.path(object), options).catch(undefinedIfMissing);
  }

  /** A live copy of a collection, keyed by `namespace/name`. */
  async mirror<T extends KubernetesObject>(
    collection: Reference,
    changed: () => void = () => {},
  ): Promise<ReadonlyMap<string, T>> {
    const path = await this.path(collection);
    const objects = new Map<string, T>();
    const key = ({ metadata }: T) => `${metadata?.namespace}/${metadata?.name}`;
    const follow = async () => {
      for (;;) {
        const list = await this.call<{ items: T[]; metadata: { resourceVersion: string } }>("GET", path);
        objects.clear();
        for (const object of list.items) objects.set(key(object), object);
        changed();
        const input = await this.send("GET", `${path}?watch=true&resourceVersion=${list.metadata.resourceVersion}`);
        for await (const line of createInterface({ input })) {
          const { type, object } = JSON.parse(line) as { type: string; object: T };
          if (type === "DELETED") objects.delete(key(object));
          else if (type !== "ERROR") objects.set(key(object), object);
          changed();
        }
      }
    };
    void follow();
    return objects;
  }

  /** Any request, by path. */
  async call<T = Manifest>(method: Dispatcher.HttpMethod, path: string, body?: object, type?: string): Promise<T> {
    return (await (await this.send(method, path, body, type)).json()) as T;
  }

  /** Throws unless the server reports that it is ready. */
  async checkReady(): Promise<void> {
    await (await this.send("GET", "/readyz")).dump();
  }

  private async send(method: Dispatcher.HttpMethod, path: string, body?: object, type = "application/json") {
    const response = await request(this.server + path, {
      method,
      dispatcher: this.dispatcher,
      headers: { authorization: `Bearer ${this.token}`, "content-type": type, "user-agent": "test" },
      body: body && JSON.stringify(body),
    });
    if (response.statusCode < 300) return response.body;
    throw new ApiError(response.statusCode, `${method} ${path}: ${response.statusCode} ${await response.body.text()}`);
  }

  private async path({ apiVersion, kind, metadata }: Reference, subresource?: string): Promise<string> {
    const base = apiVersion === "v1" ? "/api/v1" : `/apis/${apiVersion}`;
    if (!this.plurals.has(`${base}/${kind}`)) {
      for (const resource of (await this.call<V1APIResourceList>("GET", base)).resources) {
        if (!resource.name.includes("/")) this.plurals.set(`${base}/${resource.kind}`, resource.name);
      }
    }
    const plural = this.plurals.get(`${base}/${kind}`);
    if (plural === undefined) throw new Error(`${apiVersion} has no kind ${kind}.`);
    const scope = metadata?.namespace && `namespaces/${metadata.namespace}`;
    return [base, scope, plural, metadata?.name, subresource].filter(Boolean).join("/");
  }
}
