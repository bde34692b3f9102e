import { type Command, Option } from "commander";
import type { Where } from "../load/snapshot.js";
import type { ImportFormat } from "../render/code.js";
import { addScopeFlags, timeFor } from "./flags/index.js";
import type { Invocation } from "./invocation.js";

interface Flags extends Where {
  readonly format: ImportFormat;
}

const FORMATS: readonly Flags["format"][] = ["typescript", "python", "yaml", "hcl", "json"];

const example = `
Example:
  mlsched import --workspace fraud > schedules.ts
  Import that file from your program. The next pulumi up manages the schedules as they are.
  mlsched import --workspace fraud --format python > schedules.py
  mlsched import --workspace fraud --format hcl > schedules.tf`;

export function register(program: Command, cli: Invocation): void {
  const command = program
    .command("import")
    .summary("print existing schedules as a program")
    .description("Print the schedules and on-demand configs of a workspace or namespace as a program.");
  addScopeFlags(command)
    .addOption(new Option("--format <name>", "the output format").choices(FORMATS).default("typescript"))
    .addHelpText("after", example)
    .action((flags: Flags) => run(cli, flags));
}

async function run(cli: Invocation, flags: Flags): Promise<void> {
  const { readForImport } = await import("../load/snapshot.js");
  const { importOf } = await import("../reports/import/index.js");
  const { renderImport, termsOfImport } = await import("../render/code.js");
  const terms = termsOfImport(flags.format);
  const imported = await cli.withProgress(async (host) =>
    importOf(await readForImport(flags, host), await timeFor(flags, cli), terms),
  );
  await cli.write(renderImport(imported, flags.format));
  const { resources } = imported;
  const leftOut = resources.filter(({ problems }) => problems.length > 0).length;
  if (leftOut > 0) {
    const count = `${leftOut} of ${resources.length}`;
    cli.io.stderr.write(`warning: ${count} resources cannot be adopted. A comment in the output gives each reason.\n`);
  }
}
