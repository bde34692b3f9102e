// `npm run release` writes the files of this system into release/, or into a given folder. With `--merge`, the folder
// has the files of several systems, and gets only the parts that cover them all. See docs/releasing.md.

import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { root } from "../paths.js";
import { writeChecksums } from "./checksums.js";
import { writeGoSdk, writeNpmPackage, writePluginArchive, writeProgramArchive } from "./packages.js";
import { buildProgram } from "./program.js";
import { type Release, releaseOf } from "./release.js";
import { writeMirror, writeRegistryFiles, writeTerraformZip } from "./terraform.js";
import { writeWheel } from "./wheel.js";

/** The parts that are made from the build, all at once. */
const PARTS: readonly ((release: Release) => Promise<unknown>)[] = [
  writeProgramArchive,
  writePluginArchive,
  writeTerraformZip,
  writeNpmPackage,
  writeGoSdk,
  writeWheel,
];

/** The parts that cover all systems. They read the files of the first parts in the folder, one after another. */
const COMMON_PARTS: readonly ((folder: string) => Promise<unknown>)[] = [
  writeRegistryFiles,
  writeMirror,
  writeChecksums,
];

async function writeParts(folder: string): Promise<void> {
  const work = await mkdtemp(join(tmpdir(), "mlsched-release-"));
  try {
    const release = releaseOf(folder, await buildProgram(work));
    await Promise.all(PARTS.map((write) => write(release)));
  } finally {
    await rm(work, { recursive: true, force: true });
  }
}

const { values, positionals } = parseArgs({ options: { merge: { type: "boolean" } }, allowPositionals: true });
const [given] = positionals;
const folder = given ? resolve(given) : join(root, "release");
if (!values.merge) {
  if (!given) await rm(folder, { recursive: true, force: true });
  await mkdir(folder, { recursive: true });
  await writeParts(folder);
}
for (const write of COMMON_PARTS) await write(folder);
console.log(`The release is in ${folder}`);
