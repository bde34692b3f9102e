import type { z } from "zod";
import type { Kind } from "../model/config.js";
import type { Field } from "./meaning.js";
import type { Use } from "./prepare.js";
import { deploymentScheduleSchema, endpointScheduleSchema, onDemandConfigSchema } from "./schemas.js";

/** All that sets one kind of resource apart from the others. */
interface Definition {
  readonly description: string;
  /** What messages call its config. */
  readonly noun: string;
  readonly schema: z.ZodObject;
  /** The input that names what it is attached to. */
  readonly parentKey: "deployment" | "endpoint";
  /** What its windows do, if it has any. */
  readonly purpose?: Use["purpose"];
  /** The parts of its config on a server. */
  readonly fields: readonly Field[];
}

export const DEFINITIONS: Readonly<Record<Kind, Definition>> = {
  DeploymentSchedule: {
    description: "Sets a deployment's replica count by the time of day and week.",
    noun: "schedule",
    schema: deploymentScheduleSchema,
    parentKey: "deployment",
    purpose: "scaling",
    fields: ["enabled", "windows", "preset", "replicas"],
  },
  EndpointSchedule: {
    description: "Moves an endpoint's traffic between deployments by the time of day and week.",
    noun: "schedule",
    schema: endpointScheduleSchema,
    parentKey: "endpoint",
    purpose: "routing",
    fields: ["enabled", "windows", "defaultTarget", "rule", "services"],
  },
  OnDemandConfig: {
    description: "Lets a deployment sleep at zero replicas while idle, and wakes it on the next request.",
    noun: "on-demand config",
    schema: onDemandConfigSchema,
    parentKey: "deployment",
    fields: ["enabled", "idleSeconds", "coldStartSeconds", "replicas", "services"],
  },
};
