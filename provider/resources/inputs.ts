import type { Platform } from "../core/rules.js";
import type { RoutingWindow, ScalingWindow, Window } from "../core/window-types.js";
import type { Services } from "../model/config.js";
import type { Holed } from "./unknown.js";

// Valid inputs, as the user wrote them. `schemas.ts` describes each one.

interface CommonInputs {
  readonly workspace?: string;
  readonly namespace?: string;
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly enabled?: boolean;
  readonly adopt?: boolean;
  readonly acceptFindings?: readonly string[];
}

interface DeploymentScheduleInputs extends CommonInputs {
  readonly deployment: string;
  readonly timezone?: string;
  readonly windows?: readonly ScalingWindow[];
  readonly preset?: string;
  readonly replicas?: number;
}

interface EndpointScheduleInputs extends CommonInputs {
  readonly endpoint: string;
  readonly timezone?: string;
  readonly windows?: readonly RoutingWindow[];
  readonly defaultTarget?: string;
  readonly detach?: boolean;
  readonly rule?: string | number;
  readonly services?: Services;
}

interface OnDemandConfigInputs extends CommonInputs {
  readonly deployment: string;
  readonly idleTimeout?: string;
  readonly coldStartTimeout?: string;
  readonly replicas?: number;
  readonly services?: Services;
}

export interface Inputs {
  DeploymentSchedule: DeploymentScheduleInputs;
  EndpointSchedule: EndpointScheduleInputs;
  OnDemandConfig: OnDemandConfigInputs;
}

export type AnyWindow = Window & { readonly desiredReplicas?: number; readonly targetDeployment?: string };

/** The inputs of any kind, for code that treats the three alike. */
export type AnyInputs = Partial<
  Omit<DeploymentScheduleInputs, "windows"> & Omit<EndpointScheduleInputs, "windows"> & OnDemandConfigInputs
> & { readonly windows?: readonly AnyWindow[] };

/** Inputs in which each value that is unknown or wrong has become a hole, so that the rest can still be checked. */
export type Draft = Holed<AnyInputs>;

/** Nothing unless exactly one of `workspace` and `namespace` is given. */
export function platformFor({ workspace, namespace }: Draft): Platform | undefined {
  if ((workspace === undefined) === (namespace === undefined)) return undefined;
  return workspace === undefined ? "kubernetes" : "h2o";
}

export const SCOPE_KEYS = { h2o: "workspace", kubernetes: "namespace" } as const;

/** A window with the schedule's zone, unless it names its own. */
export function inZone<W extends Window>(window: W, timezone: string | undefined): W {
  return window.timezone === undefined && timezone !== undefined ? { ...window, timezone } : window;
}
