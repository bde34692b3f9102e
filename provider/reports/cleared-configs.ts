import { type Diagnostic, errorAt, Fault, warningAt } from "../core/diagnostic.js";
import { groupBy } from "../core/groups.js";
import { printable, quote } from "../core/text.js";
import type { Plan } from "../frontends/plan.js";
import { parseState, resolvedKey } from "../lifecycle/state.js";
import { DEFINITIONS, type Kind } from "../model/kinds.js";
import { parentOf } from "./live-configs.js";
import type { Entry, Side } from "./plan-entries.js";
import type { PlacedEntries } from "./plan-scopes.js";

// Terraform shows a provider only the resources of its own block, and only those that the plan includes. So a delete
// can clear a config that another resource still declares, and only the whole plan shows that. The Pulumi plugin is not
// shown a resource that `--target` leaves out either.

function keyOf(kind: Kind, side: Side | undefined): string | undefined {
  const parent = side && parentOf(kind, side);
  return parent && side.server?.url && !parent.isMissing ? resolvedKey(kind, side.server.url, parent.id) : undefined;
}

function wouldClear({ kind }: Entry, parent: string, other: string): Diagnostic {
  const { noun, parentKey } = DEFINITIONS[kind];
  const fault = new Fault(
    "shared-parent",
    `This apply deletes the ${noun} of the ${parentKey} ${quote(parent)}, although ${printable(other)} still declares it.`,
    ({ forget }) => `Remove this resource from the state instead, with ${forget}.`,
  );
  return errorAt([], undefined, fault);
}

/** A plan shows a resource that `--target` leaves out as unchanged, so this is only a warning. */
function mayClear({ kind }: Entry, parent: string, other: string): Diagnostic {
  const { noun, parentKey } = DEFINITIONS[kind];
  const fault = new Fault(
    "shared-parent",
    `If \`--target\` or \`--exclude\` leaves out ${printable(other)}, this apply deletes the ${noun} of the ${parentKey} ${quote(parent)}, although that resource still declares it.`,
    "Include both resources in the run. The config then stays as it is.",
  );
  return warningAt([], undefined, fault);
}

/** Returns a function that gives a diagnostic for a delete that can clear another resource's config. */
export function clearedConfigs(plan: Plan, { entries, onServers }: PlacedEntries): (entry: Entry) => Diagnostic[] {
  const blocks = new Map(plan.resources.map(({ address, provider }) => [address as string | undefined, provider]));
  const staying = groupBy(entries, ({ kind, after }) => keyOf(kind, after));
  const deletes = entries.some(({ step }) => step === "delete" || step === "replace");
  const leftOut = new Map(
    (deletes ? plan.leftOut : [])?.map(({ kind, address, state }) => {
      const { server, parent } = parseState(state);
      return [resolvedKey(kind, server, parent.id), address];
    }),
  );
  return (entry) => {
    const { kind, address, step, before, isRetained } = entry;
    const key = (step === "delete" || step === "replace") && !isRetained ? keyOf(kind, before) : undefined;
    if (key === undefined) return [];
    const inPlan = staying.get(key) ?? [];
    const block = blocks.get(address);
    // A block that has left the code cannot be told from the others.
    const isSeen = inPlan.some((other) => !block || (blocks.get(other.address) ?? block) === block);
    const recordsOwners = onServers.some(({ scope, backend }) => scope === before?.scope && backend.owners);
    const parent = entry.state?.parent.name ?? "";
    const skippable = recordsOwners ? undefined : inPlan.find((other) => other.isPlugin && other.step === "same");
    if (skippable) return [mayClear(entry, parent, skippable.address ?? "")];
    const other = isSeen ? undefined : (inPlan[0]?.address ?? (recordsOwners ? undefined : leftOut.get(key)));
    return other === undefined ? [] : [wouldClear(entry, parent, other)];
  };
}
