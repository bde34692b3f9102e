import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import type { PlannedRouting } from "../backends/backend.js";
import { UNKNOWN } from "../model/unknown.js";
import { MASKED, UNKNOWN_VALUE } from "./pulumi/wire.js";

// The HTTPRoutes, Services and Deployments that a plan writes with another provider. They decide where requests go.

const shown = z.string().refine((text) => text !== MASKED && text !== UNKNOWN_VALUE);
/** To Kubernetes, a null is a field that is not set. */
const optional = <Type extends z.ZodType>(type: Type) =>
  type
    .nullable()
    .transform((value) => value ?? undefined)
    .optional();
const metadata = z.object({ name: shown.catch(""), namespace: optional(shown).catch("") }).catch({ name: "" });

const headers = optional(z.array(z.object({ name: z.string(), value: z.string() })));
const filters = z
  .array(z.object({ requestHeaderModifier: z.object({ set: headers, add: headers }).optional() }).catch({}))
  .catch([]);
const HIDDEN_BACKEND = { name: "", namespace: "", filters: [] };
const backend = z.object({
  group: optional(shown),
  kind: optional(shown),
  name: shown.catch(""),
  namespace: optional(shown).catch(""),
  weight: z.number().optional().catch(undefined),
  filters,
});
const HIDDEN_RULE = { backendRefs: [HIDDEN_BACKEND], filters: [] };
const rule = z.object({
  name: z.string().optional().catch(undefined),
  backendRefs: optional(z.array(backend.catch(HIDDEN_BACKEND))),
  filters,
});

const route = z
  .object({
    kind: z.literal("HTTPRoute"),
    metadata,
    spec: z.object({ rules: z.array(rule.catch(HIDDEN_RULE)).default([]) }).catch({ rules: [HIDDEN_RULE] }),
  })
  .transform(({ kind, metadata, spec }) => ({ kind, ...metadata, rules: spec.rules }));
const service = z
  .object({
    kind: z.literal("Service"),
    metadata,
    spec: z
      .object({ selector: optional(z.record(z.string(), shown)) })
      .or(z.unknown().transform(() => ({ selector: null }))),
  })
  .transform(({ kind, metadata, spec }) => ({ kind, ...metadata, selector: spec.selector }));
const template = z.object({ metadata: z.object({ labels: z.record(z.string(), z.string()) }) });
const deployment = z
  .object({ kind: z.literal("Deployment"), metadata, spec: z.object({ template }) })
  .transform(({ kind, metadata, spec }) => ({ kind, ...metadata, labels: spec.template.metadata.labels }));
const routing = z.union([route, service, deployment]);

/** Both are manifests, or absent. A new manifest that is `UNKNOWN` as a whole may be a route. */
export function routingChanges(before: unknown, after: unknown): PlannedRouting[] {
  const next = routing.safeParse(after === UNKNOWN && !before ? { kind: "HTTPRoute" } : after).data;
  return next && !isDeepStrictEqual(routing.safeParse(before).data, next) ? [next] : [];
}
