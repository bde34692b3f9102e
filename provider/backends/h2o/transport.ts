import { readFile } from "node:fs/promises";
import type { Dispatcher } from "undici";
import { Failure } from "../../core/diagnostic.js";
import { proxyFor } from "../requests/proxy.js";
import type { Reply } from "../requests/reply.js";
import { type Request, Requests } from "../requests/requests.js";
import { RunCache } from "../requests/run-cache.js";
import { badSetting, type Connection, setting, whereToSet } from "../settings.js";

const LARGEST_REPLY = 64 * 1024 * 1024;

export interface Call extends Omit<Request, "attempt"> {
  readonly method: "GET" | "POST" | "PATCH";
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string;
  /** Only for a call that carries no credential. */
  readonly followsRedirects?: boolean;
}

/** HTTP to H2O's services, through the user's proxy and trusting the user's authorities. */
export class Transport {
  readonly #requests: Requests;
  readonly #dispatchers = new RunCache((proxy) => this.#dispatcher(proxy));

  constructor(private readonly connection: Connection) {
    const trustFix = `If a private authority signed it, set ${whereToSet(connection, "caFile")} to that authority's PEM file.`;
    this.#requests = new Requests(connection, { name: "H2O", trustFix });
  }

  async send(call: Call): Promise<Reply> {
    const { method, url, body } = call;
    const dispatcher = await this.#dispatchers.get(proxyFor(url, this.connection.env));
    return this.#requests.send({
      ...call,
      async attempt(signal, headers) {
        const response = await dispatcher.request({
          origin: url.origin,
          path: url.pathname + url.search,
          method,
          headers: { accept: "application/json", ...call.headers, ...headers },
          body,
          signal,
          maxRedirections: call.followsRedirects ? 5 : 0,
        });
        return { status: response.statusCode, headers: response.headers, text: await response.body.text() };
      },
    });
  }

  async #dispatcher(proxy: string): Promise<Dispatcher> {
    if (proxy !== "" && !/^https?:$/.test(URL.parse(proxy)?.protocol ?? "")) {
      const fix = 'Set HTTPS_PROXY and HTTP_PROXY to one such as "http://proxy.example.com:3128", or unset them.';
      throw new Failure("bad-setting", "The proxy's address is not an HTTP or HTTPS URL.", fix);
    }
    // Loaded here, so that a run which sends no request does not pay for it.
    const [{ Agent, ProxyAgent }, ca] = await Promise.all([import("undici"), this.#authorities()]);
    // The one timeout is that of the settings.
    const options = { headersTimeout: 0, bodyTimeout: 0, maxResponseSize: LARGEST_REPLY };
    if (proxy === "") return new Agent({ ...options, connect: { ca } });
    return new ProxyAgent({ ...options, uri: proxy, requestTls: { ca } });
  }

  async #authorities(): Promise<string | undefined> {
    const file = setting(this.connection, "caFile");
    if (file === undefined) return undefined;
    const pem = await readFile(file, "utf8").catch(({ code }: NodeJS.ErrnoException) => {
      throw badSetting(this.connection, "caFile", `a file that can be read (this one gives ${code})`);
    });
    if (pem.includes("CERTIFICATE-----")) return pem;
    throw badSetting(this.connection, "caFile", 'a PEM file in UTF-8, which has a line "-----BEGIN CERTIFICATE-----"');
  }
}
