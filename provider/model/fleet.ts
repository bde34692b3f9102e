import { groupBy } from "../core/groups.js";
import { DEFINITIONS, type Kind, type ParentKey } from "./kinds.js";
import { shortId } from "./parents.js";
import type { Parent, Scope } from "./scope.js";
import { mapTargets, type OnDemandSpec, type RoutingSpec, type ScalingSpec, type Spec, targetsIn } from "./spec.js";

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
  /** The old half of a replacement that did not finish. It only waits to be deleted. */
  readonly isDeposed?: boolean;
}

export type Step = "same" | "create" | "update" | "replace" | "delete";

/** A spec whose parent and targets are the keys of the fleet's deployments and endpoints. */
export type Resolved<S extends Spec = Spec> = S & { readonly resource: Resource };

interface Common extends Parent {
  readonly scope: Scope;
  /** Every resource on it that has a spec. */
  readonly resources: readonly Resolved[];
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
  /** An endpoint that is not in the fleet has it as its default target. */
  readonly hasOtherTraffic: boolean;
}

/** An endpoint, with everything that decides its target. */
export interface FleetEndpoint extends Omit<Common, "defaultTarget"> {
  readonly type: "endpoint";
  readonly schedule?: Resolved<RoutingSpec>;
  /** Its schedule on the other side of a change. */
  readonly otherSchedule?: Resolved<RoutingSpec>;
  /** A deployment's key. Null when there is none, and absent when it is not known. */
  readonly defaultTarget?: string | null;
}

export type Subject = FleetDeployment | FleetEndpoint;

export interface Fleet {
  /** By key. */
  readonly deployments: ReadonlyMap<string, FleetDeployment>;
  readonly endpoints: ReadonlyMap<string, FleetEndpoint>;
  /** The resources with no spec. */
  readonly unchecked: readonly Resource[];
}

/** The two sides of a change. Both have the same deployments and endpoints, and the unchanged resources too. */
export interface Fleets {
  readonly before: Fleet;
  readonly after: Fleet;
}

/** The resources on a subject that decide how it behaves. */
export function activeResources(subject: Subject): Resolved[] {
  const specs = subject.type === "endpoint" ? [subject.schedule] : [subject.schedule, subject.onDemand];
  return specs.filter((spec) => spec !== undefined);
}

/** Every deployment that the endpoint can route to, once each. */
export function targetsOf({ schedule, defaultTarget }: FleetEndpoint, { deployments }: Fleet): FleetDeployment[] {
  return targetsIn({ ...schedule, defaultTarget }).flatMap((key) => deployments.get(key) ?? []);
}

type Placed = Parent & { readonly scope: Scope };

/** The deployments and endpoints that the resources name. Both sides of a change share one. */
class Parents {
  readonly deployment = new Map<string, Placed>();
  readonly endpoint = new Map<string, Placed>();

  /** Returns the key. */
  add(scope: Scope, parentKey: ParentKey, reference: string): string {
    const parent = scope.find(parentKey, reference);
    if (this[parentKey].has(parent.key)) return parent.key;
    this[parentKey].set(parent.key, { ...parent, scope });
    if (parent.defaultTarget) this.add(scope, "deployment", parent.defaultTarget);
    return parent.key;
  }

  /** Groups the resources that have a spec by their parent's key. */
  resolve(resources: readonly Resource[]): Map<string, Resolved[]> {
    const resolved = resources.flatMap((resource) => {
      const { kind, scope, parent, spec } = resource;
      if (!spec || !scope || parent === undefined) return [];
      const key = this.add(scope, DEFINITIONS[kind].parentKey, parent);
      const location = { ...spec.location, server: { url: scope.server }, scope: scope.name, parent: key };
      return { ...mapTargets(spec, (target) => this.add(scope, "deployment", target)), location, resource };
    });
    return groupBy(resolved, ({ location }) => location.parent);
  }

