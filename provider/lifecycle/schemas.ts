import { z } from "zod";
import { SETTINGS } from "../backends/settings.js";
import { throwErrors } from "../core/diagnostic.js";
import { type Minute, minuteOf } from "../core/time.js";
import { locationInputsOf, OPTION_INPUTS, SCHEMAS } from "../model/inputs.js";
import { DEFINITIONS, type Kind, type OutputName } from "../model/kinds.js";
import { checkShape } from "../model/shape.js";
import { type Routing, scaleWithTrafficAt } from "../platforms/scale-with-traffic.js";
import { lookUp } from "./read.js";
import type { Run } from "./run.js";

// What every provider has beside the inputs: its settings, the outputs, and the functions or data sources.

const text = z.string();

/** Windows as a server holds them. */
function cronWindowsOf(kind: Kind): z.ZodType {
  const effect =
    DEFINITIONS[kind].purpose === "routing"
      ? { targetDeployment: text }
      : { desiredReplicas: z.int(), maxReplicas: z.int().optional() };
  return z.array(z.object({ name: text, startCron: text, endCron: text, timezone: text, ...effect }));
}

export function outputSchemas(kind: Kind): z.ZodRawShape {
  const all: Record<OutputName, z.ZodType> = {
    status: text.describe('"active", "enabled", "disabled" or "paused", at the last read or write.'),
    lastModifiedTime: text.describe("When the config last changed on the server, in RFC 3339."),
    activeWindow: text.describe("The name of the window or exception that applied at the last read or write."),
    appliedWindows: cronWindowsOf(kind).describe("The cron windows that were sent to the server."),
    validUntil: text.describe("H2O only: until when the server matches the code without a renewal, in RFC 3339."),
    configuredReplicas: z.int().describe("The deployment's configured replica count."),
    activeTargetDeployment: text.describe("The target of the active window."),
    effectiveTargetDeployment: text.describe(
      "The deployment that has the traffic. It differs from the active target until that target is healthy.",
    ),
    interceptor: z
      .object({
        backendRef: z.object({ name: text, namespace: text, port: z.int() }),
        header: z.object({ name: text, value: text }),
      })
      .describe("Kubernetes only: the backend and the request header that a route needs to wake the Deployment."),
  };
  return Object.fromEntries(DEFINITIONS[kind].outputs.map((name) => [name, all[name]]));
}

export const SETTING_SCHEMAS: z.ZodRawShape = Object.fromEntries(
  Object.entries(SETTINGS).map(([name, setting]) => {
    const variable = "variable" in setting ? ` Variable: ${setting.variable}.` : "";
    return [name, text.optional().describe(setting.description + variable)];
  }),
);

export interface ProviderFunction {
  readonly description: string;
  readonly arguments: z.ZodRawShape;
  readonly result: z.ZodRawShape;
  /** Every value in `given` must be known. It may return more values than `result` lists. */
  call(run: Run, given: object, now?: Minute): Promise<Readonly<Record<string, unknown>>>;
}

/** A server does not store these inputs. It stores a zone with each window. */
const NOT_STORED: readonly string[] = [...OPTION_INPUTS, "timezone"];

function lookupOf(kind: Kind): ProviderFunction {
  const { noun, parentKey, purpose } = DEFINITIONS[kind];
  const location: readonly string[] = locationInputsOf(kind);
  const inputs = Object.entries(SCHEMAS[kind].shape);
  const { appliedWindows: _sameAsWindows, ...outputs } = outputSchemas(kind);
  return {
    description: `Reads the ${noun} of one ${parentKey}, whoever manages it.`,
    arguments: Object.fromEntries(inputs.filter(([key]) => location.includes(key))),
    result: {
      exists: z.boolean().describe(`False when there is no ${noun}. The rest is then disabled and empty.`),
      ...Object.fromEntries(inputs.filter(([key]) => !location.includes(key) && !NOT_STORED.includes(key))),
      ...(purpose && { windows: cronWindowsOf(kind).describe("The cron windows that the server holds.") }),
      id: text.describe(`The id of the ${parentKey}.`),
      ...outputs,
    },
    async call(run, given) {
      const { state, outputs, exists } = await lookUp(run, kind, given);
      const { appliedWindows: _sameAsWindows, ...status } = outputs;
      return { id: state.parent.id, exists, ...state.inputs, ...status };
    },
  };
}

const routing = SCHEMAS.EndpointSchedule.shape;
const scaling = SCHEMAS.DeploymentSchedule.shape;

const scaleArguments = z.strictObject({
  windows: routing.windows.describe("The endpoint schedule's windows."),
  exceptions: routing.exceptions.describe("The endpoint schedule's exceptions."),
  deployment: text.describe("The deployment's name, written as in the routing windows."),
  replicas: scaling.replicas.unwrap().describe("The replica count while the deployment has the traffic."),
  warmUp: text.describe('How long the deployment takes to become healthy, such as "15m".'),
  drain: text.optional().describe('How long it keeps running after the traffic has left. Default: "2m".'),
  defaultTarget: text.optional().describe("The endpoint's default target. Needed when that is this deployment."),
  timezone: routing.timezone.describe("The endpoint schedule's time zone."),
});

/** By their names in Pulumi. */
export const FUNCTIONS = {
  getDeploymentSchedule: lookupOf("DeploymentSchedule"),
  getEndpointSchedule: lookupOf("EndpointSchedule"),
  getOnDemandConfig: lookupOf("OnDemandConfig"),
  getSchedulePresets: {
    description: "Reads the ready-made scaling schedules that H2O offers.",
    arguments: {},
    result: {
      presets: z
        .array(z.object({ name: text, windows: cronWindowsOf("DeploymentSchedule") }))
        .describe("Each preset's name and windows."),
    },
    call: async (run) => ({ presets: await run.backends.presets() }),
  },
  scaleWithTraffic: {
    description: "Makes a deployment's schedule from an endpoint's, so that the deployment runs while it has traffic.",
    arguments: scaleArguments.shape,
    result: {
      windows: scaling.windows.unwrap().describe("The windows of the deployment's schedule."),
      exceptions: scaling.exceptions.unwrap().describe("The exceptions of the deployment's schedule."),
    },
    async call(_run, given, now = minuteOf(new Date())) {
      const { draft, diagnostics } = checkShape(scaleArguments, given);
      throwErrors(diagnostics);
      const { windows, exceptions, ...options } = draft as z.infer<typeof scaleArguments>;
      return { ...scaleWithTrafficAt({ windows, exceptions } as Routing, options, now) };
    },
  },
} satisfies Record<string, ProviderFunction>;
