import type { CronWindow } from "../core/window-types.js";

// What a server holds for each kind of resource, in words that belong to no backend. State stores these shapes.

export interface ScalingCronWindow extends CronWindow {
  readonly desiredReplicas: number;
}

export interface RoutingCronWindow extends CronWindow {
  /** A deployment's id. */
  readonly target: string;
}

/** The Service and port that serve a Deployment, by the Deployment's name. */
export type Services = Readonly<Record<string, { readonly name: string; readonly port?: number }>>;

export interface ScalingConfig {
  readonly enabled: boolean;
  readonly windows: readonly ScalingCronWindow[];
  /** H2O only. */
  readonly preset?: string;
  /** Kubernetes only: the configured count. */
  readonly replicas?: number;
}

export interface RoutingConfig {
  readonly enabled: boolean;
  readonly windows: readonly RoutingCronWindow[];
  /** A deployment's id. Absent when the endpoint detaches between windows. */
  readonly defaultTarget?: string;
  /** Kubernetes only: the name of one of the route's rules, or its position from 0. */
  readonly rule?: string;
  /** Kubernetes only, as the user gave them. */
  readonly services?: Services;
}

export interface OnDemandSettings {
  readonly enabled: boolean;
  /** Absent for the server's default. */
  readonly idleSeconds?: number;
  readonly coldStartSeconds?: number;
  /** Kubernetes only: the configured count. */
  readonly replicas?: number;
  /** Kubernetes only, as the user gave them. */
  readonly services?: Services;
}

export interface Configs {
  DeploymentSchedule: ScalingConfig;
  EndpointSchedule: RoutingConfig;
  OnDemandConfig: OnDemandSettings;
}

export type Kind = keyof Configs;
