import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import pLimit, { type LimitFunction } from "p-limit";
import { z } from "zod";
import type { Live } from "../backends/backend.js";
import { parseJson } from "../core/text.js";
import type { Minute } from "../core/time.js";
import type { Kind } from "../model/kinds.js";
import { type Claim, type ClaimLog, digest, removeOldClaimFiles, unlessFileError } from "./claim-file.js";

/** A stored resource that is about to be deleted. Both keys come from `locationKey`. */
export interface Leaving {
  /** For the server and the id that its location was resolved to. */
  readonly idKey: string;
  /** For its location as written. */
  readonly nameKey: string;
  readonly ownerId: string;
}

/** One parent for each owner. A later claim of an owner replaces its earlier one. */
class ClaimedParents {
  readonly claims = new Map<string, Claim>();
  private readonly owners = new Map<string | undefined, Set<string>>();

  add(claim: Claim): void {
    const { owner, key } = claim;
    const earlier = this.claims.get(owner)?.key;
    if (earlier !== key) this.owners.get(earlier)?.delete(owner);
    this.claims.set(owner, claim);
    this.owners.set(key, (this.owners.get(key) ?? new Set<string>()).add(owner));
  }

  /** The earliest comes first. */
  ownersOf(key: string): string[] {
    return [...(this.owners.get(key) ?? [])];
  }
}

/** Which resource of the program owns each parent, for one run. The run's processes share their claims in `log`. */
export class Claims {
  private readonly parents: Readonly<Record<Claim["type"], ClaimedParents>> = {
    name: new ClaimedParents(),
    id: new ClaimedParents(),
    "program-name": new ClaimedParents(),
    "program-id": new ClaimedParents(),
  };
  private readonly released = new Set<string>();
  private readonly queues = new Map<string, LimitFunction>();

  constructor(private readonly log: ClaimLog) {}

  /** Records that the engine has shown this resource. Returns the other owner, if one already named the same parent. */
  declare(owner: string, nameKey: string | undefined): string | undefined {
    return this.claim("name", owner, nameKey);
  }

  /** Records the parent's id, with the `ownerId` of a state that has this parent. Returns the other owner, if any. */
  bind(owner: string, idKey: string, ownerId?: string): string | undefined {
    return this.claim("id", owner, idKey, ownerId);
  }

  /** For a Pulumi program. It sees every resource, also those that `--target` hides from the providers. */
  declareInProgram(owner: string, nameKey: string): void {
    this.log.append({ type: "program-name", owner, key: digest(nameKey) });
  }

  /** Like `declareInProgram`, for the parent that the resource has in the state. */
  bindInProgram(owner: string, idKey: string, ownerId: string): void {
    this.log.append({ type: "program-id", owner, key: digest(idKey), ownerId });
  }

  /** False for a resource that is only in the state, such as one that is refreshed before it is deleted. */
  isDeclared(owner: string): boolean {
    return this.read().name.claims.has(owner);
  }

  /** Once a resource's parent id is known, its name is ignored: another deployment may have taken that name. */
  isClaimed({ idKey, nameKey }: Leaving): boolean {
    const { name, id } = this.read();
    return (
      id.ownersOf(digest(idKey)).length > 0 || name.ownersOf(digest(nameKey)).some((owner) => !id.claims.has(owner))
    );
  }

  /** The `ownerId` of the resource that has claimed the parent. Undefined while that resource has no state there. */
  successorOf({ idKey }: Leaving): string | undefined {
    const { id } = this.read();
    const [owner] = id.ownersOf(digest(idKey));
    return owner && id.claims.get(owner)?.ownerId;
  }

  /** A resource on the same parent that the program has, and that the engine has left out of this run. */
  skippedOwner({ idKey, nameKey, ownerId }: Leaving): string | undefined {
    const { name, "program-name": inCode, "program-id": inState } = this.read();
    // In `pulumi destroy --run-program`, the program also has the resource that is being deleted.
    return [...inState.ownersOf(digest(idKey)), ...inCode.ownersOf(digest(nameKey))].find(
      (owner) => !name.claims.has(owner) && inState.claims.get(owner)?.ownerId !== ownerId,
    );
  }

  /** Records that this process deletes the parent's config, or plans to. */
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

  private claim(type: "name" | "id", owner: string, given: string | undefined, ownerId?: string): string | undefined {
    const key = given && digest(given);
    this.log.append({ type, owner, key, ownerId });
    const [first] = key === undefined ? [] : this.read()[type].ownersOf(key);
    return first === owner ? undefined : first;
  }

  private read(): Claims["parents"] {
    for (const claim of this.log.readNew()) this.parents[claim.type].add(claim);
    return this.parents;
  }
}

// A create that is killed after its write leaves a config that no state has. The next create would only find that
// config, and so never delete it. So a create keeps a small file until the engine can have its result.

const VERSION = 1;

const recordSchema = z.object({
  version: z.literal(VERSION),
  ownerId: z.string(),
  /** When the create sent a config to a parent that had none, in minutes since 1970. */
  createdAt: z.number().optional(),
});

/** For the request's time on its way, and for a difference between the two clocks. */
const MARGIN_MINUTES = 2;

const ENGINE_PID = process.ppid;

/** On Windows, a process keeps the id of a parent that has exited. Elsewhere, it gets a new parent. */
export function hasEngineExited(): boolean {
  if (process.platform !== "win32") return process.ppid !== ENGINE_PID;
  return unlessFileError(() => process.kill(ENGINE_PID, 0)) === undefined;
}

export class UnfinishedCreate {
  readonly #path: string | undefined;
  readonly #earlier: z.infer<typeof recordSchema> | undefined;

  /** `key` stands for the resource and its parent. With no `folder`, nothing is kept. */
  constructor(folder: string | undefined, key: string) {
    const path = folder && join(folder, "creates", digest(key));
    const text = path && unlessFileError(() => readFileSync(path, "utf8"));
    this.#path = path;
    // With no file that can be read, this create is the first.
    this.#earlier = recordSchema.safeParse(text && parseJson(text)).data;
  }

  /** The id of an earlier create that did not finish. The server may list it. */
  get ownerId(): string | undefined {
    return this.#earlier?.ownerId;
  }

  /** Whether the earlier create wrote this config. If its request never arrived, someone else wrote it later. */
  wrote({ lastModifiedTime = "" }: Live<Kind>): boolean {
    const distance = Date.parse(lastModifiedTime) / 60_000 - (this.#earlier?.createdAt ?? Number.NaN);
    return Math.abs(distance) <= MARGIN_MINUTES;
  }

  /** Call it just before the first write. */
  begin(ownerId: string, createdAt: Minute | undefined = this.#earlier?.createdAt): void {
    const path = this.#path;
    if (path === undefined) return;
    unlessFileError(() => {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, JSON.stringify({ version: VERSION, ownerId, createdAt }));
    });
  }

  /** The file stays if the engine has died meanwhile. */
  end(): void {
    const path = this.#path;
    if (path === undefined || hasEngineExited()) return;
    unlessFileError(() => {
      rmSync(path, { force: true });
      removeOldClaimFiles(dirname(path));
    });
  }
}
