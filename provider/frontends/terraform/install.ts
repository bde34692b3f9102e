import { chmod, cp, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { Failure } from "../../core/diagnostic.js";
import { PROVIDER_NAME, PROVIDER_SOURCE } from "./names.js";

const { version }: { version: string } = require("mlsched/package.json");

/** Terraform uses Go's names for architectures. These differ from Node's. */
const ARCHITECTURES: Readonly<Record<string, string>> = { x64: "amd64", ia32: "386" };

export const REQUIRED_PROVIDERS = `terraform {
  required_providers {
    ${PROVIDER_NAME} = {
      source  = "${PROVIDER_SOURCE}"
      version = "${version}"
    }
  }
}
`;

/**
 * Copies the provider into a folder of plugins, and returns its folder. Its bytes are the same on every machine, so
 * one lock file works on all of them.
 */
export async function installProvider(plugins: string): Promise<string> {
  if (process.platform === "win32") {
    const problem = "Terraform on Windows starts only .exe files, and this provider is a Node.js script.";
    throw new Failure("unsupported-platform", problem, "Run Terraform in WSL.");
  }
  const bundle = join(dirname(require.resolve("mlsched/package.json")), "dist/terraform");
  const folder = join(
    plugins,
    PROVIDER_SOURCE,
    version,
    `${process.platform}_${ARCHITECTURES[process.arch] ?? process.arch}`,
  );
  // The lock file's hash covers every file of the folder, so files from another build must go.
  await rm(folder, { recursive: true, force: true });
  await cp(bundle, folder, { recursive: true });
  // The extension tells Node what kind of module it is, whatever package.json is in a parent folder.
  const program = join(folder, `terraform-provider-${PROVIDER_NAME}_v${version}.cjs`);
  await rename(join(folder, "provider.cjs"), program);
  await chmod(program, 0o755);
  return folder;
}
