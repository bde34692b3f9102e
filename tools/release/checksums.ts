import { createHash } from "node:crypto";
import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";

/** Lists every file at the top of the folder, in the form that `sha256sum --check` reads. */
export async function writeChecksums(folder: string): Promise<void> {
  const files = (await readdir(folder, { withFileTypes: true })).filter((entry) => entry.isFile());
  const lines: string[] = [];
  for (const name of files.map((file) => file.name).sort()) {
    if (name === "SHA256SUMS") continue;
    const hash = createHash("sha256").update(await readFile(join(folder, name)));
    lines.push(`${hash.digest("hex")}  ${name}\n`);
  }
  await writeFile(join(folder, "SHA256SUMS"), lines.join(""));
}
