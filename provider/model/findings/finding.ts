import type { Minute, Span } from "../../core/time.js";
import type { FleetEndpoint, Resolved } from "../fleet.js";
import type { FindingCode } from "./codes.js";

/** Something that is wrong with a fleet. */
export interface Finding {
  readonly code: FindingCode;
  /** The finding is shown on the first resource. Any of them can accept it. */
  readonly resources: readonly [Resolved, ...Resolved[]];
  /** The keys of the endpoint and the deployment that it is about. */
  readonly subjects: readonly string[];
  readonly window?: string;
  readonly problem: string;
  readonly fix: string;
  /** Each time that it happens within the horizon, or only the first minute. A finding with no times is dropped. */
  readonly when: readonly Span[] | Minute;
  /** The spans really end when a deployment becomes ready, and no schedule says when that is. */
  readonly endsUnknown?: boolean;
}

export function firstTime({ when }: Finding): Minute {
  return typeof when === "number" ? when : (when[0]?.from ?? Infinity);
}

export function isAccepted({ code, resources }: Finding): boolean {
  return resources.some(({ acceptFindings }) => acceptFindings?.includes(code));
}

export function severityOf({ code }: Finding): "error" | "warning" {
  return code === "routes-to-zero" ? "error" : "warning";
}

/** The resource to show an endpoint's findings on. A removed schedule no longer accepts any finding. */
export function scheduleToBlame({ schedule, otherSchedule }: FleetEndpoint): Resolved[] {
  if (schedule) return [schedule];
  return otherSchedule ? [{ ...otherSchedule, acceptFindings: [] }] : [];
}
