import type { Path } from "../core/diagnostic.js";
import { Failure, formatPath, hasCode, isError } from "../core/diagnostic.js";
import { quote } from "../core/text.js";
import type { Plan, PlannedInputs, PlannedResource } from "../frontends/plan.js";
import type { State } from "../lifecycle/state.js";
import { currentConfig, currentInputs, parseState } from "../lifecycle/state.js";
import type { Fleets, Resource } from "../model/fleet.js";
import { fleetsOfChange } from "../model/fleet.js";
import type { Kind, ParentKey } from "../model/kinds.js";
import { DEFINITIONS } from "../model/kinds.js";
import { scopeIdOf } from "../model/parents.js";
import type { Parsed } from "../model/parse.js";
import { parse, parseStored } from "../model/parse.js";
import type { FactLists, Facts, ScopeOptions } from "../model/scope.js";
import { Scope } from "../model/scope.js";
import { compact, isTree, SECRET, UNKNOWN } from "../model/unknown.js";
import { PLATFORMS } from "../platforms/index.js";
import type { Named } from "./formats/phrases.js";
import type { Server } from "./servers.js";
import { Servers } from "./servers.js";

// Turns a plan into fleets: each resource is parsed, put on its server, and matched with what is in its scope.

/** A resource before or after a change. */
export interface Side {
  readonly parsed: Parsed;
  /** Why `parsed` has no spec. */
  readonly reason?: string;
  /** Absent while the inputs do not say which platform or which context. */
  readonly server?: Server;
  /** Known when a state records it. */
  readonly parentId?: string;
}

/** A resource of a plan, with its inputs parsed and its state read. */
export interface Entry extends Pick<Resource, "kind" | "name" | "address" | "step" | "notes" | "isDeposed"> {
  readonly state?: State;
  readonly before?: Side;
  readonly after?: Side;
  /** The engine forgets `before`, and leaves its config on the server. */
  readonly isRetained?: boolean;
}

const MOST_REASONS = 3;

/** A sentence for each value that is secret or not known. */
function hiddenValues(value: unknown, path: Path = []): string[] {
  if (value === SECRET) return [`${formatPath(path)} is a secret.`];
  if (value === UNKNOWN) return [`${formatPath(path)} is not known yet.`];
  if (!isTree(value)) return [];
  const items = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
  return items.flatMap(([key, item]) => hiddenValues(item, [...path, key]));
}

function parseSide(kind: Kind, { given }: PlannedInputs): Side {
  const parsed = parse(kind, given, PLATFORMS);
  if (parsed.spec) return { parsed };
  const invalid = parsed.diagnostics
    .filter(isError)
    .map(({ path, code }) => `${formatPath(path)} is not valid [${code}].`);
  return { parsed, reason: [...hiddenValues(given), ...invalid].slice(0, MOST_REASONS).join(" ") };
}

function stateIn({ name, stored }: PlannedResource): State | undefined {
  try {
    return stored?.state === undefined ? undefined : parseState(stored.state);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    throw new Failure(error.fault.code, `${quote(name)}: ${error.fault.problem}`, error.fault.fix);
  }
}

