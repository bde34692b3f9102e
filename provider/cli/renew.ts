import { type Command, Option } from "commander";
import { addOutputFlags, type OutputFlags, REPEATABLE, timeFor, viewOptions } from "./flags/index.js";
import type { Invocation } from "./invocation.js";

interface Flags extends OutputFlags {
  readonly workspace?: readonly string[];
  readonly namespace?: string;
  readonly dryRun?: boolean;
}

const EXIT_CODES = { done: 0, failed: 1, incomplete: 2 };

const examples = `
Examples:
  mlsched renew --workspace fraud --workspace ads
  mlsched renew --workspace fraud --dry-run --format json

Exit codes: 0 done, 1 it could not run, 2 it could not renew a schedule or read a workspace, and did the rest.`;

export function register(program: Command, cli: Invocation): void {
  const command = program
    .command("renew")
    .summary("send H2O the dates that are near; run it each night")
    .description(
      "Send H2O the dates that are near, take out those that have passed, and remove ended overrides. Run it each night. It needs no code and no stack.",
    )
    .option(
      "-w, --workspace <name>",
      `an H2O workspace, by name or id${REPEATABLE}`,
      (name: string, earlier: string[] = []) => [...earlier, name],
    )
    // It is accepted only to say why it is not needed.
    .addOption(new Option("-n, --namespace <name>").hideHelp())
    .option("--dry-run", "only print what would happen");
  addOutputFlags(command, ["text", "json"])
    .addHelpText("after", examples)
    .action((flags: Flags) => run(cli, flags));
}

async function run(cli: Invocation, flags: Flags): Promise<void> {
  const [{ timezone }, now] = [await viewOptions(flags), await timeFor(flags, cli)];
  const [{ renew }, { renderRenew }] = await Promise.all([
    import("../operations/renew.js"),
    import("../operations/documents.js"),
  ]);
  const { workspace: workspaces = [], namespace, dryRun = false } = flags;
  const report = await cli.withProgress((host) => renew({ workspaces, namespace }, { now, timezone, dryRun, host }));
  await cli.write(renderRenew(report, flags.format, cli.terminal(flags.output)), flags.output);
  cli.exitCode = EXIT_CODES[report.verdict];
}
