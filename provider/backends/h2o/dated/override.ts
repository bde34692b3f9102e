import { Failure, type Message } from "../../../core/diagnostic.js";
import { plural, quote } from "../../../core/text.js";
import { DAY, formatMinute, type Minute } from "../../../core/time.js";
import type { Config, ConfigWindow, Override } from "../../../model/config.js";
import type { Deployment } from "../../../model/parents.js";
import { hasRole, isOld } from "../../../platforms/h2o/dated/own-names.js";
import { firesInTime, timesOfPiece } from "../../../platforms/h2o/dated/plan.js";
import { fromSent, type Received, sourceInWords, withoutOverride } from "./receive.js";
import { routesToDeleted, type Save, type Sent, toSent, windowAbove, withOverride } from "./send.js";

// Sets or clears an override, and changes as little else as it can.

/** A dated window that does not open within this time is last year's. */
const PAST_DAYS = 300;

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

/**
 * The schedule's windows as they are, if H2O would save them again. A dated window that has passed is left out of a
 * schedule that someone has edited, because compiling it again would undo the edit.
 */
function savedAgain({ windows }: Sent, { record, handEdits }: Received, now: Minute): ConfigWindow[] | undefined {
  const isEdited = handEdits.length > 0;
  if (record?.dependsOnOverride || (!isEdited && windows.some(isOld))) return undefined;
  const hasPassed = (window: ConfigWindow): boolean =>
    hasRole(window, "exception") &&
    timesOfPiece(window).openSpans({ from: now, to: now + PAST_DAYS * DAY }).length === 0;
  const kept = isEdited ? windows.filter((window) => !hasPassed(window)) : [...windows];
  return kept.every((window) => firesInTime(timesOfPiece(window), now)) ? kept : undefined;
}

/**
 * What to send in place of `onServer`. Throws when H2O cannot hold the override. `saveOf` may read from the server, so it is
 * called only when the schedule must be compiled again.
 */
export async function overridden(
  onServer: Sent,
  defaultTarget: string | undefined,
  save: Save,
  saveOf: (config: Config) => Promise<Save>,
): Promise<Sent> {
  const { purpose, now, override } = save;
  const rest = withoutOverride(onServer);
  const received = fromSent(purpose, rest);
  const { exists, config, record } = received;
  const isSetAside = onServer.enabled && record?.enabled === false;
  if (override && exists && !config.enabled && !isSetAside) {
    refuse(
      "The schedule is disabled. H2O has one flag for all its windows, so an override would turn them on too.",
      "Enable the schedule or delete it, and then set the override. Or change the count or the target in H2O, and change it back afterwards.",
    );
  }

  const isSendable = !rest.windows.some((window) => routesToDeleted(window, save));
  const windows = isSendable ? savedAgain(rest, received, now) : undefined;
  const whole = windows ? save : { ...(await saveOf(config)), ...save };
  const send = (next: Override | undefined): Sent =>
    windows
      ? withOverride({ enabled: config.enabled, windows }, { ...whole, override: next })
      : toSent({ ...config, defaultTarget }, { ...whole, override: next });
  if (override && purpose === "scaling") {
    const alone = send(undefined);
    refuseLowCount(config, alone.enabled ? alone.windows : [], override, now);
  }
  return send(override);
}
