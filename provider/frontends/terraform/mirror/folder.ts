// A mirror on disk. It holds zips, and no unpacked folders: the program is too large for a git host, and Terraform
// links to an unpacked folder, so `init` would fail in every module once that folder had been replaced.

import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { parseJson } from "../../../core/text.js";
import { VERSION } from "../../../standalone/version.js";
import { PROVIDER_SOURCE } from "../names.js";
import { type Package, zipName } from "./zip.js";

const versionSchema = z.object({ archives: z.record(z.string(), z.unknown()) });

export function ifMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== "ENOENT") throw error;
  return undefined;
}

export class Mirror {
  /** Where our files are. */
  readonly folder: string;

  constructor(root: string) {
    this.folder = join(root, PROVIDER_SOURCE);
  }

  read(platform: string): Promise<Buffer | undefined> {
    return readFile(join(this.folder, zipName(platform))).catch(ifMissing);
  }

  async add(packages: readonly Package[]): Promise<void> {
    await mkdir(this.folder, { recursive: true });
    for (const { platform, zip } of packages) {
      if (!(await this.read(platform))?.equals(zip)) await writeFile(join(this.folder, zipName(platform)), zip);
    }
  }

  /** Lists the packages in the JSON files that make the folder a network mirror too. */
  async list(packages: readonly Package[]): Promise<void> {
    const write = (name: string, json: object): Promise<void> =>
      writeFile(join(this.folder, name), `${JSON.stringify(json, null, 2)}\n`);
    const text = await readFile(join(this.folder, `${VERSION}.json`), "utf8").catch(ifMissing);
    const earlier = versionSchema.safeParse(text && parseJson(text)).data?.archives;
    const added = packages.map(({ platform, hash }) => [platform, { url: zipName(platform), hashes: [hash] }]);
    await write(`${VERSION}.json`, { archives: { ...earlier, ...Object.fromEntries(added) } });
    const versions = (await readdir(this.folder)).flatMap((name) => /^(\d.*)\.json$/.exec(name)?.[1] ?? []);
    await write("index.json", { versions: Object.fromEntries(versions.map((version) => [version, {}])) });
  }
}
