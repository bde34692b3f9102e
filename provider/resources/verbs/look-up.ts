import type { Backend } from "../../backends/backend.js";
import { Failure, throwErrors } from "../../core/diagnostic.js";
import type { Kind } from "../../model/config.js";
import { parentGone } from "../conflicts.js";
import type { AnyInputs, Inputs } from "../inputs.js";
import { isBlank } from "../meaning.js";
import { locate, targetsAround } from "../plan.js";
import { resultOf } from "../result.js";
import type { Result, Run } from "../run.js";
import { tidyInputs } from "../tidy-inputs.js";
import { validatePlace } from "../validate.js";
import { inputsFor } from "../view.js";

/** Its state is that of a resource whose inputs ask for just what is there, so an import can store it. */
export interface Found extends Result {
  /** When false, the inputs are those of a disabled, empty config. */
  readonly exists: boolean;
}

/**
 * `given` says only where: the workspace or namespace, the parent, and any kubeconfig and context. The inputs found are
 * the server's own cron windows and values, unless they are asked for as a person would write them.
 */
export async function lookUp(run: Run, kind: Kind, given: object, { tidy = false } = {}): Promise<Found> {
  const place = validatePlace(kind, given);
  throwErrors(place.diagnostics);
  const backend = (await run.backendFor(place.draft)) as Backend;
  const { parent, diagnostics } = await locate(kind, backend, place.draft);
  if (parent === undefined) throw new Failure(diagnostics);
  const live = await backend.read(kind, parent.id);
  if (live === undefined) throw new Failure([parentGone(kind, parent, run.frontEnd)]);

  const deployments = await targetsAround(kind, backend, parent);
  const where = place.draft as AnyInputs;
  const inputs = (
    tidy
      ? tidyInputs(kind, live.config, where, { platform: backend.platform, deployments, now: run.now() })
      : { ...where, ...inputsFor(kind, live.config, deployments) }
  ) as Inputs[Kind];
  const result = resultOf(live, { server: await backend.server(), inputs, applied: live.config }, deployments);
  return { ...result, exists: live.exists && !isBlank(live.config) };
}
