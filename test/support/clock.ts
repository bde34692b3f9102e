import { onTestFinished, vi } from "vitest";

/** Stops this process's clock at `now` until the test ends. Timers still run. */
export function freezeClock(now: string) {
  vi.setSystemTime(now);
  onTestFinished(() => void vi.useRealTimers());
}
