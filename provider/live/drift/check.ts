import type { Backend, Deployment, Live } from "../../backends/backend.js";
import { Failure } from "../../core/diagnostic.js";
import type { Minute } from "../../core/time.js";
import type { Kind } from "../../model/config.js";
import { scopeIdOf } from "../../model/ids.js";
import { DEFINITIONS } from "../../resources/definitions.js";
import { mayHaveMoved } from "../../resources/identity.js";
import type { AnyInputs, Draft } from "../../resources/inputs.js";
import { changedFields, differing, type Field, managedFields, SOURCES } from "../../resources/meaning.js";
import { NOT_FOUND } from "../../resources/names.js";
import { changeOf, compile, findTargets, locate, targetsAround } from "../../resources/plan.js";
import type { State } from "../../resources/state.js";
import { viewOf } from "../../resources/view.js";
import type { Entry } from "../../review/plan/entries.js";
import { type BrokenTarget, brokenTargets } from "../targets.js";

export type Drift =
  "edited" | "deleted" | "parent-gone" | "broken-target" | "stale-target" | "not-applied" | "removed" | "unmanaged";

/** What a read of the server showed of one resource. */
export interface Checked {
  readonly entry: Entry;
  readonly result: Drift | "clean" | "not-checked" | "failed";
  /** A sentence, for the last two. */
  readonly reason?: string;
  /** Where it is, if that could be told. */
  readonly found?: { readonly backend: Backend; readonly server: string; readonly parentId: string };
  readonly live?: Live<Kind>;
  /** The inputs that would ask for what the server has. */
  readonly onServer?: AnyInputs;
  /** The inputs that the server departs from. */
  readonly differs?: readonly string[];
  readonly brokenTargets?: readonly BrokenTarget[];
}

/** The id that state holds, while the code still names the parent as it did then. Nothing when it is not there. */
async function parentIdOf({ kind, state }: Entry, draft: Draft, backend: Backend): Promise<string | undefined> {
  if (state && !mayHaveMoved(kind, state.inputs, { ...draft, context: state.inputs.context })) return state.parent.id;
  const { parent, diagnostics } = await locate(kind, backend, draft);
  // A workspace that cannot be seen may well exist.
  const doubt = diagnostics.find(({ code }) => code !== NOT_FOUND[DEFINITIONS[kind].parentKey]);
  if (doubt) throw new Failure(doubt.code, doubt.problem, doubt.fix);
  return parent?.id;
}

interface Reading {
  readonly kind: Kind;
  readonly inputs: AnyInputs;
  readonly state: State | undefined;
  readonly live: Live<Kind>;
  readonly deployments: readonly Deployment[];
}

/** What the code asks of the server: what was applied, with whatever the code has changed since compiled anew. */
async function asked({ kind, inputs, state, live }: Reading, pending: Field[], backend: Backend, now: Minute) {
  if (state && pending.length === 0) return state.applied;
  const targets = await findTargets(backend, scopeIdOf(live.parent.id), inputs, pending);
  const compiled = compile(kind, inputs, backend.platform, now, pending);
  const start = { ...live, config: state?.applied ?? live.config };
  return changeOf(kind, start, { inputs, fields: pending, compiled, targets }).desired;
}

async function compareWithCode(reading: Reading, wasApplied: boolean, backend: Backend, now: Minute) {
  const { kind, inputs, state, live, deployments } = reading;
  const managed = managedFields(kind, inputs);
  const pending = state ? changedFields(kind, state.inputs, inputs) : managed;
  const applied = await asked(reading, pending, backend, now);
  const view = viewOf(kind, { inputs, applied, live: live.config, deployments });
  const unlike = differing(kind, applied, live.config, managed);
  // The view also differs where a target's name has passed to another deployment.
  const fields = [...new Set([...unlike, ...changedFields(kind, inputs, view)])];
  const isAsApplied = state ? differing(kind, state.applied, live.config, fields).length === 0 : !wasApplied;

  let result: Checked["result"] = fields.length > 0 ? "stale-target" : "clean";
  if (live.handEdits?.length) result = "edited";
  else if (unlike.length > 0) result = isAsApplied ? "not-applied" : live.exists ? "edited" : "deleted";
  const differs = fields.map((field) => SOURCES[field][0] as string);
  return { result, differs, onServer: live.exists || result === "clean" ? view : undefined };
}

/** Reads one resource from its server. Throws a `Failure` when that cannot be done. */
export async function check(entry: Entry, draft: Draft, backend: Backend, now: Minute): Promise<Checked> {
  const { kind, after, before } = entry;
  const parentId = await parentIdOf(entry, draft, backend);
  const found = parentId === undefined ? undefined : { backend, server: await backend.server(), parentId };
  const { inputs, reason } = after ?? before ?? {};
  if (inputs === undefined) return { entry, found, result: "not-checked", reason };
  const live = found && (await backend.read(kind, found.parentId));
  if (live === undefined) return { entry, found, result: after ? "parent-gone" : "clean" };

  const state = entry.state?.parent.id === parentId ? entry.state : undefined;
  const deployments = await targetsAround(kind, backend, live.parent);
  const reading = { kind, inputs: after ? inputs : (state?.inputs ?? inputs), state, live, deployments };
  const compared = await compareWithCode(reading, before !== undefined && entry.state === state, backend, now);
  const read = { entry, found, live, onServer: compared.onServer };
  if (!after) return { ...read, result: live.exists ? "removed" : "clean" };

  const broken = live.config.enabled ? brokenTargets(live.config, deployments, state?.targets) : [];
  const result = broken.length > 0 && compared.result === "clean" ? "broken-target" : compared.result;
  return { ...read, ...compared, result, brokenTargets: broken };
}
