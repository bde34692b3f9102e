import { setTimeout as sleep } from "node:timers/promises";
import { stopSignal } from "../backends/request-context.js";
import { badSetting, type Connection, setting, whereToSet } from "../backends/settings.js";
import { type Diagnostic, Failure, Fault, ignoreFailure, inTerms, type Message } from "../core/diagnostic.js";
import { formatDuration, parseDuration } from "../core/duration.js";
import { warning } from "./conflicts.js";

// Repeats a step until it can write without an outage. Each attempt starts again from its first read, so a waiting
// step holds no lock, and it sees every edit that is made during the wait.

/** Why a write would make requests fail now. */
export interface Obstacle {
  readonly code: "has-traffic" | "target-not-ready";
  /** What the write would do, as a sentence. */
  readonly problem: string;
  /** What must happen first. It follows "waits for". */
  readonly awaited: string;
  /** A sentence, if nothing that the server holds will make that happen. */
  readonly whyStuck?: string;
  readonly fix: Message;
}

/** Ends one attempt, before it has written anything. `look` gets the number of minutes that the step may still wait. */
export class MustWait extends Error {
  constructor(readonly look: (minutesLeft: number) => Promise<Obstacle>) {
    super("A write has to wait for traffic.");
  }
}

/** Shows what a step waits for. It is called again when that changes. */
export type OnWait = (notice: Diagnostic) => void | Promise<void>;

export const WAITING = {
  firstPauseMs: 250,
  longestPauseMs: 5000,
  /** An engine does not say which steps are still to come. After this long with no other step, none is expected. */
  quietMs: 15_000,
};

/** Terraform runs ten steps at once. The others must stay free for the writes that move the traffic. */
const MOST_WAITING_IN_TERRAFORM = 4;

function timeoutSeconds(connection: Connection): number {
  const seconds = parseDuration(setting(connection, "trafficTimeout") ?? "20m");
  if (seconds instanceof Fault) throw badSetting(connection, "trafficTimeout", 'a duration such as "45m"');
  return seconds;
}

function refusal({ code, problem }: Obstacle, reason: string, fix: Message): Failure {
  return new Failure(code, `${problem} ${reason}`, fix);
}

function unlessWaiting<Result>(attempt: Promise<Result>): Promise<Result | MustWait> {
  return attempt.catch((error: unknown) => {
    if (error instanceof MustWait) return error;
    throw error;
  });
}

interface Step {
  /** Absent until it has to wait. */
  obstacle?: Obstacle;
}

/** The creates, updates and deletes that one run has under way. */
export class Waiting {
  readonly #steps = new Set<Step>();
  readonly #stop = new AbortController();
  /** When a step that was not stuck last ended. */
  #lastEnd = 0;

  constructor(private readonly connection: Connection) {}

  /** Refuses each step that waits for traffic, now or later. The others go on. */
  stop(): void {
    this.#stop.abort();
  }

  async step<Result>(attempt: () => Promise<Result>, onWait?: OnWait): Promise<Result> {
    const seconds = timeoutSeconds(this.connection);
    const step: Step = {};
    const deadline = performance.now() + seconds * 1000;
    let lastHope = performance.now();
    this.#steps.add(step);
    try {
      for (let pause = WAITING.firstPauseMs; ; pause = Math.min(2 * pause, WAITING.longestPauseMs)) {
        const outcome = await unlessWaiting(attempt());
        if (!(outcome instanceof MustWait)) {
          step.obstacle = undefined;
          return outcome;
        }
        const obstacle = await outcome.look(Math.max(0, deadline - performance.now()) / 60_000);
        const earlier = step.obstacle;
        if (earlier === undefined) this.#refuseIfFull(obstacle);
        step.obstacle = obstacle;

        const now = performance.now();
        // Any step that is not stuck may be the one that moves the traffic, or may come before that one.
        if ([...this.#steps].some((each) => each.obstacle?.whyStuck === undefined)) lastHope = now;
        const isQuiet = now - Math.max(lastHope, this.#lastEnd) >= WAITING.quietMs;
        if (obstacle.whyStuck && (isQuiet || now >= deadline)) throw refusal(obstacle, obstacle.whyStuck, obstacle.fix);
        if (now >= deadline) throw this.#timedOut(obstacle, seconds);

        if (obstacle.awaited !== earlier?.awaited) await onWait?.(noticeOf(obstacle, seconds));
        await this.#pause(obstacle, Math.min(pause, deadline - now));
      }
    } finally {
      this.#steps.delete(step);
      if (step.obstacle?.whyStuck === undefined) this.#lastEnd = performance.now();
    }
  }

  #refuseIfFull(obstacle: Obstacle): void {
    const waiting = [...this.#steps].filter((each) => each.obstacle).length;
    if (this.connection.frontEnd !== "terraform" || waiting < MOST_WAITING_IN_TERRAFORM) return;
    const reason = `It cannot wait, because ${waiting} other writes are waiting, and each holds one of Terraform's slots.`;
    throw refusal(obstacle, reason, "Apply again when this apply has ended.");
  }

  #timedOut(obstacle: Obstacle, seconds: number): Failure {
    const longer = `To wait longer, set ${whereToSet(this.connection, "trafficTimeout")}.`;
    const reason = `mlsched has waited ${formatDuration(seconds)} for ${obstacle.awaited}.`;
    return refusal(obstacle, reason, (terms) => `${inTerms(obstacle.fix, terms)} ${longer}`);
  }

  async #pause(obstacle: Obstacle, milliseconds: number): Promise<void> {
    const signal = AbortSignal.any([this.#stop.signal, stopSignal() ?? []].flat());
    await sleep(milliseconds, undefined, { signal }).catch(() => {
      throw refusal(obstacle, `The run was stopped while it waited for ${obstacle.awaited}.`, "Apply again.");
    });
  }
}

/** The reason, if `check` throws `MustWait`. A failed read is no obstacle. */
export function obstacleIn(check: () => Promise<void>): Promise<Obstacle | undefined> {
  return ignoreFailure(async () => {
    const wait = await unlessWaiting(check());
    return wait instanceof MustWait ? wait.look(0) : undefined;
  });
}

/** For a plan: a warning if `check` throws `MustWait`. Any other failure belongs to the apply. */
export async function warnOfWait(check: () => Promise<void>): Promise<Diagnostic[]> {
  const obstacle = await obstacleIn(check);
  if (obstacle === undefined) return [];
  const problem = `The apply will wait for ${obstacle.awaited}.`;
  return [warning("waiting", problem, "If that does not happen, it refuses this change.")];
}

function noticeOf({ awaited }: Obstacle, seconds: number): Diagnostic {
  const problem = `Waiting for ${awaited}, for at most ${formatDuration(seconds)}.`;
  return warning("waiting", problem, "The apply then goes on by itself.");
}
