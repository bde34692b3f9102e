import { Failure } from "../../../core/diagnostic.js";
import type { Minute, Span } from "../../../core/time.js";
import type { Piece } from "../../../core/weekly.js";
import type { Config, ConfigWindow, Override } from "../../../model/config.js";
import type { Purpose } from "../../../model/kinds.js";
import { hasMoreThanWindows } from "../../../model/spec.js";
import {
  compileDated,
  compileOverride,
  type DatedSchedule,
  effectOf,
  needsCompiling,
  type PlannedWindow,
} from "../../../platforms/h2o/dated/index.js";
import { formatName, type Role } from "../../../platforms/h2o/dated/own-names.js";
import { timesOfPiece } from "../../../platforms/h2o/dated/plan.js";
import { firstHigherWindow } from "../../../platforms/h2o/dated/scaling.js";
import { checksumOfOverride, checksumsOf, labelOf, namesOfData, packOverride, packSchedule } from "./records.js";

// Turns a config and an override into what H2O holds. `receive.ts` goes the other way.

/** All that H2O holds of a schedule. */
export interface Sent {
  readonly enabled: boolean;
  readonly windows: readonly ConfigWindow[];
}

export interface Save {
  readonly purpose: Purpose;
  readonly now: Minute;
  /** An override that has not ended. */
  readonly override?: Override;
  /** The times at which a lower count must wait for its route. */
  readonly waits?: readonly Span[];
  /** A window of 0 replicas has no effect on a deployment that is on demand, and H2O may refuse it there. */
  readonly isOnDemand?: boolean;
  /** H2O refuses a window that routes to one of these. Such a window stays only in the record. */
  readonly deletedTargets?: readonly string[];
}

type Unnamed = Omit<ConfigWindow, "name">;

const ROLES: Readonly<Record<PlannedWindow["source"]["list"], Role>> = {
  windows: "window",
  exceptions: "exception",
  defaultReplicas: "default",
};

export const ONE_MINUTE_A_WEEK: Piece = { startCron: "0 12 * * 0", endCron: "1 12 * * 0", timezone: "UTC" };

/** Its start never fires later than its end. */
export const NEVER_OPEN: Piece = { ...ONE_MINUTE_A_WEEK, endCron: "* * * * *" };

function dataWindows(role: Role, text: string, like: Unnamed): ConfigWindow[] {
  return namesOfData(role, text).map((name) => ({ ...like, name }));
}

/** `schedule` with the override's windows on top. */
export function withOverride(schedule: Sent, { purpose, now, override }: Save): Sent {
  if (override === undefined) return schedule;
  const { pieces, renewal } = compileOverride(purpose, override, now);
  const windows = pieces.map((piece, index) => ({
    name: formatName("override", index + 1),
    ...piece,
    ...effectOf(override),
  }));
  // A copy of a window changes nothing.
  const like = windows.at(-1) as ConfigWindow;
  const checksum = checksumOfOverride(purpose, [...windows, ...dataWindows("override-data", "-", like)]);
  const data = dataWindows("override-data", packOverride({ override, renewal, checksum }), like);
  return { enabled: true, windows: [...windows, ...schedule.windows, ...data] };
}

/** The first of these scaling windows that asks for more than the override does, in its time. */
export function windowAbove(
  windows: readonly ConfigWindow[],
  { from, to, desiredReplicas = Infinity }: Override,
  now: Minute,
): { window: ConfigWindow; at: Minute } | undefined {
  const counted = windows.map((window) => ({
    window,
    times: timesOfPiece(window),
    value: window.desiredReplicas ?? 0,
  }));
  const above = firstHigherWindow(counted, [{ from: Math.max(from, now), to }], desiredReplicas);
  return above && { window: above.window.window, at: above.at };
}

function named(config: Config, planned: readonly PlannedWindow[]): ConfigWindow[] {
  let made = 0;
  return planned.map(({ source, isMade, ...window }) =>
    isMade
      ? { name: formatName(ROLES[source.list], ++made, labelOf(source.name ?? "")), ...window }
      : (config.windows?.[source.index] as ConfigWindow),
  );
}

