import { AsyncLocalStorage } from "node:async_hooks";

// Stops one resource's step, although the steps of a run share their backends, their token and their lists.

const signals = new AsyncLocalStorage<AbortSignal>();

/** Once `signal` is aborted, `work` sends no more writes. Its reads go on, because other steps may wait for them. */
export function stoppable<Result>(signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
  return signals.run(signal, work);
}

/** The signal of the step that is running, if it can be stopped. */
export function stopSignal(): AbortSignal | undefined {
  return signals.getStore();
}
