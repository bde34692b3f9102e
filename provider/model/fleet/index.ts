import { groupBy } from "../../core/collections.js";
import type { Override } from "../config.js";
import { DEFINITIONS, KINDS, type Kind, type ParentKey, SCHEDULE_OF } from "../kinds.js";
import { type FixedBackend, mapTargets, shortId, targetsIn } from "../parents.js";
import type { Renewal } from "../renewal.js";
import type { OnDemandSpec, RoutingSpec, ScalingSpec, Spec } from "../spec.js";
import type { Parent, Scope } from "./scope.js";

// A fleet is the one picture of many resources, together with what is known of their deployments and endpoints.
// A plan gives two fleets, and a server gives one. Review, drift, status and the preview's warnings all read fleets.

/** A resource, with no trace of the tool that it came from. */
export interface Resource {
  readonly kind: Kind;
  /** Its name in the code. */
  readonly name: string;
  /** Its URN or Terraform address. */
  readonly address?: string;
  /** Each is absent while it is unknown or secret. `parent` is a name or an id. */
  readonly scope?: Scope;
  readonly parent?: string;
  /** Absent when a value is unknown, secret or invalid. Whatever depends on the resource is then not checked. */
  readonly spec?: Spec;
  /** Why there is no spec, such as `windows[0].startCron is a secret.` It never holds the value. */
  readonly reason?: string;
  /** Sentences to show with the resource. */
  readonly notes?: readonly string[];
  /** What the engine plans to do with it. */
  readonly step?: Step;
  /** Edits made by hand in a cluster, which the apply will undo. */
  readonly handEdits?: readonly string[];
  /** A sentence, if the apply overwrites or deletes what someone has changed on the server. */
  readonly lostEdit?: string;
  /** What the server's schedule has now, before any apply. */
  readonly renewal?: Renewal;
  /** The old half of a replacement that did not finish. It only waits to be deleted. */
  readonly isDeposed?: boolean;
  /** A config that a server holds, and that no resource of the plan owns. Its name is that of its parent. */
  readonly isUnmanaged?: boolean;
  /** The addresses of the changing resources that the engine applies before this one. */
  readonly dependsOn?: readonly string[];
}

export type Step = "same" | "create" | "update" | "replace" | "delete";

/** A spec whose parent and targets are the keys of the fleet's deployments and endpoints. */
export type Resolved<S extends Spec = Spec> = S & { readonly resource: Resource };

interface Common extends Parent {
  readonly scope: Scope;
  /** Every resource on it that has a spec. */
  readonly resources: readonly Resolved[];
  /** The same, on the other side of a change. */
  readonly otherResources: readonly Resolved[];
  /** No resource of the plan names it. It is in the fleet because it shares traffic with one that is named. */
  readonly isOutside: boolean;
  /** It may have ended. Its target is a deployment's key. */
  readonly override?: Override;
  /** A value that is not known may decide how it behaves. */
  readonly isUnknown: boolean;
}

/** A deployment, with everything that decides its count. */
export interface FleetDeployment extends Common {
  readonly type: "deployment";
  /** Its name, with its id if another deployment in the scope has the same name. */
  readonly label: string;
  readonly schedule?: Resolved<ScalingSpec>;
  readonly onDemand?: Resolved<OnDemandSpec>;
}

/** An endpoint, with everything that decides its target. */
export interface FleetEndpoint extends Omit<Common, "defaultTarget"> {
  readonly type: "endpoint";
  readonly schedule?: Resolved<RoutingSpec>;
  /** A deployment's key. Null when there is none, and absent when it is not known. */
  readonly defaultTarget?: string | null;
  /** The keys of the deployments that it could route to before the change. */
  readonly formerTargets: readonly string[];
}

export type Subject = FleetDeployment | FleetEndpoint;

export interface Fleet {
  /** By key. */
  readonly deployments: ReadonlyMap<string, FleetDeployment>;
  readonly endpoints: ReadonlyMap<string, FleetEndpoint>;
  /** The resources with no spec. */
  readonly unchecked: readonly Resource[];
  /** When the server told where the traffic is and what is healthy. Default: the start of a report's horizon. */
  readonly seenAt?: number;
  /** The keys of the deployments that have too few replicas only because they are starting, if that is known. */
  readonly starting?: ReadonlySet<string>;
}

/** The two sides of a change. Both have the same deployments and endpoints, and the unchanged resources too. */
export interface Fleets {
  readonly before: Fleet;
  readonly after: Fleet;
}

export function subjectsOf({ endpoints, deployments }: Fleet): Subject[] {
  return [...endpoints.values(), ...deployments.values()];
}

/** The resources on a subject that decide how it behaves. */
export function activeResources(subject: Subject): Resolved[] {
  const specs = subject.type === "endpoint" ? [subject.schedule] : [subject.schedule, subject.onDemand];
  return specs.filter((spec) => spec !== undefined);
}

