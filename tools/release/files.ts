import { readdir } from "node:fs/promises";
import { join, relative, sep } from "node:path";

/** The path of each file under a folder, with forward slashes, in the same order on every system. */
export async function filesIn(folder: string): Promise<string[]> {
  return (await readdir(folder, { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isFile())
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)).replaceAll(sep, "/"))
    .sort();
}
