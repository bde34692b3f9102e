import type { Connection } from "../../backends/settings.js";
import { Failure, hasCode } from "../../core/diagnostic.js";
import type { Kind } from "../../model/config.js";
import type { Lifecycle } from "../../resources/lifecycle.js";
import { toInputs, toValues, type Values } from "./attributes.js";
import { DATA_SOURCES, PRESETS } from "./schemas.js";

/** Terraform reads a data source in its plan even when the provider's settings are not known, and takes no unknown. */
export function explainTooEarly(error: unknown, { pending = [] }: Connection): never {
  if (pending.length === 0 || !hasCode(error, "not-configured")) throw error;
  const fix = "Give this data source a `depends_on` that names what the setting comes from.";
  throw new Failure("not-configured", (error as Failure).fault.messages.problem, fix);
}

export async function readConfig(lifecycle: Lifecycle, kind: Kind, config: Values): Promise<Values> {
  const { inputs, computed } = DATA_SOURCES[kind];
  const { state, outputs, exists } = await lifecycle.lookUp(kind, toInputs(inputs, config));
  return { ...config, ...toValues(computed, { id: state.parent.id, exists, ...state.inputs, ...outputs }) };
}

export async function readPresets(lifecycle: Lifecycle): Promise<Values> {
  return toValues(PRESETS.computed, { presets: await lifecycle.presets() });
}
