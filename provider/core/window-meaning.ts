import { parseCron } from "./cron.js";
import { Fault } from "./diagnostic.js";
import { weeklyCrons } from "./weekly.js";
import { weekOf } from "./window.js";
import { isCronTiming, type Timing } from "./window-types.js";
import { DEFAULT_ZONE, zoneMeaning } from "./zone-name.js";

/** A server can hold a cron that is refused here. It is then compared as text. */
export function cronMeaning(text: string): string {
  const cron = parseCron(text);
  return cron instanceof Fault ? text : cron.meaning;
}

/** The same for two spellings of one window, a cron form and a weekly form included. Throws on a bad weekly window. */
export function timingMeaning(timing: Timing): string {
  const zone = zoneMeaning(timing.timezone ?? DEFAULT_ZONE);
  const crons = isCronTiming(timing) ? [timing] : weeklyCrons(weekOf(timing), zone);
  return [zone, ...crons.flatMap(({ startCron, endCron }) => [cronMeaning(startCron), cronMeaning(endCron)])].join("|");
}
