import { z } from "zod";
import { Failure } from "../core/diagnostic.js";
import type { Configs, Kind } from "../model/config.js";
import type { Inputs } from "./inputs.js";

export const STATE_VERSION = 1;

/** A parent or a target as last seen, so that a review with no credentials can still give figures. */
export interface Remembered {
  readonly id: string;
  readonly name: string;
  readonly replicas?: number;
  readonly gpus?: number;
}

/** What every front end stores for a resource, as JSON text. It never holds a kubeconfig. */
export interface State<K extends Kind = Kind> {
  readonly version: typeof STATE_VERSION;
  readonly server: string;
  readonly parent: Remembered;
  /** The deployments that an endpoint's config names, while they exist. */
  readonly targets?: readonly Remembered[];
  /** As the user wrote them. */
  readonly inputs: Inputs[K];
  /** The server's reply to the write of those inputs. */
  readonly applied: Configs[K];
  /** What the last read found, when that was not what had been applied. */
  readonly seen?: {
    readonly config: Configs[K];
    /** The inputs that would ask for it, in the user's spelling where they agree. */
    readonly inputs: Inputs[K];
    readonly handEdits?: readonly string[];
  };
}

/** The inputs that describe the server, as far as state knows. */
export function currentInputs<K extends Kind>(state: State<K>): Inputs[K] {
  return state.seen?.inputs ?? state.inputs;
}

const config = z.object({ enabled: z.boolean() });
const outline = z.object({
  version: z.literal(STATE_VERSION),
  server: z.string(),
  parent: z.object({ id: z.string(), name: z.string() }),
  inputs: z.object({}),
  applied: config,
  seen: z.object({ config, inputs: z.object({}) }).optional(),
});

function parseJson(text: unknown): { version?: unknown } | undefined {
  try {
    return JSON.parse(String(text));
  } catch {
    return undefined;
  }
}

export function parseState<K extends Kind = Kind>(text: unknown): State<K> {
  const state = parseJson(text);
  if (typeof state?.version === "number" && state.version > STATE_VERSION) {
    throw new Failure(
      "newer-format",
      `This resource's state has format ${state.version}, and this mlsched reads up to ${STATE_VERSION}.`,
      "Upgrade mlsched.",
    );
  }
  if (outline.safeParse(state).success) return state as State<K>;
  throw new Failure(
    "bad-state",
    "This resource's state is damaged.",
    "Restore it from a backup, or remove the resource from the state and create it again with adopt.",
  );
}
