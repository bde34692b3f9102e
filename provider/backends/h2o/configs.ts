// Reads and writes the three kinds of config in H2O's API.

import { z } from "zod";
import { Failure, ignoreFailure } from "../../core/diagnostic.js";
import { quote } from "../../core/text.js";
import { DEFAULT_ZONE } from "../../core/zone-name.js";
import type { Config, Configs, ConfigWindow } from "../../model/config.js";
import type { Kind } from "../../model/kinds.js";
import type { Endpoint, Named } from "../../model/parents.js";
import type { Freshness, Live, Parents, Preset, ScheduleKind } from "../backend.js";
import { parentGone } from "../reread.js";
import { FRESH } from "../run-cache.js";
import type { Api } from "./api.js";
import { decoded } from "./dated/live.js";
import type { Sent } from "./dated/send.js";
import { type Directory, endpointReply } from "./directory.js";
import { hasMarkInForce, isMark, MARK_IN_FORCE, marksBeside, namesOf, namesWith, originalOf } from "./marks.js";
import { FAILED_PRECONDITION, flag, type H2oResponse, optionalText, orZero, text, UPGRADE_FIX } from "./transport.js";

/** A config as H2O returns it, without its parent. */
export interface ConfigReply<K extends Kind> extends Omit<Live<K>, "parent"> {
  readonly paused?: boolean;
}

