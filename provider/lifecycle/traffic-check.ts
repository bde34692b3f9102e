import type { Backend, Live } from "../backends/backend.js";
import { minuteOn } from "../backends/clock.js";
import { FRESH } from "../backends/run-cache.js";
import { hasCode, type Message } from "../core/diagnostic.js";
import { quote, shortList } from "../core/text.js";
import type { Minute, Span } from "../core/time.js";
import type { Config } from "../model/config.js";
import type { Level } from "../model/fleet/behaviour.js";
import { levelsOnServer, type ScalingConfigs, windowTargetsOnServer } from "../model/fleet/behaviour.js";
import type { Observed } from "../model/fleet/scope.js";
import type { Kind } from "../model/kinds.js";
import { type Deployment, type Endpoint, matching, scopeIdOf } from "../model/parents.js";
import type { PlatformRules } from "../model/platform.js";
import { UNKNOWN } from "../model/unknown.js";
import { PLATFORMS } from "../platforms/index.js";
import { MustWait, type Obstacle, obstacleIn } from "./waiting.js";

// Finds the two writes that would make requests fail at once: one that stops a deployment which has traffic, and one
// that sends traffic to a default target which is not ready. Most writes are neither, and cost no request here.

type ScalingKind = keyof ScalingConfigs;

/** `inputs` may not have been checked yet. A list that is not known yet counts as one that accepts. */
export function acceptsOutage({ acceptFindings }: { readonly acceptFindings?: unknown }): boolean {
  return [acceptFindings].flat().some((code) => code === "routes-to-zero" || code === UNKNOWN);
}

const recentLists = new WeakMap<Backend, Map<string, { list: Promise<unknown>; until: number }>>();

/** A large apply asks for the same list many times. A list is used again only for as long as it took to fetch. */
function recent<List>(backend: Backend, key: string, fetch: () => Promise<List>): Promise<List> {
  const lists = recentLists.get(backend) ?? new Map();
  recentLists.set(backend, lists);
  const known = lists.get(key);
  if (known && performance.now() < known.until) return known.list;
  const start = performance.now();
  const entry = { list: fetch(), until: Number.POSITIVE_INFINITY };
  lists.set(key, entry);
  entry.list.then(
    () => lists.set(key, { ...entry, until: 2 * performance.now() - start }),
    () => lists.delete(key),
  );
  return entry.list;
}

/** One workspace or namespace, as it is now. */
class Present {
  readonly platform: PlatformRules;

  constructor(
    readonly backend: Backend,
    private readonly scopeId: string,
    private readonly now: Minute,
  ) {
    this.platform = PLATFORMS[backend.platform];
  }

  /** This minute, and the next `minutes`. */
  span(minutes = 0): Span {
    return { from: this.now, to: this.now + 1 + Math.floor(minutes) };
  }

  endpoints(): Promise<readonly Endpoint[]> {
    return recent(this.backend, `endpoints ${this.scopeId}`, () =>
      this.backend.endpoints(this.scopeId, FRESH).catch((error: unknown) => {
        // A cluster without Gateway API has no routes.
        if (hasCode(error, "not-installed", "too-old")) return [];
        throw error;
      }),
    );
  }

  async deployment(id: string | undefined): Promise<Deployment | undefined> {
    if (id === undefined) return undefined;
    const { backend, scopeId } = this;
    return matching(id, await recent(backend, `deployments ${scopeId}`, () => backend.deployments(scopeId, FRESH)))[0];
  }

  levels(deployment: Deployment, configs: ScalingConfigs, minutes = 0): Level[] {
    return levelsOnServer(this.platform, deployment, configs, this.span(minutes)).map(({ value }) => value);
  }

  isAtZero(deployment: Deployment, configs: ScalingConfigs): boolean {
    return this.levels(deployment, configs)[0]?.most === 0;
  }

  async configsOf({ id }: Deployment): Promise<ScalingConfigs> {
    const [DeploymentSchedule, OnDemandConfig] = await Promise.all([
      this.backend.read("DeploymentSchedule", id),
      this.backend.read("OnDemandConfig", id),
    ]);
    return { DeploymentSchedule, OnDemandConfig };
  }

