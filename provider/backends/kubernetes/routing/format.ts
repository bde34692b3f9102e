// The stored format of a scheduled HTTPRoute. Controllers from earlier releases read and write it too, and refuse a
// newer version. A change of meaning needs a new version. An annotation is written in the lowest version that can hold
// it, so an old controller moves every route that it understands, and reports the others.
//
// The rule's backendRefs need no renderer version. The status annotation records them as they were written, and the
// check for hand edits compares them with that record.

import { isDeepStrictEqual } from "node:util";
import * as z from "zod/mini";
import type { RoutingConfig } from "../../../model/config.js";
import { shortId } from "../../../model/parents.js";
import { type Annotation, formatAnnotation, ifReadable, PREFIX, readAnnotation, withKeys } from "../annotations.js";
import { idOfWorkload, isOtherKind } from "../workload.js";
import { type BackendRef, HTTP_ROUTES, type HttpRoute } from "./http-route.js";

/** The key of the schedule annotation, and of the label that the controller selects routes by. */
export const SCHEDULE_KEY = `${PREFIX}endpoint-schedule`;
export const SCHEDULED_ROUTES = `${SCHEDULE_KEY}=true`;

const text = z.string();
const list = <Item extends z.ZodMiniType>(item: Item) => z.readonly(z.array(item));

const backend = z.object({ deployment: text, service: text, port: z.number() });

const destination = {
  backendRefs: list(z.custom<BackendRef>()),
  /** The wake header in the rule's own filter. */
  wakeHeader: z.optional(text),
};

const exception = z.object({
  name: text,
  dates: z.optional(list(text)),
  opensAt: z.optional(text),
  closesAt: z.optional(text),
  timezone: text,
  target: text,
});

const schedule = z.object({
  enabled: z.boolean(),
  windows: list(z.object({ name: text, startCron: text, endCron: text, timezone: text, target: text })),
  defaultTarget: z.optional(text),
  rule: z.optional(text),
  services: z.optional(z.record(text, z.object({ name: text, port: z.optional(z.number()) }))),
  /** The rule's `matches`. They identify a rule that has no name, after other rules are added or removed. */
  matches: list(z.unknown()),
  backends: list(backend),
  modified: text,

  // Version 2.
  exceptions: z.optional(list(exception)),
  /** Its times are minutes since 1970. */
  override: z.optional(z.object({ from: z.number(), to: z.number(), reason: text, target: text })),
  /** The route has no EndpointSchedule. When the override ends, the controller removes mlsched's annotations. */
  onlyOverride: z.optional(z.boolean()),
  /** Where the rule then goes, in place of the default target. */
  original: z.optional(z.object(destination)),
});

const status = z.object({
  /** Absent when the rule is detached, or its backends are not a target of the schedule. */
  target: z.optional(text),
  activeWindow: z.optional(text),
  waitingFor: z.optional(text),
  /** The reason of the override that applies. Version 2. */
  override: z.optional(text),
  // As mlsched last wrote them. Any difference is a hand edit. A wake header on the rule needs version 2.
  ...destination,
});

const leftovers = z.object({ rules: list(z.object({ matches: list(z.unknown()), backend })) });

/** The controller changes only `original`. Targets are the names of workloads. */
export type Schedule = z.infer<typeof schedule>;
/** The provider and the controller write this, whenever they change the rule's backends. */
export type Status = z.infer<typeof status>;
/** A rule that a removed schedule left on the interceptor. It goes direct when on-demand is disabled. */
export type Leftover = z.infer<typeof leftovers>["rules"][number];

const SCHEDULE = { key: SCHEDULE_KEY, version: 2, schema: schedule };
const STATUS = { key: `${PREFIX}endpoint-status`, version: 2, schema: status };
const LEFT_ON_INTERCEPTOR = { key: `${PREFIX}left-on-interceptor`, version: 1, schema: leftovers };

function read<Value>(route: HttpRoute, annotation: Annotation<Value>): Value | undefined {
  return readAnnotation(HTTP_ROUTES, route, annotation)?.value;
}

function annotated<Value>(route: HttpRoute, annotation: Annotation<Value>, value: Value | undefined): HttpRoute {
  const text = value === undefined ? undefined : formatAnnotation(annotation, value);
  const annotations = withKeys(route.metadata.annotations, { [annotation.key]: text });
  return { ...route, metadata: { ...route.metadata, annotations } };
}

export const scheduleOf = (route: HttpRoute): Schedule | undefined => read(route, SCHEDULE);
export const statusOf = (route: HttpRoute): Status | undefined => read(route, STATUS);
export const leftoversOf = (route: HttpRoute): readonly Leftover[] => read(route, LEFT_ON_INTERCEPTOR)?.rules ?? [];

