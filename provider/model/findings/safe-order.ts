import { indexBy } from "../../core/groups.js";
import { LIMITS } from "../../core/limits.js";
import type { Span } from "../../core/time.js";
import type { FleetDeployment, FleetEndpoint, Fleets, Resolved, Resource } from "../fleet.js";
import { type Finding, isAccepted } from "./finding.js";
import { HalfApplied, mayStop, type Progress, type Write } from "./half-applied.js";

// Finds the endpoints that an apply could leave with an outage if it stopped halfway, and an order that avoids that.
// A user can order resources, and not the writes of one resource. So an order is made of resources' addresses.

const addressOf = ({ resource }: Resolved): string => resource.address ?? resource.name;

/** What decides the order of writes when the user does nothing. */
interface Rules {
  readonly deletesLast: boolean;
  readonly followsDependencies: boolean;
}

function precedes(first: Write, second: Write, { deletesLast, followsDependencies }: Rules): boolean {
  if (first.spec === second.spec) return first.isDefaultTarget === true && !second.isDefaultTarget;
  if (first.isDelete) return false;
  if (second.isDelete) return deletesLast && second.spec.resource.step === "delete";
  return followsDependencies && (second.spec.resource.dependsOn ?? []).includes(addressOf(first.spec));
}

/** The orders in which the writes of one endpoint and its targets can happen. */
class Orders {
  readonly addresses: readonly string[];
  /** For each write, the writes that the engine does first. */
  private readonly earlier: readonly Progress[];
  private readonly finishable = new Map<Progress, boolean>();

  /** With `isStrict`, a window whose traffic does not move is unsafe too, although no request fails. */
  constructor(
    readonly state: HalfApplied,
    rules: Rules,
    private readonly isStrict: boolean,
  ) {
    this.addresses = [...new Set(state.writes.map(({ spec }) => addressOf(spec)))];
    this.earlier = state.writes.map((second) => this.bitsOf((first) => precedes(first, second, rules)));
  }

  private bitsOf(test: (write: Write) => boolean): Progress {
    return this.state.writes.reduce((bits, write, bit) => (test(write) ? bits | (1 << bit) : bits), 0);
  }

  progressOf(isDone: (address: string) => boolean): Progress {
    return this.bitsOf(({ spec }) => isDone(addressOf(spec)));
  }

  /** The first outage among the states that one apply can pass through. */
  outageBetween(from: Progress, to: Progress): { progress: Progress; outage: Finding } | undefined {
    for (let progress = from + 1; progress <= to && progress < this.state.all; progress++) {
      if ((progress & from) !== from || (progress | to) !== to) continue;
      const mayHappen = this.earlier.every((bits, bit) => !(progress & ~from & (1 << bit)) || !(bits & to & ~progress));
      const outage = mayHappen && this.state.newOutages(progress).find((each) => this.isStrict || each.failsRequests);
      if (outage) return { progress, outage };
    }
    return undefined;
  }

  /** Whether one more targeted apply can safely get from `from` to `to`, and others from there to the end. */
  allows(from: Progress, to: Progress): boolean {
    const skipsDependency = this.state.writes.some(
      ({ isDelete }, bit) => !isDelete && to & (1 << bit) && (this.earlier[bit] ?? 0) & ~to,
    );
    return !skipsDependency && !this.outageBetween(from, to) && this.canFinish(to);
  }

  canFinish(from: Progress): boolean {
    const steps = (): Progress[] => this.addresses.map((address) => from | this.progressOf((each) => each === address));
    const can =
      this.finishable.get(from) ??
      (from === this.state.all || steps().some((to) => to !== from && this.allows(from, to)));
    this.finishable.set(from, can);
    return can;
  }
}

/** An endpoint that has an outage in a state between two writes. */
export interface Risk {
  readonly endpoint: FleetEndpoint;
  /** The finding of that state. */
  readonly outage: Finding;
  /** The writes that are done in that state, and those that are not. */
  readonly done: readonly Write[];
  readonly pending: readonly Write[];
  /** The targets that are at zero at some time. */
  readonly stopping: readonly FleetDeployment[];
  readonly isAccepted: boolean;
}

export interface SafeOrder {
  readonly risks: readonly [Risk, ...Risk[]];
  /** The resources of each apply, in order. The last apply also does all other changes. Absent if no order is safe. */
  readonly stages?: readonly (readonly Resource[])[];
}

