// The stored format of a ScaledObject. A DeploymentSchedule, an OnDemandConfig and an override share one ScaledObject.
// Each keeps an entry in its own annotation, and the spec is rendered from all the entries.
//
// The spec is part of the format: a spec that differs from the rendering counts as a hand edit. So the annotations'
// version selects the renderer, and a released renderer never changes. To render differently, add a renderer to
// RENDERERS. An object then keeps its old version until its next write.

import { z } from "zod";
import { parseCron } from "../../../core/cron.js";
import { parseDateRange, parseDateTime } from "../../../core/date-text.js";
import { Fault, formatPath, type Path } from "../../../core/diagnostic.js";
import { quote } from "../../../core/text.js";
import { parseZoneName } from "../../../core/zone-name.js";
import { holdsCredential } from "../../../model/autoscaling.js";
import type { OnDemandSettings } from "../../../model/spec.js";
import { type Annotation, formatAnnotation, PREFIX, readAnnotation } from "../annotations.js";
import { type InterceptorRoute, type KubeObject, SCALED_OBJECTS, type ScaledObjectSpec } from "../objects.js";
import type { ServicePort } from "../workload.js";
import { configuredReplicas, type Entries, type Entry, type EntryKind } from "./entries.js";
import * as v1 from "./render-v1.js";
import { scaleTargetOf } from "./scale-target.js";
import * as v2 from "./v2/index.js";

export interface Renderer {
  scaledObjectSpec(deployment: string, entries: Entries, configured: number): ScaledObjectSpec;
  interceptorRouteSpec(
    namespace: string,
    deployment: string,
    config: OnDemandSettings,
    service: ServicePort,
  ): InterceptorRoute["spec"];
}

/** Version 1 comes first. */
const RENDERERS: readonly Renderer[] = [v1, v2];
const VERSION = RENDERERS.length;
export const LATEST_RENDERER = RENDERERS[VERSION - 1] as Renderer;

const count = z.int().nonnegative();
const textFor = (parse: (text: string) => unknown) => z.string().refine((text) => !(parse(text) instanceof Fault));

const bounds = { desiredReplicas: count, maxReplicas: count.optional() };

const exception = z
  .object({
    name: z.string(),
    dates: z.array(textFor(parseDateRange)).optional(),
    opensAt: textFor(parseDateTime).optional(),
    closesAt: textFor(parseDateTime).optional(),
    timezone: textFor(parseZoneName),
    ...bounds,
    followsRoute: z.boolean().optional(),
  })
  .refine(({ dates, opensAt, closesAt }) => dates || (opensAt && closesAt));

const autoscaling = z.object({
  maxReplicas: count,
  stabilizationSeconds: count,
  triggers: z.array(
    z.object({
      type: z.string(),
      name: z.string().optional(),
      metadata: z.record(z.string(), z.string()),
      metricType: z.string().optional(),
      useCachedMetrics: z.boolean().optional(),
      authenticationRef: z.object({ name: z.string(), kind: z.string().optional() }).optional(),
    }),
  ),
});

const SCHEMAS: { [K in EntryKind]: z.ZodType<Entry<K>> } = {
  DeploymentSchedule: z.object({
    modified: z.string(),
    config: z.object({
      enabled: z.boolean(),
      replicas: count,
      windows: z.array(
        z.object({
          name: z.string(),
          startCron: textFor(parseCron),
          endCron: textFor(parseCron),
          timezone: textFor(parseZoneName),
          ...bounds,
        }),
      ),
      exceptions: z.array(exception).optional(),
      defaultReplicas: count.optional(),
      autoscaling: autoscaling.optional(),
    }),
  }),
  OnDemandConfig: z.object({
    modified: z.string(),
    kedaNamespace: z.string(),
    config: z.object({
      enabled: z.boolean(),
      replicas: count.positive(),
      idleSeconds: count.optional(),
      coldStartSeconds: count.optional(),
      services: z.record(z.string(), z.object({ name: z.string(), port: count.optional() })).optional(),
    }),
  }),
  Override: z.object({
    replicas: count,
    override: z.object({ from: count, to: count, reason: z.string(), desiredReplicas: count }),
  }),
};

