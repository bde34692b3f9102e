import { Command, CommanderError } from "commander";
import { withoutCiCommands } from "../core/ci-commands.js";
import { VERSION } from "../standalone/version.js";
import { register as controller } from "./controller.js";
import { register as drift } from "./drift.js";
import { register as evaluate } from "./evaluate.js";
import { warnOfDroppedValues } from "./flags/index.js";
import { register as importCommand } from "./import.js";
import { Invocation, type Io } from "./invocation.js";
import { register as override } from "./override.js";
import { register as renew } from "./renew.js";
import { register as review } from "./review.js";
import { register as sandbox } from "./sandbox.js";
import { register as savings } from "./savings.js";
import { register as init } from "./setup/init.js";
import { register as pulumi } from "./setup/pulumi.js";
import { register as terraform } from "./setup/terraform.js";
import { register as status } from "./status.js";
import { register as suggest } from "./suggest.js";
import { register as watch } from "./watch/index.js";

// In the order of the help. Each command imports its heavy code only when it runs, so that `--help` stays fast.
const COMMANDS = [
  init,
  review,
  drift,
  status,
  watch,
  override,
  renew,
  suggest,
  savings,
  importCommand,
  pulumi,
  terraform,
  controller,
  sandbox,
  evaluate,
];

export function createProgram(cli: Invocation): Command {
  const program = new Command("mlsched")
    .description("Schedules for model deployments as code, for H2O MLOps and Kubernetes.")
    .version(VERSION)
    .showHelpAfterError("Add --help to see the usage.")
    .addHelpText("after", "\nExit codes: 0 success, 1 the command failed, 2 drift or an error finding.")
    .exitOverride()
    .configureOutput({
      writeOut: (text) => cli.io.stdout.write(text),
      writeErr: (text) => cli.io.stderr.write(withoutCiCommands(text)),
      getOutHelpWidth: () => cli.io.stdout.columns || 80,
      getErrHelpWidth: () => cli.io.stderr.columns || 80,
    });
  for (const register of COMMANDS) register(program, cli);
  warnOfDroppedValues(program, (text) => cli.io.stderr.write(`warning: ${text}\n`));
  return program;
}

/** Runs `mlsched` with these arguments, and returns its exit code. A usage error gives 1, like any other failure. */
export async function runCli(argv: readonly string[], io: Io): Promise<number> {
  const cli = new Invocation(io);
  try {
    await createProgram(cli).parseAsync(argv, { from: "user" });
    return cli.exitCode;
  } catch (error) {
    // Commander has already printed its own error, or the help.
    if (error instanceof CommanderError) return error.exitCode;
    io.stderr.write(withoutCiCommands(`error: ${error instanceof Error ? error.message : String(error)}\n`));
    return 1;
  }
}
