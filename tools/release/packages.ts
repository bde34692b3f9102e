import { join } from "node:path";
import { execa } from "execa";
import { VERSION } from "../../provider/standalone/version.js";
import { root } from "../paths.js";
import { writeTarGz, writeZip } from "./archives.js";
import { ARCH, executableName, OS } from "./platform.js";
import type { Release } from "./release.js";
import { generateSdk } from "./sdks.js";

/** The program alone, for a folder on PATH. */
export function writeProgramArchive({ folder, programAs, licences }: Release): Promise<void> {
  const path = join(folder, `mlsched-${VERSION}-${OS}-${ARCH}`);
  const entries = [programAs(executableName("mlsched")), licences];
  return OS === "windows" ? writeZip(`${path}.zip`, entries) : writeTarGz(`${path}.tar.gz`, entries);
}

/** Pulumi asks a server for this name, with `.tar.gz` on Windows too. */
export function writePluginArchive({ folder, programAs, licences }: Release): Promise<void> {
  const path = join(folder, `pulumi-resource-mlsched-v${VERSION}-${OS}-${ARCH}.tar.gz`);
  return writeTarGz(path, [programAs(executableName("pulumi-resource-mlsched")), licences]);
}

export async function writeNpmPackage({ folder }: Release): Promise<void> {
  // dist/ is already built.
  await execa("npm", ["pack", "--ignore-scripts", "--pack-destination", folder], { cwd: root });
}

/** It unpacks to `sdks/go`, where `pulumi package gen-sdk` would write it. */
export async function writeGoSdk({ folder, program }: Release): Promise<void> {
  const entries = (await generateSdk(program, "go")).map(({ name, bytes }) => ({ name: `sdks/go/${name}`, bytes }));
  await writeTarGz(join(folder, `mlsched-${VERSION}-go-sdk.tar.gz`), entries);
}