/** `env` has the credentials. Without it, no server is contacted. */
export function entriesOf({ resources, providers }: Plan, env?: NodeJS.ProcessEnv): Promise<Entry[]> {
  const servers = new Servers(providers, env);
  const located = resources.map((resource) => {
    const { kind, step, stored, inputs, provider, kubeconfig } = resource;
    const state = stateIn(resource);
    const before = state
      ? { parsed: parseStored(kind, currentInputs(state), PLATFORMS) }
      : stored && parseSide(kind, stored);
    const after = inputs && parseSide(kind, inputs);
    // The engine replaces a resource that moves, so any other resource stays on its server and its parent.
    const stays = step === "same" || step === "update";

    /** Records what the state says at once, and looks the rest up only when all states are recorded. */
    const locate = (side: Side | undefined, written: PlannedInputs | undefined, isStored: boolean) => {
      const { platform, known } = side?.parsed ?? {};
      if (!side || !platform) return async () => side;
      const route = {
        platform,
        provider,
        context: known?.location.server?.context,
        kubeconfigId: written?.kubeconfigId,
      };
      if (state && isStored) {
        const server = servers.record({ ...route, kubeconfig }, state.server);
        return async () => ({ ...side, server, parentId: state.parent.id });
      }
      return async () => ({ ...side, server: known?.location.server && (await servers.at(route)) });
    };
    return {
      resource,
      state,
      before: locate(before, (stays && inputs) || stored, true),
      after: locate(after, inputs, stays),
    };
  });

  return Promise.all(
    located.map(
      async ({ resource: { kind, name, address, step, stored, isRetained, isDeposed }, state, before, after }) => ({
        ...{ kind, name, address, step, isRetained, isDeposed, state },
        before: stored?.isGone ? undefined : await before(),
        after: await after(),
      }),
    ),
  );
}

/** A scope while its facts are being collected. */
interface Collected {
  readonly server: Server;
  scope: Named;
  listed?: FactLists;
  readonly states: { readonly kind: Kind; readonly state: State }[];
}

function rememberedIn(states: Collected["states"]): Pick<ScopeOptions, "remembered" | "appliedIds"> {
  const facts = { deployment: new Map<string, Facts>(), endpoint: new Map<string, Facts>() };
  const appliedIds = new Map<string, string>();
  const add = (parentKey: ParentKey, item: Facts): unknown =>
    facts[parentKey].set(item.id, { ...facts[parentKey].get(item.id), ...compact(item) });
  for (const { kind, state } of states) {
    const { parentKey } = DEFINITIONS[kind];
    add(parentKey, { ...state.parent, defaultTarget: currentConfig(state).defaultTarget });
    for (const target of state.targets ?? []) add("deployment", target);
    appliedIds.set(`${parentKey} ${state.inputs[parentKey]?.trim()}`, state.parent.id);
  }
  return {
    remembered: { deployment: [...facts.deployment.values()], endpoint: [...facts.endpoint.values()] },
    appliedIds,
  };
}

/** Asks the server what is in the scope. Returns a notice if that is not possible. */
async function list(collected: Collected): Promise<string[]> {
  try {
    const backend = await collected.server.backend();
    const scope = await backend.scope(collected.scope.name);
    const [deployment, endpoint] = await Promise.all([backend.deployments(scope.id), backend.endpoints(scope.id)]);
    Object.assign(collected, { scope, listed: { deployment, endpoint } });
    return [];
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    const where = hasCode(error, "not-configured") ? "" : ` in ${quote(collected.scope.name)}`;
    return [`Counts and GPUs${where} come from the last apply, not from the server. ${error.fault.problem}`];
  }
}

