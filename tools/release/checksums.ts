import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { checksumLine } from "../../provider/frontends/terraform/mirror/zip.js";

/** Lists these files of the folder in the file `list`, in the form that `sha256sum --check` reads. */
export async function writeChecksumsOf(folder: string, names: readonly string[], list: string): Promise<void> {
  const lines: string[] = [];
  for (const name of names.toSorted()) lines.push(checksumLine(name, await readFile(join(folder, name))));
  await writeFile(join(folder, list), lines.join(""));
}

/** Lists every file at the top of the folder. */
export async function writeChecksums(folder: string): Promise<void> {
  const files = (await readdir(folder, { withFileTypes: true })).filter((entry) => entry.isFile());
  const names = files.map(({ name }) => name).filter((name) => name !== "SHA256SUMS");
  await writeChecksumsOf(folder, names, "SHA256SUMS");
}
