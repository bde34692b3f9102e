// Carries a write's second read to the HTTP client. The endpoint controller uses that client and must stay small, so
// this file imports nothing of the model.

import { AsyncLocalStorage } from "node:async_hooks";

/** Throws if the write must not be sent. */
export type Reread = () => Promise<void>;

const rereads = new AsyncLocalStorage<Reread | undefined>();

/** Runs `work`, and calls `reread` before any of its writes that has had to wait. Calls can be nested. */
export function withReread<Value>(reread: Reread, work: () => Promise<Value>): Promise<Value> {
  const outer = rereads.getStore();
  return rereads.run(async () => {
    await outer?.();
    await rereads.run(undefined, reread);
  }, work);
}

export function currentReread(): Reread | undefined {
  return rereads.getStore();
}
