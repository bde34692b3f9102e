import { homedir } from "node:os";
import { join } from "node:path";
import { type Command, Option } from "commander";
import type { Invocation } from "./invocation.js";

interface Flags {
  readonly cwd?: string;
  readonly user?: boolean;
  readonly pluginDir?: string;
}

const example = `
Example:
  mlsched terraform install > mlsched.tf
  terraform init`;

export function register(program: Command, cli: Invocation): void {
  program
    .command("terraform")
    .summary("install the provider for Terraform and OpenTofu")
    .description("The provider for Terraform and OpenTofu.")
    .command("install")
    .summary("copy the provider to a folder where `init` finds it")
    .description("Copy the provider to a folder where `init` finds it offline, and print the required_providers block.")
    .option("-C, --cwd <folder>", "install in the terraform.d of this root module (default: the current folder)")
    .addOption(new Option("--user", "install in ~/.terraform.d, for every module").conflicts("cwd"))
    .addOption(new Option("--plugin-dir <folder>", "install in this filesystem mirror").conflicts(["cwd", "user"]))
    .addHelpText("after", example)
    .action((flags: Flags) => run(cli, flags));
}

async function run(cli: Invocation, { cwd = ".", user, pluginDir }: Flags): Promise<void> {
  const { installProvider, REQUIRED_PROVIDERS } = await import("../frontends/terraform/install.js");
  const home = cli.io.env.HOME || homedir();
  const defaultDir = user ? join(home, ".terraform.d/plugins") : join(cwd, "terraform.d/plugins");
  cli.io.stderr.write(`Installed in ${await installProvider(cli.path(pluginDir ?? defaultDir))}\n`);
  await cli.write(REQUIRED_PROVIDERS);
}
