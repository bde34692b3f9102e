import { parseCron } from "../core/cron.js";
import { Fault } from "../core/diagnostic.js";
import { quote } from "../core/text.js";
import { minuteOf } from "../core/time.js";
import { edgesOf } from "../core/window.js";
import type { CronTiming } from "../core/window-types.js";
import { parseZoneName } from "../core/zone-name.js";
import { h2oDistantFire, h2oScalingRefusal } from "../platforms/h2o-windows.js";
import type { ScalingWindow, Window } from "./model.js";

// The core's rules, put as a server puts them: what is wrong, with no advice about mlsched's own inputs.

export function timingOf({ startCron, endCron, timezone }: Window): CronTiming {
  return { startCron, endCron, timezone: timezone || undefined };
}

/** Why the window's crons or zone cannot be read. */
export function readingFaults({ startCron, endCron, timezone }: Window): string[] {
  const faults: string[] = [];
  for (const [field, text] of Object.entries({ startCron, endCron })) {
    const cron = parseCron(text);
    if (cron instanceof Fault) faults.push(`${field} ${quote(text)}: ${cron.problem}`);
  }
  if (timezone !== "" && parseZoneName(timezone) !== timezone) faults.push(`timezone ${quote(timezone)} is unknown`);
  return faults;
}

/** `savedAt` is the time of the save, when the 31-day rule applies. */
export function windowFaults(windows: readonly (Window | ScalingWindow)[], savedAt?: number): string[] {
  const names = new Set<string>();
  return windows.flatMap((window, index) => {
    const unreadable = readingFaults(window);
    const faults = unreadable.length > 0 ? unreadable : timingFaults(window, savedAt);
    if (window.name === "") faults.push("name is required");
    else if (names.has(window.name)) faults.push(`the name ${quote(window.name)} is used twice`);
    names.add(window.name);
    return faults.map((fault) => `windows[${index}]: ${fault}`);
  });
}

function timingFaults(window: Window | ScalingWindow, savedAt?: number): string[] {
  if (window.startCron === window.endCron) return ["startCron and endCron must differ"];
  const refusal = "desiredReplicas" in window ? h2oScalingRefusal(timingOf(window), window.desiredReplicas) : undefined;
  const faults = refusal ? [refusal.problem] : [];
  if (savedAt === undefined) return faults;

  const { start, end, zone } = edgesOf(timingOf(window));
  for (const [field, cron] of Object.entries({ startCron: start, endCron: end })) {
    const distant = h2oDistantFire(cron, zone, minuteOf(new Date(savedAt)));
    if (distant) faults.push(`${field}: ${distant.problem}`);
  }
  return faults;
}
