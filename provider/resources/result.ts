import type { Deployment, Live } from "../backends/backend.js";
import type { Diagnostic } from "../core/diagnostic.js";
import type { Kind } from "../model/config.js";
import type { AnyConfig } from "./meaning.js";
import { matching } from "./names.js";
import { outputsOf } from "./outputs.js";
import type { Result } from "./run.js";
import { type Remembered, STATE_VERSION, type State } from "./state.js";
import { compact } from "./view.js";

function remember({ id, name, replicas, gpus }: Remembered): Remembered {
  return compact({ id, name, replicas, gpus });
}

function targetsOf(configs: readonly AnyConfig[], deployments: readonly Deployment[]): Remembered[] | undefined {
  const ids = configs.flatMap(({ windows = [], defaultTarget }) => [defaultTarget, ...windows.map((w) => w.target)]);
  const targets = [...new Set(ids)].flatMap((id) => (id ? matching(id, deployments) : []));
  return targets.length > 0 ? targets.map(remember) : undefined;
}

/** The state and the outputs of a resource, from what the server has just said. */
export function resultOf(
  live: Live<Kind>,
  { server, inputs, applied, seen }: Pick<State, "server" | "inputs" | "applied" | "seen">,
  deployments: readonly Deployment[],
  warnings: readonly Diagnostic[] = [],
): Result {
  const state: State = compact({
    version: STATE_VERSION,
    server,
    parent: remember(live.parent),
    targets: targetsOf([applied, live.config], deployments),
    inputs: compact({ ...inputs, kubeconfig: undefined }),
    applied,
    seen,
  });
  return { state, outputs: outputsOf(live, state, deployments), warnings };
}
