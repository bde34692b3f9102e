import { z } from "zod";
import { DEFAULT_ZONE } from "../../core/zone-name.js";
import type { Configs, Kind } from "../../model/config.js";
import type { Live, Preset } from "../backend.js";
import { flag, optionalText, orZero, text } from "./replies.js";

// The three configs as H2O spells them.

/** A config as its own route gives it, without its parent. */
export interface Stored<K extends Kind> extends Omit<Live<K>, "parent"> {
  readonly paused?: boolean;
}

export interface Patch {
  readonly mask: readonly string[];
  readonly body: object;
}

export interface Wire<K extends Kind> {
  /** What follows the parent's id. */
  readonly route: string;
  readonly reply: z.ZodType<Stored<K>>;
  readonly absent: Stored<K>;
  /** An empty mask means that there is nothing to send. */
  patch(desired: Configs[K], fields: readonly (keyof Configs[K])[]): Patch;
  readonly clear: Patch;
}

const timing = {
  name: text,
  startCron: text,
  endCron: text,
  timezone: text.transform((zone) => zone || DEFAULT_ZONE),
};
const scalingWindows = orZero(z.array(z.object({ ...timing, desiredReplicas: orZero(z.int(), 0) })), []);
const routingWindows = orZero(z.array(z.object({ ...timing, target: text })), []);
const timeout = optionalText
  .pipe(
    z
      .string()
      .regex(/^\d+(\.\d+)?s$/)
      .optional(),
  )
  .transform((value) => (value && Number.parseFloat(value)) || undefined);

const noWindows = { exists: false, config: { enabled: false, windows: [] } };

/** A path that is in the mask but not in the body resets that field. */
function patchOf<Field>(fields: readonly Field[], parts: readonly [Field, path: string, body: object][]): Patch {
  const sent = parts.filter(([field]) => fields.includes(field));
  return { mask: sent.map(([, path]) => path), body: Object.assign({}, ...sent.map(([, , body]) => body)) };
}

const seconds = (count: number | undefined): string | undefined => (count === undefined ? undefined : `${count}s`);

export const WIRE: { readonly [K in Kind]: Wire<K> } = {
  DeploymentSchedule: {
    route: "schedule",
    absent: noWindows,
    reply: z
      .object({
        deploymentSchedule: z.object({
          enabled: flag,
          windows: scalingWindows,
          preset: optionalText,
          activeWindow: optionalText,
          paused: flag,
          updateTime: optionalText,
        }),
      })
      .transform(({ deploymentSchedule: { enabled, windows, preset, activeWindow, paused, updateTime } }) => {
        if (!enabled && windows.length === 0) return { ...noWindows, paused };
        const config = { enabled, windows, ...(preset && { preset }) };
        return { exists: true, config, activeWindow, paused, lastModifiedTime: updateTime };
      }),
    // The label goes with every write, since one left over from a cleared schedule may come back.
    patch: ({ windows, enabled, preset }, fields) =>
      patchOf<keyof Configs["DeploymentSchedule"]>(fields.length > 0 ? [...fields, "preset"] : [], [
        ["windows", "windows", { windows }],
        ["enabled", "enabled", { enabled }],
        ["preset", "preset", { preset }],
      ]),
    clear: { mask: ["windows", "enabled", "preset"], body: noWindows.config },
  },

  EndpointSchedule: {
    route: "schedule",
    absent: noWindows,
    reply: z
      .object({
        endpointSchedule: z.object({
          enabled: flag,
          windows: routingWindows,
          activeWindow: optionalText,
          updateTime: optionalText,
        }),
      })
      .transform(({ endpointSchedule: { enabled, windows, activeWindow, updateTime } }) => {
        if (!enabled && windows.length === 0) return noWindows;
        // While a move waits, H2O's own `activeTarget` may be either end of it.
        const activeTarget = windows.find(({ name }) => name === activeWindow)?.target;
        return { exists: true, config: { enabled, windows }, activeWindow, activeTarget, lastModifiedTime: updateTime };
      }),
    patch: ({ windows, enabled }, fields) =>
      patchOf(fields, [
        ["windows", "windows", { windows }],
        ["enabled", "enabled", { enabled }],
      ]),
    clear: { mask: ["windows", "enabled"], body: noWindows.config },
  },

  OnDemandConfig: {
    route: "onDemand",
    absent: { exists: false, config: { enabled: false } },
    reply: z
      .object({
        deploymentOnDemand: z.object({
          enabled: flag,
          idleTimeout: timeout,
          coldStartTimeout: timeout,
          paused: flag,
          updateTime: optionalText,
        }),
      })
      .transform(({ deploymentOnDemand: { enabled, idleTimeout, coldStartTimeout, paused, updateTime } }) => {
        const exists = Boolean(enabled || idleTimeout || coldStartTimeout);
        const config = {
          enabled,
          ...(idleTimeout && { idleSeconds: idleTimeout }),
          ...(coldStartTimeout && { coldStartSeconds: coldStartTimeout }),
        };
        return { exists, config, paused, lastModifiedTime: exists ? updateTime : undefined };
      }),
    patch: ({ enabled, idleSeconds, coldStartSeconds }, fields) =>
      patchOf(fields, [
        ["enabled", "enabled", { enabled }],
        ["idleSeconds", "idle_timeout", { idleTimeout: seconds(idleSeconds) }],
        ["coldStartSeconds", "cold_start_timeout", { coldStartTimeout: seconds(coldStartSeconds) }],
      ]),
    clear: { mask: [], body: {} },
  },
};

export const presetsReply: z.ZodType<readonly Preset[]> = z
  .object({ presets: orZero(z.array(z.object({ name: text, windows: scalingWindows })), []) })
  .transform((reply) => reply.presets);
