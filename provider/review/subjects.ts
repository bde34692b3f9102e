import type { Subject } from "../reports/review-json.js";
import type { Declared, Fleet, OnDemand, Plan, Ref, Routing, Scaling, Unchecked } from "./fleet.js";

/** A deployment, with all that decides its count. */
export interface Workload extends Subject {
  readonly type: "deployment";
  schedule?: Scaling;
  onDemand?: OnDemand;
  replicas?: number;
  gpus?: number;
  paused?: boolean;
  /** An endpoint that no resource names has it as its default target. */
  hasOtherTraffic?: boolean;
  /** Something that is not known may decide its count. */
  opaque?: boolean;
}

/** An endpoint, with all that decides its target. */
export interface Router extends Subject {
  readonly type: "endpoint";
  schedule?: Routing;
  /** Its schedule on the other side of the change, for when it has none here. */
  readonly counterpart: Routing;
  /** Null when there is none, and absent when it is not known. */
  defaultTarget?: Ref | null;
  opaque?: boolean;
}

export interface Subjects {
  readonly workloads: ReadonlyMap<string, Workload>;
  readonly routers: ReadonlyMap<string, Router>;
}

export function resourcesOf(subject: Workload | Router): Declared[] {
  const resources = subject.type === "endpoint" ? [subject.schedule] : [subject.schedule, subject.onDemand];
  return resources.filter((resource) => resource !== undefined);
}

/** Every deployment that the endpoint names, once each. */
export function targetsOf({ schedule, defaultTarget }: Router): Ref[] {
  const named = [...(defaultTarget ? [defaultTarget] : []), ...(schedule?.windows.map(({ target }) => target) ?? [])];
  return [...new Map(named.map((target) => [target.id, target])).values()];
}

const identity = ({ kind, name, address }: Declared | Unchecked): string => address ?? `${kind} ${name}`;

/** A resource whose parent is hidden is taken to stay where it is on the other side, rather than to have left. */
function opaqueIds(fleet: Fleet, other: Fleet): Set<string | undefined> {
  const parents = new Map(other.resources.map((resource) => [identity(resource), resource.parent]));
  return new Set(fleet.unchecked?.map((resource) => (resource.parent ?? parents.get(identity(resource)))?.id));
}

/** The same deployments and endpoints on both sides: whatever a resource on either one names. */
function emptySubjects({ before, after }: Plan): { workloads: Map<string, Workload>; routers: Map<string, Router> } {
  const [workloads, routers] = [new Map<string, Workload>(), new Map<string, Router>()];
  for (const resource of [...after.resources, ...before.resources]) {
    const { platform, scope, parent } = resource;
    const addWorkload = ({ id, name }: Ref): void => {
      if (!workloads.has(id)) workloads.set(id, { type: "deployment", id, name, platform, scope });
    };
    if (resource.kind !== "EndpointSchedule") {
      addWorkload(parent);
      continue;
    }
    const { id, name } = parent;
    if (!routers.has(id)) routers.set(id, { type: "endpoint", id, name, platform, scope, counterpart: resource });
    const onServer = [before, after].map(({ endpoints }) => endpoints?.get(id)?.defaultTarget);
    for (const target of [resource.defaultTarget, ...onServer, ...resource.windows.map(({ target }) => target)]) {
      if (target) addWorkload(target);
    }
  }
  return { workloads, routers };
}

/** `earlier` is what the fleet starts from: a count or a default target that the code set outlives its resource. */
function subjectsOf(plan: Plan, fleet: Fleet, earlier?: Subjects): Subjects {
  const { workloads, routers } = emptySubjects(plan);
  for (const resource of fleet.resources) {
    const { id } = resource.parent;
    if (resource.kind === "EndpointSchedule") (routers.get(id) as Router).schedule = resource;
    else if (resource.kind === "DeploymentSchedule") (workloads.get(id) as Workload).schedule = resource;
    else (workloads.get(id) as Workload).onDemand = resource;
  }
  const opaque = opaqueIds(fleet, fleet === plan.after ? plan.before : plan.after);
  const declared = new Set([...plan.before.resources, ...plan.after.resources].map(({ parent }) => parent.id));
  const countInCode = (workload?: Workload): number | undefined =>
    workload?.schedule?.replicas ?? workload?.onDemand?.replicas;

  for (const [id, workload] of workloads) {
    const [facts, was] = [fleet.deployments?.get(id), earlier?.workloads.get(id)];
    workload.replicas = countInCode(workload) ?? countInCode(was) ?? facts?.replicas ?? was?.replicas;
    workload.gpus = facts?.gpus ?? was?.gpus;
    workload.paused = facts?.paused;
    workload.opaque = opaque.has(id) || (plan.partial && !declared.has(id));
  }
  for (const [id, router] of routers) {
    const was = earlier?.routers.get(id);
    const sources = [router.schedule, fleet.endpoints?.get(id), was];
    router.defaultTarget = sources.find((source) => source?.defaultTarget !== undefined)?.defaultTarget;
    router.opaque = opaque.has(id);
  }
  for (const [id, { defaultTarget }] of fleet.endpoints ?? []) {
    const workload = defaultTarget && !routers.has(id) && workloads.get(defaultTarget.id);
    if (workload) workload.hasOtherTraffic = true;
  }
  return { workloads, routers };
}

export function sidesOf(plan: Plan): { before: Subjects; after: Subjects } {
  const before = subjectsOf(plan, plan.before);
  return { before, after: subjectsOf(plan, plan.after, before) };
}
