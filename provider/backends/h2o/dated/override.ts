import { windowName } from "../../../core/compile.js";
import { Failure, type Message } from "../../../core/diagnostic.js";
import { nextFire } from "../../../core/fires.js";
import { plural, quote } from "../../../core/text.js";
import { formatMinute, type Minute } from "../../../core/time.js";
import type { Config, ConfigWindow } from "../../../model/config.js";
import type { Purpose } from "../../../model/kinds.js";
import type { Override } from "../../../model/override.js";
import type { Deployment } from "../../../model/parents.js";
import { isOwn } from "../../../platforms/dated/own-names.js";
import { timesOfPiece } from "../../../platforms/dated/plan.js";
import { h2oDistantFire, MUST_FIRE_WITHIN_DAYS } from "../../../platforms/h2o-windows.js";
import { fromSent, type Received, sourceInWords, withoutOverride } from "./receive.js";
import { type Save, type Sent, toSent, windowAbove, withOverride } from "./send.js";

// Sets or clears an override, and changes as little else as it can. It never renews the schedule: a renewal could turn
// off a deployment for a holiday whose route has not been sent.

function refuse(problem: string, fix: Message): never {
  throw new Failure("cannot-override", problem, fix);
}

export function refuseLowCountOnDemand({ name, replicas = 1 }: Deployment, { desiredReplicas = 0 }: Override): void {
  if (desiredReplicas >= replicas) return;
  refuse(
    `${quote(name)} is on demand, and a request wakes it to its configured count of ${replicas}. H2O cannot hold fewer.`,
    `Ask for ${plural(replicas, "replica")} or more. To stop the deployment, pause it in H2O.`,
  );
}

function refuseLowCount(config: Config, windows: readonly ConfigWindow[], override: Override, now: Minute): void {
  if (override.desiredReplicas === 0) {
    refuse(
      "H2O cannot hold 0 replicas until a date, because it refuses a window of 0 replicas that names one.",
      "To stop the deployment, pause it in H2O, and resume it afterwards. To move its traffic, override the endpoint.",
    );
  }
  const above = windowAbove(windows, override, now);
  if (above === undefined) return;
  const highest = Math.max(
    ...windows.flatMap((window) => (windowAbove([window], override, now) ? (window.desiredReplicas ?? 0) : [])),
  );
  const zone = config.windows?.[0]?.timezone ?? above.window.timezone;
  const when = `${formatMinute(above.at, zone)} (${zone})`;
  const shorter = above.at > Math.max(now, override.from) ? `, end the override by ${when},` : ",";
  refuse(
    `On ${when}, ${sourceInWords(config, above.window)} asks for ${plural(above.window.desiredReplicas ?? 0, "replica")}. On H2O the highest count wins, so an override cannot hold fewer.`,
    `Ask for ${highest} or more${shorter} or lower the count in the schedule's code.`,
  );
}

/** H2O checks every routing window at each save, also one that it has accepted before. */
function refuseOutOfSeason(sent: Sent, now: Minute): void {
  const windows = sent.windows.filter((window) => !isOwn(window));
  const distant = windows.find((window) =>
    timesOfPiece(window).edges.some(({ start, end, zone }) =>
      [start, end].some((cron) => h2oDistantFire(cron, zone, now)),
    ),
  );
  if (distant === undefined) return;
  refuse(
    `The window ${quote(windowName(distant.name, windows))} does not open and close in the next ${MUST_FIRE_WITHIN_DAYS} days. H2O refuses every change to a schedule that has such a window.`,
    "Remove that window from the code, apply the code, and run this command again. An exception can hold those dates instead.",
  );
}

/** Whether H2O may refuse a window that mlsched sent earlier, because its time has passed. */
function hasPastWindows(purpose: Purpose, sent: Sent, { renewal, handEdits }: Received, now: Minute): boolean {
  const edges = sent.windows.filter(isOwn).flatMap((window) => timesOfPiece(window).edges);
  if (purpose === "routing") return edges.some(({ start, zone }) => h2oDistantFire(start, zone, now));
  // H2O most likely accepts these scaling windows, so someone's edit is worth more.
  if (renewal === undefined || handEdits.length > 0) return false;
  return edges.some(({ start, zone }) => nextFire(start, zone, now + 1, renewal.validUntil) === Infinity);
}

/** What to send in place of `held`. Throws when H2O cannot hold the override. */
export function overridden(held: Sent, defaultTarget: string | undefined, save: Omit<Save, "renewal">): Sent {
  const { purpose, now, override } = save;
  const rest = withoutOverride(held);
  const received = fromSent(purpose, rest);
  const { exists, config, record } = received;
  const isSetAside = held.enabled && record?.enabled === false;
  if (override && exists && !config.enabled && !isSetAside) {
    refuse(
      "The schedule is disabled. H2O has one flag for all its windows, so an override would turn them on too.",
      "Enable the schedule or delete it, and then set the override. Or change the count or the target in H2O, and change it back afterwards.",
    );
  }

  const mustCompile = record && (record.dependsOnOverride || hasPastWindows(purpose, rest, received, now));
  const send = (next: Override | undefined): Sent => {
    const asked = { ...save, override: next, renewal: record?.renewal };
    if (mustCompile) return toSent({ ...config, defaultTarget }, asked);
    return withOverride({ enabled: config.enabled, windows: rest.windows }, asked);
  };
  if (override && purpose === "scaling") {
    const alone = send(undefined);
    refuseLowCount(config, alone.enabled ? alone.windows : [], override, now);
  }
  const sent = send(override);
  if (purpose === "routing") refuseOutOfSeason(sent, now);
  return sent;
}
