import { isDeepStrictEqual } from "node:util";
import { type Connection, pendingSetting } from "../../backends/settings.js";
import { type Diagnostic, Failure, formatDiagnostic, isError } from "../../core/diagnostic.js";
import { leave, planDelete, remove } from "../../lifecycle/delete.js";
import type { Result } from "../../lifecycle/outputs.js";
import { check, diff, previewDelete, previewUpdate } from "../../lifecycle/preview.js";
import { importById, read } from "../../lifecycle/read.js";
import type { Declared, Run } from "../../lifecycle/run.js";
import { currentInputs, ownerIdOf, type Stored, storedInputs } from "../../lifecycle/state.js";
import { apply } from "../../lifecycle/write.js";
import { isEquivalentText } from "../../model/compare.js";
import { locationInputsOf } from "../../model/inputs.js";
import type { Kind } from "../../model/kinds.js";
import { parse } from "../../model/parse.js";
import { isTree, UNKNOWN } from "../../model/unknown.js";
import { PLATFORMS, platformOf } from "../../platforms/index.js";
import { type Attribute, blockOf, type Values } from "./attributes.js";
import type { Note, PlanClaims } from "./plan-claims.js";
import { DRIFT_VARIABLE } from "./review.js";
import { movesInUpdate, parseStates, RESOURCES, STATE_ATTRIBUTE } from "./schemas.js";
import { readInputs, toInputs, toValues } from "./values.js";

// Translates between Terraform's calls about resources and the lifecycle.

/** The resource as it is stored, and then the configs that it has replaced and must still delete. */
function allStoredIn(values: Values): [Stored, ...Stored[]] {
  const kubeconfig = typeof values.kubeconfig === "string" ? values.kubeconfig : undefined;
  const [state, ...replaced] = parseStates(values[STATE_ATTRIBUTE]);
  return [{ state, kubeconfig }, ...replaced.map((each) => ({ state: each, kubeconfig }))];
}

export function storedIn(values: Values): Stored {
  return allStoredIn(values)[0];
}

function computedValues(kind: Kind, { state, outputs }: Result, replaced: readonly Stored[] = []): Values {
  const others = replaced.map((each) => each.state);
  const text = JSON.stringify(others.length > 0 ? { ...state, replaced: others } : state);
  return toValues(RESOURCES[kind].computed, { id: state.parent.id, ...outputs, [STATE_ATTRIBUTE]: text });
}

/** What the code accepts now also holds for a config that it has replaced. */
function withAcceptance(stored: Stored, { state: { inputs } }: Result): Stored {
  const acceptFindings = [stored.state.inputs, inputs].flatMap((each) => each.acceptFindings ?? []);
  return {
    ...stored,
    state: { ...stored.state, ownerId: ownerIdOf(stored.state), inputs: { ...stored.state.inputs, acceptFindings } },
  };
}

/** Terraform shows this with TF_LOG=warn. A provider has no other way to speak during a call. */
function logWait(notice: Diagnostic): void {
  console.error(`[WARN] ${formatDiagnostic(notice)}`);
}

/** The inputs that describe the server after `result`. Each list has the form that it has in `prior`. */
function inputValues(kind: Kind, { state }: Result, prior?: Values): Values {
  return toValues(RESOURCES[kind].inputs, { ...currentInputs(state), kubeconfig: prior?.kubeconfig }, prior);
}

/**
 * Where `model` has an equivalent spelling of an input, that spelling is used. A whole list stays as it is: Terraform
 * accepts only all of the old one, and a plan with an unknown value could not tell whether its apply will choose that.
 */
function withSpellingOf(attributes: readonly Attribute[], values: Values, model?: Values | null): Values {
  const entries = attributes.map((attribute) => {
    const [own, other, inner] = [values[attribute.name], model?.[attribute.name], blockOf(attribute)];
    if (inner && Array.isArray(own) && Array.isArray(other)) {
      const blocks = own.map((block, index) =>
        typeof block === "object" ? withSpellingOf(inner, block, other[index]) : block,
      );
      return [attribute.name, blocks];
    }
    if (inner && isTree(own) && isTree(other)) return [attribute.name, withSpellingOf(inner, own, other)];
    return [attribute.name, isEquivalentText(attribute.key, own, other) ? other : own];
  });
  return { ...values, ...Object.fromEntries(entries) };
}

export interface Outcome {
  /** Null when the resource does not exist. */
  readonly state: Values | null;
  readonly diagnostics?: readonly Diagnostic[];
  /** The keys of the inputs that force a replacement. */
  readonly replacedBy?: readonly string[];
  /** Terraform passes it to the next call about this resource. */
  readonly note?: Note;
}

