import {
  allowText,
  allowZone,
  minuteGiven,
  refuse,
  requireObject,
  requireRoutes,
  requireText,
  requireWindow,
  requireWindows,
} from "./arguments.js";
import { parseCron } from "./cron.js";
import { Fault, orThrow } from "./diagnostic.js";
import { nextFire } from "./fires.js";
import { checkCount, checkWhole, LIMITS } from "./limits.js";
import { scheduledReplicas, winningRoutingWindow, winningScalingWindow } from "./rules.js";
import { DAY, dateOf } from "./time.js";
import { isOpen, type Timing } from "./window.js";
import { zoneOf } from "./zone.js";

/** A window in either form. Its name is not used. */
type Timed<Extra = unknown> = Timing & { readonly name?: string } & Extra;

/** Whether a window is open at an instant. Throws on a bad window. */
export function isActive(
  window: Timed<{ readonly desiredReplicas?: number; readonly targetDeployment?: string }>,
  at: Date,
): boolean {
  requireWindow(["window"], window);
  return isOpen(window, minuteGiven("at", at));
}

/** The first `count` times, strictly after `after`, at which the servers would fire a cron. Throws on a bad cron. */
export function fireTimes(cron: string, options: { timezone?: string; after: Date; count: number }): Date[] {
  requireText(["cron"], cron, "0 9 * * 1-5");
  requireObject(["options"], options, "{ after: new Date(), count: 5 }");
  const { timezone, after, count } = options;
  allowZone([], options);
  const [parsed, zone] = [orThrow(parseCron(cron), cron), zoneOf(timezone)];
  refuse(["count"], count, checkWhole(count, "bad-count", 0, LIMITS.fireTimes));
  const from = minuteGiven("after", after);
  const fires: Date[] = [];
  for (let at = from; fires.length < count; ) {
    at = nextFire(parsed, zone, at + 1);
    if (at === Infinity) break;
    if (at > from + LIMITS.fireYears * 366 * DAY) {
      const problem = `That many fires would take more than ${LIMITS.fireYears} years.`;
      refuse(["count"], count, new Fault("bad-count", problem, `Write at most ${fires.length}.`));
    }
    fires.push(dateOf(at));
  }
  return fires;
}

function openAt<W extends Timing>(windows: readonly W[], at: Date): W[] {
  const minute = minuteGiven("at", at);
  return windows.filter((window) => isOpen(window, minute));
}

/** The replica count at an instant: the highest among the open windows, or the configured count when none is open. */
export function replicasAt(
  windows: readonly Timed<{ readonly desiredReplicas: number }>[],
  configuredReplicas: number,
  at: Date,
): number {
  requireWindows(windows);
  for (const [index, { desiredReplicas }] of windows.entries()) {
    refuse(["windows", index, "desiredReplicas"], desiredReplicas, checkCount(desiredReplicas));
  }
  refuse(["configuredReplicas"], configuredReplicas, checkCount(configuredReplicas));
  return scheduledReplicas(winningScalingWindow(openAt(windows, at)), configuredReplicas);
}

/** The target at an instant: that of the first open window, or the default. It assumes that every target is healthy. */
export function targetAt(
  windows: readonly Timed<{ readonly targetDeployment: string }>[],
  defaultTarget: string | undefined,
  at: Date,
): string | undefined {
  requireRoutes(windows);
  allowText([], "defaultTarget", defaultTarget, "scorer-cpu");
  return winningRoutingWindow(openAt(windows, at))?.targetDeployment ?? defaultTarget;
}
