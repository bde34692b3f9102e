import { isDeepStrictEqual } from "node:util";
import type { Backend } from "../backends/backend.js";
import { Backends } from "../backends/index.js";
import { type Connection, SETTINGS, type SettingName } from "../backends/settings.js";
import { Failure, formatPath, isError, type Path, pathIn, type Terms, TYPESCRIPT_TERMS } from "../core/diagnostic.js";
import { printable, quote } from "../core/text.js";
import {
  type Plan,
  type PlannedInputs,
  type PlannedProvider,
  type PlannedResource,
  SERVER_SETTINGS,
} from "../frontends/plan.js";
import { currentInputs, parseState, type State } from "../lifecycle/state.js";
import type { Kind } from "../model/kinds.js";
import { type Parsed, parse, parseStored } from "../model/parse.js";
import type { PlatformRules } from "../model/platform.js";
import { isTree, SECRET, UNKNOWN } from "../model/unknown.js";
import { PLATFORMS } from "../platforms/index.js";
import { Reader } from "./snapshot.js";

// Works out which server each resource of a plan is on, and connects to it.

/** How a resource's code chooses its server. */
interface ServerChoice {
  readonly platform: PlatformRules;
  /** Absent when the plan does not say which provider block. */
  readonly provider?: PlannedProvider;
  /** The resource's own. */
  readonly context?: string;
  readonly kubeconfigId?: string;
  /** The resource's kubeconfig itself, if the engine could be asked for it. */
  readonly kubeconfig?: string;
}

/** The provider's settings that decide this resource's server. The resource's own inputs replace them. */
function settingsThatApply({ platform, provider, context, kubeconfigId }: ServerChoice): SettingName[] {
  if (kubeconfigId !== undefined) return [];
  return SERVER_SETTINGS.filter((name) => provider?.serverSettings[name] !== undefined)
    .filter((name) => SETTINGS[name].platform === platform.name)
    .filter((name) => name !== "context" || context === undefined);
}

/** Equal for two choices that certainly lead to the same server. */
function keyOf(choice: ServerChoice): string {
  const { platform, provider, kubeconfigId, context } = choice;
  const inherited = Object.fromEntries(settingsThatApply(choice).map((name) => [name, provider?.serverSettings[name]]));
  const isUnknown = provider === undefined && kubeconfigId === undefined;
  const { environment, kubeconfig = kubeconfigId } = inherited;
  return JSON.stringify([platform.name, isUnknown, environment, kubeconfig, inherited.context ?? context]);
}

function labelOf(choice: ServerChoice): string {
  const { provider, kubeconfigId, context } = choice;
  const alias = settingsThatApply(choice).length > 0 && provider?.alias;
  return [alias, kubeconfigId !== undefined && `kubeconfig ${kubeconfigId}`.trim(), context].filter(Boolean).join(", ");
}

/** One H2O server or one cluster. */
export interface Server {
  readonly platform: PlatformRules;
  /** Absent when neither a state nor the plan gives it, and it could not be reached. */
  readonly url?: string;
  /** The URL if that is known, and otherwise how the code chooses the server. Empty for the default choice. */
  readonly label: string;
  /** Throws a `Failure` when it cannot be reached. */
  reader(): Promise<Reader>;
}

/** The servers of one plan. Call `record` for every stored resource before you call `serverFor`. */
class Servers {
  /** The URLs that the states record for each choice. */
  readonly #recorded = new Map<string, Set<string>>();
  readonly #byUrl = new Map<string, Server & { readonly choices: Map<string, ServerChoice> }>();
  readonly #byChoice = new Map<string, Promise<Server>>();
  readonly #backends = new Map<string, Backends>();

  /** With no `env`, no server is contacted. */
  constructor(
    private readonly providers: readonly PlannedProvider[],
    private readonly env: NodeJS.ProcessEnv | undefined,
  ) {}