const keyOf = ({ code, path }: Diagnostic): string => JSON.stringify([code, path]);

/** Translates Terraform's calls about resources, for one plan or one apply. */
export class Resources {
  /**
   * Terraform does not say which resource a call is for. So a plan invents an owner, and Terraform passes it back as the
   * note: to the second half of a replacement, and to the write. Each owner has the warnings that it was shown.
   */
  readonly #owners = new Map<string, Set<string>>();
  /** What each owner had in the state, for the second half of a replacement, which is not given that. */
  readonly #stored = new Map<string, Stored>();

  constructor(
    private readonly run: Run,
    private readonly connection: Connection,
    private readonly claims: PlanClaims,
  ) {}

  async read(kind: Kind, prior: Values): Promise<Outcome> {
    const all = allStoredIn(prior);
    try {
      // If the resource's own config is gone, one that it has replaced takes its place.
      for (const [index, stored] of all.entries()) {
        const result = await read(this.run, kind, stored);
        if (result === undefined) continue;
        const isAsStored = index === 0 && !(stored.state.seen ?? result.state.seen);
        const inputs = isAsStored ? prior : inputValues(kind, result, prior);
        const computed = computedValues(kind, result, all.slice(index + 1));
        return { state: { ...inputs, ...computed }, diagnostics: result.warnings };
      }
      return { state: null };
    } catch (error) {
      if (pendingSetting(this.connection, platformOf(all[0].state.parent.id).name)) return { state: prior };
      throw error;
    }
  }

  async import(kind: Kind, id: string): Promise<Values> {
    const result = await importById(this.run, kind, id);
    return { ...inputValues(kind, result), ...computedValues(kind, result) };
  }

  async plan(kind: Kind, prior: Values | null, config: Values, note: Note): Promise<Outcome> {
    const { inputs, computed } = RESOURCES[kind];
    const owner = note.owner && this.#owners.has(note.owner) ? note.owner : crypto.randomUUID();
    // `ignore_changes` can add the old form of a list to the config that Terraform has validated.
    const { given, errors } = readInputs(inputs, config);
    if (errors.length > 0) return { state: prior, diagnostics: errors };
    const declared = { owner, given };
    const stored = prior && storedIn(prior);

    // Terraform has just shown these diagnostics, when it validated the resource.
    this.#owners.set(owner, new Set(parse(kind, declared.given, PLATFORMS).diagnostics.map(keyOf)));
    const diagnostics = this.#notShownYet(
      owner,
      await check(this.run, kind, declared, stored ? storedInputs(stored) : undefined),
    );
    if (diagnostics.some(isError)) return { state: prior, diagnostics };

