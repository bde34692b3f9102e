// Reads and writes the three kinds of config in H2O's API.

import { z } from "zod";
import { Failure, hasCode } from "../../core/diagnostic.js";
import { quote } from "../../core/text.js";
import type { Minute } from "../../core/time.js";
import { DEFAULT_ZONE } from "../../core/zone-name.js";
import type { Configs } from "../../model/config.js";
import type { Kind } from "../../model/kinds.js";
import type { Deployment, Endpoint, Named } from "../../model/parents.js";
import type { Change, Freshness, Live, OverrideChange, Parents, Preset, ScheduleKind } from "../backend.js";
import type { Api } from "./api.js";
import { decoded, explained, sentFor } from "./dated/live.js";
import { isOfOverride } from "./dated/names.js";
import { overridden, refuseLowCountOnDemand } from "./dated/override.js";
import type { Sent } from "./dated/send.js";
import { type Directory, endpointReply } from "./directory.js";
import { FAILED_PRECONDITION, flag, type H2oResponse, optionalText, orZero, text, UPGRADE_FIX } from "./transport.js";

/** A config as H2O returns it, without its parent. */
export interface ConfigReply<K extends Kind> extends Omit<Live<K>, "parent"> {
  readonly paused?: boolean;
}

interface Patch {
  readonly mask: readonly string[];
  readonly body: object;
}

