// What both backends need from HTTP: timeouts, retries, a limit on parallel requests, the debug log and proxies.

import { BlockList, isIPv6 } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { Failure, Fault } from "../core/diagnostic.js";
import { formatDuration, parseDuration } from "../core/duration.js";
import { parseJson, plural, printable } from "../core/text.js";
import { VERSION } from "../standalone/version.js";
import { currentReread, stopSignal } from "./request-context.js";
import { badSetting, type Connection, setting, whereToSet } from "./settings.js";

export interface Reply {
  readonly status: number;
  /** The names are in lower case. */
  readonly headers: Readonly<Record<string, string | string[] | undefined>>;
  readonly text: string;
}

export function header({ headers }: Reply, name: string): string | undefined {
  return [headers[name]].flat()[0];
}

/** Undefined when the body is not JSON, such as a proxy's error page. */
export function jsonOf({ text }: Reply): unknown {
  return parseJson(text);
}

/** The Retry-After header, which holds either seconds or a date. */
export function retryAfterSeconds(reply: Reply): number | undefined {
  const text = header(reply, "retry-after")?.trim() ?? "";
  const seconds = /^\d+$/.test(text) ? Number(text) : Math.ceil((Date.parse(text) - Date.now()) / 1000);
  return Number.isNaN(seconds) ? undefined : Math.max(0, seconds);
}

export function isTemporaryError({ status }: Reply): boolean {
  return [408, 429, 500, 502, 503, 504].includes(status);
}

const MAX_IN_FLIGHT = 16;
/** When Retry-After is longer than this, the request is not retried. */
const MAX_RETRY_AFTER_SECONDS = 60;
const MAX_RETRIES = 20;
const MAX_TIMEOUT_SECONDS = 3600;

export function timeoutSeconds(connection: Connection): number {
  const seconds = parseDuration(setting(connection, "requestTimeout") ?? "60s");
  if (seconds instanceof Fault || seconds < 1 || seconds > MAX_TIMEOUT_SECONDS) {
    throw badSetting(connection, "requestTimeout", 'a duration from "1s" to "1h", such as "90s"');
  }
  return seconds;
}

function maxRetries(connection: Connection): number {
  const text = setting(connection, "maxRetries") ?? "3";
  if (/^\d+$/.test(text) && Number(text) <= MAX_RETRIES) return Number(text);
  throw badSetting(connection, "maxRetries", `a whole number from 0 to ${MAX_RETRIES}`);
}

function userAgent(connection: Connection): string {
  const suffix = setting(connection, "userAgentSuffix");
  if (suffix && !/^[ -~]+$/.test(suffix)) throw badSetting(connection, "userAgentSuffix", "one line of ASCII text");
  return [`mlsched/${VERSION} (${connection.frontEnd})`, suffix].filter(Boolean).join(" ");
}

type Headers = Record<string, string>;

/** A request that can be repeated safely. */
export interface Request {
  readonly method: string;
  readonly url: URL;
  /** Called before each attempt, after the request leaves the queue, so that the token cannot expire in the queue. */
  readonly credentials?: () => Promise<Headers>;
  /** Sends the request once, with these extra headers, and reads the whole body. */
  readonly attempt: (signal: AbortSignal, headers: Headers) => Promise<Reply>;
  /** Default: `isTemporaryError`. */
  readonly retryOn?: (reply: Reply) => boolean;
  /** Set on a request that `credentials` makes. Its caller already holds a place in the queue. */
  readonly skipsQueue?: boolean;
}

/** How error messages describe the server. */
export interface ServerInfo {
  /** Such as "H2O". */
  readonly name: string;
  /** What to do about a certificate that is not trusted, in whole sentences. */
  readonly trustFix: string;
}

interface Attempt {
  readonly result: Reply | Failure;
  readonly retryable: boolean;
}

