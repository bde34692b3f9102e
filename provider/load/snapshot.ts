import type { Readable } from "node:stream";
import pLimit from "p-limit";
import type { Backend, ExistingAutoscaler, Live } from "../backends/backend.js";
import { Backends } from "../backends/index.js";
import { Failure, hasCode } from "../core/diagnostic.js";
import { byName, quote } from "../core/text.js";
import { isBlank } from "../model/config.js";
import type { Inputs } from "../model/inputs.js";
import { DEFINITIONS, KINDS, type Kind, type ScopeKey } from "../model/kinds.js";
import { readWorkload, serviceInputs, workloadInputs, workloadOfId } from "../model/parent-kinds.js";
import { type Deployment, type Endpoint, type Named, referenceTo, shortId } from "../model/parents.js";
import type { PlatformRules } from "../model/platform.js";
import { PLATFORMS } from "../platforms/index.js";

// The one reader of servers, and what it has read. Every report starts from a snapshot.

/** What a command needs from the program that runs it. Commands never read `process`, so several can run at once. */
export interface Host {
  readonly env: NodeJS.ProcessEnv;
  /** Relative paths start here. */
  readonly cwd: string;
  readonly stdin: Readable;
  /** Tells the user which step is running. */
  progress(text: string): void;
}

/** Enough to keep a backend's requests busy, and few enough that a failure soon stops the rest. */
const CONCURRENT_READS = 48;

/** After one of these errors, the other reads from that server would fail too, and only take time. */
export const SERVER_WIDE = ["not-configured", "unreachable", "timed-out", "untrusted-certificate", "unauthenticated"];

/** Calls `read` for every item, and shows the progress. After one call throws, no more are started. */
export async function readEach<Item, Result>(
  items: readonly Item[],
  { progress }: Pick<Host, "progress">,
  read: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const limit = pLimit(CONCURRENT_READS);
  let done = 0;
  try {
    return await limit.map(items, async (item) => {
      const result = await read(item);
      progress(`Reading schedules: ${++done} of ${items.length}`);
      return result;
    });
  } finally {
    limit.clearQueue();
  }
}

/** Returns a `Failure` instead of throwing it. */
export function orFailure<Value>(work: Promise<Value>): Promise<Value | Failure> {
  return work.catch((error: unknown) => {
    if (error instanceof Failure) return error;
    throw error;
  });
}

/** A config, by its kind and the id of its parent. */
export interface ConfigRef {
  readonly kind: Kind;
  readonly id: string;
}

export const configKey = (kind: Kind, parentId: string): string => `${kind} ${parentId}`;

/** Something that could not be read, in words. */
export interface NotSeen {
  readonly what: string;
  readonly reason: string;
}

/** What a server holds in one workspace or namespace. */
export interface Snapshot {
  readonly platform: PlatformRules;
  readonly scope: Named;
  readonly lists: { readonly deployment: readonly Deployment[]; readonly endpoint: readonly Endpoint[] };
  readonly notSeen: readonly NotSeen[];
  /** Undefined when the config was not read, or its parent is gone. */
  config(kind: Kind, parentId: string): Live<Kind> | undefined;
}

/** Reads one server. It asks for each config once, and its snapshots show every config that it has read. */
export class Reader {
  readonly #reads = new Map<string, Promise<Live<Kind> | undefined>>();
  readonly #configs = new Map<string, Live<Kind> | undefined>();
  #outage: Failure | undefined;

  constructor(readonly backend: Backend) {}

