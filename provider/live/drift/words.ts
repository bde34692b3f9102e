import { plural } from "../../core/text.js";
import { minuteOf } from "../../core/time.js";
import { instantInWords } from "../../reports/time-phrases.js";
import { DEFINITIONS } from "../../resources/definitions.js";
import type { View } from "../../review/view.js";
import { brokenInWords, handEditsInWords } from "../notes.js";
import type { Checked, Drift } from "./check.js";

const CAUSES: Readonly<Record<Drift, (parent: string) => string | undefined>> = {
  edited: () => "was edited on the server",
  deleted: () => "was deleted on the server",
  "parent-gone": (parent) => `is not on the server, and neither is its ${parent}`,
  "broken-target": () => undefined,
  "stale-target": () => "still routes to an older deployment than the one that now has its target's name",
  "not-applied": () => "has a change in the code that is not applied yet",
  removed: () => "has left the code, and is still on the server",
  unmanaged: () => "is on the server, and not in this code",
};

const NEXT_STEPS: readonly [readonly Checked["result"][], string][] = [
  [
    ["edited", "deleted", "parent-gone", "stale-target", "not-applied", "removed"],
    "To bring the server into line, run `pulumi up --refresh` or `terraform apply`.",
  ],
  [["edited", "unmanaged"], "To keep what the server has, `mlsched import` prints it as code."],
];

const isDrift = ({ result }: Checked): boolean => result in CAUSES;

/** How a resource has drifted, in sentences. None when it has not. */
export function driftInWords(checked: Checked, view: View): string[] {
  if (!isDrift(checked)) return [];
  const { entry, result, live, differs = [], brokenTargets = [] } = checked;
  const { noun, parentKey } = DEFINITIONS[entry.kind];
  const cause = CAUSES[result as Drift](parentKey);
  const which = result === "edited" && differs.length > 0 ? ` (${differs.join(", ")})` : "";
  const changed = new Date(live?.lastModifiedTime ?? Number.NaN);
  const when = changed.toJSON() ? ` It last changed on ${instantInWords(view.instant(minuteOf(changed)))}.` : "";
  return [
    ...(cause ? [`The ${noun} ${cause}${which}.${when}`] : []),
    ...handEditsInWords(live),
    ...brokenTargets.map(brokenInWords),
  ];
}

export function nextSteps(all: readonly Checked[]): string[] {
  const steps = NEXT_STEPS.filter(([results]) => all.some(({ result }) => results.includes(result)));
  return steps.length > 0 ? [steps.map(([, step]) => step).join(" ")] : [];
}

/** `incomplete`: nothing has drifted among those that could be checked. */
export type Verdict = "clean" | "drift" | "incomplete" | "failed";

export function summary(all: readonly Checked[], isPartial: boolean): { verdict: Verdict; title: string } {
  const count = (result: Checked["result"]): number => all.filter((each) => each.result === result).length;
  const [drifted, failed, unchecked] = [all.filter(isDrift).length, count("failed"), count("not-checked")];
  const resources = plural(all.length, "resource");
  if (failed > 0)
    return { verdict: "failed", title: `Drift check failed: ${failed} of ${resources} could not be read` };
  if (drifted > 0) return { verdict: "drift", title: `Drift in ${drifted} of ${resources}` };
  if (isPartial) return { verdict: "incomplete", title: "Drift check incomplete" };
  if (unchecked > 0)
    return { verdict: "incomplete", title: `Drift check incomplete: ${unchecked} of ${resources} not checked` };
  return { verdict: "clean", title: `No drift in ${all.length > 0 ? resources : "a plan with no mlsched resources"}` };
}
