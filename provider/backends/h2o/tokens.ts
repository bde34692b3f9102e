import { z } from "zod";
import { Failure } from "../../core/diagnostic.js";
import { quote } from "../../core/text.js";
import { Answer, optionalText, orZero } from "./replies.js";
import type { Call, Transport } from "./transport.js";

const RENEWAL_MARGIN_SECONDS = 5;

const grant = z.object({
  access_token: z.string().regex(/^[!-~]+$/),
  expires_in: orZero(z.coerce.number(), 0).transform((seconds) => (seconds > 0 ? seconds : 30)),
  refresh_token: optionalText,
});
const refusal = z.object({ error: z.string(), error_description: optionalText });

export interface SignIn {
  readonly url: URL;
  readonly clientId: string;
  readonly platformToken: string;
  /** What to do when the platform token is refused. */
  readonly fix: string;
}

/** Exchanges the platform token for access tokens: one at a time, and only when the last is spent. */
export class Tokens {
  #refreshToken: string;
  #access?: { readonly token: string; readonly renewAt: number };
  /** Kept when it ends in a refusal, which another try would only repeat. */
  #exchange?: Promise<string>;
  readonly #secrets = new Set<string>();

  constructor(
    private readonly transport: Transport,
    private readonly signIn: SignIn,
  ) {
    this.#refreshToken = signIn.platformToken;
    this.#secrets.add(signIn.platformToken);
  }

  async access(): Promise<string> {
    if (this.#access && Date.now() < this.#access.renewAt) return this.#access.token;
    this.#exchange ??= this.#renew().then(
      (token) => {
        this.#exchange = undefined;
        return token;
      },
      (error: unknown) => {
        if (!(error instanceof Failure && error.fault.code === "unauthenticated")) this.#exchange = undefined;
        throw error;
      },
    );
    return this.#exchange;
  }

  /** For a token that the server no longer takes. A newer one is kept. */
  discard(token: string): void {
    if (this.#access?.token === token) this.#access = undefined;
  }

  /** Sends a call, and takes out of an error reply any token that the server has echoed. */
  async send(call: Call): Promise<Answer> {
    const reply = await this.transport.send(call);
    if (reply.status < 300) return new Answer(call, reply);
    const text = [...this.#secrets].reduce((rest, secret) => rest.replaceAll(secret, "[token]"), reply.text);
    return new Answer(call, { ...reply, text });
  }

  async #renew(): Promise<string> {
    const { url, clientId, fix } = this.signIn;
    const form = { grant_type: "refresh_token", client_id: clientId, refresh_token: this.#refreshToken };
    const answer = await this.send({
      method: "POST",
      url,
      headers: { "content-type": "application/x-www-form-urlencoded" },
      body: new URLSearchParams(form).toString(),
      skipsQueue: true,
    });
    const refused = [400, 401, 403].includes(answer.reply.status) && refusal.safeParse(answer.json).data;
    if (refused) {
      const reason = quote(refused.error_description ?? refused.error);
      const problem = `H2O refused the platform token (${reason}). It may have expired, or been revoked or used up.`;
      throw new Failure("unauthenticated", problem, fix);
    }
    const { access_token: token, expires_in: seconds, refresh_token = this.#refreshToken } = answer.parse(grant);
    this.#secrets.add(token).add(refresh_token);
    this.#refreshToken = refresh_token;
    this.#access = { token, renewAt: Date.now() + Math.max(seconds - RENEWAL_MARGIN_SECONDS, seconds / 2) * 1000 };
    return token;
  }
}
