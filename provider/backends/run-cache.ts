import type { Freshness } from "./backend.js";

export const FRESH: Freshness = { fresh: true };

interface CacheEntry<Value> {
  readonly value: Promise<Value>;
  /** The fetch that starts when this one ends. */
  next?: Promise<Value>;
}

/** Caches what one run has fetched, by key. Concurrent callers share a fetch. A failed fetch is not cached. */
export class RunCache<Value> {
  readonly #entries = new Map<string, CacheEntry<Value>>();

  constructor(private readonly fetch: (key: string) => Promise<Value>) {}

  /** A `fresh` value comes from a fetch that starts after this call. Callers who wait for that fetch share it. */
  get(key = "", { fresh }: Freshness = {}): Promise<Value> {
    const entry = this.#entries.get(key);
    if (!entry) return this.#start(key);
    if (!fresh) return entry.value;
    entry.next ??= entry.value.then(
      () => this.#start(key),
      () => this.get(key),
    );
    return entry.next;
  }

  /** Stores a value that was fetched in another way. */
  set(key: string, value: Value): void {
    this.#entries.set(key, { value: Promise.resolve(value) });
  }

  #start(key: string): Promise<Value> {
    const value = this.fetch(key).catch((error: unknown) => {
      this.#entries.delete(key);
      throw error;
    });
    this.#entries.set(key, { value });
    return value;
  }
}
