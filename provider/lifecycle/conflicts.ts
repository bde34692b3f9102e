import type { Live } from "../backends/backend.js";
import { UNNAMED } from "../backends/backend.js";
import type { FrontEnd } from "../backends/settings.js";
import type { Diagnostic, Message, Terms } from "../core/diagnostic.js";
import { errorAt, Failure, Fault, inTerms, isError, itemIn, warningAt } from "../core/diagnostic.js";
import { printable, quote, shellQuote } from "../core/text.js";
import { printableConfig } from "../model/config.js";
import { DEFINITIONS, type Kind } from "../model/kinds.js";
import type { Named } from "../model/parents.js";
import { type Field, inputsOfField } from "../model/spec.js";
import { inputsFor } from "../model/to-inputs.js";

// The messages for when a server is not as the program or the state expects.

/** These messages show a server's config, which may hold values that the user marked as secret. */
export const CODES_THAT_SHOW_CONFIG: readonly string[] = ["already-exists", "edited-elsewhere", "deleted-edit"];

function subject(kind: Kind, parent: Named): string {
  return `${DEFINITIONS[kind].parentKey} ${quote(parent.name)}`;
}

function configOf(kind: Kind, parent: Named): string {
  return `${DEFINITIONS[kind].noun} of the ${subject(kind, parent)}`;
}

/** A warning about a whole resource. */
export function warning(code: string, problem: Message, fix: Message): Diagnostic {
  return warningAt([], undefined, new Fault(code, problem, fix));
}

function resourceError(code: string, problem: Message, fix: Message): Diagnostic {
  return errorAt([], undefined, new Fault(code, problem, fix));
}

function configAsCode(kind: Kind, live: Live<Kind>, deployments: readonly Named[], terms: Terms): string {
  const { config, leftOut } = printableConfig(live.config);
  const { windows = [], exceptions = [], ...settings } = inputsFor(kind, config, deployments);
  const lines = [
    terms.code(settings),
    ...[...windows, ...exceptions].map((window) => itemIn(terms, window)),
    ...leftOut,
    ...(live.handEdits ?? []),
  ];
  return `${lines.map((line) => `\n  ${printable(line)}`).join("")}\n`;
}

export function alreadyExists(kind: Kind, live: Live<Kind>, deployments: readonly Named[]): Diagnostic {
  return resourceError(
    "already-exists",
    (terms) =>
      `The ${subject(kind, live.parent)} already has another ${DEFINITIONS[kind].noun}:${configAsCode(kind, live, deployments, terms)}`,
    ({ code }) =>
      `Write ${code({ adopt: true })} to overwrite it. If you renamed this resource, apply the rename alone first. Then apply the other changes.`,
  );
}

/** This happens in a rename, in a trial stack, and after a create that was interrupted once it had written. */
export function takenOver(kind: Kind, parent: Named): Diagnostic {
  const problem = `The ${subject(kind, parent)} already has an identical ${DEFINITIONS[kind].noun}. It stays with whoever wrote it, so this resource does not change it or delete it.`;
  const fix: Message = ({ code }) =>
    `After a rename, or in a trial stack, there is nothing to do. To manage it from here, as after \`mlsched import\`, apply once with ${code({ adopt: true })}, and then remove that.`;
  return warning("taken-over", problem, fix);
}

export const TAKES_CONFIG = "takes-config";

/** Only a review gives it. It is no error, because a real move between stacks looks just the same. */
export function takesConfig(kind: Kind, parent: Named, others: readonly string[], isImport: boolean): Diagnostic {
  const owner = others.includes(UNNAMED) ? "another stack or a person" : "a resource outside this plan";
  const cause = ({ code }: Terms): string => (isImport ? "the import" : code({ adopt: true }));
  return warning(
    TAKES_CONFIG,
    (terms) =>
      `With ${cause(terms)}, this apply takes the ${configOf(kind, parent)} from its owner, which is ${owner}. A destroy of this stack then deletes it.`,
    (terms) =>
      `In a trial stack or a test, remove ${cause(terms)} before you apply. If this stack is to own it, apply once, and then remove that.`,
  );
}

