import type { Backend, Live, Named } from "../../backends/backend.js";
import type { Diagnostic } from "../../core/diagnostic.js";
import { Failure, throwErrors } from "../../core/diagnostic.js";
import type { Kind } from "../../model/config.js";
import { editedElsewhere, fieldIgnored, parentGone, sharedParent } from "../conflicts.js";
import { identityKey, writtenKey } from "../identity.js";
import type { Inputs } from "../inputs.js";
import { type AnyConfig, changedFields, differing, type Field, leftToServer, managedFields } from "../meaning.js";
import { compile, findTargets, locate, needsWrite, targetsAround } from "../plan.js";
import { type Proposal, propose } from "../proposal.js";
import { resultOf } from "../result.js";
import type { Declared, Held, Result, Run } from "../run.js";
import { currentInputs, type State } from "../state.js";
import { validInputs } from "../validate.js";

interface Job {
  readonly kind: Kind;
  readonly backend: Backend;
  readonly server: string;
  readonly parent: Named;
  readonly inputs: Inputs[Kind];
  readonly fields: readonly Field[];
  /** Absent in a create. */
  readonly state?: State;
}

/** Field by field, so that a write which was cut off halfway is not taken for someone else's. */
function isEditedElsewhere({ kind, inputs, fields }: Job, state: State, live: Live<Kind>, desired: AnyConfig): boolean {
  const ours = managedFields(kind, currentInputs(state)).filter((field) => managedFields(kind, inputs).includes(field));
  const edited = differing(kind, state.seen?.config ?? state.applied, live.config, ours);
  const isAskedFor = (field: Field): boolean =>
    fields.includes(field) && differing(kind, desired, live.config, [field]).length === 0;
  return !edited.every(isAskedFor) || (live.handEdits ?? []).some((edit) => !state.seen?.handEdits?.includes(edit));
}

function ignoredFields(
  kind: Kind,
  { desired, fields }: NonNullable<Proposal["change"]>,
  after: Live<Kind>,
): Diagnostic[] {
  const stated = fields.filter((field: Field) => !leftToServer(desired, field));
  return differing(kind, desired, after.config, stated).map(fieldIgnored);
}

async function converge(run: Run, job: Job): Promise<Result> {
  const { kind, backend, server, parent, inputs, fields, state } = job;
  const live = await backend.read(kind, parent.id, { fresh: state !== undefined && fields.includes("defaultTarget") });
  if (live === undefined) throw new Failure([parentGone(kind, parent, run.frontEnd)]);
  const around = (): ReturnType<typeof targetsAround> => targetsAround(kind, backend, parent);
  if (state && fields.length === 0 && state.seen?.handEdits === undefined) {
    // Only a spelling or a credential has changed. Any drift stays for a refresh to show.
    return resultOf(live, { server, inputs, applied: state.seen?.config ?? state.applied }, await around());
  }

  const compiled = compile(kind, inputs, backend.platform, run.now(), fields);
  // A server that stores nothing for an empty schedule has dropped its label too.
  const isUnlabelled = !live.exists && "preset" in inputs && !fields.includes("preset");
  const asked = { draft: inputs, inputs, compiled, isNew: !state };
  const proposal = await propose(kind, backend, live, {
    ...asked,
    fields: isUnlabelled ? [...fields, "preset"] : fields,
  });
  const { change } = proposal;
  const diagnostics = [...proposal.timing, ...proposal.server];
  if (state && change && isEditedElsewhere(job, state, live, change.desired)) {
    diagnostics.push(editedElsewhere(kind, live, await around(), run.frontEnd));
  }
  throwErrors(diagnostics);
  if (change === undefined) throw new Error("A write has neither a change nor an error.");

  // Fetched first, so that nothing can fail between the write and the state that records it.
  const deployments = await around();
  const after = needsWrite(change) ? await backend.write(kind, change) : live;
  const warnings = [...diagnostics, ...ignoredFields(kind, change, after)];
  return resultOf(after, { server, inputs, applied: after.config }, deployments, warnings);
}

function claimAndConverge(run: Run, owner: string, job: Job): Promise<Result> {
  const { kind, server, parent, inputs } = job;
  const other =
    run.claims.declare(owner, writtenKey(kind, inputs)) ?? run.claims.bind(owner, identityKey(kind, server, parent.id));
  if (other !== undefined) throw new Failure([sharedParent(kind, other, run.frontEnd)]);
  return run.claims.inTurn(parent.id, () => converge(run, job));
}

export async function create(run: Run, kind: Kind, { owner, given }: Declared): Promise<Result> {
  const inputs = validInputs(kind, given);
  const fields = managedFields(kind, inputs);
  const backend = (await run.backendFor(inputs)) as Backend;
  const { scopeId, parent, diagnostics } = await locate(kind, backend, inputs);
  if (parent === undefined) {
    const targets = scopeId === undefined ? [] : (await findTargets(backend, scopeId, inputs, fields)).diagnostics;
    throw new Failure([...diagnostics, ...targets]);
  }
  return claimAndConverge(run, owner, { kind, backend, server: await backend.server(), parent, inputs, fields });
}

export async function update(run: Run, kind: Kind, { state }: Held, { owner, given }: Declared): Promise<Result> {
  const inputs = validInputs(kind, given);
  const fields = changedFields(kind, currentInputs(state), inputs);
  // With the new credential, since the old one may have expired.
  const backend = await run.backendOf({ state: { ...state, inputs }, kubeconfig: inputs.kubeconfig });
  const { server, parent } = state;
  return claimAndConverge(run, owner, { kind, backend, server, parent, inputs, fields, state });
}
