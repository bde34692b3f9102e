import { formatDuration } from "../../core/duration.js";
import { groupBy } from "../../core/groups.js";
import { clip, union } from "../../core/spans.js";
import { quote } from "../../core/text.js";
import type { Span } from "../../core/time.js";
import { activeResources, type Fleet, type FleetDeployment, type FleetEndpoint } from "../fleet.js";
import type { RoutingWindowSpec } from "../spec.js";
import type { FindingCode } from "./codes.js";
import { type Finding, scheduleToBlame } from "./finding.js";
import { type Flow, UNKNOWN_TARGET } from "./traffic.js";

// Findings in how an endpoint's schedule meets the schedules of its targets.

/** One time at which something goes wrong. */
interface Incident {
  readonly code: FindingCode;
  readonly span: Span;
  readonly target?: FleetDeployment;
  readonly window?: RoutingWindowSpec;
  readonly endsUnknown?: boolean;
  /** A function, because only the first of many equal incidents is put into words. */
  explain(): [problem: string, fix: string];
}

const WARM_UP = "scaleWithTraffic() writes such windows.";

const atZero = ({ paused }: FleetDeployment): string => (paused ? "paused" : "at 0 replicas");

function keepRunning({ name, paused, schedule }: FleetDeployment): string {
  if (paused) return `Resume ${quote(name)}`;
  return schedule?.enabled ? `Keep ${quote(name)} above 0 at those times` : `Give ${quote(name)} a count above 0`;
}

function outage(flow: Flow, endpoint: string, target: FleetDeployment, { deployments }: Fleet): Incident {
  const { window, waitsOn } = flow;
  const explain = (): [string, string] => {
    const name = quote(target.name);
    if (window && waitsOn) {
      const next = quote(deployments.get(window.target)?.name);
      return [
        `Endpoint ${endpoint} stays on ${name}, which is ${atZero(target)}, while window ${quote(window.name)} waits for ${next} to be ready. Requests fail.`,
        `Start ${next} before the window opens, and keep ${name} running until the traffic has left it.`,
      ];
    }
    const route = window ? `to ${name} in window ${quote(window.name)}` : `to its default target ${name}`;
    return [
      `Endpoint ${endpoint} sends traffic ${route} while that deployment is ${atZero(target)}. Requests fail.`,
      `${keepRunning(target)}, or route the traffic elsewhere.`,
    ];
  };
  return { code: "routes-to-zero", span: flow, target, window, endsUnknown: waitsOn === "starting", explain };
}

/** The endpoint waits for a window's target to be healthy, from the flow `first` to the flow `last`. */
function wait(first: Flow, last: Flow, endpoint: string, { deployments }: Fleet): Incident {
  const window = first.window as RoutingWindowSpec;
  const target = deployments.get(window.target) as FleetDeployment;
  const common = { span: { from: first.from, to: last.to }, target, window };
  const words = (): { name: string; opening: string; stays: string } => {
    const holder = deployments.get(first.target ?? UNKNOWN_TARGET);
    const place = first.target === undefined ? "detached" : `on ${holder ? quote(holder.name) : "its default target"}`;
    return { name: quote(target.name), opening: `window ${quote(window.name)}`, stays: `${endpoint} stays ${place}` };
  };
  if (last.waitsOn === "starting") {
    const explain = (): [string, string] => {
      const { name, opening, stays } = words();
      const late = last.from > first.from ? `${formatDuration((last.from - first.from) * 60)} after` : "only when";
      return [
        `${name} starts ${late} ${opening} opens, so endpoint ${stays} until ${name} is ready.`,
        `Start ${name} before the window opens, early enough for it to load. ${WARM_UP}`,
      ];
    };
    return { code: "cold-switch", ...common, endsUnknown: true, explain };
  }
  if (last.waitsOn === "asleep") {
    const explain = (): [string, string] => {
      const { name, opening, stays } = words();
      return [
        `${name} is on demand, and nothing wakes it for ${opening}. H2O does not move traffic to a sleeping target, so endpoint ${stays}.`,
        `Give ${name} a scaling window of at least 1 replica that opens earlier. ${WARM_UP}`,
      ];
    };
    return { code: "sleeping-target", ...common, explain };
  }
  const explain = (): [string, string] => {
    const { name, opening, stays } = words();
    return [
      `${name} is ${atZero(target)} the whole time that ${opening} routes to it. The traffic never moves, and endpoint ${stays}.`,
      `${keepRunning(target)}, or remove the window.`,
    ];
  };
  return { code: "routes-to-zero", ...common, explain };
}

function coldDefault(flow: Flow, endpoint: string, target: FleetDeployment): Incident {
  const explain = (): [string, string] => [
    `${quote(target.name)} starts only when endpoint ${endpoint} goes back to it. An endpoint does not wait for its default target, so requests fail until the target is ready.`,
    `Start ${quote(target.name)} before the window closes, early enough for it to load.`,
  ];
  return { code: "cold-switch", span: flow, target, endsUnknown: true, explain };
}

function gap(flow: Flow, { name, schedule }: FleetEndpoint): Incident {
  const when = schedule?.enabled ? "between its windows" : "with no enabled schedule";
  const explain = (): [string, string] => [
    `Endpoint ${quote(name)} has no default target, so ${when} it is detached and serves nothing.`,
    schedule
      ? "Set defaultTarget, or cover those times with a window."
      : "Set defaultTarget and apply that before you remove the schedule.",
  ];
  return { code: "detached-gap", span: flow, explain };
}

function* incidents(endpoint: FleetEndpoint, flows: readonly Flow[], fleet: Fleet): Generator<Incident> {
  const name = quote(endpoint.name);
  let waitingSince: Flow | undefined;
  for (const [index, flow] of flows.entries()) {
    const [previous, next] = [flows[index - 1], flows[index + 1]];
    const target = fleet.deployments.get(flow.target ?? UNKNOWN_TARGET);
    if (flow.target === undefined && !flow.window) yield gap(flow, endpoint);
    if (target && flow.health === "zero") yield outage(flow, name, target, fleet);
    if (target && flow.health === "starting" && previous?.target !== flow.target && !target.onDemand?.enabled) {
      yield coldDefault(flow, name, target);
    }
    if (!flow.waitsOn) continue;
    waitingSince ??= flow;
    if (next?.waitsOn && next.window?.target === flow.window?.target) continue;
    yield wait(waitingSince, flow, name, fleet);
    waitingSince = undefined;
  }
}

/** One finding for each code, target and window. */
export function outageFindings(
  endpoint: FleetEndpoint,
  flows: readonly Flow[],
  fleet: Fleet,
  horizon: Span,
): Finding[] {
  const ahead = [...incidents(endpoint, flows, fleet)].filter(
    ({ span }) => span.to > horizon.from && span.from < horizon.to,
  );
  const groups = groupBy(ahead, ({ code, target, window }) => `${code}\n${target?.key}\n${window?.name}`);
  return [...groups.values()].flatMap((group): Finding[] => {
    const { code, target, window, explain } = group[0] as Incident;
    const [first, ...others] = [...scheduleToBlame(endpoint), ...(target ? activeResources(target) : [])];
    if (!first) return [];
    const [problem, fix] = explain();
    const when = clip(union(group.map(({ span }) => span)), horizon);
    return [
      {
        code,
        resources: [first, ...others],
        subjects: target ? [endpoint.key, target.key] : [endpoint.key],
        window: window?.name,
        problem,
        fix,
        when,
        endsUnknown: group.some(({ span, endsUnknown }) => endsUnknown && span.to === when[0]?.to),
      },
    ];
  });
}
