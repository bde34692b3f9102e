import { quote } from "../../core/text.js";
import type { NotChecked } from "../../reports/review-json.js";
import type { Router, Subjects, Workload } from "../subjects.js";

function missingFrom(subject: Workload | Router): string | undefined {
  if (subject.opaque) return undefined;
  if (subject.type === "endpoint") {
    if (subject.defaultTarget !== undefined) return undefined;
    return "The default target is not known, so neither is what happens between the windows.";
  }
  const { paused, replicas, gpus } = subject;
  const missing = [replicas === undefined && "configured count", gpus === undefined && "number of GPUs"].filter(
    Boolean,
  );
  if (paused || missing.length === 0) return undefined;
  return `Neither a server nor the state gives the ${missing.join(" or the ")}, so some figures and findings are left out.`;
}

/** What the search for findings had to do without. */
export function blindSpots({ workloads, routers }: Subjects): NotChecked[] {
  return [...routers.values(), ...workloads.values()].flatMap((subject) => {
    const [reason, { type, name, scope }] = [missingFrom(subject), subject];
    return reason ? [{ what: `${type} ${quote(name)} in ${quote(scope)}`, reason }] : [];
  });
}
