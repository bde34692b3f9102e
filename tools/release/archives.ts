// Times and owners are fixed, so the same files give the same archive.

import { createWriteStream } from "node:fs";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { create } from "tar";
import { ZipFile } from "yazl";

export interface Entry {
  /** Its path in the archive, with forward slashes. */
  readonly name: string;
  readonly bytes: Buffer;
  readonly executable?: boolean;
}

const modeOf = ({ executable }: Entry): number => (executable ? 0o755 : 0o644);

/** It is compressed if the path ends in `.gz`. */
export async function writeTar(path: string, folder: string, names: readonly string[]): Promise<void> {
  const gzip = path.endsWith(".gz");
  await create({ cwd: folder, file: path, gzip, portable: true, mtime: new Date("2000-01-01T00:00Z") }, [...names]);
}

export async function writeTarGz(path: string, entries: readonly Entry[]): Promise<void> {
  const folder = await mkdtemp(join(tmpdir(), "mlsched-archive-"));
  try {
    for (const entry of entries) {
      await mkdir(dirname(join(folder, entry.name)), { recursive: true });
      await writeFile(join(folder, entry.name), entry.bytes, { mode: modeOf(entry) });
    }
    await writeTar(
      path,
      folder,
      entries.map(({ name }) => name),
    );
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

export function writeZip(path: string, entries: readonly Entry[]): Promise<void> {
  const zip = new ZipFile();
  // A zip holds local times.
  const time = { mtime: new Date(2000, 0, 1), forceDosTimestamp: true };
  for (const entry of entries) zip.addBuffer(entry.bytes, entry.name, { ...time, mode: 0o100000 | modeOf(entry) });
  zip.end();
  return pipeline(zip.outputStream, createWriteStream(path));
}