    const action = stored ? await diff(this.run, kind, stored, declared) : "create";
    if (stored && action === "update" && !this.connection.env[DRIFT_VARIABLE]) {
      diagnostics.push(...this.#notShownYet(owner, await previewUpdate(this.run, kind, stored, declared)));
      if (diagnostics.some(isError)) return { state: prior, diagnostics };
    }
    if (stored) this.#stored.set(owner, stored);
    if (stored) this.claims.command.addStored(stored.state);
    if (action === "create" || action === "replace") this.claims.shareCreate(owner);
    // Terraform sees no change if we answer with the stored spelling. This is decided value by value, so that the
    // apply, which knows more values, gets the same result as the plan.
    const planned = withSpellingOf(inputs, config, prior);
    const unknown = Object.fromEntries(computed.map(({ name }) => [name, UNKNOWN]));
    const isReplaced = action === "replace";
    const state = { ...planned, ...unknown, ...(prior && !isReplaced && { id: prior.id }) };
    if (prior && (isReplaced ? movesInUpdate(kind, prior, config) : allStoredIn(prior).length > 1)) {
      const move = await this.#planMove(kind, prior, declared, isReplaced);
      return { state, diagnostics: [...diagnostics, ...move.diagnostics], note: { owner, destroys: move.destroys } };
    }
    // To Terraform, another form or type of a list is a change too. That update writes nothing.
    const outputs = Object.fromEntries(computed.map(({ name }) => [name, prior?.[name]]));
    if (prior && action === "none" && isDeepStrictEqual(prior, { ...planned, ...outputs })) {
      // The note is needed, because `-replace` can still make this the first half of a replacement.
      return { state: prior, diagnostics, note: { owner } };
    }
    return {
      state,
      // Terraform keeps only those that differ. Only the id differs when another parent has taken the name.
      replacedBy: isReplaced ? ["id", ...locationInputsOf(kind)] : [],
      diagnostics,
      // A create may be the second half of a replacement, whose destroy gets the same note.
      note: stored ? { owner } : { owner, ...this.#noteForDestroy(kind, this.#stored.get(owner)) },
    };
  }

  /** An update that also deletes the configs on the resource's earlier deployments. */
  async #planMove(
    kind: Kind,
    prior: Values,
    declared: Declared,
    isReplaced: boolean,
  ): Promise<Pick<Note, "destroys"> & { diagnostics: Diagnostic[] }> {
    const [own, ...replaced] = allStoredIn(prior);
    let kept = isReplaced ? undefined : own;
    // The code may point back to a deployment whose config is still there.
    for (const each of replaced) {
      if (kept === undefined && (await diff(this.run, kind, each, declared)) !== "replace") kept = each;
    }
    const checks = kept ? [] : await check(this.run, kind, declared);
    const destroys = [own, ...replaced].map((each) => (each === kept ? null : this.#noteForDestroy(kind, each)));
    const leaving = [own, ...replaced].filter((_, index) => destroys[index]?.leave === false);
    const waits = await Promise.all(leaving.map((each) => previewDelete(this.run, kind, each)));
    return { destroys, diagnostics: this.#notShownYet(declared.owner, [...checks, ...waits.flat()]) };
  }

  async planDelete(kind: Kind, prior: Values): Promise<Outcome> {
    const stored = storedIn(prior);
    const { command } = this.claims;
    const mayBeDeclared = command.mayDeclare(kind, stored.state);
    const note = { ...this.#noteForDestroy(kind, stored), mayBeDeclared, isTargeted: command.isTargeted };
    return { state: null, note, diagnostics: note.leave ? [] : await previewDelete(this.run, kind, stored) };
  }

  async write(
    kind: Kind,
    prior: Values | null,
    planned: Values,
    config: Values,
    { owner = "", destroys = [] }: Note,
  ): Promise<Outcome> {
    const { inputs } = RESOURCES[kind];
    // A plan mixes old and new spellings, which a server may refuse. Using only the config would lose `ignore_changes`.
    const declared = { owner, given: toInputs(inputs, withSpellingOf(inputs, planned, config)) };
    const all = prior ? allStoredIn(prior) : [];
    const kept = all.find((_, index) => !destroys[index]);
    const result = await apply(this.run, kind, kept, declared, logWait);

    const diagnostics = this.#notShownYet(owner, result.warnings);
    const left: Stored[] = [];
    for (const [index, each] of all.entries()) {
      const note = destroys[index];
      try {
        if (note) diagnostics.push(...(await this.#destroy(kind, withAcceptance(each, result), note)));
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        diagnostics.push(...error.diagnostics);
        left.push(each);
      }
    }
    return { state: { ...planned, ...computedValues(kind, result, left) }, diagnostics };
  }

  async delete(kind: Kind, prior: Values, note: Note): Promise<Outcome> {
    const [stored, ...replaced] = allStoredIn(prior);
    const diagnostics: Diagnostic[] = [];
    for (const each of replaced) diagnostics.push(...(await this.#destroy(kind, each, { ...note, leave: false })));
    return { state: null, diagnostics: [...diagnostics, ...(await this.#destroy(kind, stored, note))] };
  }

  async #destroy(kind: Kind, stored: Stored, note: Note): Promise<Diagnostic[]> {
    // A note from this process is that of an update or a deposed object, whose destroy the apply has planned again.
    const isPlannedAgain = note.plan === this.claims.id;
    const id = isPlannedAgain ? note.earlierPlan : note.plan;
    const isTakenOver = id === undefined ? undefined : this.claims.isTakenOverIn(id, kind, stored);
    if (note.leave || isTakenOver) return leave(this.run, kind, stored);
    const doubt = note.isTargeted ? "targeted run" : isTakenOver === undefined ? "plan from another folder" : undefined;
    return remove(this.run, kind, stored, logWait, note.mayBeDeclared && !isPlannedAgain ? doubt : undefined);
  }

  /** Terraform does not give the old state of a tainted resource to its plan. */
  #noteForDestroy(kind: Kind, stored: Stored | undefined): Note {
    this.claims.save();
    if (stored === undefined) return { plan: this.claims.id };
    return {
      plan: this.claims.id,
      earlierPlan: this.claims.recordDestroy(kind, stored.state),
      leave: planDelete(this.run, kind, stored) === "leave",
    };
  }

  /** Every error, and each warning once. */
  #notShownYet(owner: string, diagnostics: readonly Diagnostic[]): Diagnostic[] {
    const shown = this.#owners.get(owner);
    const toShow = diagnostics.filter((each) => isError(each) || !shown?.has(keyOf(each)));
    for (const each of toShow) shown?.add(keyOf(each));
    return toShow;
  }
}