/** Each stage takes as many resources as it safely can. Undefined if the endpoints need conflicting orders. */
function stagesOf(all: readonly Orders[]): string[][] | undefined {
  const byAddress = indexBy(all, ({ addresses }) => addresses);
  const done = new Set<string>();
  const stages: string[][] = [];
  const isDone = (address: string): boolean => done.has(address);
  while (all.some((orders) => orders.outageBetween(orders.progressOf(isDone), orders.state.all))) {
    const stage = new Set<string>();
    for (const [address, affected] of byAddress) {
      const isNext = (each: string): boolean => each === address || stage.has(each) || isDone(each);
      if (isDone(address)) continue;
      if (affected.every((orders) => orders.allows(orders.progressOf(isDone), orders.progressOf(isNext))))
        stage.add(address);
    }
    if (stage.size === 0) return undefined;
    for (const address of stage) done.add(address);
    stages.push([...stage]);
  }
  return [...stages, [...byAddress.keys()].filter((address) => !isDone(address))];
}

interface Case {
  readonly risk: Risk;
  /** Absent if no order is safe. */
  readonly orders?: Orders;
}

function caseOf(state: HalfApplied, endpoint: FleetEndpoint, deletesLast: boolean): Case | undefined {
  const ordersWith = (isStrict: boolean, followsDependencies = true): Orders =>
    new Orders(state, { deletesLast, followsDependencies }, isStrict);
  const [strict, lenient] = [ordersWith(true), ordersWith(false)];
  const unsafe = strict.outageBetween(0, state.all);
  // If the finished apply has an error too, that comes first.
  if (!unsafe || !state.outages(state.all).every(isAccepted)) return undefined;
  const failing = lenient.outageBetween(0, state.all);
  const choices = failing ? [strict, lenient, ordersWith(true, false), ordersWith(false, false)] : [strict];
  const orders = choices.find((each) => each.canFinish(0));
  if (!orders && !failing) return undefined;

  const { progress, outage } = failing ?? unsafe;
  const resources = [...state.writes.map(({ spec }) => spec), ...outage.resources];
  const risk = {
    endpoint,
    outage,
    done: state.doneIn(progress),
    pending: state.doneIn(state.all & ~progress),
    stopping: [...new Map(state.deployments.filter(mayStop).map((each) => [each.key, each])).values()],
    isAccepted: resources.some(({ acceptFindings }) => acceptFindings?.includes("unsafe-order")),
  };
  return { risk, orders };
}

/** One order covers all the endpoints that have one, because its last apply does every remaining write. */
function sharedOrder(cases: readonly Required<Case>[]): SafeOrder[] {
  const [first, ...others] = cases.map(({ risk }) => risk);
  if (!first) return [];
  const all = cases.map(({ orders }) => orders);
  const specs = all.flatMap(({ state }) => state.writes.map(({ spec }) => spec));
  const resources = new Map(specs.map((spec) => [addressOf(spec), spec.resource]));
  const stages = stagesOf(all)?.map((stage) => stage.map((address) => resources.get(address) as Resource));
  if (!stages) return cases.map(({ risk }) => ({ risks: [risk] }));
  return [{ risks: [first, ...others], stages }];
}

/** `tooLarge` are the endpoints that have too many writes to try every order. */
export function safeOrders(
  fleets: Fleets,
  horizon: Span,
  deletesLast: boolean,
): { orders: SafeOrder[]; tooLarge: FleetEndpoint[] } {
  const tooLarge: FleetEndpoint[] = [];
  const cases = [...fleets.after.endpoints.values()].flatMap((endpoint) => {
    const state = new HalfApplied(fleets, endpoint.key, horizon);
    if (state.writes.length <= LIMITS.orderedWrites) return caseOf(state, endpoint, deletesLast) ?? [];
    tooLarge.push(endpoint);
    return [];
  });
  const hasOrder = (each: Case): each is Required<Case> => each.orders !== undefined;
  const ordered = (accepted: boolean): SafeOrder[] =>
    sharedOrder(cases.filter(hasOrder).filter(({ risk }) => risk.isAccepted === accepted));
  const unordered = cases.filter((each) => !hasOrder(each)).map(({ risk }): SafeOrder => ({ risks: [risk] }));
  return { orders: [...ordered(false), ...unordered, ...ordered(true)], tooLarge };
}
