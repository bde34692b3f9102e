import type { Live } from "../backends/backend.js";
import { type Diagnostic, Fault, warningAt } from "../core/diagnostic.js";
import { quote } from "../core/text.js";
import { formatMinute } from "../core/time.js";
import type { Kind } from "../model/kinds.js";
import { isDue } from "../model/renewal.js";
import type { Run } from "./run.js";
import type { State } from "./state.js";

// The one case in which time alone is a change: a schedule that a server holds only until a date is written again.

/** Terraform plans again while it applies, and both plans must agree. So there, the last read decides. */
export function plansRenewal(run: Run, { renewal, wasRenewalDue }: State): boolean {
  return run.frontEnd === "terraform" ? wasRenewalDue === true : isDue(renewal, run.now());
}

/** A pause must not stop the rest of a stack, when its code has not changed. */
export function notRenewed({ parent, renewal }: Live<Kind>): Diagnostic {
  const until = renewal ? ` It lapses on ${formatMinute(renewal.validUntil, "UTC")} UTC.` : "";
  const problem = `The deployment ${quote(parent.name)} is paused, so its schedule was not renewed.${until}`;
  return warningAt([], undefined, new Fault("paused", problem, "Apply again when you resume the deployment."));
}
