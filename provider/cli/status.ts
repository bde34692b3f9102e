import type { Command } from "commander";
import type { StatusFormat } from "../reports/formats/index.js";
import type { Where } from "../reports/inventory.js";
import { addOutputFlags, addScopeFlags, type OutputFlags, viewOptions } from "./flags.js";
import type { Invocation } from "./invocation.js";

interface Flags extends OutputFlags, Where {
  readonly format: StatusFormat;
  readonly at?: string;
}

const examples = `
Examples:
  mlsched status --workspace fraud
  mlsched status --namespace ml --at "2027-01-09 03:00" --timezone Asia/Tokyo`;

export function register(program: Command, cli: Invocation): void {
  const command = program
    .command("status")
    .summary("show the active windows and the next change")
    .description(
      "Show the active window and the next change for each endpoint and deployment in a workspace or namespace.",
    );
  addOutputFlags(addScopeFlags(command), ["text", "markdown", "json"])
    .option("--at <time>", "show the status at this time (in --timezone, unless the time has an offset)")
    .addHelpText("after", examples)
    .action((flags: Flags) => run(cli, flags));
}

async function run(cli: Invocation, flags: Flags): Promise<void> {
  const { now, timezone } = await viewOptions(flags);
  const { status } = await import("../reports/status.js");
  const { renderStatus } = await import("../reports/formats/index.js");
  const report = await cli.withProgress((host) => status(flags, { now, timezone, at: flags.at, host }));
  await cli.write(renderStatus(report, flags.format, cli.terminal(flags.output)), flags.output);
}