/** Waits before a retry: exponential backoff with jitter. `attempt` counts from 1. */
export function backOff(attempt: number, firstMs: number, maxMs: number): Promise<void> {
  const milliseconds = Math.min(maxMs, firstMs * 2 ** (attempt - 1) * (1 + Math.random()));
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

const UNTRUSTED = /CERT|UNABLE_TO_VERIFY/;

/** One run's requests to one server. The constructor throws `bad-setting` for an invalid request setting. */
export class Requests {
  readonly #queue = pLimit(MAX_IN_FLIGHT);
  readonly #timeoutSeconds: number;
  readonly #retries: number;
  readonly #userAgent: string;
  /** Retry-After delays every request, not only the request that received it. */
  #resumeAt = 0;

  constructor(
    private readonly connection: Connection,
    private readonly server: ServerInfo,
  ) {
    this.#timeoutSeconds = timeoutSeconds(connection);
    this.#retries = maxRetries(connection);
    this.#userAgent = userAgent(connection);
  }

  /**
   * Returns the last reply, whatever its status. With no reply, throws `unreachable`, `timed-out` or
   * `untrusted-certificate`.
   */
  async send(request: Request): Promise<Reply> {
    const isWrite = request.method !== "GET" && !request.skipsQueue;
    const [stop, reread] = isWrite ? [stopSignal(), currentReread()] : [];
    for (let count = 1; ; ) {
      const attempt = async (): Promise<Attempt | undefined> => {
        // The read needs a place in the queue too, so a write leaves the queue to wait.
        if (reread && Date.now() < this.#resumeAt) return undefined;
        await this.#waitForServer();
        return this.#attempt(request, count, stop);
      };
      const made = await (request.skipsQueue ? attempt() : this.#queue(attempt));
      if (made?.retryable && count <= this.#retries) await backOff(count++, 250, 10_000);
      else if (made?.result instanceof Failure) throw made.result;
      else if (made) return made.result;
      await this.#waitForServer();
      await reread?.();
    }
  }

  async #waitForServer(): Promise<void> {
    while (Date.now() < this.#resumeAt) await sleep(this.#resumeAt - Date.now());
  }

  async #attempt(request: Request, count: number, stop?: AbortSignal): Promise<Attempt> {
    const headers = { "user-agent": this.#userAgent, ...(await request.credentials?.()) };
    stop?.throwIfAborted();
    // Not AbortSignal.timeout, whose timer stays in memory after the reply.
    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(), this.#timeoutSeconds * 1000);
    const started = Date.now();
    const log = (outcome: string | number): void => {
      if (/^(|0|false)$/i.test(this.connection.env.MLSCHED_DEBUG ?? "")) return;
      process.stderr.write(
        `mlsched: ${describeRequest(request)} ${outcome} in ${Date.now() - started} ms, attempt ${count}\n`,
      );
    };

    let reply: Reply;
    try {
      reply = await request.attempt(timeout.signal, headers);
    } catch (error) {
      if (error instanceof Failure) throw error;
      const cause = timeout.signal.aborted ? "timeout" : causeOf(error);
      log(cause);
      return { result: this.#noReply(request, cause, count), retryable: !UNTRUSTED.test(cause) };
    } finally {
      clearTimeout(timer);
    }
    log(reply.status);
    const wait = retryAfterSeconds(reply) ?? 0;
    const retryable = (request.retryOn ?? isTemporaryError)(reply) && wait <= MAX_RETRY_AFTER_SECONDS;
    if (retryable) this.#resumeAt = Math.max(this.#resumeAt, Date.now() + wait * 1000);
    return { result: reply, retryable };
  }

  #noReply(request: Request, cause: string, count: number): Failure {
    const { name, trustFix } = this.server;
    if (UNTRUSTED.test(cause)) {
      const problem = `The certificate of ${name} at ${request.url.origin} is not trusted (${cause}).`;
      return new Failure("untrusted-certificate", problem, trustFix);
    }
    const attempts = `${describeRequest(request)}, in ${plural(count, "attempt")}`;
    if (cause === "timeout") {
      const problem = `${name} did not answer within ${formatDuration(this.#timeoutSeconds)}: ${attempts}.`;
      const fix = `Try again. If the server is only slow, raise ${whereToSet(this.connection, "requestTimeout")}.`;
      return new Failure("timed-out", problem, fix);
    }
    const problem = `The connection to ${name} failed (${cause}): ${attempts}.`;
    return new Failure("unreachable", problem, "Check the address and the network, and try again.");
  }
}

/** Leaves out the query, and any user and password in the address. */
export function describeRequest({ method, url }: Pick<Request, "method" | "url">): string {
  return `${method} ${url.origin}${url.pathname}`;
}

function causeOf(error: unknown): string {
  const { cause, code, message } = error as NodeJS.ErrnoException;
  if (cause instanceof Error && code === undefined) return causeOf(cause);
  return printable(typeof code !== "string" || code.startsWith("UND_") ? message : code);
}

const familyOf = (address: string) => (isIPv6(address) ? "ipv6" : "ipv4");

/** Whether a NO_PROXY entry is a range, such as `10.0.0.0/8`, that contains the host. Clusters are often listed so. */
function isInRange(hostname: string, entry: string): boolean {
  const [network = "", bits] = entry.split("/");
  const address = hostname.replace(/^\[|\]$/g, "");
  const range = new BlockList();
  try {
    range.addSubnet(network, Number.parseInt(bits ?? "", 10), familyOf(network));
  } catch {
    return false;
  }
  return range.check(address, familyOf(address));
}

export function isLoopback({ hostname }: Pick<URL, "hostname">): boolean {
  return /^(localhost|127\.[\d.]+|\[::1\])$/.test(hostname);
}

/** The proxy for a URL, from HTTPS_PROXY, HTTP_PROXY and NO_PROXY. Localhost never uses a proxy. */
export function proxyFor({ protocol, hostname, port }: URL, env: NodeJS.ProcessEnv): string | undefined {
  const variable = (name: string): string => (env[name] || env[name.toUpperCase()] || "").trim();
  const secure = protocol === "https:";
  const proxy = variable(secure ? "https_proxy" : "http_proxy");
  if (proxy === "" || isLoopback({ hostname })) return undefined;

  const names = [`.${hostname}`, `.${hostname}:${port || (secure ? 443 : 80)}`];
  const exempts = (entry: string): boolean =>
    entry === "*" || isInRange(hostname, entry) || names.some((name) => name.endsWith(entry.replace(/^\*?\.?/, ".")));
  const entries =
    variable("no_proxy")
      .toLowerCase()
      .match(/[^\s,]+/g) ?? [];
  if (entries.some(exempts)) return undefined;
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}