export function notOwner(kind: Kind, parent: Named): Diagnostic {
  return resourceError(
    "not-owner",
    `This resource only found the ${configOf(kind, parent)}, so it may not change it. It belongs to whoever wrote it, perhaps another stack.`,
    ({ code }) =>
      `For a test or a trial, use the sandbox or another ${DEFINITIONS[kind].parentKey}. If this stack is the one that manages it, apply once with ${code({ adopt: true })}, and then remove that.`,
  );
}

export function editedElsewhere(kind: Kind, live: Live<Kind>, deployments: readonly Named[]): Diagnostic {
  const when = live.lastModifiedTime ? ` (last at ${live.lastModifiedTime})` : "";
  return resourceError(
    "edited-elsewhere",
    (terms) =>
      live.exists
        ? `The ${configOf(kind, live.parent)} was changed elsewhere${when}, and is now:${configAsCode(kind, live, deployments, terms)}`
        : `The ${configOf(kind, live.parent)} was deleted elsewhere.`,
    ({ refresh }) => `${refresh} to see the difference and overwrite it, or copy the change into the code.`,
  );
}

export function paused(kind: Kind, parent: Named): Diagnostic {
  const problem = `The ${subject(kind, parent)} is paused, so its ${DEFINITIONS[kind].noun} cannot be changed.`;
  return resourceError("paused", problem, "Resume the deployment, and apply again. mlsched never resumes it for you.");
}

export function pausedOnDelete(kind: Kind, parent: Named): Failure {
  const { noun } = DEFINITIONS[kind];
  return new Failure(
    "paused",
    `The ${subject(kind, parent)} is paused, so its ${noun} cannot be deleted.`,
    ({ forget }) => `Resume the deployment and try again. To leave the ${noun} on the server, use ${forget}.`,
  );
}

export function sharedParent(kind: Kind, other: string, frontEnd: FrontEnd): Diagnostic {
  const { parentKey, noun } = DEFINITIONS[kind];
  // Terraform does not tell a provider the names of its resources.
  const which = frontEnd === "terraform" ? "" : ` (${printable(other)})`;
  const problem: Message = ({ resource }) =>
    `Another ${resource(kind)}${which} uses the same ${parentKey}, which can have only one ${noun}.`;
  const forRules =
    " If they are for two rules of an HTTPRoute, move one rule to an HTTPRoute of its own, with the same parentRefs and hostnames. Or point the rules to Services with no selector, and schedule those.";
  const fix = `Merge the two resources.${parentKey === "endpoint" ? forRules : ""}`;
  return errorAt([parentKey], undefined, new Fault("shared-parent", problem, fix));
}

export function deletedEdit(kind: Kind, live: Live<Kind>, deployments: readonly Named[]): Diagnostic {
  const problem: Message = (terms) =>
    `The ${configOf(kind, live.parent)} was changed elsewhere before this delete. This is what was deleted:${configAsCode(kind, live, deployments, terms)}`;
  return warning("deleted-edit", problem, "To get it back, add a resource with these values.");
}

function leftOnServer(kind: Kind, parent: Named, reason: string, fix: Message): Diagnostic {
  const problem = `The ${configOf(kind, parent)} stays on the server, because ${reason}.`;
  return warning("left-on-server", problem, fix);
}

export function leftForSkipped(kind: Kind, parent: Named, owner: string): Diagnostic {
  const reason = `the program still declares it, as ${printable(owner)}`;
  return leftOnServer(kind, parent, reason, "Apply that resource, if you have not yet. It then manages what is there.");
}

export function leftForOwner(kind: Kind, parent: Named, others: readonly string[]): Diagnostic {
  const reason = others.includes(UNNAMED)
    ? "it was there before this resource"
    : "another resource has it, perhaps in another stack";
  const fix: Message = ({ code }) =>
    `To remove it, delete the resource that manages it. If there is none, create one with ${code({ adopt: true })}, and delete that.`;
  return leftOnServer(kind, parent, reason, fix);
}

