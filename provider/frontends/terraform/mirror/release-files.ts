// Reads the provider's zips from a folder of release files, and checks them against the release's checksums.

import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { Failure } from "../../../core/diagnostic.js";
import { quote } from "../../../core/text.js";
import { VERSION } from "../../../standalone/version.js";
import { hashOf, type Package, RELEASE_NAME, sha256, unzip, zipName } from "./zip.js";

/** The provider's own, or the whole release's. A browser may add `.txt` to a name that has no ending. */
const CHECKSUM_FILES = [`${RELEASE_NAME}_SHA256SUMS`, "SHA256SUMS"].flatMap((name) => [name, `${name}.txt`]);

/** The platform of a zip of this version. Undefined for any other file. */
export function platformOf(name: string): string | undefined {
  const platform = /_([a-z]+_[a-z\d]+)\.zip$/.exec(name)?.[1];
  return platform && name === zipName(platform) ? platform : undefined;
}

const badRelease = (problem: string, fix: string): Failure => new Failure("bad-release", problem, fix);

function cannotRead(cause: Error): never {
  throw badRelease(`Cannot read the release's files: ${cause.message}.`, "Give --from the folder that holds them.");
}

/** The checksum of each file, by its name. */
async function checksumsIn(folder: string, names: readonly string[]): Promise<Map<string, string>> {
  const file = CHECKSUM_FILES.find((name) => names.includes(name));
  const text = file ? await readFile(join(folder, file), "utf8").catch(cannotRead) : "";
  const lines = text.matchAll(/^\uFEFF?([\da-f]{64})[ \t]+\*?(?:\.\/)?(\S+)/gim);
  return new Map([...lines].map(([, sum = "", name = ""]) => [name, sum.toLowerCase()]));
}

/** Throws unless every zip is as the release made it. */
export async function releasedPackages(folder: string): Promise<Package[]> {
  const names = (await readdir(folder).catch(cannotRead)).sort();
  const platforms = names.flatMap((name) => platformOf(name) ?? []);
  if (platforms.length === 0) {
    const fix = `Download the zips of release ${VERSION}, which is this mlsched's version, and do not unpack or rename them.`;
    throw badRelease(`${quote(folder)} has no file like ${zipName("linux_amd64")}.`, fix);
  }
  const checksums = await checksumsIn(folder, names);
  const packages: Package[] = [];
  for (const platform of platforms) {
    const name = zipName(platform);
    if (!checksums.has(name)) {
      throw badRelease(`${name} has no checksum.`, `Download the release's SHA256SUMS into ${quote(folder)}.`);
    }
    const zip = await readFile(join(folder, name)).catch(cannotRead);
    const files = checksums.get(name) === sha256(zip) && unzip(zip);
    if (!files) throw badRelease(`${name} is damaged, or does not match its checksum.`, "Download both again.");
    packages.push({ platform, hash: hashOf(files), zip });
  }
  return packages;
}
