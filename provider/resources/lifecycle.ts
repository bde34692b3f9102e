import type { Preset } from "../backends/backend.js";
import type { Connection } from "../backends/settings.js";
import type { Diagnostic } from "../core/diagnostic.js";
import type { Kind } from "../model/config.js";
import { type Declared, type Held, type Result, Run } from "./run.js";
import { check } from "./verbs/check.js";
import { type Difference, diff } from "./verbs/diff.js";
import { importById } from "./verbs/import.js";
import { type Found, lookUp } from "./verbs/look-up.js";
import { read } from "./verbs/read.js";
import { planRemoval, remove } from "./verbs/remove.js";
import { create, update } from "./verbs/write.js";

/**
 * The life of the three resources, for every front end and every backend. One instance serves one run.
 * What the user can put right is thrown as a `Refusal` or a `Failure`; any other error is a bug of ours.
 */
export class Lifecycle {
  private readonly run: Run;

  constructor(connection: Connection, clock: () => Date = () => new Date()) {
    this.run = new Run(connection, clock);
  }

  /** Call it for each resource of the program, before `diff`. `previous` are the inputs that it had, unless it is new. */
  check(kind: Kind, declared: Declared, previous?: object): Promise<Diagnostic[]> {
    return check(this.run, kind, declared, previous);
  }

  diff(kind: Kind, held: Held, declared: Declared): Promise<Difference> {
    return diff(this.run, kind, held, declared);
  }

  create(kind: Kind, declared: Declared): Promise<Result> {
    return create(this.run, kind, declared);
  }

  /** Nothing when the config or its parent is gone. */
  read(kind: Kind, held: Held): Promise<Result | undefined> {
    return read(this.run, kind, held);
  }

  update(kind: Kind, held: Held, declared: Declared): Promise<Result> {
    return update(this.run, kind, held, declared);
  }

  /** For a front end whose apply does not hear of every resource. It asks in its plan, and keeps the answer. */
  planDelete(kind: Kind, held: Held): "delete" | "leave" {
    return planRemoval(this.run, kind, held);
  }

  delete(kind: Kind, held: Held): Promise<void> {
    return remove(this.run, kind, held);
  }

  lookUp(kind: Kind, place: object): Promise<Found> {
    return lookUp(this.run, kind, place);
  }

  import(kind: Kind, id: string): Promise<Result> {
    return importById(this.run, kind, id);
  }

  async presets(): Promise<readonly Preset[]> {
    return (await this.run.backends.for({ platform: "h2o" })).presets();
  }
}
