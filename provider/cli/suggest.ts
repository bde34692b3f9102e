import { type Command, InvalidArgumentError } from "commander";
import { Failure } from "../core/diagnostic.js";
import { HOUR } from "../core/time.js";
import type { Where } from "../load/snapshot.js";
import type { SuggestFormat } from "../reports/suggest/document.js";
import {
  addOutputFlags,
  addPolicyFlag,
  addPriceFlags,
  addScopeFlags,
  type OutputFlags,
  type PolicyFlags,
  type PriceFlags,
  policyOption,
  priceOptions,
  timeFor,
  viewOptions,
} from "./flags/index.js";
import { openPrometheus } from "./flags/prometheus.js";
import { addTrafficFlags, openTraffic, type TrafficFlags } from "./flags/traffic.js";
import type { Invocation } from "./invocation.js";

interface Flags extends Where, OutputFlags<SuggestFormat>, TrafficFlags, PolicyFlags, PriceFlags {
  readonly deployment?: string;
  readonly risk?: number;
}

const FORMATS: readonly SuggestFormat[] = ["text", "markdown", "html", "json", "typescript", "python", "yaml", "hcl"];
const LONGEST_START_UP = 3 * HOUR;

const examples = `
The windows are written in --timezone.

Examples:
  mlsched suggest --workspace fraud --traffic requests.csv --capacity 120 --start-up 10m --timezone Europe/Berlin
  mlsched suggest --namespace ml --prometheus http://localhost:9090 --deployment llm --output llm.tf`;

function parseRisk(text: string): number {
  const [, digits = "", sign] = /^(\d*[.,]?\d+) *(%)?$/.exec(text.trim()) ?? [];
  const number = Number(digits.replace(",", "."));
  // 0.05 could mean either.
  if (!sign && number > 0 && number <= 0.5) {
    throw new InvalidArgumentError(`Add a percent sign: ${number}% or ${Number((100 * number).toPrecision(12))}%.`);
  }
  if (!sign || number <= 0 || number > 50)
    throw new InvalidArgumentError("Write a share above 0% and at most 50%, such as 1%.");
  return number / 100;
}

export function register(program: Command, cli: Invocation): void {
  const command = program
    .command("suggest")
    .summary("suggest schedules from past traffic")
    .description(
      "Compare the ways to scale each deployment on its past requests, and recommend one, as a report or as code. This command only reads.",
    );
  addTrafficFlags(addScopeFlags(command))
    .option("--deployment <name>", "only this deployment, by name or id")
    .option("--risk <percent>", "the share of the requests that may be above capacity (default: 1%)", parseRisk);
  addPriceFlags(addOutputFlags(addPolicyFlag(command), FORMATS))
    .addHelpText("after", examples)
    .action((flags: Flags) => run(cli, flags));
}

async function run(cli: Invocation, flags: Flags): Promise<void> {
  const { format, output, deployment, capacity, risk, startUp } = flags;
  if (startUp !== undefined && startUp > LONGEST_START_UP) {
    throw new Failure(
      "bad-duration",
      `--start-up is ${startUp} minutes, which is too long for a daily schedule.`,
      'Write at most "3h".',
    );
  }
  const [{ timezone }, now] = [await viewOptions(flags), await timeFor(flags, cli)];
  const [prices, policy] = [await priceOptions(flags, cli), await policyOption(flags, cli)];
  const readTraffic = await openTraffic(flags, cli, timezone, await openPrometheus(flags, cli));
  if (!readTraffic) {
    throw new Failure(
      "missing-flag",
      "A suggestion needs a history of requests.",
      "Add --traffic FILE or --prometheus URL.",
    );
  }
  const [{ readForImport }, { suggest }, { renderSuggestions, termsOfFormat }] = await Promise.all([
    import("../load/snapshot.js"),
    import("../reports/suggest/index.js"),
    import("../reports/suggest/document.js"),
  ]);
  const report = await cli.withProgress(async (host) => {
    const snapshot = await readForImport(flags, host);
    const history = await readTraffic([snapshot], host);
    host.progress("Comparing the options");
    const settings = { now, timezone, deployment, capacity, risk, startUpMinutes: startUp, policy };
    return suggest(snapshot, history, { ...settings, ...prices, terms: termsOfFormat(format) });
  });
  await cli.write(renderSuggestions(report, format, cli.terminal(output)), output);
}
