import { type Constraints, compilesExactly } from "../../core/compile.js";
import { type Cron, cronFields, isWeekly } from "../../core/cron.js";
import { type Diagnostic, errorAt, Fault, itemIn, type Message, warningAt } from "../../core/diagnostic.js";
import { LIMITS } from "../../core/limits.js";
import { quote } from "../../core/text.js";
import { horizonFrom, minuteOf } from "../../core/time.js";
import { onDemandReplicas } from "../../core/timeline.js";
import { asWindows, formatWeekly, mergeWeek, type Weekly, weekSpans } from "../../core/weekly.js";
import { type Edges, weekOfCrons } from "../../core/window.js";
import type { InputSupport, PlatformRules } from "../../model/platform.js";
import type { Location, PartialSpec } from "../../model/spec.js";
import { checkDated } from "./dated/index.js";
import { meaningOf } from "./dated/own-names.js";
import { afterWrite, firstFault } from "./dated/renewals.js";
import { h2oScalingRefusal, RESERVED_NAME } from "./windows.js";

function checkWorkspace({ scope }: Partial<Location>): Diagnostic[] {
  if (!/^(workspaces\/)?default$/.test(scope ?? "")) return [];
  const fault = new Fault(
    "default-workspace",
    "The default workspace is each user's personal workspace, so CI and your colleagues would reach different ones.",
    "Write the workspace's id or display name.",
  );
  return [warningAt(["workspace"], scope, fault)];
}

function checkWindowNames({ windows = [] }: PartialSpec): Diagnostic[] {
  return windows.flatMap(({ name = "" }, index) => {
    const prefix = RESERVED_NAME.exec(name)?.[0];
    if (prefix === undefined) return [];
    const problem = `Names that start with ${quote(prefix)} are reserved for the windows that mlsched makes.`;
    return [errorAt(["windows", index, "name"], name, new Fault("duplicate-name", problem, "Choose another name."))];
  });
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

const SCALING: Constraints = { sameDay: true, refuseRepeatedHour: false };

/** These checks have no clock. A zone's clock changes repeat each year, so any year to come shows them. */
const SAMPLE_SUNDAY = minuteOf(new Date("2034-01-01T00:00Z"));
const MOST_WINDOWS_SHOWN = 6;

function weeklyFix(edges: Edges): Message {
  const windows = asWindows(mergeWeek(weekOfCrons(edges)));
  if (windows.length === 0) return "The end fires with every start, so the window never opens. Write another end.";
  if (windows.length > LIMITS.windows) return "Write a window that opens less often.";
  const isExact = (weekly: Weekly): boolean =>
    compilesExactly(weekSpans(weekly), edges.zone, SCALING, horizonFrom(SAMPLE_SUNDAY));
  const isShown = windows.length <= MOST_WINDOWS_SHOWN;
  const mustMove = isShown && !windows.every(isExact);
  return (terms) => {
    const { code, input } = terms;
    const form = `the weekly form (days, ${input("opensAt")}, ${input("closesAt")})`;
    if (!isShown) return `Write each period in ${form}. That takes ${windows.length} windows.`;
    if (mustMove) {
      return `H2O cannot keep exactly these times in ${edges.zone.name}. Write ${form}, and mlsched names the nearest times that work.`;
    }
    const written = windows.map((weekly) => formatWeekly(weekly));
    return written.length === 1
      ? `Replace the two crons with the weekly form of the same times: ${code(written[0] as object)}.`
      : `Replace the window with ${written.length} weekly windows, each with its own name, and this window's count and time zone: ${written.map((each) => itemIn(terms, each)).join(" and ")}.`;
  };
}

const NO_AUTOSCALER = "An H2O schedule sets exact counts, and has no autoscaler that follows a metric.";

export const H2O_INPUTS = {
  ofResource: {
    deployment: "supported",
    workloadKind: { refused: "H2O MLOps has only one kind of deployment." },
    endpoint: "supported",
    endpointKind: { refused: "H2O MLOps has only one kind of endpoint." },
    kubeconfig: { refused: "" },
    context: { refused: "" },
    enabled: "supported",
    adopt: "supported",
    acceptFindings: "supported",
    timezone: "supported",
    windows: "supported",
    exceptions: "supported",
    defaultReplicas: "supported",
    autoscaling: { refused: NO_AUTOSCALER },
    preset: "supported",
    replicas: { refused: "" },
    defaultTarget: "supported",
    detach: "supported",
    rule: { refused: "" },
    services: { refused: "" },
    idleTimeout: "supported",
    coldStartTimeout: "supported",
  },
  ofItem: {
    name: "supported",
    days: "supported",
    opensAt: "supported",
    closesAt: "supported",
    startCron: "supported",
    endCron: "supported",
    dates: "supported",
    timezone: "supported",
    desiredReplicas: "supported",
    maxReplicas: { refused: NO_AUTOSCALER },
    followsRoute: "supported",
    targetDeployment: "supported",
  },
} as const satisfies InputSupport;

export const H2O: PlatformRules = {
  name: "h2o",
  scopeKey: "workspace",
  collections: { deployment: "deployments", endpoint: "endpoints" },
  hasUniqueIds: true,
  inputs: H2O_INPUTS,
  sameRunMayCreateParents: false,
  routesToSleepingTargets: false,
  writesDefaultTargetFirst: true,
  checksDefaultTarget: false,

  check: ({ known }) => [...checkWorkspace(known.location), ...checkWindowNames(known)],

  checkCronWindow(edges, purpose, desiredReplicas) {
    if (purpose === "routing") return [];
    const refusal = h2oScalingRefusal(edges, desiredReplicas);
    if (refusal === undefined) return checkDaySpelling(edges);
    const { start, end } = edges;
    const fix = isWeekly(start) && isWeekly(end) ? weeklyFix(edges) : refusal.messages.fix;
    const fault = new Fault(refusal.code, refusal.messages.problem, fix);
    return [errorAt([], { startCron: start.text, endCron: end.text }, fault)];
  },

  constraints: {
    scaling: SCALING,
    routing: { sameDay: false, refuseRepeatedHour: false },
  },

  // These windows may cross midnight, because the backend makes H2O's windows from the whole schedule.
  datedConstraints: {
    scaling: { sameDay: false, refuseRepeatedHour: false },
    routing: { sameDay: false, refuseRepeatedHour: false },
  },
  checkDated,
  afterWrite,
  firstFault,
  meaningOf,

  onDemandReplicas,
};
