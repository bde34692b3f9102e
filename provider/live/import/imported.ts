import type { Backend, Named } from "../../backends/backend.js";
import { Failure, formatDiagnostic, isError } from "../../core/diagnostic.js";
import type { Platform } from "../../core/rules.js";
import type { Minute } from "../../core/time.js";
import type { Kind } from "../../model/config.js";
import { shortId } from "../../model/ids.js";
import { DEFINITIONS } from "../../resources/definitions.js";
import { type AnyInputs, SCOPE_KEYS } from "../../resources/inputs.js";
import type { AnyConfig } from "../../resources/meaning.js";
import { referenceTo } from "../../resources/names.js";
import { tidyInputs } from "../../resources/tidy-inputs.js";
import { validate } from "../../resources/validate.js";
import type { Progress } from "../each.js";
import { type Held, type Inventory, takeInventory } from "../inventory.js";
import { brokenInWords, handEditsInWords } from "../notes.js";
import type { OpenScope, Where } from "../scope.js";
import { brokenTargets } from "../targets.js";

const IMPORT_VERSION = 1;

export interface ImportedResource {
  readonly kind: Kind;
  /** Unique within its kind: letters, digits, `-` and `_`. */
  readonly name: string;
  /** The id of its deployment or endpoint. */
  readonly id: string;
  readonly inputs: AnyInputs;
  /** Why it cannot be adopted as it is. A program holds such a resource as a comment. */
  readonly problems: readonly string[];
}

/** It is its own JSON format. */
export interface Imported {
  readonly version: typeof IMPORT_VERSION;
  readonly platform: Platform;
  readonly scope: Named;
  readonly resources: readonly ImportedResource[];
}

function inputsOf({ kind, parent, config }: Held, where: Where, inventory: Inventory, now: Minute): AnyInputs {
  const { platform, deployments, endpoints } = inventory;
  const { parentKey } = DEFINITIONS[kind];
  const reference = referenceTo(parent.id, parentKey === "endpoint" ? endpoints : deployments);
  return tidyInputs(kind, config, { ...where, [parentKey]: reference, adopt: true }, { platform, deployments, now });
}

function problemsOf(held: Held, inputs: AnyInputs, { deployments }: Inventory): string[] {
  const { kind, config } = held;
  const deleted = brokenTargets(config as AnyConfig, deployments).filter(({ state }) => state === "deleted");
  return [
    ...validate(kind, inputs).diagnostics.filter(isError).map(formatDiagnostic),
    ...deleted.map(brokenInWords),
    ...handEditsInWords(held).map((edit) => `${edit} Applying it would undo that.`),
  ];
}

/** The display name, unless that would lead to another workspace or to two. */
async function spellingOf(backend: Backend, { id, name }: Named): Promise<string> {
  const found = await backend.scope(name.trim()).catch((error: unknown) => {
    if (error instanceof Failure && ["ambiguous-name", "unknown-scope"].includes(error.fault.code)) return undefined;
    throw error;
  });
  return found?.id === id && name.trim() !== "default" ? name.trim() : shortId(id);
}

interface ImportOptions {
  /** It goes into the code, which would otherwise adopt in whichever cluster is the current one. */
  readonly context?: string;
  readonly now: Minute;
  readonly progress: Progress;
}

export async function importScope(
  { backend, scope }: OpenScope,
  { context, now, progress }: ImportOptions,
): Promise<Imported> {
  const [inventory, spelling] = await Promise.all([
    takeInventory(backend, scope, { progress }),
    spellingOf(backend, scope),
  ]);
  const where = { [SCOPE_KEYS[backend.platform]]: spelling, context };
  const taken = new Set<string>();
  const nameFor = ({ kind, parent }: Held): string => {
    const stem = parent.name.match(/[\p{L}\p{Nd}_]+/gu)?.join("-") ?? DEFINITIONS[kind].parentKey;
    let name = stem;
    for (let count = 2; taken.has(`${kind} ${name}`); count++) name = `${stem}-${count}`;
    taken.add(`${kind} ${name}`);
    return name;
  };
  const resources = inventory.configs.map((held) => {
    const inputs = inputsOf(held, where, inventory, now);
    const problems = problemsOf(held, inputs, inventory);
    return { kind: held.kind, name: nameFor(held), id: held.parent.id, inputs, problems };
  });
  return { version: IMPORT_VERSION, platform: backend.platform, scope, resources };
}
