import type { Backend, Named } from "../backends/backend.js";
import { Backends } from "../backends/index.js";
import { Failure } from "../core/diagnostic.js";
import { platformFor } from "../resources/inputs.js";

/** As on a resource. */
export interface Where {
  readonly workspace?: string;
  readonly namespace?: string;
  readonly context?: string;
}

export interface OpenScope {
  readonly backend: Backend;
  readonly scope: Named;
}

/** Finds a workspace or a namespace on the server that the environment points at. */
export async function openScope(where: Where, env: NodeJS.ProcessEnv): Promise<OpenScope> {
  const { workspace, namespace, context } = where;
  const [platform, name] = [platformFor(where), (workspace ?? namespace)?.trim()];
  if (!platform || !name) {
    const fix = "Give --workspace NAME for H2O MLOps, or --namespace NAME for Kubernetes.";
    throw new Failure("scope", "It is not said where to look.", fix);
  }
  const backend = await new Backends({ frontEnd: "cli", given: {}, env }).for({ platform, context });
  return { backend, scope: await backend.scope(name) };
}
