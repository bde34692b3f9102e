import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { cache } from "./paths.js";

/** The `bin` folder of an environment that holds these conda-forge packages, installed on first use. */
export function condaBin(...packages: string[]): Promise<string> {
  return install(packages, []);
}

/** The `bin` folder of one package, without the packages that it depends on. */
export function condaFiles(name: string): Promise<string> {
  return install([name], ["--no-deps"]);
}

async function install(packages: readonly string[], flags: readonly string[]): Promise<string> {
  const prefix = join(cache, "conda", packages.join("+").replaceAll("=", "-"));
  const finished = join(prefix, ".finished");
  if (!existsSync(finished)) {
    console.error(`Installing ${packages.join(", ")} from conda-forge with micromamba.`);
    await execa("micromamba", [
      "create",
      "--yes",
      "--quiet",
      "--prefix",
      prefix,
      "--override-channels",
      "--channel",
      "conda-forge",
      ...flags,
      ...packages,
    ]);
    writeFileSync(finished, "");
  }
  return join(prefix, "bin");
}
