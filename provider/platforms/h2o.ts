import { type Cron, cronFields } from "../core/cron.js";
import { type Diagnostic, errorAt, Fault, warningAt } from "../core/diagnostic.js";
import { onDemandReplicas } from "../core/rules.js";
import type { Edges } from "../core/window.js";
import type { PlatformRules } from "../model/platform.js";
import type { Location } from "../model/spec.js";
import { h2oDistantFire, h2oScalingRefusal } from "./h2o-windows.js";

function checkWorkspace({ scope }: Partial<Location>): Diagnostic[] {
  if (!/^(workspaces\/)?default$/.test(scope ?? "")) return [];
  const fault = new Fault(
    "default-workspace",
    "The default workspace is each user's personal workspace, so CI and your colleagues would reach different ones.",
    "Write the workspace's id or display name.",
  );
  return [warningAt(["workspace"], scope, fault)];
}

/** H2O does not document whether it compares the day fields by meaning or as text. */
function checkDaySpelling({ start, end }: Edges): Diagnostic[] {
  const dayFields = ({ text }: Cron): string => cronFields(text).slice(2).join(" ");
  if (dayFields(start) === dayFields(end)) return [];
  const fault = new Fault(
    "day-fields-respelt",
    "The start and the end write the same days in different ways, which H2O may refuse.",
    `End both crons with "${dayFields(start)}".`,
  );
  return [warningAt(["endCron"], end.text, fault)];
}

export const H2O: PlatformRules = {
  name: "h2o",
  scopeKey: "workspace",
  collections: { deployment: "deployments", endpoint: "endpoints" },
  hasUniqueIds: true,
  refusedInputs: ["replicas", "rule", "services", "kubeconfig", "context"],
  sameRunMayCreateParents: false,
  routesToSleepingTargets: false,

  check: ({ known }) => checkWorkspace(known.location),

  checkCronWindow(edges, purpose, desiredReplicas) {
    if (purpose === "routing") return [];
    const refusal = h2oScalingRefusal(edges, desiredReplicas);
    const crons = { startCron: edges.start.text, endCron: edges.end.text };
    return refusal ? [errorAt([], crons, refusal)] : checkDaySpelling(edges);
  },

  checkCronsOnSave: (edges, purpose, now) =>
    (["start", "end"] as const).flatMap((edge) => {
      const fault = h2oDistantFire(edges[edge], edges.zone, now);
      const report = purpose === "routing" ? errorAt : warningAt;
      return fault ? [report([`${edge}Cron`], edges[edge].text, fault)] : [];
    }),

  constraints: {
    scaling: { sameDay: true, refuseRepeatedHour: false },
    routing: { sameDay: false, refuseRepeatedHour: false },
  },

  onDemandReplicas,
};
