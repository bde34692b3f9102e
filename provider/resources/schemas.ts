import { z } from "zod";
import { parseCron } from "../core/cron.js";
import { parseClockTime, parseDays } from "../core/days.js";
import { Fault } from "../core/diagnostic.js";
import { checkCount } from "../core/limits.js";
import { parseZoneName } from "../core/zone-name.js";
import { checkFindingCode, checkName, checkPort, checkTimeout } from "./values.js";

// The one description of every input. Validation, Terraform's schema and the reference tables all come from it.

/** The fault travels with the issue, so that its code and its fix reach the user. */
function checked<Schema extends z.ZodType>(schema: Schema, check: (value: z.output<Schema>) => unknown): Schema {
  return schema.check(({ value, issues }) => {
    const fault = check(value);
    if (fault instanceof Fault) issues.push({ code: "custom", input: value, params: { fault } });
  });
}

const name = checked(z.string(), checkName);
const cron = checked(z.string(), parseCron).optional();
const zone = checked(z.string(), parseZoneName).optional();
const clockTime = checked(z.string(), parseClockTime).optional();
const count = checked(z.number(), checkCount);
const timeout = checked(z.string(), checkTimeout).optional();
const flag = z.boolean().optional();

const window = {
  name: name.describe("The window's name, unique in its schedule."),
  days: checked(z.string(), parseDays)
    .optional()
    .describe('Weekly form: the days on which it opens, such as "mon-fri", "sat,sun" or "daily".'),
  opensAt: clockTime.describe('Weekly form: such as "20:00" or, with no days, "fri 20:00".'),
  closesAt: clockTime.describe(
    'Weekly form: at or before the opening time, it is on the next day. "24:00" is allowed.',
  ),
  startCron: cron.describe('Cron form: five fields that open the window, such as "0 9 * * 1-5".'),
  endCron: cron.describe("Cron form: five fields that close the window."),
  timezone: zone.describe("The window's IANA zone. Default: the schedule's."),
};

const scope = {
  workspace: name.optional().describe("H2O MLOps: the workspace's id or display name."),
  namespace: name.optional().describe("Kubernetes: the namespace. Give this or a workspace."),
};

const common = {
  enabled: flag.describe("Whether it is in force. Disabling keeps the rest. Default: true."),
  adopt: flag.describe("Take over a config that is already there, overwriting it. Default: false."),
  acceptFindings: z
    .array(checked(z.string(), checkFindingCode))
    .optional()
    .describe("Codes of the findings that are intended on this resource."),
  kubeconfig: z.string().optional().describe("Kubernetes only: a kubeconfig's text or path. It is kept secret."),
  context: z.string().optional().describe("Kubernetes only: the kubeconfig's context to use."),
};

const deployment = name.describe("The deployment's id or display name, or the Kubernetes Deployment's name.");
const timezone = zone.describe('The IANA zone of the windows that name none. Default: "UTC".');
const replicas = count.optional().describe("Kubernetes only, and required there: the configured count.");
const services = z
  .record(
    z.string(),
    z.strictObject({
      name: name.describe("The Service's name."),
      port: checked(z.number(), checkPort).optional().describe("Its port, when it has several."),
    }),
  )
  .optional()
  .describe("Kubernetes only: by Deployment name, the Service to use when more than one selects it.");

export const deploymentScheduleSchema = z.strictObject({
  ...scope,
  deployment,
  windows: z
    .array(z.strictObject({ ...window, desiredReplicas: count.describe("The count while it is open, 0 or more.") }))
    .optional()
    .describe("The highest count among the open windows wins. With none open, the configured count applies."),
  timezone,
  preset: name.optional().describe("H2O only: a label for the preset that the windows came from."),
  replicas,
  ...common,
});

export const endpointScheduleSchema = z.strictObject({
  ...scope,
  endpoint: name.describe("The endpoint's id, display name or path, or the HTTPRoute's name."),
  windows: z
    .array(
      z.strictObject({ ...window, targetDeployment: name.describe("The deployment that serves while it is open.") }),
    )
    .optional()
    .describe("The first open window names the target. With none open, the default target serves."),
  timezone,
  defaultTarget: name
    .optional()
    .describe("The deployment that serves between windows. On H2O it is left alone when not given."),
  detach: flag.describe("Have no default target, and serve nothing between windows. Default: false."),
  rule: z
    .union([name, count])
    .optional()
    .describe("Kubernetes only: the rule's name, or its position from 0, when the route has several."),
  services,
  ...common,
});

export const onDemandConfigSchema = z.strictObject({
  ...scope,
  deployment,
  idleTimeout: timeout.describe('How long without a request before it sleeps, such as "15m". Default: the server\'s.'),
  coldStartTimeout: timeout.describe(
    'How long a request is held while it wakes, such as "90s". Default: the server\'s.',
  ),
  replicas,
  services,
  ...common,
});
