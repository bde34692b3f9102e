import { Failure } from "../../../core/diagnostic.js";
import type { Minute } from "../../../core/time.js";
import type { Piece } from "../../../core/weekly.js";
import type { Config, ConfigWindow } from "../../../model/config.js";
import type { Purpose } from "../../../model/kinds.js";
import type { Override } from "../../../model/override.js";
import type { Renewal } from "../../../model/renewal.js";
import { hasMoreThanWindows } from "../../../model/spec.js";
import { compileDated, type DatedSchedule, effectOf } from "../../../platforms/dated/index.js";
import { compileOverride } from "../../../platforms/dated/override.js";
import { formatName, type Role } from "../../../platforms/dated/own-names.js";
import { timesOfPiece } from "../../../platforms/dated/plan.js";
import { firstHigherWindow } from "../../../platforms/dated/scaling.js";
import { checksumOfOverride, checksumsOf } from "./checksums.js";
import { carrierNames, labelOf } from "./names.js";
import { packOverride, packSchedule } from "./records.js";

// Turns a config and an override into what H2O holds. `receive.ts` goes the other way.

/** All that H2O holds of a schedule. */
export interface Sent {
  readonly enabled: boolean;
  readonly windows: readonly ConfigWindow[];
}

export interface Save {
  readonly purpose: Purpose;
  readonly now: Minute;
  /** It has not ended. */
  readonly override?: Override;
  /** Present when the save must not renew the schedule: that of the earlier write. */
  readonly renewal?: Renewal;
}

type Unnamed = Omit<ConfigWindow, "name">;

const ROLES: Readonly<Record<DatedSchedule["made"][number]["source"]["list"], Role>> = {
  windows: "window",
  exceptions: "exception",
  defaultReplicas: "default",
};

const ONE_MINUTE_A_WEEK: Piece = { startCron: "0 12 * * 0", endCron: "1 12 * * 0", timezone: "UTC" };

/** Its start never fires later than its end. */
const NEVER_OPEN: Piece = { ...ONE_MINUTE_A_WEEK, endCron: "* * * * *" };

function carriers(role: Role, text: string, like: Unnamed): ConfigWindow[] {
  return carrierNames(role, text).map((name) => ({ ...like, name }));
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
  const checksum = checksumOfOverride(purpose, [...windows, ...carriers("override-data", "-", like)]);
  const data = carriers("override-data", packOverride({ override, renewal, checksum }), like);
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

function realWindows({ windows = [] }: Config, { made, replaced }: DatedSchedule): ConfigWindow[] {
  return [
    ...made.map(({ source, ...window }, index) => ({
      name: formatName(ROLES[source.list], index + 1, labelOf(source.name ?? "")),
      ...window,
    })),
    ...windows.filter((_, index) => !replaced.includes(index)),
  ];
}

/** Undefined when the config's windows can be sent as they are. */
function compiled(config: Config, save: Save): (DatedSchedule & { dependsOnOverride?: boolean }) | undefined {
  const { purpose, now, override, renewal } = save;
  const { enabled, windows = [] } = config;
  if (override && !enabled) {
    // H2O has one flag for all the windows, so those of a disabled schedule wait in the record.
    const isEmpty = windows.length === 0 && !hasMoreThanWindows(config);
    return isEmpty ? undefined : { made: [], replaced: [...windows.keys()], sent: [], dependsOnOverride: true };
  }
  const compile = (below?: Override): DatedSchedule => {
    const result = compileDated(purpose, config, { now, writtenAt: renewal?.writtenAt ?? now }, below);
    if ("severity" in result) throw new Failure([result]);
    return result;
  };
  const alone = hasMoreThanWindows(config) ? compile() : undefined;
  const isBelow = override && windowAbove(alone ? realWindows(config, alone) : windows, override, now);
  return isBelow ? { ...compile(override), dependsOnOverride: true } : alone;
}

/** A window that changes no count and no route. Undefined when every scaling window would. */
function harmlessWindow(config: Config, real: readonly Unnamed[], save: Save, baseCount?: number): Unnamed | undefined {
  const { purpose, now, override } = save;
  if (purpose === "routing") {
    // H2O refuses a target that is gone, as that of a past exception may be.
    const target = real[0]?.target ?? override?.target ?? config.defaultTarget ?? config.exceptions?.[0]?.target;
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

  const real = realWindows(config, schedule);
  const harmless = harmlessWindow(config, real, save, schedule.baseCount);
  // A schedule with no window to send does nothing, so it stays disabled on the server while it carries the record.
  const flag = save.override !== undefined || (enabled && harmless !== undefined);
  const like = harmless ?? { ...ONE_MINUTE_A_WEEK, desiredReplicas: 1 };
  const record = packSchedule({
    replaced: schedule.replaced.map((index) => ({ index, window: windows[index] as ConfigWindow })),
    exceptions,
    defaultReplicas,
    enabled: flag === enabled ? undefined : enabled,
    dependsOnOverride: schedule.dependsOnOverride ?? real.length === 0,
    renewal: schedule.renewal && (save.renewal ?? schedule.renewal),
    checksums: checksumsOf(save.purpose, [...real, ...carriers("data", "-", like)]),
  });
  return withOverride({ enabled: flag, windows: [...real, ...carriers("data", record, like)] }, save);
}
