import { isDeepStrictEqual } from "node:util";
import { type Diagnostic, errorAt, Failure, isError, warningAt } from "../../../core/diagnostic.js";
import { quote } from "../../../core/text.js";
import type { RoutingConfig } from "../../../model/config.js";
import { shortId } from "../../../model/ids.js";
import type { Change, Endpoint, Freshness, Live } from "../../backend.js";
import { readable } from "../annotations.js";
import { FRESH } from "../api.js";
import { type Cluster, type KindBackend, untilNoConflict } from "../cluster.js";
import { namespaceOf } from "../resources.js";
import { isSameConfig } from "./config.js";
import { type Draft, draft } from "./draft.js";
import { grantFault } from "./grant.js";
import { HTTP_ROUTES, type HttpRoute } from "./http-route.js";
import { endpointOf, liveOf } from "./live.js";
import { controllerFault } from "./presence.js";
import { rerouteOne } from "./reroute.js";
import { findRule } from "./rule.js";
import { release, settle } from "./settle.js";
import { leftoversOf, type Schedule, scheduleOf, withLeftovers, withSchedule } from "./stored.js";
import { interceptorNamed, listSurroundings, type Surroundings } from "./surroundings.js";

type Kind = "EndpointSchedule";

/** The route with the schedule stored and in force. A rule that it no longer names goes back to the default first. */
function scheduled(route: HttpRoute, schedule: Schedule, around: Surroundings, now: Date): HttpRoute {
  const [earlier, position] = [scheduleOf(route), findRule(route, schedule)];
  const free = earlier && findRule(route, earlier) !== position ? release(route, earlier, around, now) : route;
  const others = leftoversOf(free).filter(({ matches }) => !isDeepStrictEqual(matches, schedule.matches));
  return settle(withSchedule(withLeftovers(free, others), schedule), schedule, around, now);
}

/** Refuses when the route holds anything but what was read before the write, or what the write would bring about. */
function refuseOtherEdits({ current, desired }: Change<Kind>, live: Live<Kind>): void {
  const isKnown = [current.config, desired].some((config) => isSameConfig(config, live.config));
  if (isKnown && (live.handEdits ?? []).every((edit) => current.handEdits?.includes(edit))) return;
  const problem = `The schedule of HTTPRoute ${quote(live.parent.name)} was changed elsewhere during this run.`;
  throw new Failure("edited-elsewhere", problem, "Refresh to see the difference, and apply again.");
}

/** Schedules kept on HTTPRoutes. Each write also moves the traffic, so none waits for the controller. */
export class EndpointSchedules implements KindBackend<Kind> {
  constructor(private readonly cluster: Cluster) {}

  async endpoints(scopeId: string, options?: Freshness): Promise<readonly Endpoint[]> {
    const routes = await this.cluster.list(HTTP_ROUTES, namespaceOf(scopeId), options);
    // A name is looked for afresh before it is called unknown, and then the cause may be this.
    const lack = options?.fresh && routes.length === 0 && (await this.cluster.lacks(HTTP_ROUTES));
    if (lack) throw Failure.of(lack);
    return routes.map((route) => endpointOf(route, readable(scheduleOf, route)));
  }

  async read(parentId: string, options?: Freshness): Promise<Live<Kind> | undefined> {
    const route = await this.#fetch(parentId);
    if (!route) return undefined;
    const look = async (freshness?: Freshness) =>
      liveOf(route, await listSurroundings(this.cluster, route.metadata.namespace, freshness), new Date());
    const live = await look(options);
    // A Service that this run has changed since it was listed would pass for a hand edit.
    return live.handEdits?.length && !options?.fresh ? look(FRESH) : live;
  }

  async validate({ current, desired }: Change<Kind>): Promise<readonly Diagnostic[]> {
    const { id, name } = current.parent;
    const look = async (options?: Freshness) => {
      const listed = options ? [] : await this.cluster.list(HTTP_ROUTES, namespaceOf(id));
      const route = listed.find(({ metadata }) => metadata.name === name) ?? (await this.#existing(id));
      const around = await listSurroundings(this.cluster, namespaceOf(id), options);
      return (await this.#survey(route, desired, around, options)).diagnostics;
    };
    // It looks again before it objects, since this run may have cleared the way.
    const found = await look();
    return found.length > 0 ? look(FRESH) : found;
  }

  write(change: Change<Kind>): Promise<Live<Kind>> {
    return untilNoConflict(async () => {
      const route = await this.#existing(change.current.parent.id);
      const around = await listSurroundings(this.cluster, route.metadata.namespace, FRESH);
      const now = new Date();
      refuseOtherEdits(change, liveOf(route, around, now));
      const { schedule, diagnostics } = await this.#survey(route, change.desired, around, FRESH);
      if (!schedule) throw Failure.of(diagnostics.find(isError) as Diagnostic);
      const next = scheduled(route, schedule, around, now);
      return liveOf(
        isDeepStrictEqual(next, route) ? route : await this.cluster.replace(HTTP_ROUTES, next),
        around,
        now,
      );
    });
  }

  async remove({ parent }: Pick<Live<Kind>, "parent">): Promise<void> {
    const released = await untilNoConflict(async () => {
      const route = await this.#fetch(parent.id);
      const schedule = route && scheduleOf(route);
      if (!schedule) return route;
      const around = await listSurroundings(this.cluster, route.metadata.namespace, FRESH);
      return this.cluster.replace(HTTP_ROUTES, release(route, schedule, around, new Date()));
    });
    // Another run may have ended on-demand since the list above, and no controller looks after this route now.
    if (released && leftoversOf(released).length > 0) await rerouteOne(this.cluster, released);
  }

  #fetch(id: string): Promise<HttpRoute | undefined> {
    return this.cluster.get(HTTP_ROUTES, namespaceOf(id), shortId(id));
  }

  async #existing(id: string): Promise<HttpRoute> {
    const route = await this.#fetch(id);
    if (route) return route;
    const problem = `HTTPRoute ${namespaceOf(id)}/${shortId(id)} no longer exists.`;
    throw new Failure("parent-gone", problem, "Create it again, or remove this resource.");
  }

  async #survey(route: HttpRoute, desired: RoutingConfig, around: Surroundings, options?: Freshness): Promise<Draft> {
    const { namespace } = route.metadata;
    const { schedule, diagnostics } = draft(route, desired, around, new Date());
    // Turning a schedule off must work whatever else is wrong.
    const turnsOff = schedule && !schedule.enabled && scheduleOf(route)?.defaultTarget === schedule.defaultTarget;
    if (turnsOff) return { schedule, diagnostics };
    const interceptor = schedule?.backends.map(({ deployment }) => interceptorNamed(around, deployment)).find(Boolean);
    const grant = interceptor && (await grantFault(this.cluster, namespace, interceptor, options));
    const controller = desired.enabled && controllerFault(namespace, around.deployments);
    return {
      schedule: grant ? undefined : schedule,
      diagnostics: [
        ...diagnostics,
        ...(grant ? [errorAt(["namespace"], namespace, grant)] : []),
        ...(controller ? [warningAt(["namespace"], namespace, controller)] : []),
      ],
    };
  }
}
