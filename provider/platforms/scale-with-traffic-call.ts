import { z } from "zod";
import { throwErrors } from "../core/diagnostic.js";
import { SCHEMAS } from "../model/inputs.js";
import { checkShape } from "../model/shape.js";
import { type Routing, scaleWithTraffic } from "./scale-with-traffic.js";

// `scaleWithTraffic` as a function of a provider, for programs that cannot call JavaScript.

const routing = SCHEMAS.EndpointSchedule.shape;
const scaling = SCHEMAS.DeploymentSchedule.shape;

const argumentsSchema = z.strictObject({
  windows: routing.windows.describe("The endpoint schedule's windows."),
  exceptions: routing.exceptions.describe("The endpoint schedule's exceptions."),
  deployment: z.string().describe("The deployment's name, written as in the routing windows."),
  replicas: scaling.replicas.unwrap().describe("The replica count while the deployment has the traffic."),
  warmUp: z.string().describe('How long the deployment takes to become healthy, such as "15m".'),
  drain: z.string().optional().describe('How long it keeps running after the traffic has left. Default: "2m".'),
  defaultTarget: z.string().optional().describe("The endpoint's default target. Needed when that is this deployment."),
  timezone: routing.timezone.describe("The endpoint schedule's time zone."),
});

export const SCALE_WITH_TRAFFIC = {
  description: "Makes a deployment's schedule from an endpoint's, so that the deployment runs while it has traffic.",
  arguments: argumentsSchema.shape,
  result: {
    windows: scaling.windows.unwrap().describe("The windows of the deployment's schedule."),
    exceptions: scaling.exceptions.unwrap().describe("The exceptions of the deployment's schedule."),
  },
};

/** Every value in `given` must be known. Throws a `Failure` for bad arguments. */
export function callScaleWithTraffic(given: object): Record<keyof typeof SCALE_WITH_TRAFFIC.result, unknown> {
  const { draft, diagnostics } = checkShape(argumentsSchema, given);
  throwErrors(diagnostics);
  const { windows, exceptions, ...options } = draft as z.infer<typeof argumentsSchema>;
  return scaleWithTraffic({ windows, exceptions } as Routing, options);
}
