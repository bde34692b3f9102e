import type { Backend, Live } from "../backends/backend.js";
import { UNNAMED } from "../backends/backend.js";
import type { Diagnostic } from "../core/diagnostic.js";
import type { Minute } from "../core/time.js";
import { isBlank } from "../model/config.js";
import type { Kind } from "../model/kinds.js";
import type { Parsed } from "../model/parse.js";
import { managedFields } from "../model/spec.js";
import { takesConfig } from "./conflicts.js";
import { holdsFields } from "./edits.js";
import { hasToReplaceOwners, otherOwners, stakeOf, takingOf } from "./ownership.js";
import type { State } from "./state.js";

// Tells a review whether an apply takes a config from an owner outside its plan.

interface Claim {
  readonly parsed: Parsed;
  readonly isNew: boolean;
  readonly gainsAdopt: boolean;
  readonly isImport: boolean;
  /** The plan's states on this parent: the resource's own, or that of its old name. */
  readonly states: readonly State[];
  readonly now: Minute;
}

export async function findTakeover(backend: Backend, live: Live<Kind>, claim: Claim): Promise<Diagnostic[]> {
  const { parsed, isNew, gainsAdopt, isImport, states, now } = claim;
  const { kind } = parsed.known;
  if (!(gainsAdopt || isImport) || !live.exists || isBlank(live.config)) return [];
  const owners = await backend.owners.read(kind, live.parent.id, live);
  // An import stands for the owners that it is about to replace.
  const stakes = states.map((state) => ({ ...stakeOf(state), ...(hasToReplaceOwners(state) && { standsFor: [] }) }));
  const others = stakes.reduce<readonly string[]>((rest, stake) => otherOwners(stake, rest), owners ?? [UNNAMED]);
  if (others.length === 0) return [];
  const isSame =
    parsed.spec &&
    !live.handEdits?.length &&
    (await holdsFields(backend, live, parsed.known, managedFields(parsed), now));
  const takes = isImport || takingOf(live, owners, { isNew, differs: !isSame, gainsAdopt }) === "adopts";
  return takes ? [takesConfig(kind, live.parent, others, isImport)] : [];
}
