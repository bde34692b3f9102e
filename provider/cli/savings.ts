import { type Command, InvalidArgumentError } from "commander";
import { Failure, hasCode } from "../core/diagnostic.js";
import type { RunHistory } from "../model/run-history.js";
import type { Format } from "../render/index.js";
import type { Adviser } from "../reports/savings/advice.js";
import {
  addOutputFlags,
  addPriceFlags,
  addScopeFlags,
  type OutputFlags,
  type PriceFlags,
  priceOptions,
  timeFor,
  viewOptions,
} from "./flags/index.js";
import { openPrometheus } from "./flags/prometheus.js";
import { addTrafficFlags, openTraffic, type TrafficFlags } from "./flags/traffic.js";
import type { Invocation } from "./invocation.js";

interface Flags extends OutputFlags<Format | "csv">, PriceFlags, TrafficFlags {
  readonly workspace?: readonly string[];
  readonly namespace?: readonly string[];
  readonly context?: string;
  readonly month?: string;
}

const examples = `
Examples:
  mlsched savings --workspace fraud --month 2027-02 --timezone Europe/Berlin --gpu-hour-price 2.50
  mlsched savings --workspace fraud --namespace ml --prices prices.csv --output savings.html
  mlsched savings --workspace fraud --traffic requests.csv --capacity 120
  mlsched savings --namespace ml --prometheus http://localhost:9090`;

function parseMonth(text: string): string {
  const [, year, month] = /^(2\d{3})-(0?[1-9]|1[0-2])$/.exec(text.trim()) ?? [];
  if (month === undefined) throw new InvalidArgumentError("Write a year and a month, such as 2027-02.");
  return `${year}-${month.padStart(2, "0")}`;
}

export function register(program: Command, cli: Invocation): void {
  const command = program
    .command("savings")
    .summary("show what the schedules save in a month")
    .description(
      "Compare the schedules on the servers with running every deployment all month, and list the GPU deployments that have no schedule. This command only reads.",
    );
  addScopeFlags(command, { several: true, ofBothKinds: true }).option(
    "--month <month>",
    "the month in --timezone, such as 2027-02 (default: this month)",
    parseMonth,
  );
  addTrafficFlags(command, "what really ran, and the past requests,");
  addPriceFlags(addOutputFlags(command, ["text", "markdown", "json", "csv", "html"]))
    .addHelpText("after", examples)
    .action((flags: Flags) => run(cli, flags));
}

async function run(cli: Invocation, flags: Flags): Promise<void> {
  const { workspace = [], namespace = [], context, month, capacity, startUp } = flags;
  const [{ timezone }, now] = [await viewOptions(flags), await timeFor(flags, cli)];
  const prices = await priceOptions(flags, cli);
  const prometheus = await openPrometheus(flags, cli);
  const readTraffic = await openTraffic(flags, cli, timezone, prometheus);
  const [{ readForSavings, readAllForImport }, { monthOf, savings }, { renderSavings }] = await Promise.all([
    import("../load/snapshot.js"),
    import("../reports/savings/index.js"),
    import("../reports/savings/document.js"),
  ]);
  const places = [
    ...workspace.map((name) => ({ workspace: name })),
    ...namespace.map((name) => ({ namespace: name, context })),
  ];
  const report = await cli.withProgress(async (host) => {
    // A suggestion also needs the routes and the autoscalers.
    const whole = readTraffic && (await readAllForImport(places, host));
    const snapshots = whole ?? (await readForSavings(places, host));
    const options = { now, timezone, month, ...prices };
    let adviser: Adviser | undefined;
    if (whole) {
      const { adviserOf } = await import("../reports/savings/advice.js");
      const requests = await readTraffic(whole, host).catch((error: unknown) => {
        // --prometheus alone asks for what really ran. The search for requests must not cost the user that report.
        const isSearch = flags.traffic === undefined && flags.query === undefined;
        if (!(isSearch && error instanceof Failure && hasCode(error, "bad-traffic"))) throw error;
        const assumptions = [`The past requests are left out. ${error.fault.problem} ${error.fault.fix}`];
        return { deployments: new Map(), endpoints: new Map(), assumptions };
      });
      adviser = adviserOf(whole, requests, { now, timezone, capacity, startUpMinutes: startUp });
    }
    let history: RunHistory | undefined;
    if (prometheus) {
      const { readRunHistory } = await import("../backends/prometheus/runs.js");
      host.progress("Reading what really ran");
      history = await readRunHistory(prometheus, snapshots, monthOf(options).period, now);
    }
    host.progress("Adding up the month");
    return savings(snapshots, { ...options, history, adviser });
  });
  await cli.write(renderSavings(report, flags.format, cli.terminal(flags.output)), flags.output);
}
