import { windowName } from "../../core/compile.js";
import { type Diagnostic, errorAt } from "../../core/diagnostic.js";
import { memo } from "../../core/memo.js";
import { DAY, horizonFrom, type Minute, type Span } from "../../core/time.js";
import type { Piece } from "../../core/weekly.js";
import type { Config, ConfigWindow } from "../../model/config.js";
import type { Purpose } from "../../model/kinds.js";
import type { Override } from "../../model/override.js";
import type { Held, Renewal } from "../../model/renewal.js";
import { hasMoreThanWindows } from "../../model/spec.js";
import { firstWrongSpan, heldValues, meantValues, type WrongSpan, winners } from "./exactness.js";
import { overrideAsException } from "./override.js";
import { type Clock, type Origin, type Plan, type Refusal, type Rule, timesOfException, timesOfPiece } from "./plan.js";
import { planRouting } from "./routing.js";
import { planScaling } from "./scaling.js";

// Compiles a schedule that has exceptions or a default count to cron windows that H2O accepts.

export type Effect = Pick<ConfigWindow, "desiredReplicas" | "target">;

/** A window that the compiler made. */
export interface MadeWindow extends Piece, Effect {
  /** What it was made for. Only the default count has no name. */
  readonly source: { readonly list: Origin["list"]; readonly name?: string };
}

export interface DatedSchedule extends Omit<Plan, "made"> {
  readonly made: readonly MadeWindow[];
}

export function effectOf({ desiredReplicas, target }: Effect): Effect {
  return target === undefined ? { desiredReplicas } : { target };
}

function targetsOf({ exceptions = [], windows = [] }: Config): string[] {
  return [...new Set([...exceptions, ...windows].flatMap(({ target }) => target ?? []))];
}

function numberOf({ desiredReplicas, target = "" }: Effect, targets: readonly string[]): number {
  return desiredReplicas ?? targets.indexOf(target);
}

/** The exceptions, and then the windows. */
function rulesOf(config: Config): Rule[] {
  const { exceptions = [], windows = [] } = config;
  const targets = targetsOf(config);
  return [
    ...exceptions.map((each, index) => ({
      origin: { list: "exceptions", index } as const,
      times: timesOfException(each),
      value: numberOf(each, targets),
    })),
    ...windows.map((each, index) => ({
      origin: { list: "windows", index } as const,
      times: timesOfPiece(each),
      value: numberOf(each, targets),
    })),
  ];
}

const plans = memo<Plan | Refusal>();

function planOf(purpose: Purpose, config: Config, clock: Clock, overrides: number): Plan | Refusal {
  const rules = rulesOf(config);
  const key = [
    [purpose, clock.now, clock.writtenAt, overrides, config.defaultReplicas],
    config.exceptions?.map(({ followsRoute = false }) => followsRoute),
    ...rules.map(({ times, value }) => `${times.zone.name} ${times.meaning} ${value}`),
  ];
  return plans(key.join("\n"), () =>
    purpose === "routing" ? planRouting(config, rules, clock) : planScaling(config, rules, clock, overrides),
  );
}

function sourceAt(config: Config, { list, index }: Origin): Effect & { readonly name?: string } {
  if (list === "defaultReplicas") return { desiredReplicas: config.defaultReplicas };
  const source = config[list]?.[index] as Effect & { name: string };
  return list === "windows" ? { ...source, name: windowName(source.name, config.windows) } : source;
}

/** At the path of the user's input. One weekly window can be several windows of a config. */
function errorOf(config: Config, { origin, fault }: Refusal): Diagnostic {
  if (origin === undefined) return errorAt(config.exceptions ? ["exceptions"] : ["windows"], undefined, fault);
  const { name, desiredReplicas } = sourceAt(config, origin);
  if (origin.list === "defaultReplicas") return errorAt([origin.list], desiredReplicas, fault);
  if (origin.list === "exceptions")
    return errorAt([origin.list, origin.index, "desiredReplicas"], desiredReplicas, fault);
  const declared = [...new Set(config.windows?.map((window) => windowName(window.name, config.windows)))];
  return errorAt([origin.list, declared.indexOf(name as string)], undefined, fault);
}