export function unknownOwner(kind: Kind, parent: Named): Failure {
  return new Failure(
    "unknown-owner",
    `This resource did not write the ${configOf(kind, parent)}, and the server does not say whose it is. So mlsched does not delete it.`,
    ({ code, forget }) =>
      `To leave it on the server, use ${forget}. To delete it, first apply this resource with ${code({ adopt: true })}.`,
  );
}

/** Why a delete cannot tell whether the code has another resource on the same parent. */
export type Doubt = "targeted run" | "plan from another folder";

export function mayBeDeclared(kind: Kind, parent: Named, doubt: Doubt, frontEnd: FrontEnd): Failure {
  const what = `mlsched does not delete the ${configOf(kind, parent)}, because another resource in the code may have it, as after a rename.`;
  const flag = frontEnd === "terraform" ? "`-target` or `-exclude`" : "`--target` or `--exclude`";
  const [reason, fix] =
    doubt === "targeted run"
      ? [`A run with ${flag} does not show that resource to a provider.`, `Apply without ${flag}.`]
      : [
          "Only the plan knows whether one does, and this folder does not have the plan's `.terraform/mlsched`.",
          "Plan again with that folder writable, and keep it with the plan.",
        ];
  return new Failure(
    "unknown-owner",
    `${what} ${reason}`,
    ({ forget }) =>
      `${fix} After a rename, you can also apply the new resource first. To leave it on the server, use ${forget}.`,
  );
}

export function ownerNotRecorded(kind: Kind, parent: Named, { messages }: Fault): Diagnostic {
  const problem: Message = (terms) =>
    `The server has not recorded which resources have the ${configOf(kind, parent)}. ${inTerms(messages.problem, terms)}`;
  const fix: Message = ({ code, forget }) =>
    `If another stack has it too, take it out of that stack with ${forget}. Before you delete the last resource that has it, apply that one with ${code({ adopt: true })}.`;
  return warning("owner-not-recorded", problem, fix);
}

/** Adds what only this engine's user can do about a diagnostic of the resource `owner`. */
export function withEngineAdvice(
  diagnostic: Diagnostic,
  { frontEnd }: { readonly frontEnd: FrontEnd },
  owner: string,
): Diagnostic {
  if (diagnostic.code !== "paused" || !isError(diagnostic)) return diagnostic;
  const how =
    frontEnd === "terraform"
      ? "add `-exclude=ADDRESS` with this resource's address in OpenTofu, or a `-target` for each of the others in Terraform"
      : `run \`pulumi up --exclude ${printable(shellQuote(owner))}\`, with one --exclude for each paused resource`;
  const { code, messages } = diagnostic;
  const fix: Message = (terms) => `${inTerms(messages.fix, terms)} To apply the other changes first, ${how}.`;
  return { ...diagnostic, ...new Fault(code, messages.problem, fix) };
}

export function wrongServer(recorded: string, configured: string): Failure {
  return new Failure(
    "wrong-server",
    `This resource is on ${printable(recorded)}, but the configuration now points at ${printable(configured)}.`,
    "Point the configuration at the old server again. To move the resource, remove it from the old server first, and then add it on the new one.",
  );
}

export function fieldIgnored(field: Field): Diagnostic {
  const fault = new Fault(
    "field-ignored",
    "The server accepted the write, but stored a different value.",
    "Check that the server's version supports this input. `mlsched status` shows what the server holds.",
  );
  return warningAt([inputsOfField(field)[0]], undefined, fault);
}

export function onlyOfflineChecks({ messages: { problem, fix } }: Fault): Diagnostic {
  const message: Message = (terms) => `Only the offline checks ran. ${inTerms(problem, terms)}`;
  return warning("not-configured", message, fix);
}
