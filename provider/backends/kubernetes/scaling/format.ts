// The stored format of a ScaledObject. A DeploymentSchedule and an OnDemandConfig share one ScaledObject. Each keeps an
// entry in its own annotation, and the spec is rendered from both entries.
//
// The spec is part of the format: a spec that differs from the rendering counts as a hand edit. So the annotations'
// version selects the renderer, and a released renderer never changes. To render differently, add a renderer to
// RENDERERS. An object then keeps its old version until its next write.

import { z } from "zod";
import { parseCron } from "../../../core/cron.js";
import { Fault, formatPath, type Path } from "../../../core/diagnostic.js";
import { quote } from "../../../core/text.js";
import { parseZoneName } from "../../../core/zone-name.js";
import type { OnDemandSettings } from "../../../model/spec.js";
import { type Annotation, formatAnnotation, PREFIX, readAnnotation } from "../annotations.js";
import { type InterceptorRoute, type KubeObject, SCALED_OBJECTS, type ScaledObjectSpec } from "../objects.js";
import type { ServicePort } from "../workload.js";
import type { Entries, Entry, ScalingKind } from "./entries.js";
import * as v1 from "./render-v1.js";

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
const RENDERERS: readonly Renderer[] = [v1];
const VERSION = RENDERERS.length;
export const LATEST_RENDERER = RENDERERS[VERSION - 1] as Renderer;

const count = z.int().nonnegative();
const textFor = (parse: (text: string) => unknown) => z.string().refine((text) => !(parse(text) instanceof Fault));

const SCHEMAS: { [K in ScalingKind]: z.ZodType<Entry<K>> } = {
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
          desiredReplicas: count,
        }),
      ),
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
};

function annotationOf<K extends ScalingKind>(kind: K): Annotation<Entry<K>> {
  const name = kind === "DeploymentSchedule" ? "deployment-schedule" : "on-demand-config";
  return { key: PREFIX + name, version: VERSION, schema: SCHEMAS[kind] };
}

function readEntry<K extends ScalingKind>(object: KubeObject | undefined, kind: K) {
  return object && readAnnotation(SCALED_OBJECTS, object, annotationOf(kind));
}

/** Throws `newer-format` or `bad-annotation` for either entry, because the spec depends on both. */
export function entriesOf(object: KubeObject | undefined): Entries {
  return {
    DeploymentSchedule: readEntry(object, "DeploymentSchedule")?.value,
    OnDemandConfig: readEntry(object, "OnDemandConfig")?.value,
  };
}

/** The annotation change that stores an entry. With no entry, the change removes the annotation. */
export function annotationFor<K extends ScalingKind>(kind: K, entry?: Entry<K>): Record<string, string | undefined> {
  const annotation = annotationOf(kind);
  return { [annotation.key]: entry && formatAnnotation(annotation, SCHEMAS[kind].parse(entry)) };
}

/** The renderer of a ScaledObject and its InterceptorRoute. The newer of the two annotations selects it. */
export function rendererOf(object: KubeObject): Renderer {
  const versions = [readEntry(object, "DeploymentSchedule"), readEntry(object, "OnDemandConfig")];
  return RENDERERS[Math.max(...versions.map((entry) => entry?.version ?? 1)) - 1] as Renderer;
}

/** The spec that belongs to a ScaledObject's annotations. Both writing and the check for hand edits use it. */
export function renderSpec(deployment: string, object: KubeObject): ScaledObjectSpec {
  const entries = entriesOf(object);
  return rendererOf(object).scaledObjectSpec(deployment, entries, configuredReplicas(entries) ?? 0);
}

/**
 * The configured replica count. The two entries disagree halfway through a run that changes both. Then an enabled entry
 * beats a disabled entry, and after that the higher count wins. So the order of the writes does not matter.
 */
export function configuredReplicas(entries: Entries): number | undefined {
  const configs = [entries.DeploymentSchedule, entries.OnDemandConfig].flatMap((entry) => entry?.config ?? []);
  const enabled = configs.filter((config) => config.enabled);
  const counts = (enabled.length > 0 ? enabled : configs).flatMap(({ replicas }) => replicas ?? []);
  return counts.length > 0 ? Math.max(...counts) : undefined;
}

const isObject = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;

/** Go controllers write `{}` for a field that was absent. */
const isEmpty = (value: unknown): boolean =>
  isObject(value) ? Object.values(value).every(isEmpty) : value === undefined || value === null;

/** A short phrase for each difference. State stores these phrases and compares them as text: do not reword them. */
export function differences(actual: unknown, expected: unknown, path: Path): string[] {
  if (actual === expected || (isEmpty(actual) && isEmpty(expected))) return [];
  if (isEmpty(actual)) return [`${formatPath(path)} was removed`];
  if (isEmpty(expected)) return [`${formatPath(path)} was added: ${quote(actual)}`];
  if (!isObject(actual) || !isObject(expected))
    return [`${formatPath(path)} is ${quote(actual)}, not ${quote(expected)}`];
  return Object.keys({ ...expected, ...actual }).flatMap((key) =>
    differences(actual[key], expected[key], [...path, Array.isArray(expected) ? Number(key) : key]),
  );
}
