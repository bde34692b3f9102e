import { randomUUID } from "node:crypto";
import { Failure } from "../../core/diagnostic.js";
import { isPassing } from "../requests/reply.js";
import { RunCache } from "../requests/run-cache.js";
import type { Connection } from "../settings.js";
import { Account, storedConfigNote } from "./account.js";
import { discover, tokenUrl } from "./discovery.js";
import { type Answer, urlOf } from "./replies.js";
import { Tokens } from "./tokens.js";
import { type Call, Transport } from "./transport.js";

export type Service = "deployer" | "authz";
type Query = Record<string, string>;

/** Signed-in calls to one H2O environment. A refusal of the user is thrown; any other answer is the caller's to read. */
export class Api {
  readonly #account: Account;
  readonly #transport: Transport;
  readonly #discovered = new RunCache(async () =>
    discover(this.connection, this.#transport, await this.#account.address()),
  );
  readonly #tokens = new RunCache(() => this.#signIn());

  constructor(private readonly connection: Connection) {
    this.#account = new Account(connection);
    this.#transport = new Transport(connection);
  }

  /** The environment's own name for itself, which is the same by whatever address it is reached. */
  async environment(): Promise<string> {
    return (await this.#discovered.get()).environment;
  }

  async isEnvironment(recorded: string): Promise<boolean> {
    return (await this.#account.address()).environment === recorded || (await this.environment()) === recorded;
  }

  get(service: Service, path: string, query?: Query): Promise<Answer> {
    return this.#send(service, path, query, { method: "GET" });
  }

  /** With no mask, every field that the body lacks is reset. */
  patch(name: string, mask: readonly string[], fields: object): Promise<Answer> {
    return this.#send("deployer", name, mask.length > 0 ? { updateMask: mask.join(",") } : {}, {
      method: "PATCH",
      body: JSON.stringify({ name, ...fields }),
      // A 409 lasts as long as a rollout.
      retryOn: (reply) => isPassing(reply) || reply.status === 409,
    });
  }

  async #signIn(): Promise<Tokens> {
    await this.#account.requireSomeToken();
    const { environment, issuer, clientId } = await this.#discovered.get();
    const platformToken = await this.#account.platformToken(environment, clientId);
    const url = await tokenUrl(this.connection, this.#transport, issuer);
    return new Tokens(this.#transport, { url, clientId, platformToken, fix: this.#account.tokenFix(environment) });
  }

  async #send(service: Service, path: string, query: Query | undefined, call: Omit<Call, "url">): Promise<Answer> {
    const tokens = await this.#tokens.get();
    const discovered = await this.#discovered.get();
    let used = "";
    const send = (): Promise<Answer> =>
      tokens.send({
        ...call,
        url: urlOf(`${discovered[service]}/${path.replace(/[^/:]+/g, encodeURIComponent)}`, query),
        headers: { "content-type": "application/json", "x-request-id": randomUUID() },
        async credentials() {
          used = await tokens.access();
          return { authorization: `Bearer ${used}` };
        },
      });

    let answer = await send();
    if (answer.reply.status === 401) {
      tokens.discard(used);
      answer = await send();
    }
    if (answer.reply.status === 401) {
      const problem = `H2O does not accept the user's token. ${answer.details}`;
      throw new Failure("unauthenticated", problem, this.#account.tokenFix(discovered.environment));
    }
    if (answer.reply.status === 403 && answer.error) throw this.#forbidden(answer);
    return answer;
  }

  #forbidden({ call, details }: Answer): Failure {
    const right = call.method === "GET" ? "read" : "change";
    return new Failure(
      "forbidden",
      `The token's user has no permission to ${right} this. ${details}`,
      `Ask the workspace's owner for the right to ${right} its deployments and endpoints, or use another token.${storedConfigNote(this.connection)}`,
    );
  }
}