/** The scope of each side, however the side spells it. */
async function scopesOf(
  entries: readonly Entry[],
  asksServers: boolean,
): Promise<{ scopeOf(side: Side): Scope | undefined; notices: string[] }> {
  const keyOf = ({ platform, url, label }: Server, scope: string): string =>
    JSON.stringify([platform.name, url, label, scope]);
  const byId = new Map<string, Collected>();
  const bySpelling = new Map<string, Collected>();
  const bySide = new Map<Side, Collected>();
  const sides = entries.flatMap((entry) =>
    [entry.before, entry.after].flatMap((side) => (side ? { entry, side } : [])),
  );

  // The sides with a parent's id come first, because they tell which scope a spelling means.
  for (const { entry, side } of [
    ...sides.filter(({ side }) => side.parentId),
    ...sides.filter(({ side }) => !side.parentId),
  ]) {
    const { server, parentId } = side;
    const name = side.parsed.known.location.scope;
    if (server === undefined || name === undefined) continue;
    const id = parentId
      ? scopeIdOf(parentId)
      : (bySpelling.get(keyOf(server, name))?.scope.id ?? `${server.platform.scopeKey}s/${name}`);
    const collected = byId.get(keyOf(server, id)) ?? { server, scope: { id, name }, states: [] };
    const { kind, state } = entry;
    if (state && state.server === server.url && scopeIdOf(state.parent.id) === id)
      collected.states.push({ kind, state });
    byId.set(keyOf(server, id), collected);
    bySpelling.set(keyOf(server, name), collected);
    bySide.set(side, collected);
  }

  const all = [...byId.values()];
  const notices = asksServers ? (await Promise.all(all.map(list))).flat() : [];
  const servers = [...new Set(all.map(({ server }) => server))];
  const scopes = new Map(
    all.map((collected) => {
      const { server, scope, listed, states } = collected;
      const { platform, label } = server;
      const isOnlyServer = servers.every((other) => other === server || other.platform !== platform);
      const keyPrefix = platform.hasUniqueIds && isOnlyServer ? "" : `${label}/`;
      const shown = label || (isOnlyServer ? undefined : "the default server");
      return [collected, new Scope({ ...scope, platform, server: shown, keyPrefix, listed, ...rememberedIn(states) })];
    }),
  );
  const scopeOf = (side: Side): Scope | undefined => scopes.get(bySide.get(side) as Collected);
  return { scopeOf, notices: [...new Set(notices)] };
}

function resourceOf(entry: Entry, { parsed, reason, parentId }: Side, scope: Scope | undefined): Resource {
  const { kind, name, address, step, notes, isDeposed } = entry;
  const resource = {
    kind,
    name,
    address,
    step,
    notes,
    isDeposed,
    scope,
    parent: parentId ?? parsed.known.location.parent,
  };
  const unreadable = parsed.known.windows?.find(({ times }) => times?.isReadable === false);
  if (unreadable) return { ...resource, reason: `The server's window ${quote(unreadable.name)} cannot be read.` };
  return reason === undefined ? { ...resource, spec: parsed.spec } : { ...resource, reason };
}

export interface PlanFleets extends Fleets {
  /** Some unchanged resources are missing, so findings that involve two resources may be missing too. */
  readonly isPartial?: boolean;
  /** Sentences for the top of the report, such as where the counts came from. */
  readonly notices?: readonly string[];
}

const RETAINED = "The resource is removed from the code, but its config stays on the server.";

/** Without `asksServers`, counts and GPUs are those that the states remember. */
export async function fleetsOfPlan(
  entries: readonly Entry[],
  { asksServers = false, isPartial = false } = {},
): Promise<PlanFleets> {
  const { scopeOf, notices } = await scopesOf(entries, asksServers);
  const resourcesOf = (
    pick: (entry: Entry) => Side | undefined,
    more?: (entry: Entry) => Partial<Resource>,
  ): Resource[] =>
    entries.flatMap((entry) => {
      const side = pick(entry);
      return side ? { ...resourceOf(entry, side, scopeOf(side)), ...more?.(entry) } : [];
    });
  const slotOf = ({ kind, scope, parent = "" }: Resource): string =>
    `${kind} ${scope?.find(DEFINITIONS[kind].parentKey, parent).key}`;

  const declared = resourcesOf(
    ({ after }) => after,
    ({ step, state }) => (step === "update" ? { handEdits: state?.seen?.handEdits } : {}),
  );
  const retained = resourcesOf(
    ({ isRetained, before }) => (isRetained ? before : undefined),
    () => ({ step: "same", notes: [RETAINED] }),
  );
  const taken = new Set(retained.length > 0 ? declared.map(slotOf) : []);
  const after = [...declared, ...retained.filter((resource) => !taken.has(slotOf(resource)))];
  return {
    ...fleetsOfChange(
      resourcesOf(({ before }) => before),
      after,
      isPartial,
    ),
    isPartial,
    notices,
  };
}
