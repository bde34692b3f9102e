import { ignoreFailure } from "../../core/diagnostic.js";
import { SANDBOX_CLOCK_HEADER } from "../../platforms/h2o/sandbox.js";
import { header, isLoopback, type Reply } from "../http.js";
import { RunCache } from "../run-cache.js";
import type { Connection } from "../settings.js";
import type { Account } from "./account.js";
import { h2oTransport } from "./transport.js";

/** Follows the stopped clock of a sandbox. It believes only the sandbox's own header, and only from this machine. */
export class SandboxClock {
  #latest?: { readonly time: Date | undefined };
  readonly #question = new RunCache(() => ignoreFailure(() => this.#ask()));

  constructor(
    private readonly connection: Connection,
    private readonly account: Account,
  ) {}

  /** As of the latest reply. Undefined for any other server, and while the clock follows real time. */
  get time(): Date | undefined {
    return this.#latest?.time;
  }

  /** As `time`, but it also works before the first reply. */
  async read(): Promise<Date | undefined> {
    if (this.#latest === undefined) await this.#question.get();
    return this.time;
  }

  note(url: URL, reply: Reply): void {
    const time = isLoopback(url) ? Date.parse(header(reply, SANDBOX_CLOCK_HEADER) ?? "") : Number.NaN;
    this.#latest = { time: Number.isNaN(time) ? undefined : new Date(time) };
  }

  async #ask(): Promise<void> {
    const url = new URL("/sandbox/getClock", (await this.account.address()).discovery);
    if (!isLoopback(url)) return;
    // If the server is down, the run's first real request retries, and reports it.
    const once = h2oTransport({ ...this.connection, given: { ...this.connection.given, maxRetries: "0" } });
    this.note(url, await once.send({ method: "POST", url, body: "{}" }));
  }
}
