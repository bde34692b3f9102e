// Carries a plan's claims to its apply, which runs in another process and is not told about the resources that stay.
//
// Terraform plans a rename as a create and a destroy, in no fixed order. If the create comes first, the destroy's note
// in the plan says to leave the config. If it comes later, that note is already final. So a plan also writes its claims
// to a file in Terraform's data folder, and each note names that file.
//
// The destroy of a deposed object, which `create_before_destroy` makes, is planned again during the apply and loses its
// note. So a second file, named after the object, says which process last planned to destroy it.

import { randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { z } from "zod";
import {
  type Claim,
  ClaimFile,
  type ClaimLog,
  claimsInMemory,
  digest,
  removeOldClaimFiles,
  unlessFileError,
} from "../../lifecycle/claim-file.js";
import { Claims } from "../../lifecycle/claims.js";
import { isTakenOver } from "../../lifecycle/delete.js";
import { ownerIdOf, resolvedKey, type State, type Stored } from "../../lifecycle/state.js";
import { DEFINITIONS, type Kind } from "../../model/kinds.js";
import { shortId } from "../../model/parents.js";
import { engineArguments, engineIdentity } from "../engine-process.js";
import { dataFolderOf } from "./names.js";
import { FOLDER_VARIABLE } from "./review.js";

/** The id of a command, a dot, and the id of one of its provider processes. */
const planIdSchema: z.ZodString = z.string().regex(/^[\da-f]{32}\.[\da-f-]{36}$/);

export class PlanClaims implements ClaimLog {
  readonly id: string;
  readonly folder: string;
  readonly #own = claimsInMemory();
  readonly #unsaved: Claim[] = [];
  #file: ClaimFile | undefined;
  readonly #earlier = new Map<string, Claims | undefined>();
  /** The key of each owner's parent, once its id is known. */
  readonly #parents = new Map<string, string | undefined>();

  constructor(
    env: NodeJS.ProcessEnv,
    readonly command: Command,
  ) {
    this.id = `${command.id}.${randomUUID()}`;
    this.folder = notesFolder(env);
  }

  append(claim: Claim): void {
    this.#own.append(claim);
    if (claim.type === "id") this.#parents.set(claim.owner, claim.key);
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

  /** Tells the other provider blocks that `owner` is new on its parent. The server does not list it yet. */
  shareCreate(owner: string): void {
    const key = this.#parents.get(owner);
    if (key !== undefined) this.command.addCreate(key);
  }

  /** Records that this process plans to destroy the object. Returns the id of the process that did so before. */
  recordDestroy(kind: Kind, state: State): string | undefined {
    const object = JSON.stringify([kind, state.server, state.parent.id, ownerIdOf(state)]);
    const path = this.#pathOf(`destroy-${digest(object)}`);
    const earlier = unlessFileError(() => readFileSync(path, "utf8"));
    unlessFileError(() => writeFileSync(path, this.id));
    return planIdSchema.safeParse(earlier).data;
  }

  /** Whether the plan with this id has another resource on the parent. Undefined if it was made in another folder. */
  isTakenOverIn(id: string, kind: Kind, stored: Stored): boolean | undefined {
    const open = (): Claims => new Claims(new ClaimFile(this.#pathOf(`${id}.jsonl`), "read"));
    if (!this.#earlier.has(id)) this.#earlier.set(id, unlessFileError(open));
    const claims = this.#earlier.get(id);
    const [commandId = ""] = id.split(".");
    return claims && (isTakenOver(claims, kind, stored) || this.command.hasCreate(commandId, kind, stored.state));
  }

  #pathOf(name: string): string {
    return join(this.folder, "claims", name);
  }
}

// What a planned change tells its apply. Terraform saves it in the plan, and applies a plan only with the same provider.

const destroySchema = z.object({
  /** The id of the plan's claims. */
  plan: planIdSchema.optional(),
  /** The id of the process that planned this destroy before. */
  earlierPlan: planIdSchema.optional(),
  /** Another resource had already claimed the parent when the destroy was planned. */
  leave: z.boolean().optional(),
  /** A block in the code may be another resource on the same parent. */
  mayBeDeclared: z.boolean().optional(),
  /** The plan may have left out that resource. */
  isTargeted: z.boolean().optional(),
});

const noteSchema = destroySchema.extend({
  /** Terraform does not say which resource a call is for, so a plan invents this. */
  owner: z.string().optional(),
  /** In an update, one item for each of `parseStates`: how to delete it, or null for the one that stays. */
  destroys: z.array(destroySchema.nullable()).optional(),
});

export type Note = z.infer<typeof noteSchema>;

export function formatNote(note: Note | undefined): Buffer {
  return Buffer.from(note ? JSON.stringify(note) : "");
}

export function parseNote(bytes: Buffer | undefined): Note {
  return noteSchema.parse(JSON.parse(bytes?.toString() || "{}"));
}

// What the provider processes of one Terraform command tell each other, in a file of claims.
//
// A plan shows a process only the resources of its own provider block, and only those that are targeted. But Terraform
// first validates every resource block, in a process of its own. That does not show how many resources a block makes,
// so it can only say that a parent *may* still be in the code.

function notesFolder(env: NodeJS.ProcessEnv): string {
  // The plan of a review is never applied, and must not replace the notes of one that will be.
  return env[FOLDER_VARIABLE] || join(dataFolderOf(env), "mlsched");
}

/** `parent` is undefined when a block does not give it as plain text. */
const blockKey = (kind: Kind, parent?: string): string => digest(JSON.stringify([kind, parent?.trim()]));

/** The flags and the other words of the command, also those that it gets from variables. */
function wordsOf(args: readonly string[], env: NodeJS.ProcessEnv): string[] {
  const name = args.find((argument) => !argument.startsWith("-"));
  const added = [env.TF_CLI_ARGS, env[`TF_CLI_ARGS_${name}`]].flatMap((text) => text?.split(/\s+/) ?? []);
  return [name ?? "", ...[...args, ...added].map((word) => word.replace(/^--/, "-"))];
}

/** The file of one command, which a later command can read too. */
class CommandFile {
  readonly #lines = new Set<string>();
  #file: ClaimFile | undefined;
  #reader: ClaimFile | undefined;

  constructor(private readonly path: string) {}

  /** False if the folder cannot be written. */
  open(): boolean {
    this.#file ??= unlessFileError(() => {
      const file = new ClaimFile(this.path);
      removeOldClaimFiles(dirname(this.path));
      return file;
    });
    return this.#file !== undefined;
  }

  add(type: Claim["type"], key: string): void {
    if (this.open() && !this.has(type, key)) unlessFileError(() => this.#file?.append({ type, owner: "", key }));
  }

  has(type: Claim["type"], key: string): boolean {
    this.#reader ??= unlessFileError(() => new ClaimFile(this.path, "read"));
    for (const claim of this.#reader?.readNew() ?? []) this.#lines.add(`${claim.type} ${claim.key}`);
    return this.#lines.has(`${type} ${key}`);
  }
}

export class Command {
  readonly id: string = digest(engineIdentity());
  readonly isTargeted: boolean;
  readonly isTest: boolean;
  readonly #words: readonly string[];
  readonly #files = new Map<string, CommandFile>();

  constructor(
    private readonly env: NodeJS.ProcessEnv,
    args: readonly string[] = engineArguments(),
  ) {
    this.#words = wordsOf(args, env);
    this.isTest = this.#words[0] === "test";
    // A command line that cannot be read may have any flag.
    this.isTargeted = args.length === 0 || this.#words.some((word) => /^-(target|exclude)(-file)?($|=)/.test(word));
  }

  /** Call it for each resource block that Terraform validates before it plans. */
  addBlock(kind: Kind, inputs: object): void {
    const parent: unknown = Reflect.get(inputs, DEFINITIONS[kind].parentKey);
    this.#add("program-name", blockKey(kind, typeof parent === "string" ? parent : undefined));
  }

  /** Call it for each stored resource that is still in the code. A destroy shows them in its refresh. */
  addStored(state: State): void {
    if (this.isTargeted && this.#isDestroy()) this.#add("program-id", ownerIdOf(state));
  }

  /** The plan has a resource that is new on this parent. `key` is that of its claim. */
  addCreate(key: string): void {
    if (!this.#isDestroy()) this.#add("id", key);
  }

  /** Whether the command with this id has planned a new resource on the parent, in any provider block. */
  hasCreate(id: string, kind: Kind, { server, parent }: State): boolean {
    return this.#fileOf(id).has("id", digest(resolvedKey(kind, server, parent.id)));
  }

  /** Whether a block in the code may be another resource on the parent of a resource that is being destroyed. */
  mayDeclare(kind: Kind, state: State): boolean {
    const file = this.#fileOf(this.id);
    // With no file, nothing is known of the blocks. Only a whole destroy, or a test's, leaves none of them.
    if (!file.open()) return this.isTargeted || !(this.#isDestroy() || this.isTest);
    const { id, name } = state.parent;
    const spellings = [state.inputs[DEFINITIONS[kind].parentKey], name, id, shortId(id)];
    const isNamed = spellings.some((parent) => file.has("program-name", blockKey(kind, parent)));
    if (!this.#isDestroy()) return isNamed || file.has("program-name", blockKey(kind));
    // In a destroy, that block is usually the resource's own.
    const isInCode = this.#words.includes("-refresh=false") || file.has("program-id", ownerIdOf(state));
    return this.isTargeted && isNamed && !isInCode;
  }

  #isDestroy(): boolean {
    return this.#words[0] === "destroy" || this.#words.some((word) => /^-destroy(=true)?$/.test(word));
  }

  /** A test plans many times in one command, and a validation plans nothing. */
  #add(type: Claim["type"], key: string): void {
    if (!this.isTest && this.#words[0] !== "validate") this.#fileOf(this.id).add(type, key);
  }

  #fileOf(id: string): CommandFile {
    const file = this.#files.get(id) ?? new CommandFile(join(notesFolder(this.env), "claims", `command-${id}.jsonl`));
    this.#files.set(id, file);
    return file;
  }
}
