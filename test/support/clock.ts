import { join } from "node:path";
import { onTestFinished, vi } from "vitest";

/** Stops this process's clock at `now` until the test ends. Timers still run. */
export function freezeClock(now: string) {
  vi.setSystemTime(now);
  onTestFinished(() => void vi.useRealTimers());
}

/** Sets the time of the Node.js processes that start with this environment. It changes `env`. */
export function setChildClock(env: NodeJS.ProcessEnv, now: string) {
  const preload = `--require ${JSON.stringify(join(import.meta.dirname, "shifted-clock.cjs"))}`;
  if (!env.NODE_OPTIONS?.includes(preload)) env.NODE_OPTIONS = `${env.NODE_OPTIONS ?? ""} ${preload}`;
  env.TEST_CLOCK_SHIFT = String(Date.parse(now) - vi.getRealSystemTime());
}
