import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { type Backend, type Leftover, UNNAMED } from "../backends/backend.js";
import { minuteOn } from "../backends/clock.js";
import { parentGone } from "../backends/reread.js";
import { Failure, throwErrors, warningAt } from "../core/diagnostic.js";
import { quote } from "../core/text.js";
import { isBlank } from "../model/config.js";
import { DEFINITIONS, type Kind } from "../model/kinds.js";
import { serviceInputs, workloadInputs, workloadOfId } from "../model/parent-kinds.js";
import { scopeIdOf, shortId } from "../model/parents.js";
import { parseLocation } from "../model/parse.js";
import type { PlatformRules } from "../model/platform.js";
import { isOverdue } from "../model/renewal.js";
import { inputsFor, observedInputs, tidyInputs } from "../model/to-inputs.js";
import { compact } from "../model/unknown.js";
import { PLATFORMS } from "../platforms/index.js";
import { locate, possibleTargets } from "./locate.js";
import { type Result, resultOf } from "./outputs.js";
import type { Run } from "./run.js";
import { STATE_VERSION, type Stored } from "./state.js";

// The steps that only read: a refresh, a lookup and an import.

/** A config that outlives its parent stays in the state, so that a delete can still remove it. */
async function leftoverOf(backend: Backend, kind: Kind, parentId: string): Promise<Leftover | undefined> {
  const all = await backend.leftovers?.(scopeIdOf(parentId));
  return all?.find((each) => each.exists && each.kind === kind && each.parent.id === parentId);
}

/** Undefined when the config is gone. */
export async function read(run: Run, kind: Kind, stored: Stored): Promise<Result | undefined> {
  const { parent, inputs, applied } = stored.state;
  const backend = await run.backendOf(stored);
  const live = (await backend.read(kind, parent.id)) ?? (await leftoverOf(backend, kind, parent.id));
  // A server may store nothing for a config that is disabled and empty.
  if (live === undefined || (!live.exists && !isBlank(applied))) return undefined;

  const deployments = await possibleTargets(backend, kind, parent);
  const observed = observedInputs({ kind, inputs, applied, live: live.config, deployments });
  const toUndo = [live.handEdits ?? [], live.dueMove ?? []].flat();
  const handEdits = toUndo.length > 0 ? toUndo : undefined;
  const { trouble } = live;
  const warnings = trouble && run.isFirst(trouble.problem) ? [warningAt([], undefined, trouble)] : [];
  const isAsApplied = handEdits === undefined && isDeepStrictEqual(observed, inputs);
  const found = isAsApplied
    ? { applied: live.config, seen: undefined }
    : { seen: compact({ config: live.config, inputs: observed, handEdits }) };
  const result = resultOf(kind, live, { ...stored.state, ...found }, deployments, warnings);
  return isOverdue(live.renewal, await minuteOn(backend))
    ? { ...result, state: { ...result.state, wasRenewalDue: true } }
    : result;
}

/** Its state is that of a resource whose inputs ask for exactly what the server has, so an import can store it. */
export interface LookupResult extends Result {
  /** When false, the inputs are those of a disabled, empty config. */
  readonly exists: boolean;
}

/**
 * `given` says only where: the scope, the parent, and any kubeconfig and context. The resulting inputs hold the server's
 * own cron windows. With `tidy`, they are written as a person would write them.
 */
export async function lookUp(run: Run, kind: Kind, given: object, { tidy = false } = {}): Promise<LookupResult> {
  const { location, inputs: where, diagnostics: invalid } = parseLocation(kind, given, PLATFORMS);
  throwErrors(invalid);
  const backend = (await run.backendFor(location)) as Backend;
  const { parent, diagnostics } = await locate(backend, kind, location);
  if (parent === undefined) throw new Failure(diagnostics);
  const live = await backend.read(kind, parent.id);
  if (live === undefined) throw parentGone(kind, parent.name);

  const deployments = await possibleTargets(backend, kind, parent);
  const context = { platforms: PLATFORMS, platform: backend.platform, deployments, now: await minuteOn(backend) };
  const inputs = tidy
    ? tidyInputs(kind, live.config, where, context)
    : { ...where, ...inputsFor(kind, live.config, deployments) };
  const result = resultOf(kind, live, { server: await backend.server(), inputs, applied: live.config }, deployments);
  return { ...result, exists: live.exists && !isBlank(live.config) };
}

function importId(kind: Kind, { scopeKey, collections }: PlatformRules, scope: string, parent: string): string {
  return `${scopeKey}s/${scope}/${collections[DEFINITIONS[kind].parentKey]}/${parent}`;
}

/** Either half of an import id may be a name, as in the inputs. */
function locationInputsIn(kind: Kind, id: string): object {
  const { parentKey } = DEFINITIONS[kind];
  const path = id.trim().replace(/^\//, "");
  const workload = parentKey === "deployment" ? workloadOfId(path) : undefined;
  if (workload) return { namespace: shortId(scopeIdOf(path)), ...workloadInputs(workload) };
  const service = parentKey === "endpoint" && path.startsWith("namespaces/") ? serviceInputs(path) : undefined;
  if (service) return { namespace: shortId(scopeIdOf(path)), ...service };
  const platforms = Object.values(PLATFORMS);
  for (const platform of platforms) {
    const [, scope, parent] = new RegExp(`^/?${importId(kind, platform, "(.+?)", "(.+)")}$`, "s").exec(id.trim()) ?? [];
    if (parent !== undefined) return { [platform.scopeKey]: scope, [parentKey]: parent };
  }
  const examples = platforms.map((platform) => importId(kind, platform, platform.scopeKey.toUpperCase(), "NAME"));
  throw new Failure("bad-id", `${quote(id)} is not a valid ${parentKey} id.`, `Write ${examples.join(" or ")}.`);
}

export async function importById(run: Run, kind: Kind, id: string): Promise<Result> {
  const found = await lookUp(run, kind, locationInputsIn(kind, id), { tidy: true });
  if (found.exists) {
    // An import writes nothing, because a plan does it too. So it stands for the owners until its first update.
    const { owners } = await run.backendOf(found);
    const standsFor = (await owners.read(kind, found.state.parent.id)) ?? [UNNAMED];
    const ownerId = randomUUID();
    run.imported.add(ownerId);
    return { ...found, state: { ...found.state, version: STATE_VERSION, ownerId, standsFor } };
  }
  const { parentKey, noun } = DEFINITIONS[kind];
  const problem = `The ${parentKey} ${quote(found.state.parent.name)} has no ${noun}.`;
  throw new Failure("nothing-to-import", problem, "Create the resource instead of importing it.");
}
