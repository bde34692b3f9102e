import type { Minute } from "../../../core/time.js";
import type { ScalingConfig } from "../../../model/config.js";
import type { Override } from "../../../model/override.js";
import type { OnDemandSettings } from "../../../model/spec.js";

// What a ScaledObject's annotations hold: one entry for each of the two resources that share it, and an override.

interface EntryTypes {
  DeploymentSchedule: { readonly modified: string; readonly config: ScalingConfig };
  OnDemandConfig: { readonly modified: string; readonly kedaNamespace: string; readonly config: OnDemandSettings };
  Override: {
    /** The configured count. It is used only when neither resource has an entry. */
    readonly replicas: number;
    readonly override: Override & { readonly desiredReplicas: number };
  };
}

export type EntryKind = keyof EntryTypes;
export type ScalingKind = Exclude<EntryKind, "Override">;
export type Entry<K extends EntryKind> = EntryTypes[K];
export type Entries = Readonly<Partial<EntryTypes>>;

export function withoutEndedOverride(entries: Entries, now: Minute): Entries {
  return entries.Override && entries.Override.override.to <= now ? { ...entries, Override: undefined } : entries;
}

/**
 * The configured replica count. The two entries disagree halfway through a run that changes both. Then an enabled entry
 * beats a disabled entry, and after that the higher count wins. So the order of the writes does not matter.
 */
export function configuredReplicas(entries: Entries): number | undefined {
  const configs = [entries.DeploymentSchedule, entries.OnDemandConfig].flatMap((entry) => entry?.config ?? []);
  const enabled = configs.filter((config) => config.enabled);
  const counts = (enabled.length > 0 ? enabled : configs).flatMap(({ replicas }) => replicas ?? []);
  return counts.length > 0 ? Math.max(...counts) : entries.Override?.replicas;
}