/**
 * Windows that are checked at every minute up to `renewal.validUntil`, or the reason why there are none. They leave room
 * for a scaling override that is `below` the schedule, so that the override's own windows win.
 */
export function compileDated(
  purpose: Purpose,
  config: Config,
  clock: Clock,
  below?: Override,
): DatedSchedule | Diagnostic {
  const overrides = below ? [overrideAsException(below)] : [];
  const whole = below ? { ...config, exceptions: [...overrides, ...(config.exceptions ?? [])] } : config;
  const plan = planOf(purpose, whole, clock, overrides.length);
  if ("fault" in plan) return errorOf(config, below ? { fault: plan.fault } : plan);
  const made = plan.made.map(({ piece, origin }) => {
    const source = sourceAt(whole, origin);
    return { ...piece, ...effectOf(source), source: { list: origin.list, name: source.name } };
  });
  return { ...plan, made, sent: plan.sent.slice(overrides.length) };
}

export function checkDated(purpose: Purpose, config: Config, now: Minute): Diagnostic[] {
  const plan = planOf(purpose, config, { now, writtenAt: now }, 0);
  return "fault" in plan ? [errorOf(config, plan)] : [];
}

const SOON_DAYS = 45;

function firstFault(purpose: Purpose, config: Config, plan: Plan, renewal: Renewal): ReturnType<Held["firstFault"]> {
  const targets = targetsOf(config);
  // A count that waits for its route is unsent before `validUntil`.
  const waits = config.exceptions?.some(({ followsRoute }) => followsRoute);
  const { from, to } = horizonFrom(renewal.validUntil);
  const [rules, range] = [rulesOf(config), { from: waits ? renewal.writtenAt : from, to }];
  const sent = [
    ...plan.made.map(({ piece, origin }) => ({
      times: timesOfPiece(piece),
      value: numberOf(sourceAt(config, origin), targets),
    })),
    ...rules.filter(({ origin }) => origin.list === "windows" && !plan.replaced.includes(origin.index)),
  ];
  // An exception to the default target is not missed while no window is open.
  const fallback =
    config.defaultTarget && targets.includes(config.defaultTarget) ? targets.indexOf(config.defaultTarget) : undefined;
  const firstIn = (span: Span): WrongSpan | undefined => {
    const served = heldValues(purpose, sent, span).map((each) => ({ ...each, value: each.value ?? fallback }));
    return firstWrongSpan(served, meantValues(winners(purpose, rules, span), config.defaultReplicas ?? fallback));
  };
  // Most schedules go wrong soon after they lapse, and a short search is much quicker.
  const soon = { from: range.from, to: from + SOON_DAYS * DAY };
  const early = firstIn(soon);
  const first = early && early.to < soon.to ? early : firstIn(range);
  if (first === undefined || purpose === "scaling") return first;
  const [held, meant] = [first.held, first.meant].map((value) =>
    value === undefined ? config.defaultTarget : targets[value],
  );
  return { ...first, held, meant };
}

export function heldAfter(purpose: Purpose, config: Config, writtenAt: Minute): Held | undefined {
  if (!config.enabled || !hasMoreThanWindows(config)) return undefined;
  const plan = planOf(purpose, config, { now: writtenAt, writtenAt }, 0);
  if ("fault" in plan || plan.renewal === undefined) return undefined;
  const { renewal, sent } = plan;
  let found: { readonly first: ReturnType<Held["firstFault"]> } | undefined;
  return {
    renewal,
    sent,
    firstFault() {
      found ??= { first: firstFault(purpose, config, plan, renewal) };
      return found.first;
    },
  };
}
