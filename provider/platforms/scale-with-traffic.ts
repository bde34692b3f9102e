import { compilesExactly, nearbyWindows } from "../core/compile.js";
import { checkSpan, formatInstant, readDated } from "../core/dates.js";
import { errorAt, Failure, Fault, type Message } from "../core/diagnostic.js";
import { parseDuration } from "../core/duration.js";
import { clockHazards } from "../core/hazards.js";
import { checkWhole, LIMITS } from "../core/limits.js";
import {
  allowZone,
  refuse,
  requireObject,
  requireRoutes,
  requireRouting,
  requireText,
} from "../core/public/arguments.js";
import { quote } from "../core/text.js";
import {
  clip,
  formatMinute,
  horizonFrom,
  type Minute,
  minuteOf,
  modulo,
  type Span,
  subtract,
  union,
  WEEK,
} from "../core/time.js";
import { spansWhere, timeline, winningRoutingWindow } from "../core/timeline.js";
import { aroundTheWeek, asWindows, formatWeekly, mergeWeek, neverCloses, weeklyOpenSpans } from "../core/weekly.js";
import {
  openSpans,
  parseTimes,
  type RoutingException,
  type RoutingWindow,
  type ScalingException,
  type ScalingWindow,
  type Times,
  type Timing,
  type WeeklyTiming,
  weekOfCrons,
} from "../core/window.js";
import { type Zone, zoneOf } from "../core/zone.js";
import { zoneMeaning } from "../core/zone-name.js";
import { PLATFORMS } from "./index.js";

export interface ScaleWithTrafficOptions {
  /** The deployment's name, written as in the routing windows. */
  readonly deployment: string;
  /** The replica count while the deployment has the traffic. */
  readonly replicas: number;
  /** How long the deployment takes to become healthy, such as `15m`. */
  readonly warmUp: string;
  /** How long it keeps running after the traffic has left. Default: `2m`, because a window may close a minute late. */
  readonly drain?: string;
  /** The endpoint's default target. Needed only when that is this deployment. */
  readonly defaultTarget?: string;
  /** The endpoint schedule's zone, for the windows that have no zone. */
  readonly timezone?: string;
}

/** The inputs of an `EndpointSchedule` that decide where its traffic goes. */
export interface Routing {
  readonly windows?: readonly RoutingWindow[];
  readonly exceptions?: readonly RoutingException[];
  readonly defaultTarget?: string;
  readonly timezone?: string;
}

/** Inputs for a `DeploymentSchedule`. */
export interface Scaling {
  readonly windows: ScalingWindow[];
  readonly exceptions: ScalingException[];
}

const WHOLE_WEEK: Span = { from: 0, to: WEEK };
const ALWAYS: WeeklyTiming = { days: "daily", opensAt: "00:00", closesAt: "24:00" };
/** The result must compile on every platform, with no warning about a repeated hour. */
const CONSTRAINTS = Object.values(PLATFORMS).map(({ constraints }) => ({
  ...constraints.scaling,
  refuseRepeatedHour: true,
}));

/** When the window is open, in minutes from Sunday 00:00. Absent when its crons name dates or months. */
function usualWeek(window: RoutingWindow): readonly Span[] | undefined {
  const { weekly, repeatsWeekly, edges } = parseTimes(window);
  return weekly?.week ?? (repeatsWeekly ? edges.flatMap(weekOfCrons) : undefined);
}

const zoneKey = ({ timezone }: RoutingWindow): string | undefined => timezone && zoneMeaning(timezone);

/** When the windows of one zone send traffic to the deployment. An earlier window that is open wins over a later one. */
function trafficOf(windows: readonly RoutingWindow[], zone: string | undefined, deployment: string): Span[] {
  let [traffic, elsewhere]: [Span[], Span[]] = [[], []];
  for (const [index, window] of windows.entries()) {
    if (zoneKey(window) !== zone) continue;
    const week = usualWeek(window);
    const open = clip(aroundTheWeek(week ?? []), WHOLE_WEEK);
    if (window.targetDeployment !== deployment) elsewhere = union(elsewhere, open);
    else if (week) traffic = union(traffic, subtract(open, elsewhere));
    else {
      const problem = "The crons name dates or months, but only weekly windows can be followed.";
      const fix = "Write it as an exception, or write its scaling window by hand.";
      refuse(["windows", index], undefined, new Fault("bad-days", problem, fix));
    }
  }
  return traffic;
}

