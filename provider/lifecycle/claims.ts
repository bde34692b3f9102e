import pLimit, { type LimitFunction } from "p-limit";

/**
 * Which resource of the program owns each parent, for one run. A parent has two keys, both from `locationKey`: one for
 * the location as written, and one for the server and id that it was resolved to.
 */
export class Claims {
  private readonly byWritten = new Map<string, string>();
  private readonly byId = new Map<string, string>();
  private readonly declared = new Set<string>();
  private readonly resolved = new Set<string>();
  private readonly released = new Set<string>();
  private readonly queues = new Map<string, LimitFunction>();

  /** Records that the program has this resource. Returns the other owner, if one already named the same parent. */
  declare(owner: string, writtenKey: string | undefined): string | undefined {
    this.declared.add(owner);
    return writtenKey === undefined ? undefined : claim(this.byWritten, writtenKey, owner);
  }

  /** False for a resource that is only in the state, such as one that is refreshed before it is deleted. */
  isDeclared(owner: string): boolean {
    return this.declared.has(owner);
  }

  /** Records the parent's id. Returns the other owner, if there is one. */
  bind(owner: string, idKey: string): string | undefined {
    this.resolved.add(owner);
    return claim(this.byId, idKey, owner);
  }

  /** Once a resource's parent id is known, its name is ignored: another deployment may have taken that name. */
  isClaimed(idKey: string, writtenKey: string | undefined): boolean {
    const writer = writtenKey === undefined ? undefined : this.byWritten.get(writtenKey);
    return this.byId.has(idKey) || (writer !== undefined && !this.resolved.has(writer));
  }

  /** Records that this parent's config is planned to be deleted. */
  release(idKey: string): void {
    this.released.add(idKey);
  }

  isReleased(idKey: string): boolean {
    return this.released.has(idKey);
  }

  /** Runs the tasks for one parent one at a time. */
  inTurn<Result>(parentId: string, task: () => Promise<Result>): Promise<Result> {
    const queue = this.queues.get(parentId) ?? pLimit(1);
    this.queues.set(parentId, queue);
    return queue(task);
  }
}

function claim(owners: Map<string, string>, key: string, owner: string): string | undefined {
  const first = owners.get(key) ?? owner;
  owners.set(key, first);
  return first === owner ? undefined : first;
}