  /** Fails at once if the server has stopped answering. */
  async ask<Answer>(question: (backend: Backend) => Promise<Answer>): Promise<Answer> {
    if (this.#outage) throw this.#outage;
    try {
      return await question(this.backend);
    } catch (error) {
      if (error instanceof Failure && hasCode(error, ...SERVER_WIDE)) this.#outage = error;
      throw error;
    }
  }

  /** Undefined when the parent is gone. */
  read({ kind, id }: ConfigRef): Promise<Live<Kind> | undefined> {
    const key = configKey(kind, id);
    const read =
      this.#reads.get(key) ??
      this.ask(async (backend) => {
        const live = await backend.read(kind, id);
        this.#configs.set(key, live);
        return live;
      });
    this.#reads.set(key, read);
    return read;
  }

  /** The endpoints include those of other scopes that send traffic here. */
  async list(scope: Named): Promise<Snapshot> {
    const { backend } = this;
    const [deployment, own, outside] = await Promise.all([
      backend.deployments(scope.id),
      backend.endpoints(scope.id),
      backend.outsideTraffic?.(scope.id),
    ]);
    return {
      platform: PLATFORMS[backend.platform],
      scope,
      lists: { deployment, endpoint: [...own, ...(outside?.endpoints ?? [])] },
      notSeen: (outside?.unread ?? []).map(({ problem, fix }) => ({
        what: `some routes to ${quote(scope.name)}`,
        reason: `mlsched cannot rule out an outage for their requests. ${problem} ${fix}`,
      })),
      config: (kind, parentId) => this.#configs.get(configKey(kind, parentId)),
    };
  }

  /** Lists a scope in the order of names, and reads its configs. */
  async readAll(scope: Named, host: Host, isWanted: (config: ConfigRef) => boolean = () => true): Promise<Snapshot> {
    host.progress("Listing deployments and endpoints");
    const snapshot = withOnly(await this.list(scope), () => true);
    await readEach(refsIn(snapshot).filter(isWanted), host, (ref) => this.read(ref));
    return snapshot;
  }
}

export const byNameAndId = (a: Named, b: Named): number => byName(a.name, b.name) || byName(a.id, b.id);

/** The snapshot with some of its deployments and endpoints, sorted by name. */
export function withOnly(snapshot: Snapshot, isWanted: (parent: Named) => boolean): Snapshot {
  const some = <Item extends Named>(list: readonly Item[]): Item[] => list.filter(isWanted).sort(byNameAndId);
  const { deployment, endpoint } = snapshot.lists;
  return { ...snapshot, lists: { deployment: some(deployment), endpoint: some(endpoint) } };
}

function refsIn({ lists }: Snapshot): ConfigRef[] {
  return KINDS.flatMap((kind) => lists[DEFINITIONS[kind].parentKey].map(({ id }) => ({ kind, id })));
}

export type LiveConfig = Live<Kind> & { readonly kind: Kind };

export function hasConfig({ exists, config }: Live<Kind>): boolean {
  return exists && !isBlank(config);
}

/** The configs that exist, and the overrides of the parents that have no schedule. */
export function heldIn(snapshot: Snapshot): LiveConfig[] {
  return refsIn(snapshot).flatMap(({ kind, id }) => {
    const live = snapshot.config(kind, id);
    // The last move of a deleted schedule may still wait.
    const isPending = kind === "EndpointSchedule" && live?.trouble;
    return live && (hasConfig(live) || live.override || isPending) ? { ...live, kind } : [];
  });
}

/** The input that names a config's parent. */
export function parentInput(
  { kind, parent }: { kind: Kind; parent: Named & { alias?: string } },
  { lists }: Snapshot,
): Inputs {
  const { parentKey } = DEFINITIONS[kind];
  const workload = (parent.alias ? readWorkload(parent.alias) : undefined) ?? workloadOfId(parent.id);
  if (workload) return workloadInputs(workload);
  return serviceInputs(parent.id) ?? { [parentKey]: referenceTo(parent.id, lists[parentKey]) };
}

/** The flags that name a scope. They mean the same as a resource's inputs. */
export type Where = Pick<Inputs, ScopeKey | "context">;

/** The time for a command on the H2O environment that the variables point at. */
export function timeOnH2o(env: NodeJS.ProcessEnv): Promise<Date> {
  return new Backends({ frontEnd: "cli", given: {}, env }).timeOnH2o();
}

/** Finds a workspace or a namespace on the server that the environment points at. */
export async function openScope(where: Where, { env, progress }: Host): Promise<{ backend: Backend; scope: Named }> {
  const [platform, other] = Object.values(PLATFORMS).filter(({ scopeKey }) => where[scopeKey]?.trim());
  if (!platform || other) {
    const fix = "Give --workspace NAME for H2O MLOps, or --namespace NAME for Kubernetes.";
    throw new Failure("scope", "Missing --workspace or --namespace.", fix);
  }
  progress("Connecting");
  const backend = await new Backends({ frontEnd: "cli", given: {}, env }).for(platform.name, {
    context: where.context,
  });
  return { backend, scope: await backend.scope((where[platform.scopeKey] as string).trim()) };
}

/** Opens each scope and calls `read`. A workspace or a namespace that is named twice counts once. */
export async function readScopes<Read>(
  places: readonly Where[],
  host: Host,
  read: (reader: Reader, scope: Named, where: Where) => Promise<Read>,
): Promise<Read[]> {
  const byScope = new Map<string, Read>();
  for (const where of places.length > 0 ? places : [{}]) {
    const { backend, scope } = await openScope(where, host);
    if (!byScope.has(scope.id)) byScope.set(scope.id, await read(new Reader(backend), scope, where));
  }
  return [...byScope.values()];
}

export function readForSavings(places: readonly Where[], host: Host): Promise<Snapshot[]> {
  return readScopes(places, host, (reader, scope) =>
    reader.readAll(scope, host, ({ kind }) => kind !== "EndpointSchedule"),
  );
}

export interface ImportSnapshot extends Snapshot {
  /** The inputs that name the scope. */
  readonly where: Where;
  readonly autoscalers: readonly ExistingAutoscaler[];
  /** The highest count that the server allows, if it has a limit. */
  readonly maxReplicas?: number;
}

/** The scope's display name, or its id if the name would not lead back to it. */
async function scopeReference(backend: Backend, { id, name }: Named): Promise<string> {
  const found = await backend.scope(name.trim()).catch((error: unknown) => {
    if (hasCode(error, "ambiguous-name", "unknown-scope")) return undefined;
    throw error;
  });
  return found?.id === id && name.trim() !== "default" ? name.trim() : shortId(id);
}

export function readAllForImport(places: readonly Where[], host: Host): Promise<ImportSnapshot[]> {
  return readScopes(places, host, async (reader, scope, { context }) => {
    const { backend } = reader;
    const [snapshot, name, most] = await Promise.all([
      reader.readAll(scope, host),
      scopeReference(backend, scope),
      backend.maxReplicas?.(),
    ]);
    return {
      ...snapshot,
      // Without the context, the code would adopt in whichever cluster is the current one.
      where: { [snapshot.platform.scopeKey]: name, context },
      autoscalers: (await backend.autoscalers?.(scope.id, snapshot.lists.deployment)) ?? [],
      maxReplicas: most && most > 0 ? most : undefined,
    };
  });
}

export async function readForImport(given: Where, host: Host): Promise<ImportSnapshot> {
  return (await readAllForImport([given], host))[0] as ImportSnapshot;
}
