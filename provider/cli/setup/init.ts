import { Argument, type Command } from "commander";
import { listInWords, shellQuote } from "../../core/text.js";
import type { ProjectKind } from "../../operations/new-project.js";
import { isStandalone } from "../../standalone/shipped.js";
import type { Invocation } from "../invocation.js";

const KINDS: readonly ProjectKind[] = ["python", "typescript", "terraform"];

const example = `
For Pulumi, it also creates the stack "dev". It replaces no file.

Example:
  mlsched init terraform
  terraform init
  mlsched review --offline`;

export function register(program: Command, cli: Invocation): void {
  program
    .command("init")
    .summary("start a new project in this folder")
    .description("Start a new project in this folder, with an example: a GPU by day, and a CPU by night.")
    .addArgument(new Argument("<kind>", "Pulumi in one of two languages, or Terraform and OpenTofu").choices(KINDS))
    .addHelpText("after", example)
    .action((kind: ProjectKind) => run(cli, kind));
}

async function run(cli: Invocation, kind: ProjectKind): Promise<void> {
  const { createStack, writeProject } = await import("../../operations/new-project.js");
  await cli.write(`Wrote ${listInWords(await writeProject(kind, cli.io))}.\n`);
  if (kind !== "terraform") createStack(cli.io);
  const first = kind === "terraform" ? "`terraform init` or `tofu init`, and then " : "";
  // As the user typed it, because the program in a venv or in this folder is not on PATH.
  const self = isStandalone && process.platform !== "win32" ? shellQuote(process.argv0) : "mlsched";
  await cli.write(`Next, run ${first}\`${self} review --offline\`. To apply the example, start \`${self} sandbox\`.\n`);
}
