import { Failure, hasCode } from "../core/diagnostic.js";
import { groupBy } from "../core/groups.js";
import { LIMITS } from "../core/limits.js";
import { quote } from "../core/text.js";
import { currentConfig, type State } from "../lifecycle/state.js";
import { type Fleets, fleetsOfChange, type Resource } from "../model/fleet.js";
import { DEFINITIONS, type Kind, type ParentKey } from "../model/kinds.js";
import { scopeIdOf } from "../model/parents.js";
import { type FactLists, type Facts, Scope, type ScopeOptions } from "../model/scope.js";
import type { PartialWindow } from "../model/spec.js";
import { compact } from "../model/unknown.js";
import type { Named } from "./formats/phrases.js";
import type { Entry, Side } from "./plan-entries.js";
import type { NotChecked } from "./review-json.js";
import type { Server } from "./servers.js";

// Turns the entries of a plan into fleets, with what the states and the servers say about each scope.

const DEFAULT_SERVER = "the default server";

/** A scope while its facts are being facts. */
interface ScopeFacts {
  readonly server: Server;
  scope: Named;
  listed?: FactLists;
  readonly states: { readonly kind: Kind; readonly state: State }[];
}

function rememberedIn(states: ScopeFacts["states"]): Pick<ScopeOptions, "remembered" | "appliedIds"> {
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
async function list(facts: ScopeFacts): Promise<string[]> {
  try {
    const backend = await facts.server.backend();
    const scope = await backend.scope(facts.scope.name);
    const [deployment, endpoint] = await Promise.all([backend.deployments(scope.id), backend.endpoints(scope.id)]);
    Object.assign(facts, { scope, listed: { deployment, endpoint } });
    return [];
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    const where = hasCode(error, "not-configured") ? "" : ` in ${quote(facts.scope.name)}`;
    return [`Counts and GPUs${where} come from the last apply, not from the server. ${error.fault.problem}`];
  }
}

/** Scopes with one name on two servers are checked apart. If a server's URL is not known, that may hide a finding. */
function possiblyOneScope(all: readonly ScopeFacts[]): NotChecked[] {
  const namesakes = groupBy(all, ({ server, scope }) => `${server.platform.scopeKey} ${quote(scope.name)}`);
  return [...namesakes].flatMap(([what, scopes]) => {
    const servers = [...new Set(scopes.map(({ server }) => server))];
    if (servers.length === 1 || servers.every(({ url }) => url !== undefined)) return [];
    const names = servers.map(({ label }) => label || DEFAULT_SERVER).join("; ");
    const reason = `mlsched cannot tell whether these are different servers, so it did not check their schedules against each other: ${names}.`;
    return { what, reason };
  });
}

/** The scope of each side, however the side spells it. */
async function scopesOf(
  entries: readonly Entry[],
  asksServers: boolean,
): Promise<{ scopeOf(side: Side): Scope | undefined; notices: string[]; notChecked: NotChecked[] }> {
  const keyOf = ({ platform, url, label }: Server, scope: string): string =>
    JSON.stringify([platform.name, url, label, scope]);
  const byId = new Map<string, ScopeFacts>();
  const bySpelling = new Map<string, ScopeFacts>();
  const bySide = new Map<Side, ScopeFacts>();
  const sides = entries.flatMap((entry) =>
    [entry.before, entry.after].flatMap((side) => (side ? { entry, side } : [])),
  );

  // Handle applied resources first. Their state gives the id for each workspace or namespace name.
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
    const facts = byId.get(keyOf(server, id)) ?? { server, scope: { id, name }, states: [] };
    const { kind, state } = entry;
    if (state && state.server === server.url && scopeIdOf(state.parent.id) === id) facts.states.push({ kind, state });
    byId.set(keyOf(server, id), facts);
    bySpelling.set(keyOf(server, name), facts);
    bySide.set(side, facts);
  }

  const all = [...byId.values()];
  const notices = asksServers ? (await Promise.all(all.map(list))).flat() : [];
  const servers = [...new Set(all.map(({ server }) => server))];
  const scopes = new Map(
    all.map((facts) => {
      const { server, scope, listed, states } = facts;
      const { platform, label } = server;
      const isOnlyServer = servers.every((other) => other === server || other.platform !== platform);
      const keyPrefix = platform.hasUniqueIds && isOnlyServer ? "" : `${label}/`;
      const shown = label || (isOnlyServer ? undefined : DEFAULT_SERVER);
      return [facts, new Scope({ ...scope, platform, server: shown, keyPrefix, listed, ...rememberedIn(states) })];
    }),
  );
  const scopeOf = (side: Side): Scope | undefined => scopes.get(bySide.get(side) as ScopeFacts);
  return { scopeOf, notices: [...new Set(notices)], notChecked: possiblyOneScope(all) };
}

