// Terraform's files, under the names that its registry requires.

import { mkdtemp, readdir, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Mirror } from "../../provider/frontends/terraform/mirror/folder.js";
import { platformOf, releasedPackages } from "../../provider/frontends/terraform/mirror/release-files.js";
import { PROGRAM_NAME, RELEASE_NAME, zipName } from "../../provider/frontends/terraform/mirror/zip.js";
import { VERSION } from "../../provider/standalone/version.js";
import { writeTar, writeTarGz, writeZip } from "./archives.js";
import { writeChecksumsOf } from "./checksums.js";
import { ARCH, executableName, OS } from "./platform.js";
import type { Release } from "./release.js";
import { registryPages } from "./terraform-pages.js";

const MANIFEST = { version: 1, metadata: { protocol_versions: ["6.0"] } };

/** It holds the files that `mlsched terraform install` writes, so both have one hash in a lock file. */
export function writeTerraformZip({ folder, programAs, licences }: Release): Promise<void> {
  return writeZip(join(folder, zipName(`${OS}_${ARCH}`)), [programAs(executableName(PROGRAM_NAME)), licences]);
}

/** The manifest, the pages and the provider's own checksums, for every platform whose zip is in the folder. */
export async function writeRegistryFiles(folder: string): Promise<void> {
  const manifest = `${RELEASE_NAME}_manifest.json`;
  await writeFile(join(folder, manifest), `${JSON.stringify(MANIFEST, null, 2)}\n`);
  const pages = Object.entries(registryPages()).map(([name, text]) => ({ name, bytes: Buffer.from(text) }));
  await writeTarGz(join(folder, `mlsched-${VERSION}-terraform-docs.tar.gz`), pages);

  const names = [...(await readdir(folder)).filter(platformOf), manifest];
  await writeChecksumsOf(folder, names, `${RELEASE_NAME}_SHA256SUMS`);
}

/** Unpacked, it is a filesystem mirror and a network mirror of every platform in the folder. */
export async function writeMirror(folder: string): Promise<void> {
  const cwd = await mkdtemp(join(tmpdir(), "mlsched-mirror-"));
  try {
    const packages = await releasedPackages(folder);
    const mirror = new Mirror(cwd);
    await mirror.add(packages);
    await mirror.list(packages);
    await writeTar(join(folder, `mlsched-${VERSION}-terraform-mirror.tar`), cwd, await readdir(cwd));
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}
