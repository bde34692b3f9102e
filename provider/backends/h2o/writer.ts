import { isDeepStrictEqual } from "node:util";
import { Failure, hasCode, ignoreFailure } from "../../core/diagnostic.js";
import { quote } from "../../core/text.js";
import type { Minute } from "../../core/time.js";
import { type Config, type Configs, differingFields } from "../../model/config.js";
import type { Kind } from "../../model/kinds.js";
import type { Deployment, Endpoint } from "../../model/parents.js";
import { FIELDS, hasMoreThanWindows } from "../../model/spec.js";
import { needsCompiling } from "../../platforms/h2o/dated/index.js";
import { isOfOverride } from "../../platforms/h2o/dated/own-names.js";
import { firesInTime, timesOfPiece } from "../../platforms/h2o/dated/plan.js";
import { MUST_FIRE_WITHIN_DAYS } from "../../platforms/h2o/windows.js";
import { type Change, isSameList, type Live, type OverrideChange, type Owners, type ScheduleKind } from "../backend.js";
import { withReread } from "../request-context.js";
import { editedDuringRun, mayRemoveConfig, mayWriteConfig } from "../reread.js";
import { FRESH } from "../run-cache.js";
import { type Edit, saveCarefully } from "./careful-save.js";
import { type ConfigStore, clearing, type Patch, patchFor, refusePaused, type Snapshot, sending } from "./configs.js";
import { purposeOf, unended } from "./dated/live.js";
import { overridden, refuseLowCountOnDemand } from "./dated/override.js";
import { type Save, toSent } from "./dated/send.js";
import { hasMarkInForce, namesOf, namesWith, ownersIn } from "./marks.js";
import type { Renewer } from "./renewer.js";

// The writes that a user asks for on H2O: an apply, a delete and an override.

/** The new names of a schedule's marks. Undefined to leave them. */
type NextMarks = (names: readonly string[]) => readonly string[] | undefined;

export class Writer {
  constructor(
    private readonly store: ConfigStore,
    private readonly renewer: Renewer,
  ) {}

