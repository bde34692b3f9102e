import { plural, printable } from "../../core/text.js";
import { DAY, type Minute, minuteOf } from "../../core/time.js";
import { stretchInWords, wallInWords } from "../../review/words.js";
import type { Change, Finding, Report, ResourceName } from "../review-json.js";

// The wording that the formats share. It is plain text, which each of them escapes.

const wallOf = (instant: string): Minute => minuteOf(new Date(`${instant.slice(0, 16)}Z`));

export function instantInWords(instant: string): string {
  return wallInWords(wallOf(instant));
}

/** As in `Mon 2027-01-04`. */
export function dateInWords(date: string): string {
  return instantInWords(`${date}T00:00`).slice(0, -6);
}

export type Tone = "error" | "warning" | "change" | "good" | "quiet";

export function toneOf({ accepted, severity }: Finding): Tone {
  return accepted ? "quiet" : severity;
}

/** The report in a few words each. */
export function verdicts({
  changes,
  findings,
  notChecked,
  partial,
  unchanged,
}: Report): { tone: Tone; text: string }[] {
  const counted = (tone: Tone, count: number, text: string) => (count > 0 ? [{ tone, text }] : []);
  const [errors = 0, warnings = 0, accepted = 0] = ["error", "warning", "quiet"].map(
    (tone) => findings?.filter((finding) => toneOf(finding) === tone).length,
  );
  const [whole, noun] = [!partial && notChecked.length === 0, findings ? "change" : "difference"];
  const none = (what: string) => ({
    tone: whole ? ("good" as const) : ("quiet" as const),
    text: whole ? `no ${what}s` : `no ${what}s in what was checked`,
  });
  return [
    changes.length > 0 ? { tone: "change", text: plural(changes.length, noun) } : none(noun),
    ...counted("error", errors, plural(errors, "error")),
    ...counted("warning", warnings, plural(warnings, "warning")),
    ...(findings && errors + warnings === 0 ? [none(accepted > 0 ? "open finding" : "finding")] : []),
    ...counted("quiet", accepted, `${accepted} accepted`),
    ...counted("warning", notChecked.length, `${notChecked.length} not checked`),
    ...counted("warning", Number(partial), "partial plan"),
    ...counted("quiet", changes.length > 0 ? unchanged : 0, `${unchanged} unchanged`),
  ];
}

export function weekInWords({ week, timezone }: Report): string {
  const [first, last] = [week.days[0], week.days[6]].map((day) => dateInWords(day?.date ?? ""));
  const odd = week.days.find(({ from, to }) => to - from !== DAY);
  return `${first} to ${last}, ${timezone}${odd ? `. The clocks change on ${dateInWords(odd.date)}` : ""}`;
}

export function smallPrint({ findings, horizonDays, now, tzdata }: Report): string {
  const what = findings ? "Changes and findings" : "Differences";
  return `${what} cover ${horizonDays} days from ${instantInWords(now)}. Zone rules: ${tzdata}.`;
}

export function placeInWords({ subject: { type, platform, scope } }: Change): string {
  return `${type} in ${platform === "h2o" ? "workspace" : "namespace"} ${printable(scope)}`;
}

export function resourceInWords({ kind, name }: ResourceName): string {
  return `${kind} ${printable(name)}`;
}

const ACTIONS = { create: "added", update: "edited", delete: "removed", same: "as it was" };

/** Only a review knows what was done to a resource. A comparison has two sides, and no history. */
export function actionsInWords({ resources }: Change, { findings }: Report): string {
  if (!findings) return resources.map(resourceInWords).join("; ");
  return resources.map((resource) => `${resourceInWords(resource)}: ${ACTIONS[resource.action]}`).join("; ");
}

export function whenInWords({ first, until, times = 1 }: Finding, { horizonDays }: Report): string {
  const stretch = until ? stretchInWords(wallOf(first), wallOf(until)) : instantInWords(first);
  return times > 1 ? `${stretch}, then ${plural(times - 1, "more time")} in ${horizonDays} days` : stretch;
}

/** How a finding stands to the change, when there is something to say. */
export function standingOf({ accepted, introduced }: Finding, { changes }: Report): string | undefined {
  if (accepted) return "accepted";
  if (changes.length === 0) return undefined;
  return introduced ? "new" : "already there";
}

const MOST_NAMED = 5;

/** One entry for each reason, however many share it. */
export function notCheckedInWords({ notChecked }: Report): string[] {
  const byReason = new Map<string, string[]>();
  for (const { what, reason } of notChecked) {
    const whats = byReason.get(reason) ?? [];
    whats.push(what);
    byReason.set(reason, whats);
  }
  return [...byReason].map(([reason, whats]) => {
    const more = whats.splice(MOST_NAMED).length;
    return `${whats.join(", ")}${more > 0 ? ` and ${more} more` : ""}: ${reason}`;
  });
}
