import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { stoppable } from "../../backends/stopping.js";
import { Failure } from "../../core/diagnostic.js";
import { formatDuration } from "../../core/duration.js";

// The engine leaves `customTimeouts` and cancelling to the plugin.

/** After a cancel, a write that was already sent has this long to finish, so that its result reaches the state. */
const GRACE_MS = 2000;
/** Node's timers take at most 24 days. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

const RUN_AGAIN = "The server may still apply a write that was already sent, and the next `pulumi up` allows for that.";

export class Deadlines {
  readonly #cancel = new AbortController();
  readonly #running = new Set<AbortController>();

  /** Stops the running steps, and refuses later ones. */
  cancel(): void {
    this.#cancel.abort(new Failure("cancelled", "The run was cancelled.", RUN_AGAIN));
    for (const step of this.#running) step.abort(this.#cancel.signal.reason);
  }

  /** Runs a step that may write. */
  write<Result>(seconds: number, work: () => Promise<Result>): Promise<Result> {
    return this.run(seconds, (signal) => stoppable(signal, work));
  }

  /** `seconds` is the step's timeout, or 0 for none. */
  async run<Result>(seconds: number, work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    this.#cancel.signal.throwIfAborted();
    const step = new AbortController();
    const expire = (): void => {
      const problem = `The step did not finish within its timeout of ${formatDuration(Math.ceil(seconds))}.`;
      step.abort(new Failure("timed-out", problem, `Try again, or raise customTimeouts. ${RUN_AGAIN}`));
    };
    const timer = seconds > 0 ? setTimeout(expire, Math.min(seconds * 1000, LONGEST_TIMER_MS)) : undefined;
    const stopped = once(step.signal, "abort").then(async () => {
      if (this.#cancel.signal.aborted) await sleep(GRACE_MS);
      throw step.signal.reason;
    });
    this.#running.add(step);
    try {
      return await Promise.race([work(step.signal), stopped]);
    } finally {
      clearTimeout(timer);
      this.#running.delete(step);
    }
  }
}