  /** The keys of the deployments that are the default target of an endpoint outside the fleet. */
  withOtherTraffic(): Set<string> {
    const scopes = new Set([...this.deployment.values()].map(({ scope }) => scope));
    const targets = [...scopes].flatMap((scope) =>
      scope
        .all("endpoint")
        .flatMap(({ key, defaultTarget }) =>
          defaultTarget && !this.endpoint.has(key) ? scope.find("deployment", defaultTarget).key : [],
        ),
    );
    return new Set(targets);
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
  isUnknown(key: string): boolean;
}

/** `earlier` is the fleet before the change. A count that the code has set stays when its resource is deleted. */
function build(parents: Parents, side: Side, other?: Side, earlier?: Fleet): Fleet {
  const withOtherTraffic = parents.withOtherTraffic();
  const nameOf = ({ scope, name }: Placed): string => JSON.stringify([scope.server, scope.name, name]);
  const namesakes = groupBy([...parents.deployment.values()], nameOf);
  const common = ({ key }: Placed) => ({ resources: side.resources.get(key) ?? [], isUnknown: side.isUnknown(key) });

  const deployments = [...parents.deployment.values()].map((parent): FleetDeployment => {
    const { key, id, name } = parent;
    const [resources, was] = [side.resources.get(key), earlier?.deployments.get(key)];
    const [schedule, onDemand] = [ofKind("DeploymentSchedule", resources), ofKind("OnDemandConfig", resources)];
    return {
      ...parent,
      ...common(parent),
      type: "deployment",
      label: namesakes.get(nameOf(parent))?.length === 1 ? name : `${name} (${shortId(id)})`,
      schedule,
      onDemand,
      replicas: schedule?.replicas ?? onDemand?.replicas ?? was?.replicas ?? parent.replicas,
      hasOtherTraffic: withOtherTraffic.has(key),
    };
  });

  const endpoints = [...parents.endpoint.values()].map((parent): FleetEndpoint => {
    const { key, scope, isMissing } = parent;
    const schedule = ofKind("EndpointSchedule", side.resources.get(key));
    const onServer = parent.defaultTarget ? scope.find("deployment", parent.defaultTarget).key : null;
    const unmanaged = isMissing ? earlier?.endpoints.get(key)?.defaultTarget : onServer;
    return {
      ...parent,
      ...common(parent),
      type: "endpoint",
      schedule,
      otherSchedule: ofKind("EndpointSchedule", other?.resources.get(key)),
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
  return build(parents, { resources: parents.resolve(resources), unchecked: [], isUnknown: () => false });
}

/** The fleets before and after a change. A partial plan leaves out the unchanged resources. */
export function fleetsOfChange(before: readonly Resource[], after: readonly Resource[], isPartial = false): Fleets {
  const parents = new Parents();
  const resolved = { after: parents.resolve(after), before: parents.resolve(before) };
  const identity = ({ kind, name, address }: Resource): string => address ?? `${kind} ${name}`;
  const parentKeyOf = ({ kind, scope, parent }: Resource): string | undefined =>
    parent === undefined ? undefined : scope?.find(DEFINITIONS[kind].parentKey, parent).key;

  const sideOf = (own: readonly Resource[], others: readonly Resource[], resources: Side["resources"]): Side => {
    const unchecked = own.filter(({ spec }) => spec === undefined);
    // A resource whose parent is hidden is assumed to stay on the parent that it has on the other side.
    const otherParents = new Map(unchecked.length > 0 ? others.map((each) => [identity(each), parentKeyOf(each)]) : []);
    const unknown = new Set(unchecked.map((each) => parentKeyOf(each) ?? otherParents.get(identity(each))));
    const mayBeLeftOut = (key: string): boolean => isPartial && !resolved.before.has(key) && !resolved.after.has(key);
    return { resources, unchecked, isUnknown: (key) => unknown.has(key) || mayBeLeftOut(key) };
  };
  const sides = { before: sideOf(before, after, resolved.before), after: sideOf(after, before, resolved.after) };
  const earlier = build(parents, sides.before, sides.after);
  return { before: earlier, after: build(parents, sides.after, sides.before, earlier) };
}
