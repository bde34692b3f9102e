import { z } from "zod";
import { parseCron } from "../../../core/cron.js";
import { Fault } from "../../../core/diagnostic.js";
import { parseZoneName } from "../../../core/zone-name.js";
import type { OnDemandSettings, ScalingConfig } from "../../../model/config.js";
import { formatAnnotation, PREFIX, readAnnotation } from "../annotations.js";
import type { ScaledObject } from "../objects.js";
import { SCALED_OBJECTS } from "../resources.js";

// What the two resources keep on the ScaledObject that they share, each in an annotation of its own.

interface Entries {
  DeploymentSchedule: { readonly modified: string; readonly config: ScalingConfig };
  OnDemandConfig: { readonly modified: string; readonly kedaNamespace: string; readonly config: OnDemandSettings };
}

export type ScalingKind = keyof Entries;
export type Entry<K extends ScalingKind> = Entries[K];
export type Stored = Readonly<Partial<Entries>>;

const KEYS = { DeploymentSchedule: `${PREFIX}deployment-schedule`, OnDemandConfig: `${PREFIX}on-demand-config` };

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

/** Throws `newer-format` or `bad-annotation` for either kind, since the spec is rendered from both. */
export function storedOn(object: ScaledObject | undefined): Stored {
  const entryOf = <K extends ScalingKind>(kind: K): Entry<K> | undefined =>
    object && readAnnotation(SCALED_OBJECTS, object, KEYS[kind], (fields) => SCHEMAS[kind].safeParse(fields).data);
  return { DeploymentSchedule: entryOf("DeploymentSchedule"), OnDemandConfig: entryOf("OnDemandConfig") };
}

/** The change of annotations that stores an entry, or without one removes it. */
export function annotationFor<K extends ScalingKind>(kind: K, entry?: Entry<K>): Record<string, string | undefined> {
  return { [KEYS[kind]]: entry && formatAnnotation(SCHEMAS[kind].parse(entry)) };
}

/**
 * The configured count. When the two disagree, as they do halfway through a run that changes both, an enabled one
 * beats a disabled one and then the higher wins, so the order of writes never matters.
 */
export function configuredReplicas(stored: Stored): number | undefined {
  const configs = [stored.DeploymentSchedule, stored.OnDemandConfig].flatMap((entry) => entry?.config ?? []);
  const enabled = configs.filter((config) => config.enabled);
  const counts = (enabled.length > 0 ? enabled : configs).flatMap(({ replicas }) => replicas ?? []);
  return counts.length > 0 ? Math.max(...counts) : undefined;
}
