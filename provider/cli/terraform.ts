import { homedir } from "node:os";
import { join } from "node:path";
import { type Command, Option } from "commander";

interface Flags {
  readonly cwd?: string;
  readonly user?: boolean;
  readonly pluginDir?: string;
}

const example = `
Example:
  mlsched terraform install > mlsched.tf
  terraform init`;

export function register(program: Command): void {
  program
    .command("terraform")
    .summary("install the provider for Terraform and OpenTofu")
    .description("The provider for Terraform and OpenTofu.")
    .command("install")
    .summary("put it where `init` finds it")
    .description("Put the provider where `init` finds it with no network, and print the block that requires it.")
    .option("-C, --cwd <folder>", "the root module, whose terraform.d gets it (default: the current folder)")
    .addOption(new Option("--user", "install in ~/.terraform.d, for every module").conflicts("cwd"))
    .addOption(new Option("--plugin-dir <folder>", "install in this filesystem mirror").conflicts(["cwd", "user"]))
    .addHelpText("after", example)
    .action(run);
}

async function run({ cwd = ".", user, pluginDir }: Flags): Promise<void> {
  const { installProvider, REQUIRED_PROVIDERS } = await import("../frontends/terraform/install.js");
  const implied = user ? join(homedir(), ".terraform.d/plugins") : join(cwd, "terraform.d/plugins");
  console.error(`Installed in ${await installProvider(pluginDir ?? implied)}`);
  process.stdout.write(REQUIRED_PROVIDERS);
}