/** The schedule of an EndpointSchedule, as opposed to one that only holds an override. */
export function declaredScheduleOf(route: HttpRoute): Schedule | undefined {
  const found = scheduleOf(route);
  return found?.onlyOverride ? undefined : found;
}

/** What a controller that reads only format 1 cannot do in this config: the input, and its name in a sentence. */
export function newerInput(config: Targeted): { key: string; words: string } | undefined {
  if (config.exceptions?.length) return { key: "exceptions", words: "exceptions" };
  const other = targetsOf(config).find((target) => isOtherKind(shortName(target)));
  if (other === undefined) return undefined;
  return { key: other === config.defaultTarget ? "defaultTarget" : "windows", words: "targets other than Deployments" };
}

/** A target may be a name or an id. */
const shortName = (target: string): string => (target.startsWith("namespaces/") ? shortId(target) : target);

/** Every workload that the stored schedule names. */
export function workloadsOn(route: HttpRoute): string[] {
  return (ifReadable(scheduleOf, route)?.backends ?? []).map(({ deployment }) => deployment);
}

const scheduleVersion = (value: Schedule | undefined): number =>
  value && (value.override || newerInput(value) || value.backends.some(({ deployment }) => isOtherKind(deployment)))
    ? 2
    : 1;
const statusVersion = (value: Status | undefined): number =>
  (value?.wakeHeader ?? value?.override) === undefined ? 1 : 2;

/** Whether a controller that reads only format 1 refuses this route. */
export function needsNewController(route: HttpRoute): boolean {
  return Math.max(scheduleVersion(scheduleOf(route)), statusVersion(statusOf(route))) > 1;
}

export function isLabelled(route: HttpRoute): boolean {
  return route.metadata.labels?.[SCHEDULE_KEY] === "true";
}

export function withSchedule(route: HttpRoute, value: Schedule | undefined): HttpRoute {
  const labels = withKeys(route.metadata.labels, { [SCHEDULE_KEY]: value && "true" });
  return annotated(
    { ...route, metadata: { ...route.metadata, labels } },
    { ...SCHEDULE, version: scheduleVersion(value) },
    value,
  );
}

export function withStatus(route: HttpRoute, value: Status | undefined): HttpRoute {
  return annotated(route, { ...STATUS, version: statusVersion(value) }, value);
}

export function withLeftovers(route: HttpRoute, rules: readonly Leftover[]): HttpRoute {
  return annotated(route, LEFT_ON_INTERCEPTOR, rules.length > 0 ? { rules } : undefined);
}

type Targeted = Pick<Schedule, "defaultTarget" | "windows" | "exceptions">;

/** The Deployments that a config can send traffic to. */
export function targetsOf({ defaultTarget, windows, exceptions = [] }: Targeted): string[] {
  const timed = [...windows, ...exceptions].map(({ target }) => target);
  return [...new Set([...(defaultTarget === undefined ? [] : [defaultTarget]), ...timed])];
}

/** The targets that need a Service. For a disabled schedule, those are the default target and the override's. */
export function targetsInUse(schedule: Targeted & Pick<Schedule, "enabled" | "override">): string[] {
  const { enabled, defaultTarget, override } = schedule;
  const targets = targetsOf(enabled ? schedule : { defaultTarget, windows: [] });
  return [...new Set([...targets, ...(override ? [override.target] : [])])];
}

function mapTargets(config: RoutingConfig, translate: (target: string) => string): RoutingConfig {
  const { enabled, windows, exceptions = [], defaultTarget, rule, services } = config;
  return {
    enabled,
    windows: windows.map(({ name, startCron, endCron, timezone, target }) => ({
      name,
      startCron,
      endCron,
      timezone,
      target: translate(target),
    })),
    ...(exceptions.length > 0 && {
      exceptions: exceptions.map(({ name, dates, opensAt, closesAt, timezone, target }) => ({
        name,
        ...(dates ? { dates } : { opensAt, closesAt }),
        timezone,
        target: translate(target),
      })),
    }),
    ...(defaultTarget !== undefined && { defaultTarget: translate(defaultTarget) }),
    ...(rule !== undefined && { rule }),
    ...(services !== undefined && { services }),
  };
}

/** A `RoutingConfig` has ids as targets, and the annotation has names. */
export function withNames(config: RoutingConfig): RoutingConfig {
  return mapTargets(config, shortName);
}

export function configOf(schedule: Schedule | undefined, namespace: string): RoutingConfig {
  if (!schedule || schedule.onlyOverride) return { enabled: false, windows: [] };
  return mapTargets(schedule, (name) => idOfWorkload(namespace, name));
}

/** Whether two configs have the same stored form. Their targets may be names or ids. */
export function isSameConfig(one: RoutingConfig, other: RoutingConfig): boolean {
  const stored = (config: RoutingConfig): unknown => JSON.parse(JSON.stringify(withNames(config)));
  return isDeepStrictEqual(stored(one), stored(other));
}