  /** The server at `url`. `choice` is known to lead to it. */
  record(choice: ServerChoice, url: string): Server {
    const key = keyOf(choice);
    this.#recorded.set(key, (this.#recorded.get(key) ?? new Set<string>()).add(url));
    const { platform, provider, kubeconfig } = choice;
    let reader: Promise<Reader> | undefined;
    const server = this.#byUrl.get(`${platform.name} ${url}`) ?? {
      platform,
      url,
      label: url,
      choices: new Map<string, ServerChoice>(),
      reader: (): Promise<Reader> => {
        reader ??= this.#reach(url, [...server.choices.values()]).then((backend) => new Reader(backend));
        return reader;
      },
    };
    this.#byUrl.set(`${platform.name} ${url}`, server);
    server.choices.set(`${key} ${provider?.alias} ${kubeconfig !== undefined}`, choice);
    return server;
  }

  serverFor(choice: ServerChoice): Promise<Server> {
    const server = this.#byChoice.get(keyOf(choice)) ?? this.#identify(choice);
    this.#byChoice.set(keyOf(choice), server);
    return server;
  }

  async #identify(choice: ServerChoice): Promise<Server> {
    const { platform, provider, kubeconfigId, kubeconfig } = choice;
    const [url, other] = this.#recorded.get(keyOf(choice)) ?? [];
    if (url !== undefined && other === undefined) return this.record(choice, url);

    const unusable = settingsThatApply(choice).filter((name) => provider?.settings[name] === undefined);
    if (unusable.includes("environment") && provider?.url) return this.record(choice, provider.url);
    // With only one provider, the shell is assumed to point at the same server as its settings do.
    const isHidden =
      provider === undefined || unusable.some((name) => this.providers.length > 1 || provider.pending?.includes(name));
    try {
      if (kubeconfigId === undefined ? isHidden : kubeconfig === undefined) {
        const problem = "The plan does not show which server this resource is on.";
        throw new Failure("not-configured", problem, "Apply it once, so that its state records the server.");
      }
      return this.record(choice, await (await this.#connect(choice)).server());
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      return { platform, label: labelOf(choice), reader: () => Promise.reject(error) };
    }
  }

  #backendsOf(given: Connection["given"] = {}): Backends {
    if (this.env === undefined) {
      throw new Failure("not-configured", "mlsched did not contact a server.", "Run without --offline.");
    }
    const key = JSON.stringify(given);
    const backends = this.#backends.get(key) ?? new Backends({ frontEnd: "cli", given, env: this.env });
    this.#backends.set(key, backends);
    return backends;
  }

  /** A provider's own token goes only to `url`, the server of its resources. The user's token never goes there. */
  #connect({ platform, provider, kubeconfig, context }: ServerChoice, url?: string): Promise<Backend> {
    const token = provider?.ownToken?.trim();
    const own = url !== undefined && token && { token, environment: url };
    return this.#backendsOf({ ...provider?.settings, ...own }).for(platform.name, { kubeconfig, context });
  }

  /** Tries the choices of the server's resources, and then the user's own settings. */
  async #reach(url: string, choices: readonly ServerChoice[]): Promise<Backend> {
    const [first] = choices as [ServerChoice];
    const platform = first.platform.name;
    const defaults = this.#backendsOf((first.provider ?? this.providers[0])?.settings);
    const attempts = [...choices.map((choice) => () => this.#connect(choice, url)), () => defaults.find(platform, url)];
    let failure: Failure | undefined;
    for (const attempt of attempts) {
      try {
        const backend = await attempt();
        if (backend === undefined) continue;
        if (await backend.isServer(url)) return backend;
        throw new Failure(
          "wrong-server",
          `The stack is on ${printable(url)}, but this run points at ${printable(await backend.server())}.`,
          `Set ${defaults.whereToSetServer(platform)} to reach the stack's server.`,
        );
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        failure ??= error;
      }
    }
    throw failure;
  }
}

/** The server of a resource that does not choose one. */
export function defaultServer(
  { providers }: Pick<Plan, "providers">,
  platform: PlatformRules,
  env?: NodeJS.ProcessEnv,
): Promise<Server> {
  return new Servers(providers, env).serverFor({ platform, provider: providers.find(({ alias }) => !alias) });
}

// Parses each resource of a plan, reads its state, and puts it on its server.

/** A resource before or after a change. */
export interface Side {
  readonly kind: Kind;
  readonly parsed: Parsed;
  /** Why `parsed` has no spec. */
  readonly reason?: string;
  /** The resource's state. It is the same on both sides. */
  readonly state?: State;
  /** Absent while the inputs do not say which platform or which context. */
  readonly server?: Server;
  /** Known when a state records it. */
  readonly parentId?: string;
}

/** A resource of a plan, with its inputs parsed and its state read. */
export interface Entry<S extends Side = Side>
  extends Omit<PlannedResource, "stored" | "inputs" | "provider" | "kubeconfig"> {
  readonly state?: State;
  readonly before?: S;
  readonly after?: S;
}

