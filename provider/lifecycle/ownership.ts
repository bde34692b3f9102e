// Who owns a config. The server lists the resources that have it, and only the last of them to be deleted removes it.

import { randomUUID } from "node:crypto";
import { type Backend, isSameList, type Live, type OwnerList, UNNAMED } from "../backends/backend.js";
import { minuteOn } from "../backends/clock.js";
import { type Diagnostic, type Failure, hasCode } from "../core/diagnostic.js";
import { isBlank } from "../model/config.js";
import type { Kind } from "../model/kinds.js";
import type { Named } from "../model/parents.js";
import type { ValidResource } from "../model/parse.js";
import type { Field } from "../model/spec.js";
import type { UnfinishedCreate } from "./claims.js";
import { ownerNotRecorded } from "./conflicts.js";
import type { Run } from "./run.js";
import { ownerIdOf, resolvedKey, type State } from "./state.js";

/** What a state knows of its own place in the server's list. */
export type Stake = Pick<State, "standsFor"> & { readonly ownerId: string };

export function stakeOf(state: State): Stake {
  return { ownerId: ownerIdOf(state), standsFor: state.standsFor };
}

function isOwnId({ ownerId, standsFor = [UNNAMED] }: Stake, id: string): boolean {
  return id === ownerId || standsFor.includes(id);
}

export function otherOwners(stake: Stake, list: OwnerList = [UNNAMED]): string[] {
  return list.filter((id) => !isOwnId(stake, id));
}

export function isListed(stake: Stake, list: OwnerList = [UNNAMED]): boolean {
  return list.some((id) => isOwnId(stake, id));
}

export function whoseIsIt(stake: Stake, list: OwnerList): "own" | "another's" | "unknown" {
  if (list !== undefined) return otherOwners(stake, list).length === 0 ? "own" : "another's";
  // A resource that found its config lists itself. With no list, a rename cannot be told from a trial stack.
  return stake.standsFor?.length === 0 ? "unknown" : "own";
}

/** The list after the resource has gone and left the config, to the resource `successor` if that has a state. */
export function without(stake: Stake, list: OwnerList, successor?: string): OwnerList {
  if (!isListed(stake, list)) return list;
  const rest = [...new Set([...otherOwners(stake, list), ...(successor ? [successor] : [])])];
  return isSameList(rest, [UNNAMED]) ? undefined : rest;
}

/** True after an import, until a write has put the resource in the list in place of the owners that it found. */
export function hasToReplaceOwners({ standsFor = [] }: Pick<State, "standsFor">): boolean {
  return standsFor.length > 0;
}

/**
 * How a write gets its config.
 * - `creates`: there was none.
 * - `adopts`: the other owners lose it.
 * - `shares`: the other owners keep it.
 */
export type Taking = "creates" | "adopts" | "shares";

interface Meeting {
  readonly isNew: boolean;
  /** Whether the write changes the config. */
  readonly differs: boolean;
  /** `adopt` acts once. If it stays in the code of two stacks, the one that applied it last keeps the config. */
  readonly gainsAdopt: boolean;
}

export function takingOf(live: Live<Kind>, owners: OwnerList, { isNew, differs, gainsAdopt }: Meeting): Taking {
  if (!live.exists || (differs && isNew && isBlank(live.config))) return "creates";
  if (!gainsAdopt) return "shares";
  // `mlsched import` prints `adopt` to take over an autoscaler. Once a resource has done that, a second stack with
  // the same program must not take the config from it.
  const adoptsAutoscaler = isNew && !differs && "autoscaling" in live.config && (owners?.length ?? 0) > 0;
  return adoptsAutoscaler ? "shares" : "adopts";
}

/** The list after a write. */
function withOwner(stake: Stake, taking: Taking, list: OwnerList, namesEveryWriter: boolean): OwnerList {
  const { ownerId } = stake;
  if (taking === "adopts") return [ownerId];
  if (taking === "creates") return list || namesEveryWriter ? [ownerId] : undefined;
  if (isListed(stake, list) && !namesEveryWriter && !hasToReplaceOwners(stake)) return list;
  return [...otherOwners(stake, list), ownerId];
}

/** Another try would get the same answer. H2O refuses every save of a paused deployment or an out-of-season cron. */
const REFUSALS = ["refused", "paused", "forbidden", "unsupported"];

/**
 * Changes the server's list. Returns a warning if the server refuses: the config itself is as the code wants it,
 * so the step goes on.
 */
export async function recordOwners(
  backend: Backend,
  kind: Kind,
  parent: Named,
  next: (list: OwnerList) => OwnerList,
  taking?: Taking,
): Promise<Diagnostic[]> {
  try {
    await backend.owners.update(kind, parent.id, next, { now: await minuteOn(backend), adopt: taking === "adopts" });
    return [];
  } catch (error) {
    if (!hasCode(error, ...REFUSALS)) throw error;
    return [ownerNotRecorded(kind, parent, (error as Failure).fault)];
  }
}

