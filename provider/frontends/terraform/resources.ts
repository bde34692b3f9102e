import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Connection } from "../../backends/settings.js";
import { pendingSetting } from "../../backends/settings.js";
import { type Diagnostic, isError } from "../../core/diagnostic.js";
import type { Kind } from "../../model/config.js";
import { platformOf } from "../../model/ids.js";
import { heldInputs } from "../../resources/identity.js";
import type { Lifecycle } from "../../resources/lifecycle.js";
import { UNKNOWN } from "../../resources/unknown.js";
import { placeKeys, validate } from "../../resources/validate.js";
import { toInputs, type Values } from "./attributes.js";
import { RESOURCES } from "./schemas.js";
import { computedValues, heldIn, inputValues, speltAs } from "./stored.js";

export interface Outcome {
  /** Null when the resource does not exist. */
  readonly state: Values | null;
  readonly diagnostics?: readonly Diagnostic[];
  /** The keys of the inputs that force a replacement. */
  readonly replacedBy?: readonly string[];
  /** For the next call about this resource. */
  readonly note?: string;
}

/** How long the deletions of one plan wait, in all, for the resources that may be their new names. */
const RENAME_GRACE_MS = 1500;

const keyOf = ({ code, path }: Diagnostic): string => JSON.stringify([code, path]);

/** Translates Terraform's calls about resources, for one plan or one apply. */
export class Resources {
  /**
   * Terraform does not say which resource a call is for. So a plan makes up an owner, which comes back as the note of
   * the second half of a replacement, and of the write. With each go the warnings that it has had.
   */
  readonly #owners = new Map<string, Set<string>>();
  #grace: Promise<void> | undefined;

  constructor(
    private readonly lifecycle: Lifecycle,
    private readonly connection: Connection,
  ) {}

  async read(kind: Kind, prior: Values): Promise<Outcome> {
    const held = heldIn(prior);
    try {
      const result = await this.lifecycle.read(kind, held);
      if (result === undefined) return { state: null };
      const inputs = (held.state.seen ?? result.state.seen) ? inputValues(kind, result, held.kubeconfig) : prior;
      return { state: { ...inputs, ...computedValues(kind, result) }, diagnostics: result.warnings };
    } catch (error) {
      if (pendingSetting(this.connection, platformOf(held.state.parent.id))) return { state: prior };
      throw error;
    }
  }

  async import(kind: Kind, id: string): Promise<Values> {
    const result = await this.lifecycle.import(kind, id);
    return { ...inputValues(kind, result), ...computedValues(kind, result) };
  }

  async plan(kind: Kind, prior: Values | null, config: Values, note = ""): Promise<Outcome> {
    const { inputs, computed } = RESOURCES[kind];
    const owner = this.#owners.has(note) ? note : crypto.randomUUID();
    const declared = { owner, given: toInputs(inputs, config) };
    const held = prior && heldIn(prior);

    // Terraform has just shown these, from its call to validate.
    this.#owners.set(owner, new Set(validate(kind, declared.given).diagnostics.map(keyOf)));
    const diagnostics = this.#unsaid(
      owner,
      await this.lifecycle.check(kind, declared, held ? heldInputs(held) : undefined),
    );
    if (diagnostics.some(isError)) return { state: prior, diagnostics };

    const difference = held ? await this.lifecycle.diff(kind, held, declared) : "create";
    // Terraform takes a stored spelling as no change. It goes value by value, so that the apply, which knows more of
    // them, plans the same as the plan did.
    const planned = speltAs(inputs, config, prior);
    if (prior && difference === "none" && isDeepStrictEqual(toInputs(inputs, prior), toInputs(inputs, planned))) {
      // With the note, because `-replace` can yet make this the first half of a replacement.
      return { state: prior, diagnostics, note: owner };
    }
    const unknown = Object.fromEntries(computed.map(({ name }) => [name, UNKNOWN]));
    const isReplaced = difference === "replace";
    return {
      state: { ...planned, ...unknown, ...(prior && !isReplaced && { id: prior.id }) },
      // Terraform keeps those that differ. The id alone does when a name has passed to another parent.
      replacedBy: isReplaced ? ["id", ...placeKeys(kind)] : [],
      diagnostics,
      note: owner,
    };
  }

  /** Terraform plans the two halves of a rename side by side, and in no order. */
  async planDelete(kind: Kind, prior: Values): Promise<Outcome> {
    this.#grace ??= sleep(RENAME_GRACE_MS);
    await this.#grace;
    return { state: null, note: this.lifecycle.planDelete(kind, heldIn(prior)) };
  }

  async write(kind: Kind, prior: Values | null, planned: Values, config: Values, owner = ""): Promise<Outcome> {
    const { inputs } = RESOURCES[kind];
    // A plan mixes old spellings with new, which a server may refuse. The config alone would lose `ignore_changes`.
    const declared = { owner, given: toInputs(inputs, speltAs(inputs, planned, config)) };
    const result = await (prior
      ? this.lifecycle.update(kind, heldIn(prior), declared)
      : this.lifecycle.create(kind, declared));
    return {
      state: { ...planned, ...computedValues(kind, result) },
      diagnostics: this.#unsaid(owner, result.warnings),
    };
  }

  async delete(kind: Kind, prior: Values, note?: string): Promise<Outcome> {
    if (note !== "leave") await this.lifecycle.delete(kind, heldIn(prior));
    return { state: null };
  }

  /** Every error, and each warning once. */
  #unsaid(owner: string, diagnostics: readonly Diagnostic[]): Diagnostic[] {
    const said = this.#owners.get(owner);
    const unsaid = diagnostics.filter((each) => isError(each) || !said?.has(keyOf(each)));
    for (const each of unsaid) said?.add(keyOf(each));
    return unsaid;
  }
}
