import type { Backend, Change, Live } from "../backends/backend.js";
import { type Diagnostic, isError } from "../core/diagnostic.js";
import type { Kind } from "../model/config.js";
import { scopeIdOf } from "../model/ids.js";
import { alreadyExists, paused, takenOver } from "./conflicts.js";
import type { AnyInputs, Draft } from "./inputs.js";
import { type AnyConfig, type Field, isBlank, leftToServer } from "./meaning.js";
import { statusOf } from "./outputs.js";
import { type Compiled, changeOf, findTargets, needsWrite, targetsAround } from "./plan.js";

export interface Asked {
  readonly draft: Draft;
  /** Absent while a value is wrong or not known. */
  readonly inputs?: AnyInputs;
  /** The fields to bring into line. */
  readonly fields: readonly Field[];
  readonly compiled: Compiled;
  /** Whether the resource is new, so that a config which is already there is not its own. */
  readonly isNew: boolean;
}

export interface Proposal {
  /** Absent when it cannot be worked out. */
  readonly change?: Change<Kind> & { readonly fields: readonly Field[] };
  /** The results of the checks that need the clock, if the windows are to be sent. */
  readonly timing: readonly Diagnostic[];
  /** What rests on the server's state. */
  readonly server: readonly Diagnostic[];
}

/** What a write over `live` would send, and all that speaks against it. It writes nothing. */
export async function propose(kind: Kind, backend: Backend, live: Live<Kind>, asked: Asked): Promise<Proposal> {
  const { draft, inputs, fields, compiled, isNew } = asked;
  const targets = await findTargets(backend, scopeIdOf(live.parent.id), draft, fields);
  const pause = statusOf(live) === "paused" ? [paused(kind, live.parent)] : [];
  if (inputs === undefined || !compiled.isComplete || targets.diagnostics.some(isError)) {
    return { timing: compiled.diagnostics, server: [...targets.diagnostics, ...pause] };
  }

  const change = changeOf(kind, live, { inputs, fields, compiled, targets });
  const timing = change.fields.includes("windows") ? compiled.diagnostics : [];
  if (isNew && !inputs.adopt && live.exists && !isBlank(live.config)) {
    const desired: AnyConfig = change.desired;
    const stated = { ...change, fields: change.fields.filter((field) => !leftToServer(desired, field)) };
    if (needsWrite(stated)) {
      return { timing, server: [alreadyExists(kind, live, await targetsAround(kind, backend, live.parent)), ...pause] };
    }
    return { change: { ...stated, desired: live.config }, timing, server: [takenOver(kind, live.parent)] };
  }
  if (!needsWrite(change)) return { change, timing, server: [] };
  return { change, timing, server: pause.length > 0 ? pause : await backend.validate(kind, change) };
}
