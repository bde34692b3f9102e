import pLimit, { type LimitFunction } from "p-limit";
import { Failure, hasCode, ignoreFailure } from "../../core/diagnostic.js";
import { quote } from "../../core/text.js";
import type { Minute } from "../../core/time.js";
import type { Config } from "../../model/config.js";
import type { Kind } from "../../model/kinds.js";
import { type Endpoint, targetsIn } from "../../model/parents.js";
import { hasRole, isOld } from "../../platforms/h2o/dated/own-names.js";
import type { Route } from "../../platforms/h2o/dated/traffic.js";
import type { Live, Renewed, RenewOptions, ScheduleKind } from "../backend.js";
import { saveCarefully } from "./careful-save.js";
import { type ConfigStore, refusePaused, type Snapshot, sending } from "./configs.js";
import { isImprovement, isOutOfDate, isTimeToRenew, purposeOf, unended } from "./dated/live.js";
import { fromSent, type Received } from "./dated/receive.js";
import { type Save, type Sent, toSent } from "./dated/send.js";
import { namedBy, type Routes, routeOf } from "./routes.js";

// Sends a schedule again with the same config. Its windows depend on the date, on the routes that lead to its deployment,
// and on whether that is on demand.

const SCALING = "DeploymentSchedule";

/** What to send in place of a schedule that has windows of mlsched's. Undefined to leave it. */
type Decision<K extends ScheduleKind> = (base: Snapshot<K>, received: Received) => Promise<Sent | undefined>;

function hasZero({ windows = [], exceptions = [], defaultReplicas }: Config): boolean {
  return defaultReplicas === 0 || [...windows, ...exceptions].some(({ desiredReplicas }) => desiredReplicas === 0);
}

function refuseEdited({ parent, handEdits }: Live<Kind>): void {
  if (handEdits === undefined) return;
  throw new Failure(
    "edited-elsewhere",
    `Someone has edited the schedule of ${quote(parent.name)} in H2O, and a renewal would undo that: ${handEdits.join("; ")}.`,
    "`mlsched drift` shows the edit. Copy it into the code if you want to keep it. Then apply the code with a refresh, which renews the schedule too.",
  );
}

/** Only a route with a date on the server can have a count that follows it. */
function hasDates({ windows }: Route): boolean {
  return windows.some((window) => hasRole(window, "exception"));
}

export class Renewer {
  readonly #turns = new Map<string, LimitFunction>();

  constructor(
    private readonly store: ConfigStore,
    private readonly routes: Routes,
  ) {}

  /** A route's write also writes the counts that follow it, so the writes to one parent take turns. */
  inTurn<K extends Kind>(kind: K, parentId: string, write: () => Promise<Snapshot<K>>): Promise<Snapshot<K>> {
    return this.#turnOf(parentId)(async () => this.routes.remember(kind, await write()));
  }

  /** All that decides which windows `config` gets now. */
  async saveOf(kind: Kind, live: Live<Kind>, config: Config, now: Minute): Promise<Save> {
    const { id } = live.parent;
    const save = { purpose: purposeOf(kind), now, override: unended(live, now) };
    if (kind !== SCALING) return live.override ? { ...save, deletedTargets: await this.deletedTargets(config) } : save;
    const [waits, isOnDemand] = await Promise.all([
      this.routes.waitsOf(id, config, now),
      hasZero(config) && this.#isOnDemand(id),
    ]);
    return { ...save, waits, isOnDemand };
  }

  /** A deleted target must not block an override, nor its removal. */
  async deletedTargets(config: Config): Promise<string[]> {
    const ids = [...new Set(targetsIn(config))];
    const found = await Promise.all(ids.map((id) => this.store.parent(SCALING, id)));
    return ids.filter((_, index) => found[index] === undefined);
  }