  /** With `nextMarks`, the write changes the owners and leaves the config as it is. */
  async write<K extends Kind>(kind: K, change: Change<K>, nextMarks?: NextMarks): Promise<Live<K>> {
    const { current, desired, fields, now } = change;
    const config: Config = desired;
    const edit: Edit<K> = nextMarks
      ? this.#marking(kind, change, nextMarks)
      : {
          patchOver: async ({ live, held, marks }) => {
            const sendsWindows =
              live.sentWindows || hasMoreThanWindows(config) || fields.some((field) => field === "windows");
            if (sendsWindows && (live.sentWindows || needsCompiling(config, now))) {
              const save = await this.renewer.saveOf(kind, live, config, now);
              return sending(kind, desired, toSent(config, save));
            }
            // Each save of the windows makes the marks again.
            const alsoSent = hasMarkInForce(held, marks) ? (["windows", "enabled"] as (keyof Configs[K])[]) : [];
            const patch = patchFor(kind, desired, [...fields, ...alsoSent]);
            return patch.mask.length > 0 ? patch : undefined;
          },
          mayFollow: (latest) => mayWriteConfig(kind, latest, change),
          isLost: (written, latest) => {
            const inSchedule = FIELDS[kind].filter((field) => field !== "defaultTarget");
            return differingFields(kind, written.live.config, latest.live.config, inSchedule).length > 0;
          },
        };
    const setsDefault = fields.some((field) => field === "defaultTarget");
    const saveDefault = (base: Snapshot<K>): Promise<Snapshot<K>> => {
      const reread = async (): Promise<void> => {
        const latest = await this.store.read(kind, current.parent.id, FRESH);
        if (latest && !mayWriteConfig(kind, latest.live, change)) throw editedDuringRun(kind, current.parent.name);
      };
      return withReread(reread, () => this.store.saveDefaultTarget(base, config.defaultTarget));
    };
    // H2O does not check the health of a default target. So it goes first only if it gets the traffic anyway: the old
    // one may be deleted.
    const isWindowOpen = config.enabled && config.windows?.some((window) => timesOfPiece(window).isOpen(now));

    return this.#change(kind, current, config, now, async (first) => {
      const base = setsDefault && !isWindowOpen ? await saveDefault(first) : first;
      const saved = await saveCarefully(this.store, kind, base, edit);
      return setsDefault && isWindowOpen ? saveDefault(saved) : saved;
    });
  }

  async remove<K extends Kind>(kind: K, current: Live<K>, now: Minute): Promise<undefined> {
    const { defaultTarget } = current.parent as Endpoint;
    const nothing: Config = { enabled: false, windows: [], defaultTarget };
    const edit: Edit<K> = {
      patchOver: async ({ live, marks }) => {
        const before = (await this.store.snapshotOf(kind, current)).marks;
        if (live.exists && !isSameList(ownersIn(namesOf(marks), kind), ownersIn(namesOf(before), kind))) {
          throw editedDuringRun(kind, current.parent.name);
        }
        const override = unended(live, now);
        if (!live.exists && (override || !live.sentWindows)) return undefined;
        refusePaused(live.parent);
        if (!override) return clearing(kind);
        return sending(kind, nothing as Configs[K], toSent(nothing, { purpose: purposeOf(kind), now, override }));
      },
      mayFollow: (latest) => mayRemoveConfig(kind, latest, current),
      isLost: (_, { live: latest }) =>
        latest.exists && differingFields(kind, current.config, latest.config, FIELDS[kind]).length === 0,
    };
    try {
      await this.#change(kind, current, nothing, now, (first) => saveCarefully(this.store, kind, first, edit));
    } catch (error) {
      if (!hasCode(error, "parent-gone")) throw error;
    }
  }

  async override<K extends ScheduleKind>(kind: K, change: OverrideChange<K>): Promise<Live<K>> {
    const { current, override, now, dryRun } = change;
    const { parent } = current;
    if (!override && !current.sentWindows?.some(isOfOverride)) return current;
    refusePaused(parent);
    if (
      override &&
      kind === "DeploymentSchedule" &&
      (await this.store.stored("OnDemandConfig", parent.id)).config.enabled
    ) {
      refuseLowCountOnDemand(parent as Deployment, override);
    }
    const edit: Edit<K> = {
      patchOver: async ({ live, held }) => {
        const saveOf = (config: Config): Promise<Save> => this.renewer.saveOf(kind, live, config, now);
        const deletedTargets = await this.renewer.deletedTargets(live.config);
        const save = { purpose: purposeOf(kind), now, override, deletedTargets };
        return sending(kind, live.config, await overridden(held, (parent as Endpoint).defaultTarget, save, saveOf));
      },
      mayFollow: (latest) =>
        [undefined, current.override, override].some((each) => isDeepStrictEqual(each, latest.override)),
      isLost: (written, latest) => !isDeepStrictEqual(written.live.override, latest.live.override),
    };
    const first = await this.store.snapshotOf(kind, current);
    if (dryRun) return edit.patchOver(first).then(() => current);
    const after = await this.renewer.inTurn(kind, parent.id, () => saveCarefully(this.store, kind, first, edit));
    // A deployment that is off for a holiday must start for the traffic that an override sends to it.
    if (kind === "EndpointSchedule")
      await this.renewer.afterRoute(after as Snapshot<"EndpointSchedule">, parent as Endpoint, now);
    return after.live;
  }

  #marking<K extends Kind>(kind: K, { now, adopt }: Change<K>, nextMarks: NextMarks): Edit<K> {
    const patchOver = async ({ live, held, marks: found }: Snapshot<K>): Promise<Patch | undefined> => {
      const marks = nextMarks(namesOf(found));
      if (marks === undefined) return undefined;
      refusePaused(live.parent);
      const { enabled, windows = [] }: Config = held;
      const distant = windows.find((window) => !firesInTime(timesOfPiece(window), now));
      // Compiling would undo an edit. It would also make a plain schedule need renewals, which only its owner may decide.
      if (!live.handEdits && (live.sentWindows || (distant && adopt))) {
        const sent = toSent(live.config, await this.renewer.saveOf(kind, live, live.config, now));
        return { ...sending(kind, live.config, sent), marks };
      }
      if (distant) {
        const problem = `H2O would refuse to save the schedule now, because the window ${quote(distant.name)} does not open and close in the next ${MUST_FIRE_WITHIN_DAYS} days.`;
        throw new Failure("refused", problem, "Try again closer to that window.");
      }
      return { ...sending(kind, live.config, { enabled: enabled && windows.length > 0, windows }), marks };
    };
    return { patchOver, isLost: (_, latest) => nextMarks(namesOf(latest.marks)) !== undefined };
  }

  /** Runs a write or a delete, with what must happen to other schedules before it and after it. */
  async #change<K extends Kind>(
    kind: K,
    current: Live<K>,
    desired: Config,
    now: Minute,
    save: (first: Snapshot<K>) => Promise<Snapshot<K>>,
  ): Promise<Live<K>> {
    const { id } = current.parent;
    const first = await this.store.snapshotOf(kind, current);
    const [wasOnDemand, isOnDemand] = [current.config, desired].map(
      ({ enabled }) => kind === "OnDemandConfig" && enabled,
    );
    if (isOnDemand && !wasOnDemand) await this.renewer.followOnDemand(id, true, now);
    if (kind === "EndpointSchedule")
      await this.renewer.beforeRoute(first as Snapshot<"EndpointSchedule">, desired, now);

    const after = await this.renewer.inTurn(kind, id, () => save(first));
    // The write has succeeded. What fails now is left to the next renewal, and only costs money until then.
    if (wasOnDemand && !isOnDemand) await ignoreFailure(() => this.renewer.followOnDemand(id, false, now));
    if (kind === "EndpointSchedule")
      await this.renewer.afterRoute(after as Snapshot<"EndpointSchedule">, current.parent as Endpoint, now);
    return after.live;
  }
}

/** The schedule that has the marks of this kind of config. */
const scheduleOf = (kind: Kind): ScheduleKind => (kind === "OnDemandConfig" ? "DeploymentSchedule" : kind);

export function h2oOwners(store: ConfigStore, writer: Writer): Owners {
  return {
    namesEveryWriter: false,
    async read(kind, parentId, current) {
      const schedule = await (current && kind !== "OnDemandConfig"
        ? store.snapshotOf(kind, current)
        : store.read(scheduleOf(kind), parentId));
      return schedule && ownersIn(namesOf(schedule.marks), kind);
    },
    async update(kind, parentId, next, { now, adopt }) {
      const current = (await store.read(scheduleOf(kind), parentId))?.live;
      if (current === undefined) return;
      const change = { current, desired: current.config, fields: [], now, adopt: adopt && kind !== "OnDemandConfig" };
      await writer.write(scheduleOf(kind), change, (names) => {
        const before = ownersIn(names, kind);
        const after = next(before);
        return isSameList(before, after) ? undefined : namesWith(names, kind, after);
      });
    },
  };
}
