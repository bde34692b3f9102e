import type { Lifecycle } from "../../lifecycle/index.js";
import { lookupSignature, lookupValues, PRESETS_SIGNATURE, type Signature } from "../../lifecycle/lookups.js";
import { KINDS } from "../../model/kinds.js";
import { callScaleWithTraffic, SCALE_WITH_TRAFFIC } from "../../platforms/scale-with-traffic-call.js";
import type { Values } from "./values.js";

export interface PluginFunction extends Signature {
  /** It may return more values than the signature lists. */
  call(given: Values, lifecycle: Lifecycle): Promise<Values>;
}

const lookups = KINDS.map((kind): [string, PluginFunction] => [
  `get${kind}`,
  { ...lookupSignature(kind), call: async (given, lifecycle) => lookupValues(await lifecycle.lookUp(kind, given)) },
]);

/** The plugin's functions, by name. */
export const FUNCTIONS: Readonly<Record<string, PluginFunction>> = {
  ...Object.fromEntries(lookups),
  getSchedulePresets: { ...PRESETS_SIGNATURE, call: async (_, lifecycle) => ({ presets: await lifecycle.presets() }) },
  scaleWithTraffic: { ...SCALE_WITH_TRAFFIC, call: async (given) => callScaleWithTraffic(given) },
};
