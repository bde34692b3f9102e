import { fromSent } from "../../provider/backends/h2o/dated/receive.js";
import { type Save, toSent } from "../../provider/backends/h2o/dated/send.js";
import { throwErrors } from "../../provider/core/diagnostic.js";
import { compile } from "../../provider/model/compile.js";
import type { Config } from "../../provider/model/config.js";
import { parseValid } from "../../provider/model/parse.js";
import { FIELDS } from "../../provider/model/spec.js";
import { compact } from "../../provider/model/unknown.js";
import { PLATFORMS } from "../../provider/platforms/index.js";

// From a resource's inputs to the windows that H2O gets, with no server.

const isRouting = ({ windows = [], exceptions = [] }) =>
  [...windows, ...exceptions].some((each) => "targetDeployment" in each);

/** Throws the errors that a preview would show. Targets stay names. */
export function configOf(inputs, now: number): Config {
  const [kind, parent] = isRouting(inputs)
    ? (["EndpointSchedule", { endpoint: "score" }] as const)
    : (["DeploymentSchedule", { deployment: "gpu" }] as const);
  const { spec } = parseValid(kind, { workspace: "team", ...parent, ...inputs }, PLATFORMS);
  const { config, diagnostics } = compile(spec, FIELDS[kind], PLATFORMS.h2o, now);
  throwErrors(diagnostics);
  return compact(config) as Config;
}

/** One write, and the read after it. `windows` are in the form that the plain model takes. */
export function written(inputs, now: number, override?: Save["override"]) {
  const [config, purpose] = [configOf(inputs, now), isRouting(inputs) ? "routing" : "scaling"] as const;
  const sent = toSent(config, { purpose, now, override });
  const windows = sent.windows.map(({ target, ...window }) => ({ ...window, targetDeployment: target }));
  return { config, sent, windows: sent.enabled ? windows : [], read: fromSent(purpose, sent) };
}
