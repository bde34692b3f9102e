import { isDeepStrictEqual } from "node:util";
import { warningAt } from "../../core/diagnostic.js";
import type { Kind } from "../../model/config.js";
import type { Inputs } from "../inputs.js";
import { isBlank } from "../meaning.js";
import { targetsAround } from "../plan.js";
import { resultOf } from "../result.js";
import type { Held, Result, Run } from "../run.js";
import { compact, viewOf } from "../view.js";

/** Nothing when the config or its parent is gone. */
export async function read(run: Run, kind: Kind, held: Held): Promise<Result | undefined> {
  const { server, parent, inputs, applied } = held.state;
  const backend = await run.backendOf(held);
  const live = await backend.read(kind, parent.id);
  // A server may store nothing for a config that is disabled and empty.
  if (live === undefined || (!live.exists && !isBlank(applied))) return undefined;

  const deployments = await targetsAround(kind, backend, parent);
  const view = viewOf(kind, { inputs, applied, live: live.config, deployments }) as Inputs[Kind];
  const handEdits = live.handEdits?.length ? live.handEdits : undefined;
  const { trouble } = live;
  const warnings = trouble && run.isFirst(trouble.problem) ? [warningAt([], undefined, trouble)] : [];
  if (handEdits === undefined && isDeepStrictEqual(view, inputs)) {
    return resultOf(live, { server, inputs, applied: live.config }, deployments, warnings);
  }
  const seen = compact({ config: live.config, inputs: view, handEdits });
  return resultOf(live, { server, inputs, applied, seen }, deployments, warnings);
}
