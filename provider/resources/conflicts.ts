import type { Live, Named } from "../backends/backend.js";
import type { FrontEnd } from "../backends/settings.js";
import { type Diagnostic, errorAt, Failure, Fault, warningAt } from "../core/diagnostic.js";
import { printable, quote } from "../core/text.js";
import type { Kind } from "../model/config.js";
import { DEFINITIONS } from "./definitions.js";
import { type Field, SOURCES } from "./meaning.js";
import { inputsFor } from "./view.js";

// What the lifecycle says when the world is not as the program or the state expects.

/** The diagnostics whose problem shows a server's config, which may hold what the user marked as secret. */
export const SHOW_CONFIG: readonly string[] = ["already-exists", "edited-elsewhere"];

function subject(kind: Kind, parent: Named): string {
  return `${DEFINITIONS[kind].parentKey} ${quote(parent.name)}`;
}

function show(kind: Kind, { config, handEdits = [] }: Live<Kind>, deployments: readonly Named[]): string {
  const { windows = [], ...rest } = inputsFor(kind, config, deployments);
  const asCode = (object: object): string =>
    Object.entries(object)
      .map(([key, value]) => `${key}: ${quote(value)}`)
      .join(", ");
  const lines = [asCode(rest), ...windows.map((window) => `{ ${asCode(window)} }`), ...handEdits.map(printable)];
  return `${lines.map((line) => `\n  ${line}`).join("")}\n`;
}

const refreshFirst = (frontEnd: FrontEnd): string =>
  frontEnd === "terraform" ? "Plan again, with refresh on," : "Run `pulumi up --refresh`";

export function alreadyExists(kind: Kind, live: Live<Kind>, deployments: readonly Named[]): Diagnostic {
  const problem = `The ${subject(kind, live.parent)} already has another ${DEFINITIONS[kind].noun}:${show(kind, live, deployments)}`;
  const fix =
    "Write adopt: true to overwrite it. If you renamed this resource, apply the new name before other changes.";
  return errorAt([], undefined, new Fault("already-exists", problem, fix));
}

/** A rename, and a create that was cut off after its write, both meet their own config. */
export function takenOver(kind: Kind, parent: Named): Diagnostic {
  const problem = `The ${subject(kind, parent)} already has this very ${DEFINITIONS[kind].noun}, so it is taken over unchanged.`;
  return warningAt([], undefined, new Fault("taken-over", problem, "Make sure that no other stack manages it."));
}

export function editedElsewhere(
  kind: Kind,
  live: Live<Kind>,
  deployments: readonly Named[],
  frontEnd: FrontEnd,
): Diagnostic {
  const what = `The ${DEFINITIONS[kind].noun} of the ${subject(kind, live.parent)}`;
  const when = live.lastModifiedTime ? ` (last at ${live.lastModifiedTime})` : "";
  const problem = live.exists
    ? `${what} was changed elsewhere${when}, and is now:${show(kind, live, deployments)}`
    : `${what} was deleted elsewhere.`;
  const fix = `${refreshFirst(frontEnd)} to see the difference and overwrite it, or copy the change into the code.`;
  return errorAt([], undefined, new Fault("edited-elsewhere", problem, fix));
}

export function parentGone(kind: Kind, parent: Named, frontEnd: FrontEnd): Diagnostic {
  const fix = `${refreshFirst(frontEnd)} to bind to one that has taken its name, or remove this resource.`;
  return errorAt([], undefined, new Fault("parent-gone", `The ${subject(kind, parent)} no longer exists.`, fix));
}

export function paused(kind: Kind, parent: Named): Diagnostic {
  const problem = `The ${subject(kind, parent)} is paused, and refuses changes to its ${DEFINITIONS[kind].noun}.`;
  return errorAt(
    [],
    undefined,
    new Fault("paused", problem, "Resume it, and apply again. mlsched never resumes it for you."),
  );
}

/** Without `destroy = false`, HashiCorp's Terraform destroys what a `removed` block names. */
const TERRAFORM_FORGET = "a `removed` block with `destroy = false`, or `terraform state rm`";

export function pausedOnDelete(kind: Kind, parent: Named, frontEnd: FrontEnd): Failure {
  const forget = frontEnd === "terraform" ? `${TERRAFORM_FORGET},` : "the option retainOnDelete";
  return new Failure(
    "paused",
    `The ${subject(kind, parent)} is paused, so its ${DEFINITIONS[kind].noun} cannot be deleted.`,
    `Resume it and try again, or use ${forget} to leave the ${DEFINITIONS[kind].noun} in place.`,
  );
}

export function sharedParent(kind: Kind, other: string, frontEnd: FrontEnd): Diagnostic {
  const { parentKey, noun } = DEFINITIONS[kind];
  // Terraform does not tell a provider what its resources are called.
  const which = frontEnd === "terraform" ? "" : ` (${printable(other)})`;
  const problem = `Another ${kind}${which} is on this ${parentKey}, which can have only one ${noun}.`;
  return errorAt([parentKey], undefined, new Fault("shared-parent", problem, "Merge the two resources."));
}

/** Only Terraform deletes in a run that does not hear of the resources which stay. */
export function deletedByAnother(kind: Kind): Diagnostic {
  const { parentKey, noun } = DEFINITIONS[kind];
  const problem = `Another ${kind} on this ${parentKey} is to be destroyed, and would take this one's ${noun} with it.`;
  const fix = `Forget the other one with ${TERRAFORM_FORGET}.`;
  return errorAt([parentKey], undefined, new Fault("shared-parent", problem, fix));
}

export function nothingToImport(kind: Kind, parent: Named): Failure {
  const problem = `The ${subject(kind, parent)} has no ${DEFINITIONS[kind].noun}.`;
  return new Failure("nothing-to-import", problem, "Create the resource instead of importing it.");
}

export function wrongServer(recorded: string, configured: string): Failure {
  return new Failure(
    "wrong-server",
    `This resource is on ${printable(recorded)}, but the configuration now points at ${printable(configured)}.`,
    "Point it back. To move the resource, remove it while the old server is configured, then add it again.",
  );
}

export function fieldIgnored(field: Field): Diagnostic {
  const fault = new Fault(
    "field-ignored",
    "The server accepted the write, but holds something else than was sent.",
    "Check that its version supports this input. `mlsched status` shows what is in force.",
  );
  return warningAt(SOURCES[field].slice(0, 1), undefined, fault);
}

export function notChecked({ problem, fix }: Fault): Diagnostic {
  return warningAt([], undefined, new Fault("not-configured", `Only the offline checks ran. ${problem}`, fix));
}