  /** Whether a request to it gets an answer. A deployment that sleeps on demand wakes for the request. */
  async answers(deployment: Deployment): Promise<boolean> {
    if (deployment.healthy) return true;
    const configs = await this.configsOf(deployment);
    return configs.OnDemandConfig?.config.enabled === true && !this.isAtZero(deployment, configs);
  }

  /** Whether it is healthy, or its configs give it a replica within `minutes`. */
  async mayBecomeHealthy(deployment: Deployment, minutes: number): Promise<boolean> {
    if (deployment.healthy) return true;
    return this.levels(deployment, await this.configsOf(deployment), minutes).some(({ least }) => least !== 0);
  }
}

const MOST_NAMES = 5;

function orAccept(fix: string): Message {
  return ({ code }) =>
    `${fix} If requests may fail, write ${code({ acceptFindings: ["routes-to-zero"] })} on this resource. Apply that before you delete the resource or point it elsewhere.`;
}

/** Whether the requests of this endpoint would fail without the deployment. */
async function needs(present: Present, endpoint: Endpoint, { id }: Deployment): Promise<boolean> {
  if ((endpoint.effectiveTarget ?? endpoint.defaultTarget) === id) return true;
  for (const { deployments } of (endpoint.fixedRules ?? []).flatMap(({ backends }) => backends)) {
    if (!deployments.includes(id)) continue;
    const others = await Promise.all(deployments.filter((each) => each !== id).map((each) => present.deployment(each)));
    if (!others.some((other) => other?.healthy)) return true;
  }
  return false;
}

/** What the endpoint's own schedule does about its traffic on `holder`, within `minutes`. */
async function outlook(
  present: Present,
  endpoint: Endpoint,
  holder: Deployment,
  minutes: number,
): Promise<{ next?: Deployment; whyStuck?: string }> {
  const routing = await present.backend.read("EndpointSchedule", endpoint.id);
  let whyStuck = `Nothing is going to move the traffic of ${quote(endpoint.name)}.`;
  for (const { value: windowTarget } of routing ? windowTargetsOnServer(routing, present.span(minutes)) : []) {
    const next = await present.deployment(windowTarget ?? endpoint.defaultTarget);
    if (next === undefined || next.id === holder.id) continue;
    const isChecked = windowTarget !== undefined || present.platform.checksDefaultTarget;
    if (!isChecked || (await present.mayBecomeHealthy(next, minutes))) return { next };
    whyStuck = `The traffic of ${quote(endpoint.name)} waits for ${quote(next.name)}, and nothing is going to start that deployment.`;
  }
  return { whyStuck };
}

async function hasTraffic(
  present: Present,
  deployment: Deployment,
  endpoints: readonly Endpoint[],
  minutes: number,
): Promise<Obstacle> {
  const outlooks = await Promise.all(endpoints.map((each) => outlook(present, each, deployment, minutes)));
  const list = (names: readonly string[]): string => shortList([...new Set(names)].map(quote), MOST_NAMES);
  const senders = `${endpoints.length > 1 ? "endpoints" : "endpoint"} ${list(endpoints.map(({ name }) => name))}`;
  const nexts = outlooks.flatMap(({ next }) => next?.name ?? []);
  const name = quote(deployment.name);
  return {
    code: "has-traffic",
    problem: `This would take ${name} to 0 replicas while it has the traffic of ${senders}, so ${name} stays as it is.`,
    awaited: `the traffic of ${senders} to ${nexts.length > 0 ? `move from ${name} to ${list(nexts)}` : `leave ${name}`}`,
    whyStuck: outlooks.find(({ whyStuck }) => whyStuck)?.whyStuck,
    fix: orAccept("Route the traffic to a healthy deployment, and apply again."),
  };
}