/** The backends that get the endpoint's traffic whatever its schedule says. Their deployments are keys. */
export function fixedBackendsOf({
  fixedRules = [],
  schedule,
  scope,
}: Pick<FleetEndpoint, "fixedRules" | "schedule" | "scope">): FixedBackend[] {
  const keyOf = (id: string): string => scope.find("deployment", id).key;
  return fixedRules
    .filter(({ chosenBy }) => !schedule || !chosenBy.includes(schedule.rule))
    .flatMap(({ backends }) =>
      backends.map((backend) => ({ ...backend, deployments: backend.deployments.map(keyOf) })),
    );
}

/** Every deployment that the endpoint can route to, once each. */
export function targetsOf(endpoint: FleetEndpoint, { deployments }: Fleet): FleetDeployment[] {
  const { schedule, defaultTarget, override } = endpoint;
  const fixed = fixedBackendsOf(endpoint).flatMap((backend) => backend.deployments);
  const keys = [...targetsIn({ ...schedule, defaultTarget }), ...fixed, override?.target ?? ""];
  return [...new Set(keys)].flatMap((key) => deployments.get(key) ?? []);
}

type Placed = Parent & Pick<Common, "scope" | "isOutside" | "override">;

/** The deployments and endpoints of a fleet. Both sides of a change share one. */
class Parents {
  readonly deployment = new Map<string, Placed>();
  readonly endpoint = new Map<string, Placed>();
  /** The plan's own resources are resolved first, and grouped later. */
  private readonly resolved = new Map<Resource, Resolved>();
  private isOutside = false;

  /** Returns the key. */
  add(scope: Scope, parentKey: ParentKey, reference: string): string {
    const parent = scope.find(parentKey, reference);
    if (this[parentKey].has(parent.key)) return parent.key;
    const { override } = scope.observed(SCHEDULE_OF[parentKey], parent.id) ?? {};
    const target = override?.target && this.add(scope, "deployment", override.target);
    this[parentKey].set(parent.key, {
      ...parent,
      scope,
      isOutside: this.isOutside,
      override: target ? { ...override, target } : override,
    });
    for (const id of [parent.defaultTarget, parent.effectiveTarget]) if (id) this.add(scope, "deployment", id);
    return parent.key;
  }

  resolve(resource: Resource): Resolved | undefined {
    const { kind, scope, parent, spec } = resource;
    if (!spec || !scope || parent === undefined || this.resolved.has(resource)) return this.resolved.get(resource);
    const key = this.add(scope, DEFINITIONS[kind].parentKey, parent);
    const location = { ...spec.location, server: { url: scope.server }, scope: scope.name, parent: key };
    const resolved = { ...mapTargets(spec, (target) => this.add(scope, "deployment", target)), location, resource };
    this.resolved.set(resource, resolved);
    return resolved;
  }

  /** Groups the resources that have a spec by their parent's key. */
  group(resources: readonly Resource[]): Map<string, Resolved[]> {
    return groupBy(
      resources.flatMap((each) => this.resolve(each) ?? []),
      ({ location }) => location.parent,
    );
  }

  /** Adds the endpoints that send traffic to the deployments so far. Whatever is added from here on is outside. */
  addSurroundings(): void {
    this.isOutside = true;
    const named = new Set(this.deployment.keys());
    for (const scope of new Set([...this.deployment.values()].map((each) => each.scope))) {
      for (const endpoint of scope.all("endpoint")) {
        const targets = scope.targetsWithoutSchedule(endpoint.id);
        if (!targets.some((id) => named.has(scope.find("deployment", id).key))) continue;
        this.add(scope, "endpoint", endpoint.id);
        for (const id of targets) this.add(scope, "deployment", id);
      }
    }
  }

  /** The label of each deployment that needs more than its name. */
  labels(): Map<string, string> {
    const nameOf = ({ scope, name }: Placed): string => JSON.stringify([scope.server, scope.name, name]);
    const namesakes = [...groupBy([...this.deployment.values()], nameOf).values()].filter(({ length }) => length > 1);
    return new Map(namesakes.flat().map(({ key, name, id }) => [key, `${name} (${shortId(id)})`]));
  }
}

/** The resource of this kind that applies. A deposed one applies only if no other has taken its place. */
function ofKind<K extends Kind>(
  kind: K,
  resources: readonly Resolved[] = [],
): Resolved<Extract<Spec, { kind: K }>> | undefined {
  const matches = resources.filter((spec): spec is Resolved<Extract<Spec, { kind: K }>> => spec.kind === kind);
  return matches.findLast(({ resource }) => !resource.isDeposed) ?? matches[0];
}