export function routesToDeleted({ target }: Pick<ConfigWindow, "target">, { deletedTargets = [] }: Save): boolean {
  return target !== undefined && deletedTargets.includes(target);
}

/** Undefined when the config's windows can be sent as they are. */
function compiled(config: Config, save: Save): (DatedSchedule & { dependsOnOverride?: boolean }) | undefined {
  const { purpose, now, override, waits } = save;
  const { enabled, windows = [] } = config;
  if (override && !enabled) {
    // H2O has one flag for all the windows, so a disabled schedule's windows are stored only in the record.
    const isEmpty = windows.length === 0 && !hasMoreThanWindows(config);
    return isEmpty ? undefined : { windows: [], unsent: [], dependsOnOverride: true };
  }
  const compile = (below?: Override): DatedSchedule => {
    const result = compileDated(purpose, config, now, { below, waits });
    if ("severity" in result) throw new Failure([result]);
    return result;
  };
  const mustCompile = needsCompiling(config, now) || windows.some((window) => routesToDeleted(window, save));
  const alone = mustCompile ? compile() : undefined;
  const isBelow = override && windowAbove(alone ? named(config, alone.windows) : windows, override, now);
  return isBelow ? { ...compile(override), dependsOnOverride: true } : alone;
}

/** A window that changes no count and no route. Undefined when every scaling window would. */
function harmlessWindow(config: Config, real: readonly Unnamed[], save: Save, baseCount?: number): Unnamed | undefined {
  const { purpose, now, override } = save;
  if (purpose === "routing") {
    // H2O refuses a target that is gone, as that of a past exception may be.
    const declared = config.windows?.[0] ?? config.exceptions?.at(-1);
    const target = real[0]?.target ?? override?.target ?? config.defaultTarget ?? declared?.target;
    return { ...NEVER_OPEN, target };
  }
  if (baseCount !== undefined) return { ...ONE_MINUTE_A_WEEK, desiredReplicas: baseCount };
  const ofOverride = override && compileOverride(purpose, override, now).pieces.at(-1);
  return real[0] ?? (override && ofOverride && { ...ofOverride, ...effectOf(override) });
}

/** Throws when H2O cannot hold the config exactly. A config with only windows, and no override, is sent as it is. */
export function toSent(config: Config, save: Save): Sent {
  const { enabled, windows = [], exceptions, defaultReplicas } = config;
  const schedule = compiled(config, save);
  if (schedule === undefined) return withOverride({ enabled, windows }, save);

  const hasEffect = (count: number | undefined): boolean => !save.isOnDemand || count !== 0;
  const planned = schedule.windows.filter(({ desiredReplicas }) => hasEffect(desiredReplicas));
  const real = named(config, planned).filter((window) => !routesToDeleted(window, save));
  const harmless = harmlessWindow(config, real, save, hasEffect(schedule.baseCount) ? schedule.baseCount : undefined);
  // A schedule with no window to send does nothing, so it stays disabled on the server, with only its data windows.
  const flag = save.override !== undefined || (enabled && harmless !== undefined);
  const like = harmless ?? { ...ONE_MINUTE_A_WEEK, desiredReplicas: 1 };
  const record = packSchedule({
    replaced: windows.flatMap((window, index) => (real.includes(window) ? [] : { index, window })),
    exceptions,
    defaultReplicas,
    enabled: flag === enabled ? undefined : enabled,
    dependsOnOverride: schedule.dependsOnOverride ?? real.length === 0,
    renewal: schedule.renewal,
    checksums: checksumsOf(save.purpose, [...real, ...dataWindows("data", "-", like)]),
    waits: save.waits ?? [],
    isOnDemand: planned.length < schedule.windows.length,
  });
  return withOverride({ enabled: flag, windows: [...real, ...dataWindows("data", record, like)] }, save);
}