interface ConfigApi<K extends Kind> {
  /** The part of the URL after the parent's id. */
  readonly route: string;
  readonly reply: z.ZodType<ConfigReply<K>>;
  readonly absent: ConfigReply<K>;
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

const CONFIG_APIS: { readonly [K in Kind]: ConfigApi<K> } = {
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
    // Always send `preset`: otherwise the preset of a cleared schedule may come back.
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
        // While a move waits for a healthy target, H2O's `activeTarget` may be the old target or the new one.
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

export class ConfigStore {
  constructor(
    private readonly api: Api,
    private readonly directory: Directory,
  ) {}

  /** A missing config is a 404 on some servers and an empty object on others. */
  async #asHeld<K extends Kind>(kind: K, parentId: string): Promise<ConfigReply<K>> {
    const { route, reply, absent } = CONFIG_APIS[kind];
    const response = await this.api.get("deployer", `${parentId}/${route}`);
    return response.notFound ? absent : response.parse(reply);
  }

  async stored<K extends Kind>(kind: K, parentId: string): Promise<ConfigReply<K>> {
    return decoded(kind, await this.#asHeld(kind, parentId));
  }

  async read<K extends Kind>(
    kind: K,
    parentId: string,
    { fresh = false }: Freshness = {},
  ): Promise<Live<K> | undefined> {
    const [parent, stored] = await Promise.all([this.#parent(kind, parentId, fresh), this.stored(kind, parentId)]);
    return parent && liveOf(parent, stored);
  }

  async write<K extends Kind>(kind: K, change: Change<K>): Promise<Live<K>> {
    const { current, desired, fields } = change;
    const sent = sentFor(kind, change);
    let { parent } = current;
    // Write the default target first, so that traffic cannot fall back to an old default that may be deleted.
    if (fields.some((field) => field === "defaultTarget")) {
      const { path } = parent as Endpoint;
      const body = { path, target: "defaultTarget" in desired ? desired.defaultTarget : undefined };
      const response = await this.api.patch(parent.id, ["target"], body);
      if (response.notFound && !(await this.#parent(kind, parent.id, true))) throw parentGone(parent);
      parent = this.directory.endpoints.remember(response.parse(endpointReply)) as Parents[K];
    }

    if (sent) return this.#send(kind, { ...current, parent }, desired, sent);
    const patch = CONFIG_APIS[kind].patch(desired, fields);
    if (patch.mask.length === 0) return fields.length > 0 ? liveOf(parent, current) : current;
    return this.#save(kind, { ...current, parent }, patch);
  }

  async override<K extends ScheduleKind>(
    kind: K,
    { current, override, now, dryRun }: OverrideChange<K>,
  ): Promise<Live<K>> {
    const { parent } = current;
    if (!override && !current.sentWindows?.some(isOfOverride)) return current;
    if (isPaused(parent)) throw pausedError(parent);
    const purpose = kind === "EndpointSchedule" ? "routing" : "scaling";
    const [{ config }, onDemand] = await Promise.all([
      this.#asHeld(kind, parent.id),
      override && purpose === "scaling" ? this.stored("OnDemandConfig", parent.id) : undefined,
    ]);
    if (override && onDemand?.config.enabled) refuseLowCountOnDemand(parent as Deployment, override);
    const sent = overridden(config, (parent as Endpoint).defaultTarget, { purpose, now, override });
    return dryRun ? current : this.#send(kind, current, current.config, sent);
  }

  async remove<K extends Kind>(kind: K, current: Live<K>, now: Minute): Promise<void> {
    const { parent, exists } = current;
    const desired = CONFIG_APIS[kind].absent.config;
    const sent = sentFor(kind, { current, desired, fields: [], now });
    const keepsOverride = sent !== undefined && sent.windows.length > 0;
    if (!exists && (keepsOverride || sent === undefined)) return;
    if (isPaused(parent)) throw pausedError(parent);
    if (keepsOverride) {
      await this.#send(kind, current, desired, sent).catch((error: unknown) => {
        if (!hasCode(error, "parent-gone")) throw error;
      });
      return;
    }
    const response = await this.#patch(kind, parent, CONFIG_APIS[kind].clear);
    // The read before this call used the same URL, so a 404 means that the config or its parent is gone.
    if (response.notFound) return;
    if (response.parse(CONFIG_APIS[kind].reply).config.enabled) {
      const problem = `H2O accepted the request to delete the config of ${quote(parent.name)}, but the config is still enabled.`;
      throw new Failure("not-deleted", problem, UPGRADE_FIX);
    }
  }

  /** Saves the flag and the windows of `sent`, with the other fields of `config`. */
  async #send<K extends Kind>(kind: K, current: Live<K>, config: Configs[K], sent: Sent): Promise<Live<K>> {
    const patch = CONFIG_APIS[kind].patch({ ...config, ...sent }, ["windows", "enabled"] as (keyof Configs[K])[]);
    try {
      return await this.#save(kind, current, patch);
    } catch (error) {
      throw explained(error, sent);
    }
  }

  async #save<K extends Kind>(kind: K, { parent, activeTarget }: Live<K>, patch: Patch): Promise<Live<K>> {
    const response = await this.#patch(kind, parent, patch);
    if (response.notFound && !(await this.#parent(kind, parent.id, true))) throw parentGone(parent);
    const stored = decoded(kind, response.parse(CONFIG_APIS[kind].reply));
    const mayHaveMoved = stored.activeTarget !== activeTarget;
    return liveOf((mayHaveMoved && (await this.#parent(kind, parent.id, true))) || parent, stored);
  }

  #parent<K extends Kind>(kind: K, id: string, fresh: boolean): Promise<Parents[K] | undefined> {
    const collection = kind === "EndpointSchedule" ? this.directory.endpoints : this.directory.deployments;
    return collection.find(id, { fresh }) as Promise<Parents[K] | undefined>;
  }

  async #patch(kind: Kind, parent: Named, { mask, body }: Patch): Promise<H2oResponse> {
    const response = await this.api.patch(`${parent.id}/${CONFIG_APIS[kind].route}`, mask, body);
    if (response.error?.code !== FAILED_PRECONDITION || kind === "EndpointSchedule") return response;
    // H2O uses this code both for a paused deployment and for on-demand mode that is switched off.
    if (isPaused(await this.#parent(kind, parent.id, true))) throw pausedError(parent);
    if (kind !== "OnDemandConfig") return response;
    throw new Failure(
      "on-demand-off",
      `H2O will not change the on-demand config of ${quote(parent.name)}, most likely because on-demand mode is switched off in this environment. ${response.details}`,
      "Ask H2O's administrator to turn it on, and try again.",
    );
  }
}

function isPaused(parent: Named | undefined): boolean {
  return parent !== undefined && "paused" in parent && parent.paused === true;
}

/** Combines the config with the fields that H2O keeps on the parent. */
function liveOf<K extends Kind>(parent: Parents[K], { paused, ...stored }: ConfigReply<K>): Live<K> {
  if ("paused" in parent) {
    // The config's `paused` is newer than the list's, but a missing config may not report it.
    const isPaused = paused || (!stored.exists && parent.paused);
    return { ...stored, parent: { ...parent, paused: isPaused, healthy: parent.healthy && !isPaused } };
  }
  const { defaultTarget } = parent as Endpoint;
  return { ...stored, parent, config: { ...stored.config, defaultTarget } };
}

function pausedError({ name }: Named): Failure {
  const problem = `The deployment ${quote(name)} is paused, and H2O refuses changes to its configs until it is resumed.`;
  return new Failure("paused", problem, "Resume it in H2O, and try again.");
}

function parentGone({ name }: Named): Failure {
  return new Failure("parent-gone", `${quote(name)} was deleted during this run.`, (t) => `${t.refresh} to continue.`);
}