export function sidesIn<S extends Side>(entries: readonly Pick<Entry<S>, "before" | "after">[]): S[] {
  return entries.flatMap(({ before, after }) => [before, after].filter((side) => side !== undefined));
}

const MOST_REASONS = 3;

/** A sentence for each value that is secret or not known. */
function hiddenValues(value: unknown, terms: Terms, path: Path = []): string[] {
  if (value === SECRET) return [`${formatPath(pathIn(terms, path))} is a secret.`];
  if (value === UNKNOWN) return [`${formatPath(pathIn(terms, path))} is not known yet.`];
  if (!isTree(value)) return [];
  const items = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
  return items.flatMap(([key, item]) => hiddenValues(item, terms, [...path, key]));
}

function parseSide(kind: Kind, { given }: PlannedInputs, terms: Terms): Pick<Side, "parsed" | "reason"> {
  const parsed = parse(kind, given, PLATFORMS);
  if (parsed.spec) return { parsed };
  const invalid = parsed.diagnostics
    .filter(isError)
    .map(({ path, code }) => `${formatPath(pathIn(terms, path))} is not valid [${code}].`);
  return { parsed, reason: [...hiddenValues(given, terms), ...invalid].slice(0, MOST_REASONS).join(" ") };
}

/** Unchanged inputs are parsed once. Two sides that share a parse are also quick to compare. */
function parseApplied(kind: Kind, state: State, code: Parsed | undefined): Pick<Side, "parsed"> {
  const inputs = currentInputs(state);
  return { parsed: code?.spec && isDeepStrictEqual(code.inputs, inputs) ? code : parseStored(kind, inputs, PLATFORMS) };
}

function stateIn({ name, stored }: PlannedResource): State | undefined {
  try {
    return stored?.state === undefined ? undefined : parseState(stored.state);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    throw new Failure(error.fault.code, `${quote(name)}: ${error.fault.problem}`, error.fault.fix);
  }
}

/** `isAsStored` says that the side is where its state says. */
function choiceOf(
  { stored, provider, kubeconfig }: PlannedResource,
  { platform, known }: Parsed,
  { kubeconfigId }: PlannedInputs,
  isAsStored: boolean,
): ServerChoice | undefined {
  const { server } = known.location;
  const asStored = isAsStored && { provider: stored?.provider ?? provider, kubeconfig };
  return platform && server && { platform, provider, context: server.context, kubeconfigId, ...asStored };
}

/** `env` has the credentials. Without it, no server is contacted. */
export async function entriesOf(
  { resources, providers, engine }: Pick<Plan, "resources" | "providers"> & Partial<Pick<Plan, "engine">>,
  env?: NodeJS.ProcessEnv,
): Promise<Entry[]> {
  const servers = new Servers(providers, env);
  // Record every state's server first. New resources can then use those servers.
  const pending = resources.map((resource) => {
    const { stored, inputs, provider: _, kubeconfig: __, ...about } = resource;
    const { kind, step, terms = engine?.terms ?? TYPESCRIPT_TERMS } = about;
    const state = stateIn(resource);
    const sideOf = (side: Pick<Side, "parsed" | "reason">, given: PlannedInputs, isAsStored: boolean) => {
      const choice = choiceOf(resource, side.parsed, given, isAsStored);
      const recorded = isAsStored ? state : undefined;
      const known = recorded && choice && servers.record(choice, recorded.server);
      return async (): Promise<Side> => {
        const server = known ?? (choice && (await servers.serverFor(choice)));
        return { ...side, kind, state, server, parentId: recorded?.parent.id };
      };
    };
    // The engine replaces a resource that moves, so any other resource stays on its server and its parent.
    const stays = step === "same" || step === "update";
    const code = inputs && parseSide(kind, inputs, terms);
    const old = state ? parseApplied(kind, state, code?.parsed) : stored && parseSide(kind, stored, terms);
    const before = old && stored && sideOf(old, (stays && inputs) || stored, true);
    const after = code && sideOf(code, inputs, stays);
    return async (): Promise<Entry> => ({
      ...about,
      state,
      before: stored?.isGone ? undefined : await before?.(),
      after: await after?.(),
    });
  });
  return Promise.all(pending.map((finish) => finish()));
}
