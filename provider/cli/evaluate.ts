import { text } from "node:stream/consumers";
import type { Command } from "commander";
import type { Invocation } from "./invocation.js";

export function register(program: Command, cli: Invocation): void {
  program
    .command("evaluate", { hidden: true })
    .description("Answer one JSON request of pulumi_mlsched.testing from standard input. It contacts no server.")
    .action(() => run(cli));
}

async function run(cli: Invocation): Promise<void> {
  const { parseRequest } = await import("../reports/evaluate/request.js");
  const { evaluate } = await import("../reports/evaluate/index.js");
  await cli.write(`${JSON.stringify(await evaluate(parseRequest(await text(cli.io.stdin))))}\n`);
}
