// The provider for one platform, as Terraform's registries and mirrors hold it.

import { createHash } from "node:crypto";
import { deflateRawSync } from "node:zlib";
import { unzipSync, Zip, ZipPassThrough } from "fflate";
import { PROVIDER_NAME } from "../names.js";

export const { version: VERSION }: { version: string } = require("mlsched/package.json");

/** The registry gives these names to the program, and to the start of each file of a release. */
export const PROGRAM_NAME = `terraform-provider-${PROVIDER_NAME}_v${VERSION}`;
export const RELEASE_NAME = `terraform-provider-${PROVIDER_NAME}_${VERSION}`;

/** The bytes of each file, by its name. */
export type Files = Readonly<Record<string, Uint8Array>>;

export interface Package {
  /** Such as `linux_amd64`. */
  readonly platform: string;
  /** As in a lock file. */
  readonly hash: string;
  readonly zip: Uint8Array;
}

export function zipName(platform: string): string {
  return `${RELEASE_NAME}_${platform}.zip`;
}

export function sha256(bytes: Uint8Array): string {
  return createHash("sha256").update(bytes).digest("hex");
}

/** A line of a SHA256SUMS file. */
export const checksumLine = (name: string, bytes: Uint8Array): string => `${sha256(bytes)}  ${name}\n`;

/** Terraform's `h1:` hash. It covers the names and the contents, so a zip and its unpacked folder have the same one. */
export function hashOf(files: Files): string {
  const sorted = Object.entries(files).sort(([a], [b]) => (a < b ? -1 : 1));
  const lines = sorted.map(([name, bytes]) => checksumLine(name, bytes));
  return `h1:${createHash("sha256").update(lines.join("")).digest("base64")}`;
}

/** Undefined if the bytes are not a zip. */
export function unzip(zip: Uint8Array): Files | undefined {
  try {
    return unzipSync(zip);
  } catch {
    return undefined;
  }
}

/** A file in a zip. Node.js compresses it, because that is several times faster than fflate. */
class Entry extends ZipPassThrough {
  override compression = 8;
  /** Unix, so that the mode counts. */
  override os = 3;
  override attrs = (this.filename.startsWith(PROGRAM_NAME) ? 0o100755 : 0o100644) * 0x10000;
  /** The same files give the same zip. */
  override mtime = new Date(2000, 0, 1);

  protected override process(bytes: Uint8Array, final: boolean): void {
    this.ondata(null, deflateRawSync(bytes), final);
  }
}

export function zipOf(files: Files): Buffer {
  const chunks: Uint8Array[] = [];
  const zip = new Zip((error, chunk) => {
    if (error) throw error;
    chunks.push(chunk);
  });
  for (const [name, bytes] of Object.entries(files)) {
    const entry = new Entry(name);
    zip.add(entry);
    entry.push(bytes, true);
  }
  zip.end();
  return Buffer.concat(chunks);
}
