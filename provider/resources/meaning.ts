import { Fault } from "../core/diagnostic.js";
import { parseDuration } from "../core/duration.js";
import { timingMeaning } from "../core/window-meaning.js";
import type { CronWindow, Window } from "../core/window-types.js";
import type { Configs, Kind, OnDemandSettings, RoutingConfig, ScalingConfig } from "../model/config.js";
import { DEFINITIONS } from "./definitions.js";
import { type AnyInputs, type Draft, inZone } from "./inputs.js";
import { hasUnknown } from "./unknown.js";
import { hasMalformedWindow } from "./window-checks.js";

// Change means a change of meaning. This is the one place that says when two things are the same.

interface Effect {
  readonly desiredReplicas?: number;
  readonly target?: string;
}

export type ConfigWindow = CronWindow & Effect;

type Settings = Omit<ScalingConfig & RoutingConfig & OnDemandSettings, "windows">;

/** A config of any kind. */
export type AnyConfig = Settings & { readonly windows?: readonly ConfigWindow[] };

/** What inputs ask for: a config whose windows are not yet compiled, and whose targets are still names. */
type Intent = Settings & { readonly windows?: readonly (Window & Effect)[] };

export type Field = keyof AnyConfig;

/** The inputs that decide each field. */
export const SOURCES: { readonly [F in Field]-?: readonly (keyof AnyInputs)[] } = {
  enabled: ["enabled"],
  windows: ["windows", "timezone"],
  preset: ["preset"],
  replicas: ["replicas"],
  defaultTarget: ["defaultTarget", "detach"],
  rule: ["rule"],
  services: ["services"],
  idleSeconds: ["idleTimeout"],
  coldStartSeconds: ["coldStartTimeout"],
};

/** A refresh can find a timeout that we would refuse. It equals none that we accept. */
function secondsOf(text?: string): number | undefined {
  const seconds = text ? parseDuration(text) : undefined;
  return seconds instanceof Fault ? Number.POSITIVE_INFINITY : seconds;
}

const INTENTS: { readonly [F in Field]-?: (inputs: AnyInputs) => Intent[F] } = {
  enabled: ({ enabled }) => enabled ?? true,
  windows: ({ windows = [], timezone }) =>
    windows.map((window) => ({ ...inZone(window, timezone), target: window.targetDeployment?.trim() })),
  preset: ({ preset }) => preset,
  replicas: ({ replicas }) => replicas,
  defaultTarget: ({ defaultTarget }) => defaultTarget?.trim(),
  rule: ({ rule }) => rule?.toString().trim(),
  services: ({ services }) => services,
  idleSeconds: ({ idleTimeout }) => secondsOf(idleTimeout),
  coldStartSeconds: ({ coldStartTimeout }) => secondsOf(coldStartTimeout),
};

export function intentOf(inputs: AnyInputs, fields: readonly Field[]): Partial<Intent> {
  return Object.fromEntries(fields.map((field) => [field, INTENTS[field](inputs)]));
}

function meaningOf(kind: Kind, config: Partial<Intent>, field: Field): string | undefined {
  if (field === "windows") {
    const windows = (config.windows ?? []).map((window) =>
      JSON.stringify([window.name, timingMeaning(window), window.desiredReplicas, window.target]),
    );
    return (DEFINITIONS[kind].purpose === "routing" ? windows : windows.sort()).join();
  }
  if (field !== "services") return JSON.stringify(config[field]);
  const services = Object.entries(config.services ?? {}).map(([key, { name, port }]) => `${key} ${name} ${port}`);
  return services.sort().join();
}

/** Those of `fields` in which two configs differ. */
export function differing(kind: Kind, a: Partial<Intent>, b: Partial<Intent>, fields: readonly Field[]): Field[] {
  // Terraform stores all text in Unicode's composed form, whatever the server holds.
  return fields.filter((field) => meaningOf(kind, a, field)?.normalize() !== meaningOf(kind, b, field)?.normalize());
}

/** An endpoint's default target is ours only when the inputs speak of it. */
export function managedFields(kind: Kind, { defaultTarget, detach }: Draft): Field[] {
  return DEFINITIONS[kind].fields.filter((field) => field !== "defaultTarget" || defaultTarget !== undefined || detach);
}

/** The fields for which `next` asks for something else than `previous`. One that is unknown or wrong may. */
export function changedFields(kind: Kind, previous: Draft, next: Draft): Field[] {
  const before = managedFields(kind, previous);
  return managedFields(kind, next).filter((field) => {
    if (!before.includes(field) || SOURCES[field].some((key) => hasUnknown([previous[key], next[key]]))) return true;
    if (field === "windows" && hasMalformedWindow(next)) return true;
    const [a, b] = [intentOf(previous as AnyInputs, [field]), intentOf(next as AnyInputs, [field])];
    return differing(kind, a, b, [field]).length > 0;
  });
}

/** Disabled and empty, which is the same as having none. */
export function isBlank({ enabled, windows = [], idleSeconds, coldStartSeconds }: AnyConfig): boolean {
  return !enabled && windows.length === 0 && idleSeconds === undefined && coldStartSeconds === undefined;
}

/** For a config made of the fields that the kind's definition lists. */
export function configOf<K extends Kind>(_kind: K, config: AnyConfig): Configs[K] {
  return config as Configs[K];
}

/** A timeout that is not given is the server's to fill in, so whatever it holds there may be its default. */
export function leftToServer(config: AnyConfig, field: Field): boolean {
  return (field === "idleSeconds" || field === "coldStartSeconds") && config[field] === undefined;
}
