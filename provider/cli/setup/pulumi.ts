import { homedir } from "node:os";
import { join } from "node:path";
import type { Command } from "commander";
import type { Invocation } from "../invocation.js";

const example = `
It installs in $PULUMI_HOME, or else in ~/.pulumi.

Example:
  mlsched pulumi install
  pulumi package gen-sdk mlsched --language python --out sdks`;

export function register(program: Command, cli: Invocation): void {
  program
    .command("pulumi")
    .summary("install the plugin for Pulumi in Python, YAML and Go")
    .description("The native plugin, for Pulumi programs in any language.")
    .command("install")
    .summary("copy the plugin to the folder where Pulumi finds it")
    .description("Copy the plugin to the folder where Pulumi finds it offline. Other versions of it stay installed.")
    .addHelpText("after", example)
    .action(() => run(cli));
}

async function run(cli: Invocation): Promise<void> {
  const { installPlugin } = await import("../../frontends/plugin/install.js");
  const { sdkCommand } = await import("../../frontends/plugin/names.js");
  const { PULUMI_HOME, HOME } = cli.io.env;
  // On Windows, Pulumi ignores the HOME that Git Bash sets.
  const home = (process.platform !== "win32" && HOME) || homedir();
  const folder = await installPlugin(cli.path(PULUMI_HOME || join(home, ".pulumi")));
  await cli.write(`Installed in ${folder}
YAML, and Python with the wheel, need nothing more. For another SDK, run this in the project, with python, go or nodejs:
  ${sdkCommand("python")}
`);
}
