import type { Live } from "../backends/backend.js";
import { minuteOn } from "../backends/clock.js";
import { type Diagnostic, Fault, ignoreFailure, warningAt } from "../core/diagnostic.js";
import { plural, quote } from "../core/text.js";
import { formatMinute, type Minute } from "../core/time.js";
import { daysInWords, daysOf, renewalDays, tooHighInWords } from "../model/held.js";
import { DEFINITIONS, type Kind } from "../model/kinds.js";
import { scopeIdOf, shortId } from "../model/parents.js";
import { clearCommand, isOverdue, renewCommand } from "../model/renewal.js";
import type { Location } from "../model/spec.js";
import { platformOf } from "../platforms/index.js";
import { warning } from "./conflicts.js";
import { statusOf } from "./outputs.js";
import type { Run } from "./run.js";
import type { Stored } from "./state.js";

// Renewals are the job of `mlsched renew`. An apply renews a schedule only when its renewal is overdue. In no other case
// does time alone cause a change. This file also has what a plan, an apply and a destroy say about dates and overrides.

type Where = Partial<Location>;

const inUtc = (at: Minute): string => `${formatMinute(at, "UTC")} UTC`;

const scopeOf = ({ scope }: Where, { parent }: Live<Kind>): string => scope ?? shortId(scopeIdOf(parent.id));

/** A nightly renewal does not update the state, so only the server can confirm that a renewal is overdue. */
export async function plansRenewal(run: Run, kind: Kind, stored: Stored, owner: string): Promise<boolean> {
  const { renewal, wasRenewalDue, parent } = stored.state;
  if (!renewal && !wasRenewalDue) return false;
  const now = await minuteOn(await ignoreFailure(() => run.backendNamedBy(stored)));
  // Terraform plans again while it applies, and that plan may not add an update. So there, the last read decides.
  if (!(run.frontEnd === "terraform" ? wasRenewalDue : isOverdue(renewal, now))) return false;
  // A resource whose code has not changed must not stop the rest of a stack. `drift` reports the failed read.
  const live =
    run.checked.get(owner) ?? (await ignoreFailure(async () => (await run.backendOf(stored)).read(kind, parent.id)));
  if (live) run.checked.set(owner, live);
  // H2O refuses the write while a deployment is paused, so each plan would show an update that does nothing.
  return live !== undefined && isOverdue(live.renewal, now) && statusOf(live) !== "paused";
}

/** A pause must not stop the rest of a stack, when its code has not changed. */
export function notRenewed({ parent }: Live<Kind>): Diagnostic {
  const problem = `The renewal of the schedule of ${quote(parent.name)} is overdue, but H2O refuses it while the deployment is paused.`;
  return warning("paused", problem, "Run `mlsched renew` or apply again when you resume the deployment.");
}

/** Says why an update is planned, or was made, although no input may have changed. */
export function plannedRenewal(where: Where, live: Live<Kind>, now: Minute): Diagnostic[] {
  const { renewal, parent } = live;
  if (!renewal || !isOverdue(renewal, now)) return [];
  if (statusOf(live) === "paused") return [notRenewed(live)];
  return [
    warning(
      "renewal-overdue",
      `The apply renews the schedule of ${quote(parent.name)}, because nobody has renewed it since that became due on ${inUtc(renewal.dueAt)}.`,
      `Run \`${renewCommand(scopeOf(where, live))}\` each night. If you have such a job, find out why it stopped.`,
    ),
  ];
}

function aboutDates(run: Run, kind: Kind, where: Where, live: Live<Kind>, now: Minute): Diagnostic[] {
  const { renewal, config, parent } = live;
  const days = renewal && renewalDays(kind, config, platformOf(parent.id), now);
  if (!days) return [];
  const tooHigh = tooHighInWords(days).map((problem) =>
    warning("count-too-high", problem, "This costs money, but no requests. You need not change anything."),
  );
  if (!run.isFirst("needs-renewal")) return tooHigh;
  const unsent = days.heldBack.length > 0 ? ` Not sent yet: ${daysInWords(days.heldBack)}.` : "";
  return [
    warning(
      "needs-renewal",
      `The schedule of ${quote(parent.name)} needs a renewal each night, because H2O takes a date only when it is near.${unsent}`,
      `Run \`${renewCommand(scopeOf(where, live))}\` each night, and add every other workspace that has dates. If you do, nothing is wrong. \`mlsched status\` lists the dates of every schedule.`,
    ),
    ...tooHigh,
  ];
}

/** The warning for a lower count that a write did not send, because an endpoint still routes to the deployment then. */
export function waitsForRoute({ waitsForRoute: spans = [], config, parent }: Live<Kind>): Fault | undefined {
  if (spans.length === 0) return undefined;
  return new Fault(
    "waits-for-route",
    `The count of ${quote(parent.name)} is not lowered on ${daysInWords(daysOf(spans, config))} yet, because an endpoint on the server still sends it traffic then.`,
    "The count is lowered when the traffic has left: by the apply that writes the endpoint's schedule, or by a later renewal. If that schedule has no exception for these days, add one.",
  );
}

/** An override is not part of a config, so neither a write nor a delete ends it. */
export function overrideStays(kind: Kind, where: Where, live: Live<Kind> | undefined, now: Minute): Diagnostic[] {
  if (!live?.override || live.override.to <= now) return [];
  const { override, parent, renewal } = live;
  const { desiredReplicas, to } = override;
  const what = desiredReplicas === undefined ? "" : ` to ${plural(desiredReplicas, "replica")}`;
  const scope = scopeOf(where, live);
  const flags = { [platformOf(parent.id).scopeKey]: scope, context: where.server?.context };
  const clear = `To end it now, run \`${clearCommand(flags, DEFINITIONS[kind].parentKey, where.parent ?? parent.name)}\`.`;
  return [
    warning(
      "override-stays",
      `${quote(parent.name)} has an override${what}, which stays in force until ${inUtc(to)}.`,
      renewal
        ? `After that, \`${renewCommand(scope)}\` must remove it, or it applies again next year. ${clear}`
        : clear,
    ),
  ];
}

/** The warnings of a write that has turned `before` into `after`. */
export function afterWrite(
  run: Run,
  kind: Kind,
  where: Where,
  before: Live<Kind>,
  after: Live<Kind>,
  now: Minute,
): Diagnostic[] {
  const waits = waitsForRoute(after);
  return [
    ...plannedRenewal(where, before, now),
    ...aboutDates(run, kind, where, after, now),
    ...(waits ? [warningAt([], undefined, waits)] : []),
    ...overrideStays(kind, where, after, now),
  ];
}
