import type { Command } from "commander";
import {
  addFindingFlag,
  addOutputFlags,
  addPlanFlags,
  addPriceFlags,
  addWeekFlag,
  type FindingFlags,
  failAsUnchecked,
  type OutputFlags,
  type PlanFlags,
  type PriceFlags,
  priceOptions,
  viewOptions,
} from "./flags/index.js";
import { addProblemFlags, type ProblemFlags, problemOptions } from "./flags/problems.js";
import type { Invocation } from "./invocation.js";

interface Flags extends PlanFlags, OutputFlags, PriceFlags, FindingFlags, ProblemFlags {
  readonly context?: string;
  readonly unmanaged?: boolean;
}

const EXIT_CODES = { clean: 0, failed: 1, incomplete: 1, drift: 2 };

const examples = `
Examples:
  mlsched drift --stack production --timezone Europe/Berlin
  pulumi preview --json --show-sames --show-replacement-steps | mlsched drift - --unmanaged

Exit codes: 0 no drift, 1 something could not be read or checked, 2 drift, or a broken rule of --policy.`;

export function register(program: Command, cli: Invocation): void {
  const command = program
    .command("drift")
    .summary("compare the code with the live servers")
    .description("Compare the schedules in code with the schedules on the servers. This command only reads.");
  addFindingFlag(addPriceFlags(addWeekFlag(addOutputFlags(addPlanFlags(command)))));
  addProblemFlags(command)
    .option("--unmanaged", "also report schedules in the same workspaces that this code does not manage")
    .option("--context <name>", "the kubeconfig context for resources that do not set one")
    .addHelpText("after", examples)
    .action((file: string | undefined, flags: Flags) => run(cli, file, flags));
}

async function run(cli: Invocation, file: string | undefined, flags: Flags): Promise<void> {
  const { context, unmanaged } = flags;
  const view = await viewOptions(flags);
  const prices = await priceOptions(flags, cli);
  const checks = await problemOptions(flags, cli);
  const [{ loadPlan }, { readForDrift }, { drift }, { breaksRule, hasError }, { renderDrift }] = await Promise.all([
    import("../load/plan.js"),
    import("../load/for-drift.js"),
    import("../reports/drift/index.js"),
    import("../reports/problems/index.js"),
    import("../reports/drift/document.js"),
  ]);
  const report = await cli.withProgress(async (host) => {
    const plan = await loadPlan(file, { ...flags, skipsRefresh: true, host });
    const snapshot = await readForDrift(plan, host, { context, unmanaged, policy: checks.policy });
    return drift(plan, snapshot, { ...view, ...prices, ...checks, now: snapshot.now });
  });
  await cli.write(renderDrift(report, flags.format, cli.terminal(flags.output)), flags.output);
  cli.exitCode = EXIT_CODES[report.verdict];
  if (report.verdict === "failed") return;
  const isPartial = report.notChecked.length > 0 || Boolean(report.notSeen?.length);
  if (breaksRule(report) || (flags.failOnFindings && hasError(report))) cli.exitCode = 2;
  // --allow-unchecked covers only the findings. It does not pass a resource that could not be compared.
  else if (report.verdict === "clean" && flags.failOnFindings && !flags.allowUnchecked && isPartial) {
    failAsUnchecked(cli, flags, "The drift check");
  }
}
