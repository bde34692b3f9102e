import { clip } from "../../core/spans.js";
import { type Span, WEEK } from "../../core/time.js";
import { spansWhere, type Timeline, timeline } from "../../core/timeline.js";
import type { Window } from "../../core/window-types.js";
import { type Behaviour, routingOf, scalingOf } from "../behaviour.js";
import { type Router, type Subjects, targetsOf, type Workload } from "../subjects.js";
import { type Found, firstTime } from "./found.js";
import { idleTarget } from "./idle.js";
import { likeness } from "./likeness.js";
import { outageFindings } from "./outages.js";
import { pointlessCounts, shadowedRoutes } from "./pointless.js";
import { hazardFindings, midnightHoles } from "./timing.js";
import { flowsOf, healthOf } from "./traffic.js";

/** A year of one schedule is some hundreds of segments. Only those of the last few are kept. */
const KEPT_SEGMENTS = 10_000;

function within<Value>(segments: Timeline<Value>, { from, to }: Span): Timeline<Value> {
  return segments
    .filter((segment) => segment.to > from && segment.from < to)
    .map((one) => (one.from < from || one.to > to ? { ...one, ...clip([one], { from, to })[0] } : one));
}

class Search {
  private readonly kept = new Map<Workload | Router, Timeline<Window | undefined>>();
  private keptSegments = 0;
  private readonly clean = new Set<string>();
  private readonly callers = new Map<string, Router[]>();
  /** A week more at each end: who has the traffic depends on what came before, and a wait is judged by how it ends. */
  private readonly range: Span;

  constructor(
    private readonly subjects: Subjects,
    private readonly horizon: Span,
  ) {
    this.range = { from: horizon.from - WEEK, to: horizon.to + WEEK };
    for (const router of subjects.routers.values()) {
      for (const { id } of targetsOf(router)) {
        if (!this.callers.has(id)) this.callers.set(id, []);
        this.callers.get(id)?.push(router);
      }
    }
  }

  private winners<W extends Window>(subject: Workload | Router, { windows, winner }: Behaviour<W, unknown>) {
    const kept = this.kept.get(subject);
    if (kept) return kept as Timeline<W | undefined>;
    if (this.keptSegments > KEPT_SEGMENTS) {
      this.kept.clear();
      this.keptSegments = 0;
    }
    const winners = timeline(windows, this.range, winner);
    this.kept.set(subject, winners);
    this.keptSegments += winners.length;
    return winners;
  }

  private values<W extends Window, Value>(subject: Workload | Router, behaviour: Behaviour<W, Value>): Timeline<Value> {
    const { valueUnder } = behaviour;
    return this.winners(subject, behaviour).map(({ from, to, value }) => ({ from, to, value: valueUnder(value) }));
  }

  of(subject: Workload | Router): Found[] {
    const key = likeness(subject, this.subjects, this.callers.get(subject.id));
    if (this.clean.has(key)) return [];
    const all = subject.type === "endpoint" ? this.ofRouter(subject) : this.ofWorkload(subject);
    const found = all.filter((one) => firstTime(one) !== Infinity);
    if (found.length === 0) this.clean.add(key);
    return found;
  }

  private ofRouter(router: Router): Found[] {
    const { horizon } = this;
    const { workloads } = this.subjects;
    const routing = routingOf(router, workloads);
    const winners = this.winners(router, routing);
    const targets = targetsOf(router)
      .map(({ id }) => workloads.get(id) as Workload)
      .filter(({ opaque }) => !opaque)
      .map((target) => [target.id, healthOf(this.values(target, scalingOf(target)), target)] as const);
    const outages = outageFindings(router, flowsOf(router, winners, new Map(targets)), workloads, horizon);
    const { schedule } = router;
    if (!schedule) return outages;
    const ahead = within(winners, horizon);
    return [
      ...outages,
      ...shadowedRoutes(schedule, routing.windows, ahead, horizon),
      ...midnightHoles(schedule, routing, ahead),
      ...hazardFindings(schedule, routing.windows, horizon),
    ];
  }

  private ofWorkload(workload: Workload): Found[] {
    const { horizon } = this;
    const { schedule } = workload;
    if (!schedule) return this.idleness(workload);
    const scaling = scalingOf(workload);
    const ahead = within(this.winners(workload, scaling), horizon);
    return [
      ...pointlessCounts(workload, schedule, scaling.windows, ahead, horizon),
      ...midnightHoles(schedule, scaling, ahead),
      ...hazardFindings(schedule, scaling.windows, horizon),
      ...this.idleness(workload),
    ];
  }

  private idleness(workload: Workload): Found[] {
    const routers = this.callers.get(workload.id) ?? [];
    const knowsTraffic = routers.length > 0 && !workload.hasOtherTraffic && !routers.some(({ opaque }) => opaque);
    if (!workload.gpus || !knowsTraffic) return [];
    const running = spansWhere(this.values(workload, scalingOf(workload)), ({ least }) => (least ?? 0) > 0);
    const callers = routers.map((router) => {
      const destinations = this.values(router, routingOf(router, this.subjects.workloads));
      const traffic = spansWhere(destinations, ({ state, target }) => target === workload.id || state === "unknown");
      return { schedule: router.schedule ?? router.counterpart, traffic };
    });
    return idleTarget(workload, clip(running, this.horizon), callers);
  }
}

/** All that is wrong with a fleet within the horizon, or with the part of it that `wanted` picks. */
export function* findIn(
  subjects: Subjects,
  horizon: Span,
  wanted: (id: string) => boolean = () => true,
): Generator<Found> {
  const search = new Search(subjects, horizon);
  // Each endpoint is followed by its targets, while their timelines are still kept.
  const order = new Set<Workload | Router>();
  for (const router of subjects.routers.values()) {
    order.add(router);
    for (const { id } of targetsOf(router)) order.add(subjects.workloads.get(id) as Workload);
  }
  for (const workload of subjects.workloads.values()) order.add(workload);

  for (const subject of order) {
    if (!subject.opaque && wanted(subject.id)) yield* search.of(subject);
  }
}
