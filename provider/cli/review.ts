import type { Command } from "commander";
import {
  addOutputFlags,
  addPlanFlags,
  addPolicyFlag,
  addPriceFlags,
  addWeekFlag,
  failAsUnchecked,
  type OutputFlags,
  type PlanFlags,
  type PolicyFlags,
  type PriceFlags,
  policyOption,
  priceOptions,
  viewOptions,
} from "./flags/index.js";
import { openPrometheus } from "./flags/prometheus.js";
import { addTrafficFlags, openTraffic, type TrafficFlags } from "./flags/traffic.js";
import type { Invocation } from "./invocation.js";

interface Flags extends PlanFlags, OutputFlags, PriceFlags, PolicyFlags, TrafficFlags {
  readonly offline?: boolean;
  readonly allowUnchecked?: boolean;
  readonly failOnUnchecked?: boolean;
}

const examples = `
Examples:
  mlsched review --timezone Europe/Berlin --gpu-hour-price 2.50
  mlsched review --stack production --var-file production.tfvars
  mlsched review --traffic requests.csv --capacity 120 --timezone Europe/Berlin
  pulumi preview --json --show-sames --show-replacement-steps > plan.json
  mlsched review plan.json --output review.html

Exit codes: 0 no error, 1 the command failed or could not check everything, 2 an error that is not accepted.`;

export function register(program: Command, cli: Invocation): void {
  const command = program
    .command("review")
    .summary("show how a change affects the weekly schedule")
    .description(
      "Show how a change affects the weekly schedule and its cost, and list problems. This command only reads.",
    );
  addTrafficFlags(addPolicyFlag(addPriceFlags(addWeekFlag(addOutputFlags(addPlanFlags(command))))))
    .option("--offline", "contact no server, and check only the plan and its state")
    .option("--allow-unchecked", "exit with 0 even if something was not checked, as --offline does")
    .option("--fail-on-unchecked", "exit with 1 if something was not checked, even with --offline")
    .addHelpText("after", examples)
    .action((file: string | undefined, flags: Flags) => run(cli, file, flags));
}

async function run(cli: Invocation, file: string | undefined, flags: Flags): Promise<void> {
  const { offline, capacity, startUp } = flags;
  const view = await viewOptions(flags);
  const prices = await priceOptions(flags, cli);
  const policy = await policyOption(flags, cli);
  const readTraffic = await openTraffic(flags, cli, view.timezone, await openPrometheus(flags, cli));
  const [
    { loadPlan },
    { readForReview },
    { scopesOf },
    { fleetsToReview, review, notingEmptyPlan, hasErrors, isIncomplete },
    { renderReview },
  ] = await Promise.all([
    import("../load/plan.js"),
    import("../load/for-review.js"),
    import("../load/traffic/owners.js"),
    import("../reports/review/index.js"),
    import("../reports/review/document.js"),
  ]);
  const report = await cli.withProgress(async (host) => {
    const plan = await loadPlan(file, { ...flags, host });
    host.progress("Reading the servers");
    const snapshot = await readForReview(plan, host, { offline, policy });
    const fleets = fleetsToReview(plan, snapshot, snapshot.now);
    const history = await readTraffic?.(scopesOf(fleets), host);
    host.progress("Checking the schedules");
    const traffic = history && { history, capacity, startUp, timezone: flags.timezone && view.timezone };
    return notingEmptyPlan(review(fleets, { ...view, ...prices, now: snapshot.now, traffic }), plan);
  });
  await cli.write(renderReview(report, flags.format, cli.terminal(flags.output)), flags.output);
  if (hasErrors(report)) cli.exitCode = 2;
  else if (isIncomplete(report)) {
    if (flags.failOnUnchecked) cli.exitCode = 1;
    else if (!(offline || flags.allowUnchecked)) failAsUnchecked(cli, flags, "The review");
  }
}
