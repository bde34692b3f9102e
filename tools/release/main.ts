// `npm run release` writes the files of this system into release/. See docs/releasing.md.

import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { root } from "../paths.js";
import { writeChecksums } from "./checksums.js";
import { writePluginArchive, writeProgramArchive } from "./packages.js";
import { buildProgram } from "./program.js";
import { type Release, releaseOf } from "./release.js";
import { writeMirror, writeRegistryFiles, writeTerraformZip } from "./terraform.js";

/** The parts that hold the program, and so differ from system to system. */
const PARTS: readonly ((release: Release) => Promise<unknown>)[] = [
  writeProgramArchive,
  writePluginArchive,
  writeTerraformZip,
];

/** The parts that cover all systems. They read the files of the first parts in the folder, one after another. */
const COMMON_PARTS: readonly ((folder: string) => Promise<unknown>)[] = [
  writeRegistryFiles,
  writeMirror,
  writeChecksums,
];

const [given] = process.argv.slice(2);
const folder = given ? resolve(given) : join(root, "release");
if (!given) await rm(folder, { recursive: true, force: true });
await mkdir(folder, { recursive: true });
const work = await mkdtemp(join(tmpdir(), "mlsched-release-"));
try {
  const release = releaseOf(folder, await buildProgram(work));
  await Promise.all(PARTS.map((write) => write(release)));
  for (const write of COMMON_PARTS) await write(folder);
} finally {
  await rm(work, { recursive: true, force: true });
}
console.log(`The release is in ${folder}`);
