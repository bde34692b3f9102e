import { DateTime } from "luxon";
import { z } from "zod";
import { Fault } from "../core/diagnostic.js";
import { parseDuration } from "../core/duration.js";
import { exactly } from "./refusal.js";
import { settingsChange } from "./settings.js";

// What a fleet file holds. The control API takes the same shapes.

const fleetVersion = 1;

const needsInstant = "expected a time with its offset, such as 2027-01-04T09:00Z";

const name = z.string().min(1);
const id = z.guid("expected a UUID").optional();
const count = z.int().min(0);
const quantity = z.union([name, z.number().positive()]).transform(String);

export const duration = z.string({ error: "expected a duration such as 90s or 15m" }).transform((text, context) => {
  const seconds = parseDuration(text);
  if (!(seconds instanceof Fault)) return seconds;
  context.addIssue({ code: "custom", message: `${seconds.problem} ${seconds.fix}`, input: text });
  return z.NEVER;
});

export const instant = z
  .string()
  .regex(/^\d{4}-\d\d-\d\dT.*(Z|[+-]\d\d:\d\d)$/, { error: needsInstant, abort: true })
  .refine((text) => DateTime.fromISO(text).isValid, needsInstant)
  .transform((text) => DateTime.fromISO(text).toMillis());

const window = { name, startCron: z.string(), endCron: z.string(), timezone: z.string().default("UTC") };
const scalingWindows = z.array(exactly({ ...window, desiredReplicas: count }));

export const scheduleFields = {
  enabled: z.boolean().optional(),
  preset: z.string().optional(),
  windows: scalingWindows.optional(),
};
export const onDemandFields = {
  enabled: z.boolean().optional(),
  idleTimeout: duration.nullable().optional(),
  coldStartTimeout: duration.nullable().optional(),
};
export const endpointScheduleFields = {
  enabled: z.boolean().optional(),
  windows: z.array(exactly({ ...window, target: name })).optional(),
};

/** What can be changed on a running deployment. */
export const deploymentState = {
  replicas: z
    .union([count.nullable(), z.array(count.nullable()).min(1)], "expected a count, or a list of one for each model")
    .optional(),
  paused: z.boolean().optional(),
  healthy: z.boolean().optional(),
  updatesAllowed: z.boolean().optional(),
  startupSeconds: z.number().min(0).optional(),
};

export const deploymentFields = {
  name,
  id,
  kind: z.enum(["single", "split", "shadow", "external"]).default("single"),
  ...deploymentState,
  gpus: count.default(0),
  cpu: quantity.default("1"),
  memory: quantity.default("2Gi"),
  schedule: exactly(scheduleFields).optional(),
  onDemand: exactly(onDemandFields).optional(),
};

export const endpointFields = {
  name,
  id,
  path: name.optional(),
  target: name.nullish(),
  schedule: exactly(endpointScheduleFields).optional(),
};

export const workspaceSpec = exactly({
  name,
  id,
  deployments: z.array(exactly(deploymentFields)).default([]),
  endpoints: z.array(exactly(endpointFields)).default([]),
});

export const fleetSpec = exactly({
  version: z
    .literal(fleetVersion, `this mlsched reads version ${fleetVersion}; a later one needs an upgrade`)
    .optional(),
  settings: settingsChange.default({}),
  presets: z.array(exactly({ name, windows: scalingWindows })).default([]),
  workspaces: z.array(workspaceSpec),
});

/** A fleet, as a file holds it. */
export type FleetSpec = z.input<typeof fleetSpec>;
export type WorkspaceSpec = z.output<typeof workspaceSpec>;
export type DeploymentSpec = z.output<z.ZodObject<typeof deploymentFields>>;
export type DeploymentState = z.output<z.ZodObject<typeof deploymentState>>;
export type EndpointSpec = z.output<z.ZodObject<typeof endpointFields>>;
export type EndpointScheduleSpec = z.output<z.ZodObject<typeof endpointScheduleFields>>;

/** Leaves out the keys that are there but undefined, so that a spread does not overwrite with them. */
export function given<Fields extends object>(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Fields;
}
