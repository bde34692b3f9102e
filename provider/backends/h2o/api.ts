// Authenticated calls to H2O: finds the services, exchanges the platform token, and renews access tokens.

import { randomUUID } from "node:crypto";
import { z } from "zod";
import { Failure } from "../../core/diagnostic.js";
import { quote } from "../../core/text.js";
import { isTemporaryError } from "../http.js";
import { RunCache } from "../run-cache.js";
import { type Connection, whereToSet } from "../settings.js";
import { SignIns } from "../sign-ins.js";
import type { Call, Transport } from "../transport.js";
import { Account, type Address, checkedUrl, normalUrl, storedConfigNote } from "./account.js";
import { SandboxClock } from "./sandbox-clock.js";
import { allPages, H2oResponse, h2oTransport, optionalText, orZero, pageOf, text, urlOf } from "./transport.js";

type Service = "deployer" | "authz";
type Query = Record<string, string>;

/** Calls one H2O environment. Throws `unauthenticated` and `forbidden`, and returns every other reply to the caller. */
export class Api {
  readonly sandboxClock: SandboxClock;
  readonly #account: Account;
  readonly #transport: Transport;
  readonly #discovered = new RunCache(async () =>
    discover(this.connection, this.#transport, await this.#account.address()),
  );
  readonly #tokens = new RunCache(() => this.#signIn());

  constructor(private readonly connection: Connection) {
    this.#account = new Account(connection);
    this.#transport = h2oTransport(connection);
    this.sandboxClock = new SandboxClock(connection, this.#account);
  }

  /** The URL that the environment reports for itself. It is the same for every address that reaches the environment. */
  async environment(): Promise<string> {
    return (await this.#discovered.get()).environment;
  }

  async isEnvironment(recorded: string): Promise<boolean> {
    return (await this.#account.address()).environment === recorded || (await this.environment()) === recorded;
  }

  get(service: Service, path: string, query?: Query): Promise<H2oResponse> {
    return this.#send(service, path, query, { method: "GET" });
  }

  /** With an empty mask, H2O resets every field that is not in the body. */
  patch(name: string, mask: readonly string[], fields: object): Promise<H2oResponse> {
    return this.#send("deployer", name, mask.length > 0 ? { updateMask: mask.join(",") } : {}, {
      method: "PATCH",
      body: JSON.stringify({ name, ...fields }),
      // H2O returns 409 during a rollout.
      retryOn: (reply) => isTemporaryError(reply) || reply.status === 409,
    });
  }

  async #signIn(): Promise<Tokens> {
    await this.#account.requireSomeToken();
    const { environment, issuer, clientId } = await this.#discovered.get();
    const platformToken = await this.#account.platformToken(environment, clientId);
    const url = await tokenUrl(this.connection, this.#transport, issuer);
    const signIn = { url, clientId, platformToken, fix: this.#account.tokenFix(environment) };
    const tokens = SignIns.keep("h2o", JSON.stringify(signIn), () => new Tokens(signIn));
    tokens.forgetRefusal();
    return tokens;
  }

  async #send(service: Service, path: string, query: Query | undefined, call: Omit<Call, "url">): Promise<H2oResponse> {
    const tokens = await this.#tokens.get();
    const discovered = await this.#discovered.get();
    const transport = this.#transport;
    let used = "";
    const send = (): Promise<H2oResponse> =>
      tokens.send(transport, {
        ...call,
        url: urlOf(`${discovered[service]}/${path.replace(/[^/:]+/g, encodeURIComponent)}`, query),
        headers: { "content-type": "application/json", "x-request-id": randomUUID() },
        async credentials() {
          used = await tokens.access(transport);
          return { authorization: `Bearer ${used}` };
        },
      });

    let response = await send();
    if (response.reply.status === 401) {
      tokens.discard(used);
      response = await send();
    }
    if (response.reply.status === 401) {
      const problem = `H2O does not accept the user's token. ${response.details}`;
      throw new Failure("unauthenticated", problem, this.#account.tokenFix(discovered.environment));
    }
    this.sandboxClock.note(response.call.url, response.reply);
    if (response.reply.status === 403 && response.error) throw this.#forbidden(response);
    return response;
  }

  #forbidden({ call, details }: H2oResponse): Failure {
    const right = call.method === "GET" ? "read" : "change";
    return new Failure(
      "forbidden",
      `The token's user has no permission to ${right} this object. ${details}`,
      `Ask the workspace's owner for permission to ${right} its deployments and endpoints, or use another token.${storedConfigNote(this.connection)}`,
    );
  }
}

interface Discovered {
  readonly environment: string;
  readonly issuer: string;
  readonly clientId: string;
  /** The base URLs of the two APIs. */
  readonly deployer: string;
  readonly authz: string;
}

const address = z.string().transform(normalUrl).pipe(z.string());
const environmentReply = z.object({ environment: z.object({ h2oCloudEnvironment: address, issuerUrl: address }) });
const service = z.object({ name: text, uri: text }).transform(({ name, uri }) => ({ id: name, value: normalUrl(uri) }));
const client = z
  .object({ name: text, oauth2ClientId: text })
  .transform(({ name, oauth2ClientId }) => ({ id: name, value: oauth2ClientId }));
const issuerReply = z.object({ token_endpoint: z.url({ protocol: /^https?$/ }) });

async function anonymousGet(transport: Transport, url: URL): Promise<H2oResponse> {
  const call = { method: "GET", url, followsRedirects: true } as const;
  return new H2oResponse(call, await transport.send(call));
}

async function discover(connection: Connection, transport: Transport, at: Address): Promise<Discovered> {
  async function get<Value>(path: string, schema: z.ZodType<Value>, query = {}): Promise<Value> {
    const response = await anonymousGet(transport, urlOf(`${at.discovery}/v1/${path}`, query));
    if (response.reply.status !== 404) return response.parse(schema);
    throw new Failure(
      "unknown-environment",
      `There is no H2O AI Cloud at ${at.environment ?? at.discovery}. ${response.details}`,
      `Set ${whereToSet(connection, "environment")} to the URL of your H2O AI Cloud home page, and check any proxy.`,
    );
  }
  const list = (key: string, item: z.ZodType<{ id: string; value?: string }>) =>
    allPages(key, (query) => get(key, pageOf(key, item), query));

  const [{ environment }, ...lists] = await Promise.all([
    get("environment", environmentReply),
    list("services", service),
    list("clients", client),
  ]);
  function lookUp(id: string): string {
    const value = lists.flat().find((entry) => entry.id === id)?.value;
    if (value) return value;
    throw new Failure(
      "unsupported",
      `H2O AI Cloud at ${environment.h2oCloudEnvironment} does not offer ${id}.`,
      "Check the environment's URL, and ask H2O's administrator whether a current release of MLOps is installed.",
    );
  }
  return {
    environment: environment.h2oCloudEnvironment,
    issuer: environment.issuerUrl,
    clientId: lookUp("clients/platform"),
    deployer: `${lookUp("services/mlops-api")}/deployer/v2`,
    authz: `${lookUp("services/authz-gateway")}/v1`,
  };
}

async function tokenUrl({ env }: Connection, transport: Transport, issuer: string): Promise<URL> {
  const given = env.H2O_CLOUD_TOKEN_ENDPOINT_URL?.trim();
  if (given) return checkedUrl(given, "the variable H2O_CLOUD_TOKEN_ENDPOINT_URL");
  const response = await anonymousGet(transport, urlOf(`${issuer}/.well-known/openid-configuration`));
  return new URL(response.parse(issuerReply).token_endpoint);
}

const RENEWAL_MARGIN_SECONDS = 5;
/** A reply can echo only a token that a recent request carried. */
const RECENT_SECRETS = 32;

const tokenReply = z.object({
  access_token: z.string().regex(/^[!-~]+$/),
  expires_in: orZero(z.coerce.number(), 0).transform((seconds) => (seconds > 0 ? seconds : 30)),
  refresh_token: optionalText,
});
const tokenError = z.object({ error: z.string(), error_description: optionalText });

interface SignIn {
  readonly url: URL;
  readonly clientId: string;
  readonly platformToken: string;
  /** What to do when the platform token is refused. */
  readonly fix: string;
}

/** Exchanges the platform token for access tokens: one exchange at a time, and only when a new token is needed. */
class Tokens {
  #refreshToken: string;
  #access?: { readonly token: string; readonly renewAt: number };
  #exchange?: Promise<string>;
  /** Kept for the rest of the run, because a retry would be refused too. */
  #refusal?: Failure;
  #secrets: readonly string[] = [];