export interface Patch {
  readonly mask: readonly string[];
  readonly body: object;
  /** The names of the marks to send with the windows. By default, those that H2O has. */
  readonly marks?: readonly string[];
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

/** One config at one moment. */
export interface Snapshot<K extends Kind> {
  readonly live: Live<K>;
  /** As H2O holds it, with the windows that mlsched made, except for the marks. */
  readonly held: Configs[K];
  /** The windows that name the owners. */
  readonly marks: readonly ConfigWindow[];
  /** By `performance.now()`. */
  readonly readAt: number;
}

export function patchFor<K extends Kind>(kind: K, config: Configs[K], fields: readonly (keyof Configs[K])[]): Patch {
  return CONFIG_APIS[kind].patch(config, fields);
}

/** The flag and the windows of `sent`, with the other fields of `config`. */
export function sending<K extends Kind>(kind: K, config: Configs[K], sent: Sent): Patch {
  return patchFor(kind, { ...config, ...sent }, ["windows", "enabled"] as (keyof Configs[K])[]);
}

export function clearing(kind: Kind): Patch {
  return CONFIG_APIS[kind].clear;
}

function withoutMarks<K extends Kind>(all: ConfigReply<K>): { reply: ConfigReply<K>; marks: ConfigWindow[] } {
  const { enabled, windows: sent = [] }: Config = all.config;
  const marks = sent.filter(isMark);
  if (marks.length === 0) return { reply: all, marks };
  const windows = sent.filter((window) => !isMark(window));
  if (!enabled && windows.length === 0) return { reply: { ...noWindows, paused: all.paused } as ConfigReply<K>, marks };
  const active = marks.find(({ name }) => name === all.activeWindow);
  const activeWindow = active ? originalOf(active, windows)?.name : all.activeWindow;
  return { reply: { ...all, config: { ...all.config, windows }, activeWindow }, marks };
}

/** The body of `patch`, with the marks after its windows. The owners of a schedule go with its last window. */
function withMarks(kind: Kind, patch: Patch, held: readonly ConfigWindow[]): object {
  if (!patch.mask.includes("windows")) return patch.body;
  const { windows = [] }: Partial<Sent> = patch.body;
  const names = patch.marks ?? (windows.length > 0 ? namesOf(held) : namesWith(namesOf(held), kind, undefined));
  return { ...patch.body, windows: [...windows, ...marksBeside(kind, windows, names)] };
}

export class ConfigStore {
  readonly #snapshots = new WeakMap<Live<Kind>, Snapshot<Kind>>();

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
    return decoded(kind, withoutMarks(await this.#asHeld(kind, parentId)).reply, this.api.sandboxClock.time);
  }

  /** Undefined when the parent is gone. */
  async read<K extends Kind>(kind: K, parentId: string, options?: Freshness): Promise<Snapshot<K> | undefined> {
    const [parent, { reply, readAt }] = await Promise.all([
      this.parent(kind, parentId, options),
      this.#asHeld(kind, parentId).then((held) => ({ reply: held, readAt: performance.now() })),
    ]);
    return parent && this.#snapshot(kind, parent, reply, readAt);
  }

  /** The read that gave `live`, or else a new one. */
  async snapshotOf<K extends Kind>(kind: K, live: Live<K>): Promise<Snapshot<K>> {
    const snapshot = (this.#snapshots.get(live) as Snapshot<K> | undefined) ?? (await this.read(kind, live.parent.id));
    if (snapshot === undefined) throw parentGone(kind, live.parent.name);
    return snapshot;
  }

  /** What a read would give if H2O held these windows. */
  imagined<K extends ScheduleKind>(kind: K, { parent }: Live<K>, sent: Sent): Snapshot<K> {
    const reply = { exists: sent.enabled || sent.windows.length > 0, config: sent as Configs[K] };
    return this.#snapshot(kind, parent, reply, -Infinity);
  }

  async save<K extends Kind>(kind: K, base: Snapshot<K>, patch: Patch): Promise<Snapshot<K>> {
    const { parent, activeTarget } = base.live;
    const { route, reply, absent, clear } = CONFIG_APIS[kind];
    const response = await this.api.patch(`${parent.id}/${route}`, patch.mask, withMarks(kind, patch, base.marks));
    if (response.error?.code === FAILED_PRECONDITION) await this.#explainPrecondition(kind, parent, response);
    // The read before this call used the same URL, so a 404 means that the config or its parent is gone.
    if (response.notFound && patch === clear) return this.#snapshot(kind, parent, absent, performance.now());
    if (response.notFound && !(await this.parent(kind, parent.id, FRESH))) throw parentGone(kind, parent.name);
    const stored = response.parse(reply);
    const readAt = performance.now();
    if (patch === clear && stored.config.enabled) {
      const problem = `H2O accepted the request to delete the config of ${quote(parent.name)}, but the config is still enabled.`;
      throw new Failure("not-deleted", problem, UPGRADE_FIX);
    }
    const mayHaveMoved = patch !== clear && stored.activeTarget !== activeTarget;
    const moved = mayHaveMoved ? await ignoreFailure(() => this.parent(kind, parent.id, FRESH)) : undefined;
    return this.#snapshot(kind, moved ?? parent, stored, readAt);
  }

  /** Returns `snapshot` with the new default target. */
  async saveDefaultTarget<K extends Kind>(snapshot: Snapshot<K>, target: string | undefined): Promise<Snapshot<K>> {
    const before = snapshot.live.parent as Endpoint;
    const response = await this.api.patch(before.id, ["target"], { path: before.path, target });
    if (response.notFound && !(await this.parent("EndpointSchedule", before.id, FRESH)))
      throw parentGone("EndpointSchedule", before.name);
    const parent = this.directory.endpoints.remember(response.parse(endpointReply)) as Parents[K];
    return { ...snapshot, live: liveOf(parent, snapshot.live) };
  }

  parent<K extends Kind>(kind: K, id: string, options?: Freshness): Promise<Parents[K] | undefined> {
    const collection = kind === "EndpointSchedule" ? this.directory.endpoints : this.directory.deployments;
    return collection.find(id, options) as Promise<Parents[K] | undefined>;
  }

  #snapshot<K extends Kind>(kind: K, parent: Parents[K], all: ConfigReply<K>, readAt: number): Snapshot<K> {
    const { reply, marks } = withoutMarks(all);
    const read = liveOf(parent, decoded(kind, reply, this.api.sandboxClock.time));
    const isEdited = hasMarkInForce(reply.config, marks);
    const live = isEdited ? { ...read, handEdits: [...(read.handEdits ?? []), MARK_IN_FORCE] } : read;
    const snapshot = { live, held: reply.config, marks, readAt };
    this.#snapshots.set(snapshot.live, snapshot);
    return snapshot;
  }

  /** H2O uses one code both for a paused deployment and for on-demand mode that is switched off. */
  async #explainPrecondition(kind: Kind, parent: Named, response: H2oResponse): Promise<void> {
    if (kind === "EndpointSchedule") return;
    refusePaused(await this.parent(kind, parent.id, FRESH));
    if (kind !== "OnDemandConfig") return;
    throw new Failure(
      "on-demand-off",
      `H2O will not change the on-demand config of ${quote(parent.name)}, most likely because on-demand mode is switched off in this environment. ${response.details}`,
      "Ask H2O's administrator to turn it on, and try again.",
    );
  }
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

export function refusePaused(parent: Named | undefined): void {
  if (parent === undefined || !("paused" in parent && parent.paused)) return;
  const problem = `The deployment ${quote(parent.name)} is paused, and H2O refuses changes to its configs until it is resumed.`;
  throw new Failure("paused", problem, "Resume it in H2O, and try again.");
}