/** Widens a span as little as possible, so that every platform accepts it and the margins hold when the clocks change. */
function widened(span: Span, traffic: readonly Span[], margins: Margins, zone: Zone, now: Minute): Span {
  const range = horizonFrom(now);
  const served = mergeWeek(clip(aroundTheWeek(traffic), span));
  const needed = clip(union(padded(weeklyOpenSpans(served, zone, range), margins)), range);
  const works = (week: Span[]): boolean =>
    subtract(needed, weeklyOpenSpans(week, zone, range)).length === 0 &&
    CONSTRAINTS.every((constraints) => compilesExactly(week, zone, constraints, range));
  const wider = nearbyWindows({ days: [0], opens: span.from, length: span.to - span.from })
    .map(({ opens, length }) => ({ from: opens, to: opens + length }))
    .filter(({ from, to }) => from <= span.from && to >= span.to);
  return wider.find((each) => works(mergeWeek([each]))) ?? span;
}

function servingTimes(
  traffic: readonly Span[],
  margins: Margins,
  timezone: string | undefined,
  now: Minute,
): WeeklyTiming[] {
  const week = mergeWeek(padded(traffic, margins));
  const spans = neverCloses(week) ? week : week.map((span) => widened(span, traffic, margins, zoneOf(timezone), now));
  if (neverCloses(spans)) return [{ ...ALWAYS, timezone: "UTC" }];
  const inWeek = spans.map(({ from, to }) => ({ from: modulo(from, WEEK), to: modulo(from, WEEK) + to - from }));
  return asWindows(inWeek).map((weekly) => ({ ...formatWeekly(weekly), ...(timezone && { timezone }) }));
}

/**
 * When a clock change skips a cron's start or end, the route differs from its usual week, often for a whole day. Weekly
 * scaling windows cannot follow that, so it is refused if traffic would then reach the deployment at zero.
 */
function refuseSkippedEdges({ windows, serving, deployment, now }: Following): void {
  const range = horizonFrom(now);
  const routes = windows.map((window, index) => ({
    index,
    target: window.targetDeployment,
    times: parseTimes(window),
  }));
  const hazards = routes.flatMap(({ index, times }) =>
    times.weekly ? [] : clockHazards(times.edges, range).map((hazard) => ({ index, times, ...hazard })),
  );
  if (hazards.length === 0) return;
  const traffic = spansWhere(timeline(routes, range, winningRoutingWindow), (route) => route?.target === deployment);
  const [outage] = subtract(traffic, union(serving.flatMap((timing) => openSpans(timing, range))));
  if (outage === undefined) return;
  const earlier = hazards.filter(({ at }) => at <= outage.from).sort((a, b) => a.at - b.at);
  const { index, edge, times, fault } = earlier.at(-1) ?? (hazards[0] as (typeof hazards)[number]);
  const effect = `Traffic would reach ${quote(deployment)} at zero replicas from ${formatMinute(outage.from, times.zone.name)}.`;
  const cron = times.edges[0]?.[edge].text;
  refuse(["windows", index, `${edge}Cron`], cron, new Fault("clock-change", `${fault.problem} ${effect}`, fault.fix));
}

function minutesOf(option: string, duration: string): number {
  const seconds = parseDuration(String(duration));
  if (seconds instanceof Fault) throw new Failure([errorAt([option], duration, seconds)]);
  return Math.min(Math.ceil(seconds / 60), WEEK);
}

