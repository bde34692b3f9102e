import { setTimeout as sleep } from "node:timers/promises";
import { Failure } from "../../core/diagnostic.js";
import { engineArguments, REVIEW_VARIABLE } from "../engine-process.js";
import type { Warn } from "../pulumi/provider.js";

// The engine stops at the first resource that fails its check. So in a preview, the plugin only logs the errors, and
// later fails one resource's step. The engine goes on with its checks while that step runs.

/** The program has declared what it can, when no check has ended for this long. */
const QUIET_MS = 1000;

/** A check is not told whether the run is a preview. */
function isPreview(args: readonly string[]): boolean {
  return args.includes("preview") && !args.includes("up") && !args.includes("update");
}

export class Refusals {
  readonly #isReview = Boolean(process.env[REVIEW_VARIABLE]);
  #checks = 0;
  #lastCheck = 0;
  #isFailing = false;

  constructor(private readonly showErrors: Warn) {}

  /** Shows the errors. False if the run must stop at once instead. */
  async failLater(urn: string | undefined, messages: readonly string[]): Promise<boolean> {
    if (!this.#isReview && !isPreview(engineArguments())) return false;
    await this.showErrors(urn, messages);
    return true;
  }

  async checking<Result>(check: () => Promise<Result>): Promise<Result> {
    this.#checks++;
    try {
      return await check();
    } finally {
      this.#checks--;
      this.#lastCheck = performance.now();
    }
  }

  /** Call it in place of the write of a resource whose errors were shown. A review fails on the logged errors itself. */
  async fail(isPreviewed: boolean): Promise<void> {
    if (isPreviewed) {
      if (this.#isReview || this.#isFailing) return;
      this.#isFailing = true;
      while (this.#checks > 0 || performance.now() - this.#lastCheck < QUIET_MS) await sleep(QUIET_MS / 10);
    }
    throw new Failure("failed-preview", "The program has errors.", "Each is shown under its resource.");
  }
}
