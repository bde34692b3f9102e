import type { Backend, Live } from "../backends/backend.js";
import { Backends } from "../backends/index.js";
import type { Connection, FrontEnd } from "../backends/settings.js";
import type { Diagnostic } from "../core/diagnostic.js";
import { locationKey } from "../model/compare.js";
import type { Kind } from "../model/kinds.js";
import type { Location, PartlyKnown } from "../model/spec.js";
import { platformOf } from "../platforms/index.js";
import { type ClaimLog, claimsInMemory } from "./claim-file.js";
import { Claims, UnfinishedCreate } from "./claims.js";
import { sharedParent, wrongServer } from "./conflicts.js";
import { resolvedKey, type Stored } from "./state.js";
import { Waiting } from "./waiting.js";

/** A resource as the program declares it. */
export interface Declared {
  /** Tells it apart from the program's other resources, and names it in messages. */
  readonly owner: string;
  /** Its inputs, not yet checked. A value that is not known yet is `UNKNOWN`. */
  readonly given: object;
}

/**
 * What the steps of one preview, apply or refresh share. Each step is a function that takes the run, for every front end
 * and every backend. An error that the user can fix is thrown as a `Failure`.
 */
export class Run {
  readonly claims: Claims;
  readonly frontEnd: FrontEnd;
  readonly backends: Backends;
  readonly waiting: Waiting;
  /** What each resource's check has read, so that the rest of its preview needs no request. */
  readonly checked = new Map<string, Live<Kind>>();
  /** The state of each Pulumi resource that has an update. With `replaceOnChanges`, the engine creates it instead. */
  readonly changing = new Map<string, Stored>();
  /** The stored resources whose code has gained `adopt`. */
  readonly adopting = new Set<string>();
  /** The `ownerId` of each resource that this run has imported. */
  readonly imported = new Set<string>();
  private readonly shown = new Set<string>();

  /** If several processes serve the run, they must share their `log` of claims. */
  constructor(
    connection: Connection,
    private readonly log: ClaimLog = claimsInMemory(),
  ) {
    this.claims = new Claims(log);
    this.frontEnd = connection.frontEnd;
    this.backends = new Backends(connection);
    this.waiting = new Waiting(connection);
  }

  /** True only the first time, for a message that would otherwise repeat on every resource. */
  isFirst(message: string): boolean {
    const isNew = !this.shown.has(message);
    this.shown.add(message);
    return isNew;
  }

  /** Undefined while the inputs do not say which server. */
  async backendFor({ platform, server }: Partial<Location>): Promise<Backend | undefined> {
    return platform && server && this.backends.for(platform, server);
  }

  /** The server that a stored resource's settings lead to. */
  backendNamedBy({ state, kubeconfig }: Stored): Promise<Backend> {
    return this.backends.for(platformOf(state.parent.id).name, { kubeconfig, context: state.inputs.context?.trim() });
  }

  /** The server that a stored resource is on. Fails when the configuration now leads to another server. */
  async backendOf(stored: Stored): Promise<Backend> {
    const backend = await this.backendNamedBy(stored);
    if (await backend.isServer(stored.state.server)) return backend;
    throw wrongServer(stored.state.server, await backend.server());
  }

  /** Records that `owner` declares a resource. Returns an error if another resource names the same parent. */
  declare(owner: string, { known: { kind, location }, unknown }: PartlyKnown): Diagnostic[] {
    const key = unknown.includes("location") ? undefined : locationKey(kind, location as Location);
    return this.conflictWith(kind, this.claims.declare(owner, key));
  }

  /** Records which parent `owner` has. Returns an error if another resource has the same parent. */
  bind(owner: string, kind: Kind, server: string, parentId: string, ownerId?: string): Diagnostic[] {
    return this.conflictWith(kind, this.claims.bind(owner, resolvedKey(kind, server, parentId), ownerId));
  }

  unfinishedCreate(owner: string, idKey: string): UnfinishedCreate {
    // In Terraform, a resource has another `owner` in each run.
    return new UnfinishedCreate(this.log.folder, this.frontEnd === "terraform" ? idKey : `${owner} ${idKey}`);
  }

  private conflictWith(kind: Kind, other: string | undefined): Diagnostic[] {
    return other === undefined ? [] : [sharedParent(kind, other, this.frontEnd)];
  }
}