interface Side {
  readonly resources: ReadonlyMap<string, readonly Resolved[]>;
  readonly unchecked: readonly Resource[];
  isUnknown(parent: Placed): boolean;
}

const NONE: readonly never[] = [];

/** `earlier` is the fleet before the change. A count that the code has set stays when its resource is deleted. */
function build(
  parents: Parents,
  labels: ReadonlyMap<string, string>,
  side: Side,
  other?: Side,
  earlier?: Fleet,
): Fleet {
  const common = (parent: Placed) => ({
    resources: side.resources.get(parent.key) ?? NONE,
    otherResources: other?.resources.get(parent.key) ?? NONE,
    isUnknown: side.isUnknown(parent),
  });

  const deployments = [...parents.deployment.values()].map((parent): FleetDeployment => {
    const { key, name } = parent;
    const [resources, was] = [side.resources.get(key), earlier?.deployments.get(key)];
    const [schedule, onDemand] = [ofKind("DeploymentSchedule", resources), ofKind("OnDemandConfig", resources)];
    return {
      ...parent,
      ...common(parent),
      type: "deployment",
      label: labels.get(key) ?? name,
      schedule,
      onDemand,
      replicas: schedule?.replicas ?? onDemand?.replicas ?? was?.replicas ?? parent.replicas,
    };
  });

  const endpoints = [...parents.endpoint.values()].map((parent): FleetEndpoint => {
    const { key, scope, isMissing } = parent;
    const schedule = ofKind("EndpointSchedule", side.resources.get(key));
    const onServer = parent.defaultTarget ? scope.find("deployment", parent.defaultTarget).key : null;
    const was = earlier?.endpoints.get(key);
    const unmanaged = isMissing ? was?.defaultTarget : onServer;
    return {
      ...parent,
      ...common(parent),
      type: "endpoint",
      schedule,
      formerTargets: was && earlier ? targetsOf(was, earlier).map((target) => target.key) : NONE,
      defaultTarget: schedule?.defaultTarget === undefined ? unmanaged : schedule.defaultTarget,
    };
  });

  const byKey = <S extends Subject>(all: S[]): Map<string, S> => new Map(all.map((each) => [each.key, each]));
  return { deployments: byKey(deployments), endpoints: byKey(endpoints), unchecked: side.unchecked };
}

/** Everything in a scope, with the configs that its server holds. */
export function fleetOfScope(scope: Scope, resources: readonly Resource[]): Fleet {
  const parents = new Parents();
  for (const parentKey of ["deployment", "endpoint"] as const) {
    for (const { id } of scope.all(parentKey)) parents.add(scope, parentKey, id);
  }
  const unchecked = resources.filter(({ spec }) => spec === undefined);
  const unknown = new Set(unchecked.map(({ parent }) => parent));
  const side = { resources: parents.group(resources), unchecked, isUnknown: ({ id }: Placed) => unknown.has(id) };
  return build(parents, parents.labels(), side);
}

/** The fleets before and after a change. A partial plan leaves out the unchanged resources. */
export function fleetsOfChange(before: readonly Resource[], after: readonly Resource[], isPartial = false): Fleets {
  const parents = new Parents();
  for (const resource of [...after, ...before]) if (!resource.isUnmanaged) parents.resolve(resource);
  parents.addSurroundings();
  const resolved = { after: parents.group(after), before: parents.group(before) };
  const identity = ({ kind, name, address }: Resource): string => address ?? `${kind} ${name}`;
  const parentKeyOf = ({ kind, scope, parent }: Resource): string | undefined =>
    parent === undefined ? undefined : scope?.find(DEFINITIONS[kind].parentKey, parent).key;

  const sideOf = (own: readonly Resource[], others: readonly Resource[], resources: Side["resources"]): Side => {
    const unchecked = own.filter(({ spec }) => spec === undefined);
    // A resource whose parent is hidden is assumed to stay on the parent that it has on the other side.
    const otherParents = new Map(unchecked.length > 0 ? others.map((each) => [identity(each), parentKeyOf(each)]) : []);
    const unknown = new Set(unchecked.map((each) => parentKeyOf(each) ?? otherParents.get(identity(each))));
    const mayBeLeftOut = ({ key, id, scope }: Placed): boolean =>
      isPartial &&
      !resolved.before.has(key) &&
      !resolved.after.has(key) &&
      !KINDS.some((kind) => scope.observed(kind, id));
    return { resources, unchecked, isUnknown: (parent) => unknown.has(parent.key) || mayBeLeftOut(parent) };
  };
  const sides = { before: sideOf(before, after, resolved.before), after: sideOf(after, before, resolved.after) };
  const labels = parents.labels();
  const earlier = build(parents, labels, sides.before, sides.after);
  return { before: earlier, after: build(parents, labels, sides.after, sides.before, earlier) };
}