  constructor(private readonly signIn: SignIn) {
    this.#refreshToken = signIn.platformToken;
  }

  async access(transport: Transport): Promise<string> {
    if (this.#access && Date.now() < this.#access.renewAt) return this.#access.token;
    if (this.#refusal) throw this.#refusal;
    this.#exchange ??= this.#renew(transport).finally(() => {
      this.#exchange = undefined;
    });
    return this.#exchange;
  }

  forgetRefusal(): void {
    this.#refusal = undefined;
  }

  /** Forgets an access token that the server rejected. Keeps a newer token. */
  discard(token: string): void {
    if (this.#access?.token === token) this.#access = undefined;
  }

  /** Sends a call. Removes any token that the server echoes in an error reply. */
  async send(transport: Transport, call: Call): Promise<H2oResponse> {
    const reply = await transport.send(call);
    if (reply.status < 300) return new H2oResponse(call, reply);
    const secrets = [this.signIn.platformToken, ...this.#secrets];
    const text = secrets.reduce((rest, secret) => rest.replaceAll(secret, "[token]"), reply.text);
    return new H2oResponse(call, { ...reply, text });
  }

  async #renew(transport: Transport): Promise<string> {
    const { url, clientId, platformToken, fix } = this.signIn;
    const form = { grant_type: "refresh_token", client_id: clientId, refresh_token: this.#refreshToken };
    const response = await this.send(transport, {
      method: "POST",
      url,
      headers: { "content-type": "application/x-www-form-urlencoded" },
      body: new URLSearchParams(form).toString(),
      skipsQueue: true,
    });
    const refused = [400, 401, 403].includes(response.reply.status) && tokenError.safeParse(response.json).data;
    if (refused) {
      const reason = quote(refused.error_description ?? refused.error);
      const problem = `H2O refused the platform token (${reason}). The token may be expired, revoked or already used.`;
      // A token that H2O gave in exchange can expire before the platform token does.
      if (refused.error === "invalid_grant") this.#refreshToken = platformToken;
      this.#refusal = new Failure("unauthenticated", problem, fix);
      throw this.#refusal;
    }
    const { access_token: token, expires_in: seconds, refresh_token = this.#refreshToken } = response.parse(tokenReply);
    this.#secrets = [...this.#secrets, token, refresh_token].slice(-RECENT_SECRETS);
    this.#refreshToken = refresh_token;
    this.#access = { token, renewAt: Date.now() + Math.max(seconds - RENEWAL_MARGIN_SECONDS, seconds / 2) * 1000 };
    return token;
  }
}