  renew<K extends ScheduleKind>(kind: K, parentId: string, options: RenewOptions): Promise<Renewed<K> | undefined> {
    const { now } = options;
    return this.#resend(kind, parentId, options, async (base, received) => {
      const isNeeded = await this.#isOutOfDate(kind, base, received, now);
      if (!isNeeded && !isTimeToRenew(base.held, received, now)) return undefined;
      const fresh = await this.#compiled(kind, base.live, now);
      return isNeeded || isImprovement(purposeOf(kind), base.held, received, fresh, now) ? fresh : undefined;
    });
  }

  /** Call it before on-demand is turned on, and after it is turned off. */
  async followOnDemand(id: string, isOnDemand: boolean, now: Minute): Promise<void> {
    await this.#resend(SCALING, id, { now }, async ({ live, held }, { record }) => {
      const hasZeroWindow = held.windows.some(({ desiredReplicas }) => desiredReplicas === 0);
      const mustChange = isOnDemand ? hasZeroWindow : record?.isOnDemand;
      if (!record || !mustChange || live.handEdits) return undefined;
      return this.#compiled(SCALING, live, now, { isOnDemand });
    });
  }

  /** Raises the counts first, wherever the new route would lead to a deployment that a date has turned off. */
  async beforeRoute(current: Snapshot<"EndpointSchedule">, desired: Config, now: Minute): Promise<void> {
    const route = routeOf(current);
    if (!hasDates(route)) return;
    const sent = toSent(desired, { purpose: "routing", now, override: unended(current.live, now) });
    const next = { ...route, config: desired, windows: sent.enabled ? sent.windows : [] };
    this.routes.setRoute(current.live.parent.id, route, next);
    await this.#updateCounts(next, now);
  }

  /**
   * Sends the lower counts that waited for this route. The deployment that had the traffic until now keeps its count, to
   * finish its requests. That, and whatever fails, is left to the next renewal.
   */
  async afterRoute(written: Snapshot<"EndpointSchedule">, before: Endpoint, now: Minute): Promise<void> {
    const route = routeOf(written);
    if (!hasDates(route)) return;
    const { id, effectiveTarget } = before;
    if (effectiveTarget !== route.effectiveTarget) this.routes.setRoute(id, route, { ...route, effectiveTarget });
    await ignoreFailure(() => this.#updateCounts(route, now));
  }

  async #updateCounts(route: Route, now: Minute): Promise<void> {
    const updates = namedBy(route).map((id) =>
      this.#resend(SCALING, id, { now }, async (base, received) =>
        (await this.#isOutOfDate(SCALING, base, received, now)) ? this.#compiled(SCALING, base.live, now) : undefined,
      ),
    );
    for (const update of await Promise.allSettled(updates)) {
      // A paused deployment serves nothing, whatever its count.
      if (update.status === "rejected" && !hasCode(update.reason, "paused")) throw update.reason;
    }
  }

  async #isOutOfDate(
    kind: Kind,
    { live, held }: Snapshot<ScheduleKind>,
    received: Received,
    now: Minute,
  ): Promise<boolean> {
    const { record, config } = received;
    if (kind !== SCALING || record === undefined) return false;
    const { id } = live.parent;
    const writtenAt = held.windows.some(isOld) ? now : record.renewal?.writtenAt;
    const [waits, isOnDemand] = await Promise.all([
      writtenAt === undefined ? [] : this.routes.waitsOf(id, config, now, writtenAt),
      record.isOnDemand && this.#isOnDemand(id),
    ]);
    return isOutOfDate(received, { purpose: "scaling", now, waits, isOnDemand });
  }

  async #compiled(kind: Kind, live: Live<Kind>, now: Minute, given: Partial<Save> = {}): Promise<Sent> {
    refusePaused(live.parent);
    refuseEdited(live);
    return toSent(live.config, { ...(await this.saveOf(kind, live, live.config, now)), ...given });
  }

  async #isOnDemand(id: string): Promise<boolean> {
    return (await ignoreFailure(() => this.store.stored("OnDemandConfig", id)))?.config.enabled === true;
  }

  #resend<K extends ScheduleKind>(
    kind: K,
    parentId: string,
    { dryRun }: RenewOptions,
    decide: Decision<K>,
  ): Promise<Renewed<K> | undefined> {
    return this.#turnOf(parentId)(async () => {
      const first = await this.store.read(kind, parentId);
      if (first === undefined) return undefined;
      this.routes.remember(kind, first);
      let [before, sent]: [Snapshot<K>, Sent | undefined] = [first, undefined];
      const patchOver = async (base: Snapshot<K>) => {
        before = base;
        sent = base.live.sentWindows && (await decide(base, fromSent(purposeOf(kind), base.held)));
        return sent && !dryRun ? sending(kind, base.live.config, sent) : undefined;
      };
      const saved = await saveCarefully(this.store, kind, first, { patchOver });
      const after = this.routes.remember(kind, sent && dryRun ? this.store.imagined(kind, first.live, sent) : saved);
      return { before: before.live, after: after.live, wrote: sent !== undefined };
    });
  }

  #turnOf(parentId: string): LimitFunction {
    const turn = this.#turns.get(parentId) ?? pLimit(1);
    this.#turns.set(parentId, turn);
    return turn;
  }
}