const KEYS: Readonly<Record<EntryKind, string>> = {
  DeploymentSchedule: "deployment-schedule",
  OnDemandConfig: "on-demand-config",
  Override: "override",
};
const ENTRY_KINDS = Object.keys(KEYS) as EntryKind[];

function annotationOf<K extends EntryKind>(kind: K): Annotation<Entry<K>> {
  return { key: PREFIX + KEYS[kind], version: VERSION, schema: SCHEMAS[kind] };
}

function readEntry<K extends EntryKind>(object: KubeObject | undefined, kind: K) {
  return object && readAnnotation(SCALED_OBJECTS, object, annotationOf(kind));
}

/** Throws `newer-format` or `bad-annotation` for any entry, because the spec depends on all of them. */
export function entriesOf(object: KubeObject | undefined): Entries {
  return Object.fromEntries(ENTRY_KINDS.map((kind) => [kind, readEntry(object, kind)?.value]));
}

/** The annotation changes that store these entries, all in the latest format, and remove the others. */
export function annotationsFor(entries: Entries): Record<string, string | undefined> {
  return Object.fromEntries(
    ENTRY_KINDS.map((kind) => {
      const [annotation, entry] = [annotationOf(kind), entries[kind]];
      return [annotation.key, entry && formatAnnotation(annotation, SCHEMAS[kind].parse(entry))];
    }),
  );
}

/** The renderer of a ScaledObject and its InterceptorRoute. The newest of the annotations selects it. */
export function rendererOf(object: KubeObject): Renderer {
  return RENDERERS[Math.max(...ENTRY_KINDS.map((kind) => readEntry(object, kind)?.version ?? 1)) - 1] as Renderer;
}

/** The spec that belongs to a ScaledObject's annotations. Both writing and the check for hand edits use it. */
export function renderSpec(deployment: string, object: KubeObject): ScaledObjectSpec {
  const entries = entriesOf(object);
  const spec = rendererOf(object).scaledObjectSpec(deployment, entries, configuredReplicas(entries) ?? 0);
  return { ...spec, scaleTargetRef: scaleTargetOf(deployment, object) };
}

const isObject = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;

/** Go controllers write `{}` for a field that was absent. */
const isEmpty = (value: unknown): boolean =>
  isObject(value) ? Object.values(value).every(isEmpty) : value === undefined || value === null;

const HIDDEN = "(hidden)";

/** The phrases go into state and reports, and a trigger's metadata may have a password. */
function withoutCredentials(key: string, value: unknown): unknown {
  return JSON.parse(JSON.stringify({ [key]: value }), (name, item) =>
    typeof item === "string" && holdsCredential(name, item) ? HIDDEN : item,
  )[key];
}

/** A short phrase for each difference. State stores these phrases and compares them as text: do not reword them. */
export function differences(actual: unknown, expected: unknown, path: Path): string[] {
  if (actual === expected || (isEmpty(actual) && isEmpty(expected))) return [];
  if (isEmpty(actual)) return [`${formatPath(path)} was removed`];
  const shown = (value: unknown): unknown => withoutCredentials(`${path.at(-1)}`, value);
  if (isEmpty(expected)) return [`${formatPath(path)} was added: ${quote(shown(actual))}`];
  if (!isObject(actual) || !isObject(expected)) {
    const [is, not] = [shown(actual), shown(expected)];
    return [`${formatPath(path)} ${[is, not].includes(HIDDEN) ? "was changed" : `is ${quote(is)}, not ${quote(not)}`}`];
  }
  return Object.keys({ ...expected, ...actual }).flatMap((key) =>
    differences(actual[key], expected[key], [...path, Array.isArray(expected) ? Number(key) : key]),
  );
}
