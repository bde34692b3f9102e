import { subtract, union } from "../../core/spans.js";
import { type Span, WEEK } from "../../core/time.js";
import { type Timeline, timeline } from "../../core/timeline.js";
import { type Level, routingOf, scalingOf, valuesOver } from "../behaviour.js";
import { compare } from "../compare.js";
import type { Fleet, FleetDeployment, FleetEndpoint, Fleets, Resolved, Subject } from "../fleet.js";
import { activeResources, targetsOf } from "../fleet.js";
import { KINDS, type Kind } from "../kinds.js";
import { FIELDS } from "../spec.js";
import { type Finding, isAccepted } from "./finding.js";
import { outageFindings } from "./outages.js";

// An apply is several writes, and can stop after any of them. This file finds the outages of the states in between.

/** One request of an apply that changes a count or a target. */
export interface Write {
  /** The key of its deployment or endpoint. */
  readonly subject: string;
  /** The resource that is written or, in a delete, removed. */
  readonly spec: Resolved;
  readonly isDelete: boolean;
  /** It sets only an endpoint's default target. The same resource's next write sets the rest. */
  readonly isDefaultTarget?: boolean;
}

/** The writes that are done, as one bit for each. */
export type Progress = number;

const specOf = (subject: Subject, kind: Kind): Resolved | undefined =>
  activeResources(subject).find((spec) => spec.kind === kind);

function writesOn(before: Subject, after: Subject): Write[] {
  return KINDS.flatMap((kind): Write[] => {
    const [old, spec] = [specOf(before, kind), specOf(after, kind)];
    if (old === spec) return [];
    const fields = old && spec ? compare(old, spec, FIELDS[kind]).map(({ field }) => field) : FIELDS[kind];
    if (fields.length === 0) return [];
    const write = { subject: after.key, spec: (spec ?? old) as Resolved, isDelete: spec === undefined };
    const isSplit =
      after.scope.platform.writesDefaultTargetFirst &&
      before.defaultTarget !== after.defaultTarget &&
      fields.some((field) => field !== "defaultTarget");
    return isSplit ? [{ ...write, isDefaultTarget: true }, write] : [write];
  });
}

/** Whether the deployment has no replica at some time. */
export function mayStop(deployment: FleetDeployment): boolean {
  const { windows, valueUnder } = scalingOf(deployment);
  return deployment.isDeleted || [undefined, ...windows].some((window) => valueUnder(window).least === 0);
}

function mixed(before: FleetDeployment, after: FleetDeployment, done: readonly Kind[]): FleetDeployment {
  if (done.length === 0) return before;
  const { schedule } = done.includes("DeploymentSchedule") ? after : before;
  const { onDemand } = done.includes("OnDemandConfig") ? after : before;
  return { ...after, schedule, onDemand, replicas: schedule?.replicas ?? onDemand?.replicas ?? after.replicas };
}

/** One endpoint and its targets, while an apply is under way. */
export class HalfApplied {
  readonly writes: readonly Write[];
  readonly all: Progress;
  private readonly endpoint: { readonly before: FleetEndpoint; readonly after: FleetEndpoint };
  private readonly targets: readonly { readonly before: FleetDeployment; readonly after: FleetDeployment }[];
  private readonly found = new Map<Progress, readonly Finding[]>();

  constructor(
    { before, after }: Fleets,
    readonly key: string,
    private readonly horizon: Span,
  ) {
    const [old, current] = [before.endpoints.get(key), after.endpoints.get(key)] as [FleetEndpoint, FleetEndpoint];
    const keys = new Set([...targetsOf(old, before), ...targetsOf(current, after)].map((target) => target.key));
    this.endpoint = { before: old, after: current };
    this.targets = [...keys].map((each) => ({
      before: before.deployments.get(each) as FleetDeployment,
      after: after.deployments.get(each) as FleetDeployment,
    }));
    // A deployment that always has replicas takes traffic in every state, so its writes do not matter.
    const stopping = this.targets.filter((target) => mayStop(target.before) || mayStop(target.after));
    const known = [this.endpoint, ...stopping].filter((each) => !each.before.isUnknown && !each.after.isUnknown);
    const matters = stopping.length > 0 && known[0] === this.endpoint;
    this.writes = matters ? known.flatMap((each) => writesOn(each.before, each.after)) : [];
    this.all = 2 ** this.writes.length - 1;
  }

  /** The endpoint's targets, on both sides of the change. */
  get deployments(): FleetDeployment[] {
    return this.targets.flatMap(({ before, after }) => [before, after]);
  }

  doneIn(progress: Progress): Write[] {
    return this.writes.filter((_, bit) => progress & (1 << bit));
  }

  /** The `routes-to-zero` findings of a state, at the times when neither side of the change has one. */
  newOutages(progress: Progress): Finding[] {
    const outages = this.outages(progress).filter((finding) => !isAccepted(finding));
    if (outages.length === 0) return [];
    const old = union([...this.outages(0), ...this.outages(this.all)].flatMap(({ when }) => when as Span[]));
    return outages
      .map((finding) => ({ ...finding, when: subtract(finding.when as Span[], old) }))
      .filter(({ when }) => when.length > 0);
  }

  /** The `routes-to-zero` findings of a state. */
  outages(progress: Progress): readonly Finding[] {
    const outages = this.found.get(progress) ?? this.search(this.doneIn(progress));
    this.found.set(progress, outages);
    return outages;
  }

  private search(done: readonly Write[]): Finding[] {
    const on = (key: string): Write[] => done.filter(({ subject }) => subject === key);
    const { before, after } = this.endpoint;
    const withNewDefault = on(this.key).length > 0 ? { ...before, defaultTarget: after.defaultTarget } : before;
    const endpoint = on(this.key).some(({ isDefaultTarget }) => !isDefaultTarget) ? after : withNewDefault;
    const deployments = this.targets.map((target) => {
      const kinds = on(target.after.key).map(({ spec }) => spec.kind);
      const isUnknown = target.before.isUnknown || target.after.isUnknown;
      return [target.after.key, { ...mixed(target.before, target.after, kinds), isUnknown }] as const;
    });
    const fleet: Fleet = { deployments: new Map(deployments), endpoints: new Map(), unchecked: [] };
    if (!targetsOf(endpoint, fleet).some(mayStop)) return [];

    const range = { from: this.horizon.from - WEEK, to: this.horizon.to + WEEK };
    const { windows, winner } = routingOf(endpoint, fleet);
    const levelsOf = (target: FleetDeployment): Timeline<Level> =>
      valuesOver({ ...scalingOf(target), delay: undefined }, range);
    const findings = outageFindings(endpoint, timeline(windows, range, winner), levelsOf, fleet, this.horizon);
    return findings.filter(({ code }) => code === "routes-to-zero");
  }
}
