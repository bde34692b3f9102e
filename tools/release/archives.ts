// Times and owners are fixed, so the same files give the same archive.

import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { create } from "tar";
import { type Entry, modeOf, zipOf } from "../../provider/frontends/terraform/mirror/zip.js";

export type { Entry };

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

export async function writeZip(path: string, entries: readonly Entry[]): Promise<void> {
  await writeFile(path, await zipOf(entries));
}