async function checkStop(present: Present, kind: ScalingKind, current: Live<Kind>, after: Observed): Promise<void> {
  const deployment = current.parent as Deployment;
  // On-demand never lowers a count. So its config can stop a deployment only when it ends, or sets a count of zero.
  const mayStop =
    kind === "DeploymentSchedule"
      ? present.isAtZero(deployment, { DeploymentSchedule: after })
      : after.config.replicas === 0 || (current.config.enabled && !after.config.enabled);
  if (!mayStop || deployment.paused) return;

  const senders: Endpoint[] = [];
  for (const each of await present.endpoints()) if (await needs(present, each, deployment)) senders.push(each);
  if (senders.length === 0) return;

  const otherKind = kind === "DeploymentSchedule" ? "OnDemandConfig" : "DeploymentSchedule";
  const other = { [otherKind]: await present.backend.read(otherKind, deployment.id) };
  // A hand edit in a cluster can keep a deployment running against its config.
  const runsByEdit = Boolean(current.handEdits?.length && deployment.runningReplicas);
  const runs = runsByEdit || !present.isAtZero(deployment, { ...other, [kind]: current });
  if (!runs || !present.isAtZero(deployment, { ...other, [kind]: after })) return;
  throw new MustWait((minutes) => hasTraffic(present, deployment, senders, minutes));
}

async function checkMoveToDefault(present: Present, current: Live<Kind>, after: Observed): Promise<void> {
  const { defaultTarget } = after.config;
  const usesDefault = (routing: Observed): boolean =>
    windowTargetsOnServer(routing, present.span())[0]?.value === undefined;
  if (present.platform.checksDefaultTarget || defaultTarget === undefined || !usesDefault(after)) return;
  if (usesDefault(current) && (current.parent as Endpoint).defaultTarget === defaultTarget) return;

  const target = await present.deployment(defaultTarget);
  if (target === undefined || (await present.answers(target))) return;
  const [endpoint] = matching(current.parent.id, await present.endpoints());
  const holder = await present.deployment(endpoint?.effectiveTarget ?? endpoint?.defaultTarget);
  // If requests fail already, waiting saves none.
  if (holder === undefined || !(await present.answers(holder))) return;

  const [name, from] = [quote(target.name), quote(current.parent.name)];
  throw new MustWait(async (minutes) => ({
    code: "target-not-ready",
    problem: `This would send the traffic of endpoint ${from} to its default target ${name}, which is not healthy, so the traffic stays on ${quote(holder.name)}.`,
    awaited: `${name} to be healthy, before it gets the traffic of endpoint ${from}`,
    whyStuck: (await present.mayBecomeHealthy(target, minutes)) ? undefined : `Nothing is going to start ${name}.`,
    fix: orAccept(`Get ${name} running, and apply again.`),
  }));
}

/** Call it just before a write, or with no `desired` before a delete. Throws `MustWait` if requests would then fail. */
export async function checkTraffic(
  backend: Backend,
  kind: Kind,
  { current, desired }: { readonly current: Live<Kind>; readonly desired?: Config },
  inputs: { readonly acceptFindings?: unknown },
): Promise<void> {
  if (acceptsOutage(inputs) || (desired === undefined && !current.exists)) return;
  // A delete leaves the override, an endpoint's default target, and a cluster's configured count.
  const { defaultTarget }: Config = current.config;
  const config = desired ?? { enabled: false, windows: [], defaultTarget };
  await checkChange(backend, kind, current, { exists: true, config, override: current.override });
}

/** Why requests would fail at once if the override were cleared now. */
export async function obstacleToClear(
  backend: Backend,
  kind: Kind,
  current: Live<Kind>,
): Promise<Obstacle | undefined> {
  const { exists, config }: Observed = current;
  if (config.acceptsZero) return undefined;
  const { defaultTarget } = current.parent as Endpoint;
  return obstacleIn(() => checkChange(backend, kind, current, { exists, config: { defaultTarget, ...config } }));
}

async function checkChange(backend: Backend, kind: Kind, current: Live<Kind>, after: Observed): Promise<void> {
  const present = new Present(backend, scopeIdOf(current.parent.id), await minuteOn(backend));
  await (kind === "EndpointSchedule"
    ? checkMoveToDefault(present, current, after)
    : checkStop(present, kind, current, after));
}
