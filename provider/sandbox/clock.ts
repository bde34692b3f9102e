/**
 * The sandbox's time, with one timer for each item. The clock follows real time until someone sets or advances it.
 * After that it moves only on request. Only the items that are due get any work, so a large idle fleet is cheap.
 */
export class Clock<Item> {
  #now = Date.now();
  #followsRealTime = true;
  /** The keys of `#due`, latest first. */
  #times: number[] = [];
  readonly #due = new Map<number, Set<Item>>();
  readonly #scheduled = new Map<Item, number>();

  constructor(private readonly onDue: (due: readonly Item[]) => void) {}

  get now(): number {
    return this.#now;
  }

  get followsRealTime(): boolean {
    return this.#followsRealTime;
  }

  /** Sets the item's timer to the earliest of these times that is in the future. With no such time, cancels the timer. */
  schedule(item: Item, times: readonly number[]): void {
    const previous = this.#scheduled.get(item);
    if (previous !== undefined) this.#due.get(previous)?.delete(item);
    this.#scheduled.delete(item);

    const time = times.reduce((best, next) => (next > this.#now ? Math.min(best, next) : best), Infinity);
    if (time === Infinity) return;
    this.#scheduled.set(item, time);
    if (!this.#due.has(time)) {
      this.#due.set(time, new Set());
      this.#times.splice(this.#times.findLastIndex((other) => other > time) + 1, 0, time);
    }
    this.#due.get(time)?.add(item);
  }

  catchUp(): void {
    if (this.#followsRealTime) this.#runUntil(Math.max(this.#now, Date.now()));
  }

  advanceTo(time: number): void {
    this.#followsRealTime = false;
    this.#runUntil(time);
  }

  /** Sets the time and cancels every timer. */
  jumpTo(time: number): void {
    this.#followsRealTime = false;
    this.#now = time;
    this.#times = [];
    this.#due.clear();
    this.#scheduled.clear();
  }

  #runUntil(end: number): void {
    for (let time = this.#times.at(-1); time !== undefined && time <= end; time = this.#times.at(-1)) {
      const due = [...(this.#due.get(time) ?? [])];
      this.#times.pop();
      this.#due.delete(time);
      this.#now = time;
      this.onDue(due);
    }
    this.#now = end;
  }
}
