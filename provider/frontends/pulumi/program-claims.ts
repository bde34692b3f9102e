// The claims of a Pulumi program. With `--target` or `--exclude`, the engine does not show the other resources to a
// provider. So the program claims their parents itself. Most deletes start only after the program has ended.

import { Failure } from "../../core/diagnostic.js";
import { Claims } from "../../lifecycle/claims.js";
import { ownerIdOf, parseState, resolvedKey } from "../../lifecycle/state.js";
import { locationKey } from "../../model/compare.js";
import type { Kind } from "../../model/kinds.js";
import { parseLocation } from "../../model/parse.js";
import type { Location } from "../../model/spec.js";
import { PLATFORMS } from "../../platforms/index.js";
import { claimsOfEngine } from "./engine-claims.js";

export class ProgramClaims {
  private readonly claims: Claims;

  constructor(engineAddress: string) {
    this.claims = new Claims(claimsOfEngine(engineAddress));
  }

  /** `given` has only the inputs that say where the resource is. */
  claimInputs(urn: string, kind: Kind, given: object): void {
    const { location, diagnostics } = parseLocation(kind, given, PLATFORMS);
    if (diagnostics.length === 0) this.claims.declareInProgram(urn, locationKey(kind, location as Location));
  }

  /** A resource that is not created yet has no state, and the provider reports a state that cannot be read. */
  claimState(urn: string, kind: Kind, text: unknown): void {
    try {
      const state = parseState(text);
      this.claims.bindInProgram(urn, resolvedKey(kind, state.server, state.parent.id), ownerIdOf(state));
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
    }
  }
}
