import type { FindingCode } from "../core/finding-codes.js";
import type { Platform } from "../core/rules.js";
import type { Span } from "../core/time.js";
import type { Kind } from "../model/config.js";

// A report is plain data, and is its own JSON format: add to it freely, and raise the version for any other change.
// An instant is RFC 3339 with the viewer's offset. A span counts minutes from the start of the week shown.
// Null stands for a figure that is not known.

export const REPORT_VERSION = 1;

/** The two ends differ under on-demand: with no request at all, and with requests all the time. */
export interface Range {
  readonly least: number;
  readonly most: number;
}

export interface Subject {
  readonly type: "deployment" | "endpoint";
  readonly id: string;
  readonly name: string;
  readonly platform: Platform;
  /** The workspace or namespace. */
  readonly scope: string;
  /** The H2O server or the cluster, if it is known. */
  readonly server?: string;
}

export interface ResourceName {
  readonly kind: Kind;
  readonly name: string;
  readonly address?: string;
}

export interface Track {
  readonly name: string;
  /** What it asks for, in words. */
  readonly label: string;
  /** Endpoints only: the id of its target. */
  readonly target?: string;
  /** Deployments only. */
  readonly desiredReplicas?: number;
  readonly inForce: readonly Span[];
  /** Open, while another window wins. */
  readonly overruled: readonly Span[];
}

export interface Count extends Span {
  readonly label: string;
  readonly least: number | null;
  readonly most: number | null;
}

export interface Target extends Span {
  readonly label: string;
  readonly state: "routed" | "detached" | "unknown";
  readonly target?: string;
}

export interface Usage {
  /** With at least one replica. */
  readonly runningHours: Range | null;
  readonly replicaHours: Range | null;
  readonly gpuHours: Range | null;
  /** Present when a price is given. */
  readonly cost?: Range | null;
}

/** The week shown, on one side of a change. */
export interface Side {
  readonly windows: readonly Track[];
  readonly overlaps: readonly Span[];
  readonly effective: readonly Count[] | readonly Target[];
  /** Deployments only. */
  readonly usage?: Usage;
}

export interface Change {
  readonly subject: Subject;
  readonly resources: readonly (ResourceName & { readonly action: "create" | "update" | "delete" | "same" })[];
  /** Over the whole horizon, not only the week shown. */
  readonly behaviour: "changed" | "same" | "not-checked";
  readonly words: readonly string[];
  readonly notes: readonly string[];
  /** Null when not checked. */
  readonly before: Side | null;
  readonly after: Side | null;
  readonly changed: readonly Span[];
}

export interface Finding {
  readonly code: FindingCode;
  readonly severity: "error" | "warning";
  readonly resource: ResourceName;
  /** The ids of the endpoint and the deployment that it concerns. */
  readonly subjects: readonly string[];
  /** The server of those subjects, as in `Subject`. */
  readonly server?: string;
  readonly window?: string;
  readonly problem: string;
  readonly fix: string;
  readonly first: string;
  /** When the first time is over, if that can be told. */
  readonly until?: string;
  /** How often it bites within the horizon, if that is counted. */
  readonly times?: number;
  readonly inWeek: readonly Span[];
  /** False when it was there before the change. */
  readonly introduced: boolean;
  readonly accepted: boolean;
}

export interface NotChecked {
  /** A resource, a deployment or an endpoint, in words. */
  readonly what: string;
  readonly reason: string;
}

/** A sum over the deployments whose figure is known on both sides. */
export interface Total<Figure = Range> {
  readonly before: Figure | null;
  readonly after: Figure | null;
  readonly leftOut: number;
}

export interface Peak extends Range {
  /** When `most` is first reached. */
  readonly at: string;
}

export interface Totals {
  /** Every deployment that a resource names, before or after. */
  readonly deployments: number;
  readonly replicaHours: Total;
  readonly gpuHours: Total;
  readonly cost?: Total;
  readonly peakGpus: Total<Peak>;
}

export interface Week {
  readonly from: string;
  readonly to: string;
  /** Each of the seven, of which one is shorter or longer when the clocks change. */
  readonly days: readonly (Span & { readonly date: string })[];
}

export interface Report {
  readonly version: typeof REPORT_VERSION;
  readonly title: string;
  readonly labels: { readonly before: string; readonly after: string };
  readonly now: string;
  readonly horizonDays: number;
  readonly timezone: string;
  /** The version of the zone rules. */
  readonly tzdata: string;
  readonly week: Week;
  readonly gpuHourPrice?: number;
  /** The sign that the price was given with. */
  readonly currency?: string;
  readonly partial: boolean;
  readonly notices: readonly string[];
  readonly changes: readonly Change[];
  /** Deployments and endpoints whose resources are as they were. */
  readonly unchanged: number;
  /** Errors first, then those that the change brings, then by time. Absent when none were looked for. */
  readonly findings?: readonly Finding[];
  readonly notChecked: readonly NotChecked[];
  readonly totals?: Totals;
}
