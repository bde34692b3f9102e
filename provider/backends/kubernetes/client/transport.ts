import { once } from "node:events";
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { Failure } from "../../../core/diagnostic.js";
import type { Reply } from "../../requests/reply.js";
import { Requests } from "../../requests/requests.js";
import { RunCache } from "../../requests/run-cache.js";
import type { Connection } from "../../settings.js";
import { FRESH } from "../api.js";
import { type Identity, identityFor } from "./identity.js";
import { loadKubeconfig } from "./kubeconfig.js";

const TRUST_FIX = "Put the cluster's authority in the kubeconfig, as certificate-authority-data.";

/** Requests to one API server, with the address, trust and credentials that the official client takes from a kubeconfig. */
export class Transport {
  readonly #kubeconfig = new RunCache(() => loadKubeconfig(this.connection));
  /** Shared, so that a credential plugin runs once and connections are used again. */
  readonly #identity = new RunCache(() => this.#signIn());
  #server: string | undefined;
  #requests: Requests | undefined;

  constructor(private readonly connection: Connection) {}

  async server(): Promise<string> {
    this.#server ??= (await this.#kubeconfig.get()).server;
    return this.#server;
  }

  /** The last reply, whatever its status. Refused credentials are fetched again once, as they may have been rotated. */
  async send(method: string, path: string, body?: object): Promise<Reply> {
    const url = new URL((await this.server()) + path);
    const identity = await this.#identity.get();
    const reply = await this.#sendAs(identity, method, url, body);
    if (reply.status !== 401) return reply;
    const latest = await this.#identity.get();
    return this.#sendAs(latest === identity ? await this.#identity.get("", FRESH) : latest, method, url, body);
  }

  async #signIn(): Promise<Identity> {
    const kubeconfig = await this.#kubeconfig.get("", { fresh: this.#requests !== undefined });
    if (kubeconfig.server !== (await this.server())) {
      const problem = `The kubeconfig named ${await this.server()} when this run began, and names ${kubeconfig.server} now.`;
      throw new Failure("bad-kubeconfig", problem, "Switch back to the first context, and try again.");
    }
    return identityFor(kubeconfig, this.connection);
  }

  #sendAs({ agent, headers: credentials }: Identity, method: string, url: URL, body?: object): Promise<Reply> {
    this.#requests ??= new Requests(this.connection, { name: "Kubernetes", trustFix: TRUST_FIX });
    const type = method === "PATCH" ? "application/merge-patch+json" : "application/json";
    const payload = body ? JSON.stringify(body) : "";
    const content = body && { "content-type": type, "content-length": Buffer.byteLength(payload) };
    return this.#requests.send({
      method,
      url,
      attempt: async (signal, common) => {
        const headers = { ...common, ...credentials, ...content, accept: "application/json" };
        const request = (url.protocol === "http:" ? http : https).request(url, { method, agent, headers, signal });
        // An error after the headers also ends the reply's stream, where it is seen.
        request.on("error", () => {}).end(payload);
        const [response] = (await once(request, "response", { signal })) as [IncomingMessage];
        return { status: response.statusCode ?? 0, headers: response.headers, text: await text(response) };
      },
    });
  }
}
