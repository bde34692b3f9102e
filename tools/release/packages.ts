import { join } from "node:path";
import { writeTarGz, writeZip } from "./archives.js";
import { ARCH, executableName, OS } from "./platform.js";
import { type Release, VERSION } from "./release.js";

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
