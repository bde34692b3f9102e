import { compileWeekly } from "../core/compile.js";
import { type Diagnostic, errorAt, Fault, warningAt } from "../core/diagnostic.js";
import { clockHazards, engineDisagreement } from "../core/hazards.js";
import { pieceName } from "../core/piece-names.js";
import type { Platform } from "../core/rules.js";
import { horizonFrom, type Minute } from "../core/time.js";
import { type Piece, weeklyCrons } from "../core/weekly.js";
import { edgesOf, weekOf } from "../core/window.js";
import {
  type CronTiming,
  type CronWindow,
  isCronTiming,
  type WeeklyTiming,
  type Window,
} from "../core/window-types.js";
import { zoneOf } from "../core/zone.js";
import { h2oDistantFire } from "../platforms/h2o-windows.js";

/** What a window is for and where it will run, which together decide what it may be. */
export interface Use {
  readonly purpose: "scaling" | "routing";
  readonly platform: Platform;
}

interface Prepared<W> {
  /** Empty when a weekly window cannot be compiled. */
  readonly windows: readonly W[];
  /** Their paths start at the window. */
  readonly diagnostics: readonly Diagnostic[];
}

const runsOnKeda = ({ purpose, platform }: Use): boolean => purpose === "scaling" && platform === "kubernetes";

function prepareCron(window: CronTiming, use: Use, now: Minute): Prepared<Piece> {
  const edges = edgesOf(window);
  const diagnostics: Diagnostic[] = [];
  for (const edge of use.platform === "h2o" ? (["start", "end"] as const) : []) {
    const distant = h2oDistantFire(edges[edge], edges.zone, now);
    const report = use.purpose === "routing" ? errorAt : warningAt;
    if (distant) diagnostics.push(report([`${edge}Cron`], window[`${edge}Cron`], distant));
  }
  const [clock, disagreement] = [
    clockHazards(window, horizonFrom(now))[0],
    engineDisagreement(window, horizonFrom(now)),
  ];
  for (const { edge, fault } of [clock, disagreement].filter((hazard) => hazard !== undefined)) {
    diagnostics.push((runsOnKeda(use) ? errorAt : warningAt)([`${edge}Cron`], window[`${edge}Cron`], fault));
  }
  return {
    windows: [{ startCron: window.startCron, endCron: window.endCron, timezone: edges.zone.name }],
    diagnostics,
  };
}

function prepareWeekly(window: WeeklyTiming, use: Use, now: Minute): Prepared<Piece> {
  const sameDay = use.purpose === "scaling" && use.platform === "h2o";
  const pieces = compileWeekly(window, { sameDay, refuseRepeatedHour: runsOnKeda(use) }, now);
  if (pieces instanceof Fault) {
    const { days, opensAt, closesAt } = window;
    return { windows: [], diagnostics: [errorAt([], { days, opensAt, closesAt }, pieces)] };
  }
  const uncut = weeklyCrons(weekOf(window), zoneOf(window.timezone).name);
  const [repeated] = uncut.flatMap((piece) => clockHazards(piece, horizonFrom(now)));
  const key = repeated?.edge === "start" ? "opensAt" : "closesAt";
  return { windows: pieces, diagnostics: repeated ? [warningAt([key], window[key], repeated.fault)] : [] };
}

/** The cron windows to send for a well-formed window, and the results of every check that needs the clock. */
export function prepareWindow(window: Window, use: Use, now: Minute): Prepared<CronWindow> {
  const { windows, diagnostics } = isCronTiming(window)
    ? prepareCron(window, use, now)
    : prepareWeekly(window, use, now);
  return { windows: windows.map((piece, index) => ({ name: pieceName(window.name, index), ...piece })), diagnostics };
}