function scalingFor(routing: Routing, options: ScaleWithTrafficOptions, now: Minute): Scaling {
  requireObject(["options"], options, '{ deployment: "scorer-gpu", replicas: 2, warmUp: "15m" }');
  const { deployment, replicas, warmUp, drain = "2m" } = options;
  const { defaultTarget = options.defaultTarget, timezone = options.timezone } = routing;
  requireText(["deployment"], deployment, "scorer-gpu");
  allowZone([], options);
  refuse(["replicas"], replicas, checkWhole(replicas, "bad-count", 1, LIMITS.replicas));
  const margins = { before: minutesOf("warmUp", warmUp), after: minutesOf("drain", drain) };
  const inZone = <T extends { readonly timezone?: string }>(each: T): T => ({
    ...each,
    timezone: each.timezone ?? timezone,
  });
  const [windows, exceptions] = [(routing.windows ?? []).map(inZone), (routing.exceptions ?? []).map(inZone)];
  if (defaultTarget === deployment) {
    const zone = windows.find((window) => window.targetDeployment !== deployment)?.timezone;
    windows.push({ name: "default", ...ALWAYS, timezone: zone, targetDeployment: deployment });
  }

  const own = windows.filter((window) => window.targetDeployment === deployment);
  const serving = [...new Map(own.map((window) => [zoneKey(window), window.timezone]))].flatMap(([key, zone]) =>
    servingTimes(trafficOf(windows, key, deployment), margins, zone, now),
  );
  if (serving.length === 0 && !exceptions.some(({ targetDeployment }) => targetDeployment === deployment)) {
    const targets =
      [...new Set([...windows, ...exceptions].map((each) => quote(each.targetDeployment)))].join(", ") || "nothing";
    const problem = `No traffic ever reaches this deployment, so it would stay at zero. The windows route to ${targets}, and the first open window wins.`;
    const fix: Message = ({ input }) =>
      `Check the name. If the deployment is the endpoint's default target, give ${input("defaultTarget")}.`;
    refuse(["deployment"], deployment, new Fault("unknown-deployment", problem, fix));
  }
  if (serving.length >= LIMITS.windows) {
    throw new Failure(
      "too-many",
      `The traffic moves so often that it takes ${serving.length + 1} windows to follow it, but a schedule can have only ${LIMITS.windows}.`,
      ({ input }) => `Give a longer ${input("warmUp")} or ${input("drain")}.`,
    );
  }
  const following = { windows, exceptions, serving, deployment, replicas, margins, now };
  refuseSkippedEdges(following);
  // The exceptions keep the user's names, and no window may have one of those.
  const unused = (name: string): string =>
    exceptions.some((exception) => exception.name === name) ? unused(`${name}-window`) : name;
  const scalingWindows = [
    ...serving.map((times, index) => ({
      name: unused(index === 0 ? "serving" : `serving-${index + 1}`),
      ...times,
      desiredReplicas: replicas,
    })),
    // The highest open window wins, so a window that never closes covers the rest of the week in every zone at once.
    { name: unused("off"), ...ALWAYS, timezone: "UTC", desiredReplicas: 0 },
  ];
  return { windows: scalingWindows, exceptions: followingExceptions(following) };
}

/**
 * The scaling windows that hold a deployment at `replicas` from `warmUp` before an endpoint's traffic reaches it until
 * `drain` after, and at zero for the rest of the week. Throws on bad input.
 *
 * ```ts
 * const windows = [{ name: "day", days: "mon-fri", opensAt: "09:00", closesAt: "17:00", timezone: "Europe/Berlin", targetDeployment: "gpu" }];
 * scaleWithTraffic(windows, { deployment: "gpu", replicas: 2, warmUp: "15m" });
 * ```
 *
 * Where the result cannot be exact, the deployment runs for longer. A window is widened when a clock change or midnight
 * is in its way. An earlier routing window shortens the result only if it is weekly and in the same zone.
 */
export function scaleWithTraffic(
  routingWindows: readonly RoutingWindow[],
  options: ScaleWithTrafficOptions,
): ScalingWindow[];
/** The same for a routing with exceptions. Give both the windows and the exceptions to the `DeploymentSchedule`. */
export function scaleWithTraffic(routing: Routing, options: ScaleWithTrafficOptions): Scaling;
export function scaleWithTraffic(
  routing: readonly RoutingWindow[] | Routing,
  options: ScaleWithTrafficOptions,
): ScalingWindow[] | Scaling {
  const now = minuteOf(new Date());
  if (isRouting(routing)) return scaleWithTrafficAt(routing, options, now);
  requireRoutes(routing);
  refuseExceptionsIn(options);
  return scalingFor({ windows: routing }, options, now).windows;
}

/** The result depends on `now`, because only the coming clock changes widen a window. */
export function scaleWithTrafficAt(routing: Routing, options: ScaleWithTrafficOptions, now: Minute): Scaling {
  requireRoutes(routing.windows ?? []);
  requireRouting({ ...routing, timezone: routing.timezone ?? options?.timezone });
  if (routing.exceptions === undefined) refuseExceptionsIn(options);
  return scalingFor(routing, options, now);
}

