import { compileWeekly, pieceName, stemOf } from "../core/compile.js";
import { type Diagnostic, errorAt, Fault, isError, under, warningAt } from "../core/diagnostic.js";
import { type Hazard, hazardsOf } from "../core/hazards.js";
import { horizonFrom, type Minute } from "../core/time.js";
import type { Piece } from "../core/weekly.js";
import { type CronTiming, type CronWindow, readTimes, type Times, type WeeklyTiming } from "../core/window.js";
import { compare } from "./compare.js";
import { DEFINITIONS, type Kind, type Purpose } from "./kinds.js";
import type { PlatformRules } from "./platform.js";
import type {
  Field,
  OnDemandSettings,
  PartialSpec,
  PartialWindow,
  RoutingSettings,
  RoutingWindowSpec,
  ScalingSettings,
  ScalingWindowSpec,
  Settings,
} from "./spec.js";
import { FIELDS } from "./spec.js";
import { compact } from "./unknown.js";

// A config is what a server holds for one resource. State stores these shapes, so they may only grow.
// `compile` makes a config from a spec, and `describe` goes the other way.

export interface ScalingCronWindow extends CronWindow, Omit<ScalingWindowSpec, "times"> {}

/** Its target is a deployment's id. */
export interface RoutingCronWindow extends CronWindow, Omit<RoutingWindowSpec, "times"> {}

export interface ScalingConfig extends Omit<ScalingSettings, "windows"> {
  readonly windows: readonly ScalingCronWindow[];
}

export interface RoutingConfig extends Omit<RoutingSettings, "windows" | "defaultTarget"> {
  readonly windows: readonly RoutingCronWindow[];
  /** A deployment's id. Absent when the endpoint is detached while no window is open. */
  readonly defaultTarget?: string;
}

export interface Configs {
  DeploymentSchedule: ScalingConfig;
  EndpointSchedule: RoutingConfig;
  OnDemandConfig: OnDemandSettings;
}

export type ConfigWindow = CronWindow & Omit<PartialWindow, "times">;

/** A config of any kind. */
export type Config = Omit<Settings, "windows" | "defaultTarget"> & {
  readonly enabled: boolean;
  readonly windows?: readonly ConfigWindow[];
  readonly defaultTarget?: string;
};

/** Disabled and empty, which is the same as having no config. */
export function isBlank({ enabled, windows = [], idleSeconds, coldStartSeconds }: Config): boolean {
  return !enabled && windows.length === 0 && idleSeconds === undefined && coldStartSeconds === undefined;
}

/** The server may fill in a timeout that is not given, so any value that it holds there may be its default. */
export function isLeftToServer(config: Config, field: Field): boolean {
  return (field === "idleSeconds" || field === "coldStartSeconds") && config[field] === undefined;
}

export function describeWindow({ name, startCron, endCron, timezone, ...effect }: ConfigWindow): PartialWindow {
  return { name, times: readTimes({ startCron, endCron, timezone }), ...effect };
}

/** What a config means. Its targets are ids. */
export function describe(kind: Kind, { windows, ...config }: Config): Settings & { readonly kind: Kind } {
  const detached = FIELDS[kind].includes("defaultTarget") && { defaultTarget: config.defaultTarget || null };
  return { kind, ...config, ...detached, ...(windows && { windows: windows.map(describeWindow) }) };
}

/** Those of `fields` in which two configs differ. */
export function differingFields(kind: Kind, a: Config, b: Config, fields: readonly Field[]): Field[] {
  return compare(describe(kind, a), describe(kind, b), fields).map(({ field }) => field);
}

export interface Compiled {
  /** The fields that were asked for. Targets are as in the spec, and an absent value is present as undefined. */
  readonly config: Partial<Config>;
  /** False when a weekly window cannot be compiled, and is missing from the config. */
  readonly isComplete: boolean;
  /** The results of the checks that need the clock. */
  readonly diagnostics: readonly Diagnostic[];
}

/** The paths of the diagnostics start at the window. There are no pieces when a weekly window cannot be compiled. */
export function compileTimes(
  times: Times,
  purpose: Purpose,
  platform: PlatformRules,
  now: Minute,
): { pieces: readonly Piece[]; diagnostics: Diagnostic[] } {
  const { weekly, zone, edges } = times;
  const written: Partial<CronTiming & WeeklyTiming> = times.written;
  const constraints = platform.constraints[purpose];
  const hazardsAt = (keys: Record<Hazard["edge"], keyof typeof written>): Diagnostic[] =>
    hazardsOf(times, horizonFrom(now)).map(({ edge, fault }) =>
      (constraints.refuseRepeatedHour ? errorAt : warningAt)([keys[edge]], written[keys[edge]], fault),
    );

  if (weekly) {
    const pieces = compileWeekly(weekly, zone, constraints, now);
    if (!(pieces instanceof Fault)) return { pieces, diagnostics: hazardsAt({ start: "opensAt", end: "closesAt" }) };
    const { days, opensAt, closesAt } = written;
    return { pieces: [], diagnostics: [errorAt([], { days, opensAt, closesAt }, pieces)] };
  }
  return {
    pieces: edges.map(({ start, end }) => ({ startCron: start.text, endCron: end.text, timezone: zone.name })),
    diagnostics: [
      ...edges.flatMap((pair) => platform.checkCronsOnSave(pair, purpose, now)),
      ...hazardsAt({ start: "startCron", end: "endCron" }),
    ],
  };
}

/** What to send to a server for these `fields` of a spec. A window whose times are not known is left out. */
export function compile(spec: PartialSpec, fields: readonly Field[], platform: PlatformRules, now: Minute): Compiled {
  const { kind, windows = [], acceptFindings = [] } = spec;
  const { purpose } = DEFINITIONS[kind];
  const isShown = (diagnostic: Diagnostic): boolean => isError(diagnostic) || !acceptFindings.includes(diagnostic.code);
  const compiled = (fields.includes("windows") ? windows : []).flatMap(({ name = "", times, ...effect }, index) => {
    if (times === undefined || purpose === undefined) return [];
    const { pieces, diagnostics } = compileTimes(times, purpose, platform, now);
    return {
      windows: pieces.map((piece, part) => ({ name: pieceName(name, part), ...piece, ...compact(effect) })),
      diagnostics: under(["windows", index], diagnostics.filter(isShown)),
    };
  });
  const settings = { ...spec, windows: compiled.flatMap((each) => each.windows) };
  return {
    config: Object.fromEntries(fields.map((field) => [field, settings[field] ?? undefined])),
    isComplete: compiled.every((each) => each.windows.length > 0),
    diagnostics: compiled.flatMap((each) => each.diagnostics),
  };
}

/** The declared window that a server's window of this name was compiled from. */
export function sourceOf<W extends PartialWindow>(name: string, declared: readonly W[] = []): W | undefined {
  return (
    declared.find((window) => window.name === name) ??
    declared.find((window) => window.name === stemOf(name) && window.times?.weekly)
  );
}
