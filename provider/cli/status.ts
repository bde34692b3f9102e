import type { Command } from "commander";
import { orThrow } from "../core/diagnostic.js";
import {
  addFindingFlag,
  addOutputFlags,
  addPriceFlags,
  addScopeFlags,
  type FindingFlags,
  failAsUnchecked,
  type OutputFlags,
  type PriceFlags,
  priceOptions,
  timeFor,
  viewOptions,
} from "./flags/index.js";
import { addProblemFlags, type ProblemFlags, problemOptions } from "./flags/problems.js";
import { addPrometheusFlags, openPrometheus, type PrometheusFlags } from "./flags/prometheus.js";
import type { Invocation } from "./invocation.js";

interface Flags extends OutputFlags, FindingFlags, PriceFlags, ProblemFlags, PrometheusFlags {
  readonly workspace?: readonly string[];
  readonly namespace?: readonly string[];
  readonly context?: string;
  readonly at?: string;
}

const examples = `
Examples:
  mlsched status --workspace fraud --workspace search
  mlsched status --namespace ml --at "2027-01-09 03:00" --timezone Asia/Tokyo
  mlsched status --namespace ml --at "2026-03-09 09:30" --prometheus http://localhost:9090`;

export function register(program: Command, cli: Invocation): void {
  const command = program
    .command("status")
    .summary("show what is served now, and what changes next")
    .description(
      "Show whether every endpoint of a workspace or namespace is served, what is wrong now, and what changes next.",
    );
  addFindingFlag(addOutputFlags(addScopeFlags(command, { several: true }), ["text", "markdown", "json"]));
  addPriceFlags(addProblemFlags(command)).option(
    "--at <time>",
    "show the status at this time (in --timezone, unless the time has an offset)",
  );
  addPrometheusFlags(command, "the status at a past --at")
    .addHelpText("after", examples)
    .action((flags: Flags) => run(cli, flags));
}

async function run(cli: Invocation, flags: Flags): Promise<void> {
  const [{ timezone }, now] = [await viewOptions(flags), await timeFor(flags, cli)];
  const { parseInstant } = await import("../reports/view.js");
  const { workspace, namespace, context } = flags;
  const at = flags.at === undefined ? undefined : orThrow(parseInstant(flags.at, timezone), flags.at);
  const places =
    workspace?.map((name) => ({ workspace: name })) ?? namespace?.map((name) => ({ namespace: name, context })) ?? [];
  const prometheus = await openPrometheus(flags, cli);
  if (prometheus) {
    const { showPastStatus } = await import("./past-status.js");
    return showPastStatus(cli, flags, prometheus, { places, at, timezone });
  }
  const options = { ...(await problemOptions(flags, cli)), ...(await priceOptions(flags, cli)) };
  const { readForStatus } = await import("../load/for-status.js");
  const { statusOfEach } = await import("../reports/status/index.js");
  const { renderStatus } = await import("../reports/status/document.js");
  const report = await cli.withProgress(async (host) =>
    statusOfEach(await readForStatus(places, host, options.policy), { ...options, now, timezone, at }),
  );
  await cli.write(renderStatus(report, flags.format, cli.terminal(flags.output)), flags.output);
  const { breaksRule, hasError } = await import("../reports/problems/index.js");
  const reports = "reports" in report ? report.reports : [report];
  const isPartial = reports.some(({ notChecked }) => notChecked.length > 0);
  if (reports.some(breaksRule) || (flags.failOnFindings && reports.some(hasError))) cli.exitCode = 2;
  else if (flags.failOnFindings && !flags.allowUnchecked && isPartial) failAsUnchecked(cli, flags, "The status");
}
