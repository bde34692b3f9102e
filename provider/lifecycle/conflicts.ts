import type { Live } from "../backends/backend.js";
import type { FrontEnd } from "../backends/settings.js";
import type { Diagnostic, Message, Terms } from "../core/diagnostic.js";
import { errorAt, Failure, Fault, inTerms, isError, warningAt } from "../core/diagnostic.js";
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

function resourceError(code: string, problem: Message, fix: Message): Diagnostic {
  return errorAt([], undefined, new Fault(code, problem, fix));
}

function configAsCode(kind: Kind, live: Live<Kind>, deployments: readonly Named[], { code }: Terms): string {
  const { config, leftOut } = printableConfig(live.config);
  const { windows = [], exceptions = [], ...settings } = inputsFor(kind, config, deployments);
  const lines = [
    code(settings),
    ...[...windows, ...exceptions].map((window) => `{ ${code(window)} }`),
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

/** This happens after a rename, and after a create that was interrupted once it had written. */
export function takenOver(kind: Kind, parent: Named): Diagnostic {
  const problem = `The ${subject(kind, parent)} already has an identical ${DEFINITIONS[kind].noun}, so this resource takes it over with no write.`;
  return warningAt([], undefined, new Fault("taken-over", problem, "Make sure that no other stack manages it."));
}

export function editedElsewhere(kind: Kind, live: Live<Kind>, deployments: readonly Named[]): Diagnostic {
  const what = `The ${DEFINITIONS[kind].noun} of the ${subject(kind, live.parent)}`;
  const when = live.lastModifiedTime ? ` (last at ${live.lastModifiedTime})` : "";
  return resourceError(
    "edited-elsewhere",
    (terms) =>
      live.exists
        ? `${what} was changed elsewhere${when}, and is now:${configAsCode(kind, live, deployments, terms)}`
        : `${what} was deleted elsewhere.`,
    ({ refresh }) => `${refresh} to see the difference and overwrite it, or copy the change into the code.`,
  );
}

export function parentGone(kind: Kind, parent: Named): Diagnostic {
  return resourceError(
    "parent-gone",
    `The ${subject(kind, parent)} no longer exists.`,
    ({ refresh }) =>
      `${refresh} if a new ${DEFINITIONS[kind].parentKey} has the same name. Otherwise, remove this resource.`,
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
  return errorAt([parentKey], undefined, new Fault("shared-parent", problem, "Merge the two resources."));
}

export function deletedEdit(kind: Kind, live: Live<Kind>, deployments: readonly Named[]): Diagnostic {
  const what = `The ${DEFINITIONS[kind].noun} of the ${subject(kind, live.parent)}`;
  const problem: Message = (terms) =>
    `${what} was changed elsewhere before this delete. This is what was deleted:${configAsCode(kind, live, deployments, terms)}`;
  return warningAt(
    [],
    undefined,
    new Fault("deleted-edit", problem, "To get it back, add a resource with these values."),
  );
}

function leftOnServer(kind: Kind, parent: Named, reason: string, fix: Message): Diagnostic {
  const problem = `The ${DEFINITIONS[kind].noun} of the ${subject(kind, parent)} stays on the server, because ${reason}.`;
  return warningAt([], undefined, new Fault("left-on-server", problem, fix));
}

export function leftForSkipped(kind: Kind, parent: Named, owner: string): Diagnostic {
  const reason = `the program still declares it, as ${printable(owner)}`;
  return leftOnServer(kind, parent, reason, "Apply that resource, if you have not yet. It then manages what is there.");
}

export function leftForOwner(kind: Kind, parent: Named): Diagnostic {
  const fix: Message = ({ code }) =>
    `To remove it, delete that resource too. If that resource no longer exists, create one with ${code({ adopt: true })}, and delete it.`;
  return leftOnServer(kind, parent, "another resource has taken it over", fix);
}

/** Adds what only this engine's user can do about a diagnostic of the resource `owner`. */
export function withEngineAdvice(
  diagnostic: Diagnostic,
  { frontEnd, isPlugin }: { readonly frontEnd: FrontEnd; readonly isPlugin?: boolean },
  owner: string,
): Diagnostic {
  const withFix = (advice: string): Diagnostic => {
    const { code, messages } = diagnostic;
    return { ...diagnostic, ...new Fault(code, messages.problem, (t) => `${inTerms(messages.fix, t)} ${advice}`) };
  };
  if (diagnostic.code === "taken-over" && frontEnd === "terraform") {
    return withFix(
      "If you renamed this resource, add a `moved` block. Without one, destroying the old resource can delete what the new one manages: with `-target`, or from a plan that was made in another folder.",
    );
  }
  if (diagnostic.code === "taken-over" && isPlugin) {
    return withFix(
      "If you renamed this resource, include it in the run that deletes the old one. On H2O, if `--target` or `--exclude` leaves it out, that run deletes what this resource manages.",
    );
  }
  if (diagnostic.code !== "paused" || !isError(diagnostic)) return diagnostic;
  const how =
    frontEnd === "terraform"
      ? "add `-exclude=ADDRESS` with this resource's address in OpenTofu, or a `-target` for each of the others in Terraform"
      : `run \`pulumi up --exclude ${printable(shellQuote(owner))}\`, with one --exclude for each paused resource`;
  return withFix(`To apply the other changes first, ${how}.`);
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
  return warningAt([], undefined, new Fault("not-configured", message, fix));
}
