import { type Diagnostic, errorAt, Failure, hasCode, isError } from "../../core/diagnostic.js";
import type { Kind } from "../../model/config.js";
import { notChecked, parentGone, sharedParent } from "../conflicts.js";
import { identityKey, mayHaveMoved, writtenKey } from "../identity.js";
import { platformFor } from "../inputs.js";
import { changedFields, managedFields } from "../meaning.js";
import { compile, findTargets, locate } from "../plan.js";
import { type Asked, type Proposal, propose } from "../proposal.js";
import type { Declared, Run } from "../run.js";
import { storedDraft } from "../shape.js";
import { validate } from "../validate.js";

/** On Kubernetes the same run may yet make what is missing, but it will not take these away. */
const LASTING = ["already-exists", "shared-parent", "bad-setting"];

async function askServer(run: Run, kind: Kind, owner: string, asked: Asked & { isMoved: boolean }): Promise<Proposal> {
  const { draft, fields, compiled } = asked;
  const stopWith = (...server: Diagnostic[]): Proposal => ({ timing: compiled.diagnostics, server });
  try {
    const backend = await run.backendFor(draft);
    if (backend === undefined) return stopWith();
    const { scopeId, parent, diagnostics } = await locate(kind, backend, draft);
    if (scopeId === undefined) return stopWith(...diagnostics);
    if (parent === undefined) {
      // A stored resource keeps its parent while a newer one shares the name.
      const unresolved = diagnostics.filter(({ code }) => asked.isMoved || code !== "ambiguous-name");
      return stopWith(...unresolved, ...(await findTargets(backend, scopeId, draft, fields)).diagnostics);
    }
    const other = run.claims.bind(owner, identityKey(kind, await backend.server(), parent.id));
    if (other !== undefined) return stopWith(sharedParent(kind, other, run.frontEnd));
    const live = await backend.read(kind, parent.id);
    return live ? await propose(kind, backend, live, asked) : stopWith(parentGone(kind, parent, run.frontEnd));
  } catch (error) {
    if (error instanceof Failure && hasCode(error, "not-configured"))
      return run.isFirst(error.message) ? stopWith(notChecked(error.fault)) : stopWith();
    if (error instanceof Failure) return stopWith(errorAt([], undefined, error.fault));
    throw error;
  }
}

/** Every fault of a resource, in one pass. `previous` are the inputs that it had, unless it is new. */
export async function check(
  run: Run,
  kind: Kind,
  { owner, given }: Declared,
  previous?: object,
): Promise<Diagnostic[]> {
  const { draft, inputs, diagnostics: offline } = validate(kind, given);
  const other = run.claims.declare(owner, writtenKey(kind, draft));
  if (other !== undefined) return [...offline, sharedParent(kind, other, run.frontEnd)];

  const platform = platformFor(draft);
  const before = previous && storedDraft(previous);
  const isMoved = before === undefined || mayHaveMoved(kind, before, draft);
  const fields = isMoved ? managedFields(kind, draft) : changedFields(kind, before, draft);
  // So an untouched schedule costs no request, and one that would no longer pass can still be disabled.
  const sendsNothingNew = fields.every((field) => field === "enabled" && draft.enabled === false);
  if (platform === undefined || sendsNothingNew) return [...offline];

  const compiled = compile(kind, draft, platform, run.now(), fields);
  const asked = { draft, inputs, fields, compiled, isMoved, isNew: previous === undefined };
  const { timing, server } = await askServer(run, kind, owner, asked);
  const soften = (diagnostic: Diagnostic): Diagnostic =>
    platform === "kubernetes" && !LASTING.includes(diagnostic.code)
      ? { ...diagnostic, severity: "warning" }
      : diagnostic;
  // How a window would behave is no news while it has to be rewritten anyway.
  const isMoot = (said: Diagnostic): boolean =>
    !isError(said) && offline.some((other) => isError(other) && other.path[1] === said.path[1]);
  return [...offline, ...timing.filter((said) => !isMoot(said)), ...server.map(soften)];
}
