import type { Backend, Live } from "../backends/backend.js";
import type { Diagnostic } from "../core/diagnostic.js";
import type { Minute } from "../core/time.js";
import { changedFields } from "../model/compare.js";
import { compile } from "../model/compile.js";
import { differingFields } from "../model/config.js";
import type { Kind } from "../model/kinds.js";
import { mapTargets, scopeIdOf } from "../model/parents.js";
import { type Parsed, parseStored } from "../model/parse.js";
import { isOverdue } from "../model/renewal.js";
import { type Field, managedFields, type PartialSpec } from "../model/spec.js";
import { PLATFORMS } from "../platforms/index.js";
import { editedElsewhere, notOwner } from "./conflicts.js";
import { findTargets, possibleTargets } from "./locate.js";
import { stakeOf, whoseIsIt } from "./ownership.js";
import { currentConfig, currentInputs, type State } from "./state.js";

// What an update must not overwrite: another's config, or an edit that no refresh has shown. A preview, a review and a
// write all use these rules.

/** Those of `fields` that the server holds differently from the state, and whether it has a new hand edit. */
export function unseenEdits(
  kind: Kind,
  state: State,
  live: Live<Kind>,
  fields: readonly Field[],
): { fields: Field[]; hasHandEdit: boolean } {
  return {
    fields: differingFields(kind, currentConfig(state), live.config, fields),
    hasHandEdit: (live.handEdits ?? []).some((edit) => !state.seen?.handEdits?.includes(edit)),
  };
}

/** False when only a spelling or a credential has changed. */
export function hasWorkToDo(
  changed: readonly Field[],
  state: State,
  { renewal }: Pick<State, "renewal">,
  now: Minute,
): boolean {
  return changed.length > 0 || state.seen?.handEdits !== undefined || isOverdue(renewal, now);
}

/** Whether the server's config already has these fields as the code wants them. */
export async function holdsFields(
  backend: Backend,
  live: Live<Kind>,
  known: PartialSpec,
  fields: readonly Field[],
  now: Minute,
): Promise<boolean> {
  const { idOf } = await findTargets(backend, scopeIdOf(live.parent.id), known, fields);
  const wanted = mapTargets(compile(known, fields, PLATFORMS[backend.platform], now, false).config, idOf);
  return differingFields(known.kind, { ...live.config, ...wanted }, live.config, fields).length === 0;
}

/** True for a trial stack or a test that met a live config. After a rename, the old resource has left the list. */
async function hasOnlyFound(backend: Backend, kind: Kind, live: Live<Kind>, state: State): Promise<boolean> {
  if (!live.exists || state.standsFor?.length !== 0) return false;
  return whoseIsIt(stakeOf(state), await backend.owners.read(kind, state.parent.id, live)) === "another's";
}

/**
 * The error `not-owner` or `edited-elsewhere`, if an update from `state` to `parsed` is certain to meet one. It checks
 * field by field, so that the first half of an interrupted write does not look like someone else's edit.
 */
export async function findEdit(
  backend: Backend,
  live: Live<Kind>,
  { parsed, state, now }: { parsed: Parsed; state: State; now: Minute },
): Promise<Diagnostic[]> {
  const { known, unknown } = parsed;
  const { kind } = known;
  const before = parseStored(kind, currentInputs(state), PLATFORMS);
  // A value that is not known yet may turn out to be unchanged, or to be what the server holds.
  const isKnown = (field: Field): boolean => !unknown.includes(field);
  const changed = changedFields(before, parsed).filter(isKnown);
  if (!hasWorkToDo(changed, state, live, now)) return [];

  const serverHas = (some: readonly Field[]): Promise<boolean> => holdsFields(backend, live, known, some, now);
  const mayWrite = changed.length > 0 || live.handEdits !== undefined;
  if (mayWrite && !known.adopt && (await hasOnlyFound(backend, kind, live, state))) {
    if (live.handEdits?.length || !(await serverHas(changed))) return [notOwner(kind, live.parent)];
  }

  const managed = managedFields(before).filter((field) => managedFields(parsed).includes(field) && isKnown(field));
  const { fields, hasHandEdit } = unseenEdits(kind, state, live, managed);
  const isAsRequested = async (): Promise<boolean> =>
    fields.every((field) => changed.includes(field)) && serverHas(fields);
  if (!hasHandEdit && (fields.length === 0 || (await isAsRequested()))) return [];
  return [editedElsewhere(kind, live, await possibleTargets(backend, kind, live.parent))];
}
