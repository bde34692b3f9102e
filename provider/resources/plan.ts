import type { Backend, Change, Deployment, Endpoint, Live, Named } from "../backends/backend.js";
import { type Diagnostic, errorAt, Failure, Fault, hasCode, isError, type Path, under } from "../core/diagnostic.js";
import type { Platform } from "../core/rules.js";
import type { Minute } from "../core/time.js";
import type { Kind } from "../model/config.js";
import { scopeIdOf } from "../model/ids.js";
import { DEFINITIONS } from "./definitions.js";
import { type AnyInputs, type Draft, SCOPE_KEYS } from "./inputs.js";
import { type AnyConfig, type ConfigWindow, configOf, differing, type Field, intentOf } from "./meaning.js";
import { find } from "./names.js";
import { prepareWindow } from "./prepare.js";
import { known } from "./unknown.js";
import { compact } from "./view.js";
import { timedWindows } from "./window-checks.js";

// The steps from inputs to a write. A preview and an apply take the same ones.

export interface Compiled {
  /** Their targets are still names. */
  readonly windows: readonly ConfigWindow[];
  /** False when a weekly window could not be compiled, and is missing from `windows`. */
  readonly isComplete: boolean;
  readonly diagnostics: readonly Diagnostic[];
}

/** The cron windows to send, and the results of the checks that need the clock. */
export function compile(
  kind: Kind,
  draft: Draft,
  platform: Platform,
  now: Minute,
  fields: readonly Field[] = ["windows"],
): Compiled {
  const { purpose } = DEFINITIONS[kind];
  if (purpose === undefined || !fields.includes("windows")) return { windows: [], isComplete: true, diagnostics: [] };
  const isUnaccepted = (one: Diagnostic): boolean => isError(one) || !known(draft.acceptFindings)?.includes(one.code);
  const each = timedWindows(draft).map(({ index, window }) => {
    const { windows, diagnostics } = prepareWindow(window, { purpose, platform }, now);
    const effect = compact({ desiredReplicas: window.desiredReplicas, target: window.targetDeployment });
    return {
      windows: windows.map((piece) => ({ ...piece, ...effect })),
      diagnostics: under(["windows", index], diagnostics.filter(isUnaccepted)),
    };
  });
  return {
    windows: each.flatMap((one) => one.windows),
    isComplete: each.every((one) => one.windows.length > 0),
    diagnostics: each.flatMap((one) => one.diagnostics),
  };
}

export interface Located {
  readonly scopeId?: string;
  readonly parent?: Deployment | Endpoint;
  readonly diagnostics: readonly Diagnostic[];
}

const SCOPE_FAULTS = ["unknown-scope", "ambiguous-name"];

/** Finds the scope and the parent, as far as the inputs are known. */
export async function locate(kind: Kind, backend: Backend, draft: Draft): Promise<Located> {
  const [scopeKey, { parentKey }] = [SCOPE_KEYS[backend.platform], DEFINITIONS[kind]];
  const [scopeName, parentName] = [known(draft[scopeKey]), known(draft[parentKey])];
  if (scopeName === undefined) return { diagnostics: [] };
  let scopeId: string;
  try {
    scopeId = (await backend.scope(scopeName.trim())).id;
  } catch (error) {
    if (!(error instanceof Failure) || hasCode(error, "not-configured") || !SCOPE_FAULTS.includes(error.fault.code))
      throw error;
    return { diagnostics: [errorAt([scopeKey], scopeName, error.fault)] };
  }
  if (parentName === undefined) return { scopeId, diagnostics: [] };
  const parent = await find(backend, parentKey, scopeId, parentName);
  if (parent instanceof Fault) return { scopeId, diagnostics: [errorAt([parentKey], parentName, parent)] };
  return { scopeId, parent, diagnostics: [] };
}

export interface Targets {
  /** By the name as written. */
  readonly ids: ReadonlyMap<string, string>;
  readonly diagnostics: readonly Diagnostic[];
}

/** Finds each target that `fields` would send. */
export async function findTargets(
  backend: Backend,
  scopeId: string,
  draft: Draft,
  fields: readonly Field[],
): Promise<Targets> {
  const wanted: [Path, string | undefined][] = [];
  if (fields.includes("defaultTarget")) wanted.push([["defaultTarget"], known(draft.defaultTarget)]);
  for (const [index, window] of (fields.includes("windows") ? (known(draft.windows) ?? []) : []).entries()) {
    wanted.push([["windows", index, "targetDeployment"], known(known(window)?.targetDeployment)]);
  }
  const ids = new Map<string, string>();
  const faults = await Promise.all(
    wanted.map(async ([path, name]) => {
      if (name === undefined) return [];
      const found = await find(backend, "deployment", scopeId, name);
      if (found instanceof Fault) return [errorAt(path, name, found)];
      ids.set(name, found.id);
      return [];
    }),
  );
  return { ids, diagnostics: faults.flat() };
}

/** The live config with `fields` set as the inputs ask. The change lists only those that really differ. */
export function changeOf(
  kind: Kind,
  current: Live<Kind>,
  asked: { inputs: AnyInputs; fields: readonly Field[]; compiled: Compiled; targets: Targets },
): Change<Kind> & { readonly fields: readonly Field[] } {
  const { inputs, fields, compiled, targets } = asked;
  const idOf = (name?: string): string | undefined => name && targets.ids.get(name);
  const wanted = {
    ...intentOf(inputs, fields),
    windows: compiled.windows.map((window) => compact({ ...window, target: idOf(window.target) })),
    defaultTarget: idOf(inputs.defaultTarget),
  };
  const toSend = differing(kind, current.config, wanted, fields);
  const desired = compact({ ...current.config, ...Object.fromEntries(toSend.map((field) => [field, wanted[field]])) });
  return { current, desired: configOf(kind, desired as AnyConfig), fields: toSend as never[] };
}

export function needsWrite({ current, fields }: Change<Kind>): boolean {
  return fields.length > 0 || (current.handEdits ?? []).length > 0;
}

/** The deployments that give an endpoint's targets their names. Other kinds have no use for the list. */
export async function targetsAround(kind: Kind, backend: Backend, parent: Named): Promise<readonly Deployment[]> {
  return kind === "EndpointSchedule" ? backend.deployments(scopeIdOf(parent.id)) : [];
}
