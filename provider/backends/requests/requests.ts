import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import pRetry from "p-retry";
import { Failure } from "../../core/diagnostic.js";
import { formatDuration } from "../../core/duration.js";
import { plural, printable } from "../../core/text.js";
import { type Connection, whereToSet } from "../settings.js";
import { LONGEST_RETRY_AFTER_SECONDS, MAX_IN_FLIGHT, maxRetries, timeoutSeconds } from "./limits.js";
import { isPassing, type Reply, retryAfterSeconds } from "./reply.js";
import { userAgent } from "./user-agent.js";

type Headers = Record<string, string>;

/** A request that can be repeated safely. */
export interface Request {
  readonly method: string;
  readonly url: URL;
  /** Called before each attempt, once its turn has come, so that a token does not age in the queue. */
  readonly credentials?: () => Promise<Headers>;
  /** Makes one attempt, with these headers among its own, and reads the whole body. */
  readonly attempt: (signal: AbortSignal, headers: Headers) => Promise<Reply>;
  /** Default: `isPassing`. */
  readonly retryOn?: (reply: Reply) => boolean;
  /** For a request made by `credentials`, which uses the turn of the one that waits for it. */
  readonly skipsQueue?: boolean;
}

/** The words for one kind of server. */
export interface Peer {
  /** Such as "H2O". */
  readonly name: string;
  /** What to do about a certificate that is not trusted, in whole sentences. */
  readonly trustFix: string;
}

/** An attempt that ended in a way that may pass. */
class Setback extends Error {
  constructor(readonly outcome: Reply | Failure) {
    super();
  }
}

const UNTRUSTED = /CERT|UNABLE_TO_VERIFY/;

/** One run's requests to one server. Making it throws `bad-setting` when a timeout or a count cannot be used. */
export class Requests {
  readonly #queue = pLimit(MAX_IN_FLIGHT);
  readonly #timeoutSeconds: number;
  readonly #retries: number;
  readonly #userAgent: string;
  /** A Retry-After holds back every request, not only the one that got it. */
  #resumeAt = 0;

  constructor(
    private readonly connection: Connection,
    private readonly peer: Peer,
  ) {
    this.#timeoutSeconds = timeoutSeconds(connection);
    this.#retries = maxRetries(connection);
    this.#userAgent = userAgent(connection);
  }

  /** The last reply, whatever its status. With none, throws `unreachable`, `timed-out` or `untrusted-certificate`. */
  async send(request: Request): Promise<Reply> {
    const inTurn = (count: number): Promise<Reply> =>
      request.skipsQueue ? this.#attempt(request, count) : this.#queue(() => this.#attempt(request, count));
    try {
      return await pRetry(inTurn, {
        retries: this.#retries,
        minTimeout: 250,
        maxTimeout: 10_000,
        randomize: true,
        shouldRetry: ({ error }) => error instanceof Setback,
      });
    } catch (error) {
      if (!(error instanceof Setback)) throw error;
      if (error.outcome instanceof Failure) throw error.outcome;
      return error.outcome;
    }
  }

  async #attempt(request: Request, count: number): Promise<Reply> {
    while (Date.now() < this.#resumeAt) await sleep(this.#resumeAt - Date.now());
    const headers = { "user-agent": this.#userAgent, ...(await request.credentials?.()) };
    const signal = AbortSignal.timeout(this.#timeoutSeconds * 1000);
    const started = Date.now();
    const log = (outcome: string | number): void => {
      if (/^(|0|false)$/i.test(this.connection.env.MLSCHED_DEBUG ?? "")) return;
      process.stderr.write(
        `mlsched: ${describe(request)} ${outcome} in ${Date.now() - started} ms, attempt ${count}\n`,
      );
    };

    const reply = await request.attempt(signal, headers).catch((error: unknown) => {
      if (error instanceof Failure) throw error;
      const cause = signal.aborted ? "timeout" : causeOf(error);
      log(cause);
      throw this.#noReply(request, cause, count);
    });
    log(reply.status);
    if (!(request.retryOn ?? isPassing)(reply)) return reply;
    const wait = retryAfterSeconds(reply) ?? 0;
    if (wait > LONGEST_RETRY_AFTER_SECONDS) return reply;
    this.#resumeAt = Math.max(this.#resumeAt, Date.now() + wait * 1000);
    throw new Setback(reply);
  }

  #noReply(request: Request, cause: string, count: number): Failure | Setback {
    const { name, trustFix } = this.peer;
    if (UNTRUSTED.test(cause)) {
      const problem = `The certificate of ${name} at ${request.url.origin} is not trusted (${cause}).`;
      return new Failure("untrusted-certificate", problem, trustFix);
    }
    const attempts = `${describe(request)}, in ${plural(count, "attempt")}`;
    if (cause === "timeout") {
      const problem = `${name} did not answer within ${formatDuration(this.#timeoutSeconds)}: ${attempts}.`;
      const fix = `Try again. If the server is only slow, raise ${whereToSet(this.connection, "requestTimeout")}.`;
      return new Setback(new Failure("timed-out", problem, fix));
    }
    const problem = `The connection to ${name} failed (${cause}): ${attempts}.`;
    return new Setback(new Failure("unreachable", problem, "Check the address and the network, and try again."));
  }
}

/** Leaves out the query, and any user and password in the address. */
export function describe({ method, url }: Pick<Request, "method" | "url">): string {
  return `${method} ${url.origin}${url.pathname}`;
}

function causeOf(error: unknown): string {
  const { cause, code, message } = error as NodeJS.ErrnoException;
  if (cause instanceof Error && code === undefined) return causeOf(cause);
  return printable(typeof code !== "string" || code.startsWith("UND_") ? message : code);
}
