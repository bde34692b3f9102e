import type { ScalingConfig } from "../../../model/config.js";
import type { OnDemandSettings } from "../../../model/spec.js";

// What a ScaledObject's annotations hold: one entry for each of the two resources that share it.

interface EntryTypes {
  DeploymentSchedule: { readonly modified: string; readonly config: ScalingConfig };
  OnDemandConfig: { readonly modified: string; readonly kedaNamespace: string; readonly config: OnDemandSettings };
}

export type ScalingKind = keyof EntryTypes;
export type Entry<K extends ScalingKind> = EntryTypes[K];
export type Entries = Readonly<Partial<EntryTypes>>;
