import { type Minute, minuteOf } from "../core/time.js";
import type { Backend } from "./backend.js";

/**
 * The time for work on these servers: the machine's, unless each is a sandbox whose clock is stopped. A real server's
 * time is never used, because a wrong one would make a write drop dates that are still to come.
 */
export async function timeOn(backends: readonly (Backend | undefined)[]): Promise<Date> {
  const times = await Promise.all(backends.map((backend) => backend?.sandboxTime?.()));
  return (times.every(Boolean) && times[0]) || new Date();
}

export async function minuteOn(backend: Backend | undefined): Promise<Minute> {
  return minuteOf(await timeOn([backend]));
}