function whyNotCheckable(windows: readonly PartialWindow[] = []): string | undefined {
  const unreadable = windows.find(({ times }) => times?.isReadable === false);
  if (unreadable) return `The server's window ${quote(unreadable.name)} cannot be read.`;
  const openings = windows
    .flatMap(({ times }) => times?.edges ?? [])
    .reduce((sum, { start, end }) => sum + Math.min(start.times.length, end.times.length), 0);
  if (openings <= LIMITS.checkedOpeningsPerDay) return undefined;
  return `Its windows open up to ${openings} times a day, and a report checks at most ${LIMITS.checkedOpeningsPerDay}.`;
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
  const whyNot = reason ?? whyNotCheckable(parsed.known.windows);
  return whyNot === undefined ? { ...resource, spec: parsed.spec } : { ...resource, reason: whyNot };
}

export interface PlanFleets extends Fleets {
  /** Some unchanged resources are missing, so findings that involve two resources may be missing too. */
  readonly isPartial?: boolean;
  /** Sentences for the top of the report, such as where the counts came from. */
  readonly notices?: readonly string[];
  readonly notChecked?: readonly NotChecked[];
}

const DEPOSED = "An earlier replacement did not finish. The apply deletes the old resource that it left behind.";
const RETAINED = "The resource is removed from the code, but its config stays on the server.";

/** Without `asksServers`, counts and GPUs are those that the states remember. */
export async function fleetsOfPlan(
  entries: readonly Entry[],
  { asksServers = false, isPartial = false } = {},
): Promise<PlanFleets> {
  const { scopeOf, ...remarks } = await scopesOf(entries, asksServers);
  const resourcesOf = (
    pick: (entry: Entry) => Side | undefined,
    more?: (entry: Entry) => Partial<Resource>,
  ): Resource[] =>
    entries.flatMap((entry) => {
      const side = pick(entry);
      return side ? { ...resourceOf(entry, side, scopeOf(side)), ...more?.(entry) } : [];
    });
  const kindAndParent = ({ kind, scope, parent = "" }: Resource): string =>
    `${kind} ${scope?.find(DEFINITIONS[kind].parentKey, parent).key}`;

  const declared = resourcesOf(
    ({ after }) => after,
    ({ step, state }) => (step === "update" ? { handEdits: state?.seen?.handEdits } : {}),
  );
  const retained = resourcesOf(
    ({ isRetained, before }) => (isRetained ? before : undefined),
    () => ({ step: "same", notes: [RETAINED] }),
  );
  const before = resourcesOf(
    ({ before }) => before,
    ({ isDeposed, isRetained }) => (isDeposed && !isRetained ? { notes: [DEPOSED] } : {}),
  );
  const taken = new Set(retained.length > 0 ? declared.map(kindAndParent) : []);
  const after = [...declared, ...retained.filter((resource) => !taken.has(kindAndParent(resource)))];
  return {
    ...fleetsOfChange(before, after, isPartial),
    isPartial,
    ...remarks,
  };
}
