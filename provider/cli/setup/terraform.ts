import { homedir } from "node:os";
import { join } from "node:path";
import { type Command, Option } from "commander";
import { listInWords } from "../../core/text.js";
import type { Invocation } from "../invocation.js";

interface Flags {
  readonly cwd?: string;
  readonly user?: boolean;
  readonly pluginDir?: string;
  readonly from?: string;
}

const example = `
Examples:
  mlsched terraform install > mlsched.tf
  mlsched terraform install --from release > mlsched.tf
  terraform init`;

export function register(program: Command, cli: Invocation): void {
  program
    .command("terraform")
    .summary("install the provider for Terraform and OpenTofu")
    .description("The provider for Terraform and OpenTofu.")
    .command("install")
    .summary("copy the provider to a folder where `init` finds it")
    .description(
      "Copy the provider to a folder where `init` finds it offline, add its hashes to the module's lock file, and print the required_providers block.",
    )
    .option("-C, --cwd <folder>", "the root module (default: the current folder)")
    .option("--from <folder>", "install every platform's zip from this folder of release files, with its SHA256SUMS")
    .option("--user", "install for every module of this user, not in the module's terraform.d")
    .addOption(new Option("--plugin-dir <folder>", "install in this filesystem or network mirror").conflicts("user"))
    .addHelpText("after", example)
    .action((flags: Flags) => run(cli, flags));
}

/** Where Terraform looks for a user's own providers. On Windows it ignores the HOME that Git Bash sets. */
function userPlugins({ APPDATA, HOME }: NodeJS.ProcessEnv): string {
  if (process.platform !== "win32") return join(HOME || homedir(), ".terraform.d/plugins");
  return join(APPDATA || join(homedir(), "AppData/Roaming"), "terraform.d/plugins");
}

async function run(cli: Invocation, { cwd = ".", user, pluginDir, from }: Flags): Promise<void> {
  const { installProvider } = await import("../../frontends/terraform/install.js");
  const { env, stderr } = cli.io;
  const pathOf = (typed?: string): string | undefined => (typed === undefined ? undefined : cli.path(typed));
  const shared = pathOf(user ? userPlugins(env) : pluginDir);
  const installed = await installProvider({ module: cli.path(cwd), shared, from: pathOf(from), env });
  stderr.write(`Installed for ${listInWords(installed.platforms)} in ${installed.folder}\n`);
  if (installed.locked) stderr.write("Updated .terraform.lock.hcl\n");
  if (shared) stderr.write("If `init` reports a wrong checksum in another module, run this command there too.\n");
  await cli.write(installed.requiredProviders);
}