// Records, around one create or update, that the resource has its config.

/** One create or update. */
export interface Job {
  readonly parsed: ValidResource;
  readonly backend: Backend;
  readonly server: string;
  readonly parent: Named;
  /** The fields that the code has changed. */
  readonly fields: readonly Field[];
  /** Absent in a create. */
  readonly state?: State;
}

interface Recorded {
  /** For the new state. */
  readonly stake: Stake;
  readonly warnings: readonly Diagnostic[];
}

/** Whether a resource needs an update only to become the one owner: it has gained `adopt`, or has been imported. */
export function takesFromOwners(run: Run, owner: string, state: State): boolean {
  if (run.adopting.has(owner)) return true;
  // An older Pulumi refuses an import that needs an update, so there the next run makes it.
  if (run.frontEnd !== "terraform" && run.imported.has(ownerIdOf(state))) return false;
  return hasToReplaceOwners(state);
}

export class NewOwner {
  readonly #kind: Kind;
  readonly #stake: Stake;
  readonly #unfinished: UnfinishedCreate | undefined;

  /** `live` and `owners` are from before the write. */
  constructor(
    private readonly run: Run,
    private readonly owner: string,
    private readonly job: Job,
    private readonly live: Live<Kind>,
    private readonly owners: OwnerList,
  ) {
    const { parsed, server, state } = job;
    this.#kind = parsed.spec.kind;
    this.#unfinished = state ? undefined : run.unfinishedCreate(owner, resolvedKey(this.#kind, server, live.parent.id));
    this.#stake = state
      ? stakeOf(state)
      : {
          ownerId: this.#unfinished?.ownerId ?? randomUUID(),
          standsFor: this.#unfinished?.wrote(live) ? undefined : [],
        };
  }

  /** For an update that leaves the config as it is. Only `adopt` and an import change the owners then. */
  async keep(): Promise<Recorded> {
    const taking = this.#taking(false);
    const takes = this.live.exists && (taking === "adopts" || hasToReplaceOwners(this.#stake));
    return takes ? this.#record(taking) : { stake: this.#stake, warnings: [] };
  }

  /** `differs` says whether `send` changes the config. */
  async write(differs: boolean, send: () => Promise<Live<Kind>>): Promise<Recorded & { after: Live<Kind> }> {
    const { ownerId } = this.#stake;
    const taking = this.#taking(differs);
    this.#unfinished?.begin(ownerId, taking === "creates" ? await minuteOn(this.job.backend) : undefined);
    const after = await send().catch(async (error: unknown) => {
      if (this.#unfinished && taking === "creates" && !(await this.#mayHaveArrived())) this.#unfinished.end();
      throw error;
    });
    // H2O stores nothing for a config that is disabled and empty, so whatever is there later is someone else's.
    const recorded = after.exists ? await this.#record(taking) : { stake: { ownerId, standsFor: [] }, warnings: [] };
    this.#unfinished?.end();
    return { ...recorded, after };
  }

  #taking(differs: boolean): Taking {
    const { parsed, state } = this.job;
    const gainsAdopt = Boolean(parsed.inputs.adopt) && (!state?.inputs.adopt || this.run.adopting.has(this.owner));
    return takingOf(this.live, this.owners, { isNew: !state, differs, gainsAdopt });
  }

  /** A write can arrive although its reply is lost. */
  async #mayHaveArrived(): Promise<boolean> {
    const live = await this.job.backend.read(this.#kind, this.live.parent.id).catch(() => undefined);
    return live?.exists === true;
  }

  async #record(taking: Taking): Promise<Recorded> {
    const { backend } = this.job;
    const { ownerId, standsFor } = this.#stake;
    const next = (list: OwnerList): OwnerList => withOwner(this.#stake, taking, list, backend.owners.namesEveryWriter);
    const wanted = next(this.owners);
    // A cluster's object may be new, or may have lost its annotation with the old config.
    const isListed = isSameList(wanted, this.owners) && !(taking === "creates" && wanted);
    const warnings = isListed ? [] : await recordOwners(backend, this.#kind, this.live.parent, next, taking);
    if (warnings.length > 0) {
      const found = taking === "shares" ? standsFor : this.owners;
      // A state that stands for named owners asks for an update, which tries again.
      return { stake: { ownerId, standsFor: isSameList(found, [UNNAMED]) ? undefined : found }, warnings };
    }
    const hasOnlyFound = standsFor?.length === 0 && wanted !== undefined && wanted.length > 1;
    return { stake: { ownerId, standsFor: hasOnlyFound ? [] : undefined }, warnings };
  }
}
