// Carries a plan's claims to its apply, which runs in another process and is not told about the resources that stay.
//
// Terraform plans a rename as a create and a destroy, in no fixed order. If the create comes first, the destroy's note
// in the plan says to leave the config. If it comes later, that note is already final. So a plan also writes its claims
// to a file in Terraform's data folder, and each note names that file.
//
// The destroy of a deposed object, which `create_before_destroy` makes, is planned again during the apply and loses its
// note. So a second file, named after the object, says which process last planned to destroy it.

import { createHash, randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { z } from "zod";
import {
  type Claim,
  ClaimFile,
  type ClaimLog,
  claimsInMemory,
  removeOldClaimFiles,
} from "../../lifecycle/claim-file.js";
import { Claims } from "../../lifecycle/claims.js";
import { ownerIdOf, type State } from "../../lifecycle/state.js";
import type { Kind } from "../../model/kinds.js";

function unlessFileError<Value>(work: () => Value): Value | undefined {
  try {
    return work();
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).syscall) throw error;
    return undefined;
  }
}

export class PlanClaims implements ClaimLog {
  readonly id: string = randomUUID();
  readonly #own = claimsInMemory();
  readonly #unsaved: Claim[] = [];
  #file: ClaimFile | undefined;
  readonly #earlier = new Map<string, Claims | undefined>();

  constructor(private readonly env: NodeJS.ProcessEnv) {}

  append(claim: Claim): void {
    this.#own.append(claim);
    if (this.#file) this.#file.append(claim);
    else this.#unsaved.push(claim);
  }

  readNew(): Claim[] {
    return this.#own.readNew();
  }

  /** Saves every claim, past and future. A plan that deletes nothing needs no file. */
  save(): void {
    if (this.#file) return;
    const path = this.#pathOf(`${this.id}.jsonl`);
    this.#file = unlessFileError(() => new ClaimFile(path));
    if (this.#file === undefined) return;
    for (const claim of this.#unsaved.splice(0)) this.#file.append(claim);
    unlessFileError(() => removeOldClaimFiles(dirname(path)));
  }

  /** Records that this process plans to destroy the object. Returns the id of the process that did so before. */
  recordDestroy(kind: Kind, state: State): string | undefined {
    const object = JSON.stringify([kind, state.server, state.parent.id, ownerIdOf(state)]);
    const path = this.#pathOf(`destroy-${createHash("sha256").update(object).digest("hex").slice(0, 32)}`);
    const earlier = unlessFileError(() => readFileSync(path, "utf8"));
    unlessFileError(() => writeFileSync(path, this.id));
    return z.uuid().safeParse(earlier).data;
  }

  /** The claims of the plan with this id. Undefined when that plan was made in another folder. */
  ofPlan(id: string): Claims | undefined {
    const open = (): Claims => new Claims(new ClaimFile(this.#pathOf(`${id}.jsonl`), "read"));
    if (!this.#earlier.has(id)) this.#earlier.set(id, unlessFileError(open));
    return this.#earlier.get(id);
  }

  #pathOf(name: string): string {
    return join(this.env.TF_DATA_DIR || ".terraform", "mlsched", "claims", name);
  }
}