/** Leaving them out silently would keep the deployment off on a launch night. */
function refuseExceptionsIn(options: ScaleWithTrafficOptions): void {
  const fix = "Give { windows, exceptions } as the first argument.";
  const misplaced = new Fault("unknown-key", "The exceptions are not an option.", fix);
  if ((options as Routing | undefined)?.exceptions) refuse(["options", "exceptions"], undefined, misplaced);
}

function isRouting(given: readonly RoutingWindow[] | Routing): given is Routing {
  return typeof given === "object" && given !== null && ("windows" in given || "exceptions" in given);
}

// The exceptions that `scaleWithTraffic` gives a deployment. Each routing exception gets a scaling exception with the
// very same times, so H2O is sent both in one renewal. Warm-up and drain are short exceptions of their own.

/** In minutes. */
interface Margins {
  readonly before: number;
  readonly after: number;
}

function padded(spans: readonly Span[], { before, after }: Margins): Span[] {
  return spans.map(({ from, to }) => ({ from: from - before, to: to + after }));
}

/** Every window and exception has its zone. */
interface Following {
  readonly windows: readonly RoutingWindow[];
  readonly exceptions: readonly RoutingException[];
  /** When the weekly scaling windows run the deployment. */
  readonly serving: readonly Timing[];
  readonly deployment: string;
  readonly replicas: number;
  readonly margins: Margins;
  readonly now: Minute;
}

interface Rule {
  readonly times: Times;
  readonly isOurs: boolean;
}

function spansOfOurs(rules: readonly Rule[], range: Span): Span[] {
  return spansWhere(timeline(rules, range, winningRoutingWindow), (rule) => rule?.isOurs === true);
}

/** The times near traffic at which the deployment would be off. There are such times only at the edges of exceptions. */
function marginExceptions(following: Following): ScalingException[] {
  const { windows, exceptions, serving, deployment, replicas, margins } = following;
  const dated = exceptions.map((each) => ({ times: readDated(each), isOurs: each.targetDeployment === deployment }));
  const routes = [
    ...dated,
    ...windows.map((each) => ({ times: parseTimes(each), isOurs: each.targetDeployment === deployment })),
  ];
  const counts = [...dated, ...serving.map((each) => ({ times: parseTimes(each), isOurs: true }))];
  const edges = dated.flatMap(({ times }) => times.spans).flatMap(({ from, to }) => [from, to]);
  const nearEdges = edges.map((at) => ({ from: at - margins.before, to: at + margins.after }));
  const timezone = exceptions[0]?.timezone;
  const zone = zoneOf(timezone);

  return union(nearEdges).flatMap((range) => {
    const traffic = spansOfOurs(routes, { from: range.from - margins.after, to: range.to + margins.before + 1 });
    const needed = clip(union(padded(traffic, margins)), range);
    return subtract(needed, spansOfOurs(counts, range)).flatMap(({ from, to }) => {
      const isWarmUp = traffic.some((span) => span.from >= to && span.from - margins.before < to);
      const [opensAt, closesAt] = [formatInstant(from, zone), formatInstant(to, zone)];
      // People write "..2099-12-31" for "from then on", and no exception can name a later year.
      if (checkSpan(opensAt, closesAt, zone).length > 0) return [];
      return {
        name: `${isWarmUp ? "warm-up" : "drain"} ${opensAt}`,
        opensAt,
        closesAt,
        ...(timezone && { timezone }),
        desiredReplicas: replicas,
      };
    });
  });
}

function followingExceptions(following: Following): ScalingException[] {
  const { exceptions, deployment, replicas, now } = following;
  const all = [
    ...marginExceptions(following),
    ...exceptions.map(({ targetDeployment, timezone, ...times }) => ({
      ...times,
      ...(timezone && { timezone }),
      ...(targetDeployment === deployment ? { desiredReplicas: replicas } : { desiredReplicas: 0, followsRoute: true }),
    })),
  ];
  // The earliest warm-ups and drains give way, if they are past.
  const earliest = all.slice(0, Math.max(0, all.length - LIMITS.windows));
  const future = { from: now, to: Infinity };
  if (earliest.every((each) => readDated(each).openSpans(future).length === 0)) return all.slice(earliest.length);
  throw new Failure(
    "too-many",
    `With warm-up and drain, it takes ${all.length} exceptions to follow the traffic, but a schedule can have only ${LIMITS.windows}.`,
    "List fewer years in the routing's exceptions.",
  );
}
