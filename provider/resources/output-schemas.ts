import { z } from "zod";
import type { Kind } from "../model/config.js";
import { DEFINITIONS } from "./definitions.js";
import type { Outputs } from "./outputs.js";

// The shape and the description of every output, as `schemas.ts` has those of the inputs.

const text = z.string();

/** Windows as a server holds them. */
export function cronWindowsOf(kind: Kind): z.ZodType {
  const effect = DEFINITIONS[kind].purpose === "routing" ? { targetDeployment: text } : { desiredReplicas: z.number() };
  return z.array(z.object({ name: text, startCron: text, endCron: text, timezone: text, ...effect }));
}

export function outputSchemas(kind: Kind): Readonly<Record<keyof Outputs, z.ZodType>> {
  return {
    status: text.describe('"active", "enabled", "disabled" or "paused", as of the last read or write.'),
    lastModifiedTime: text.describe("When the server last changed it, in RFC 3339."),
    activeWindow: text.describe("The name of the window in force, as of the last read or write."),
    appliedWindows: cronWindowsOf(kind).describe("The cron windows that were sent."),
    configuredReplicas: z.number().describe("The deployment's configured count."),
    activeTargetDeployment: text.describe("The deployment that the window in force names."),
    effectiveTargetDeployment: text.describe("The deployment that serves. It lags while a move waits on health."),
    interceptor: z
      .object({
        backendRef: z.object({ name: text, namespace: text, port: z.number() }),
        header: z.object({ name: text, value: text }),
      })
      .describe("Kubernetes only: the backend and the request header by which a route wakes the Deployment."),
  };
}
