// The provider for one platform, as Terraform's registries and mirrors hold it.

import { createHash } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { unzipSync } from "fflate";
import { ZipFile } from "yazl";
import { VERSION } from "../../../standalone/version.js";
import { PROVIDER_NAME } from "../names.js";

/** The registry gives these names to the program, and to the start of each file of a release. */
export const PROGRAM_NAME = `terraform-provider-${PROVIDER_NAME}_v${VERSION}`;
export const RELEASE_NAME = `terraform-provider-${PROVIDER_NAME}_${VERSION}`;

/** The bytes of each file, by its name. */
type Files = Readonly<Record<string, Uint8Array>>;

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

export interface Entry {
  /** Its path in the archive, with forward slashes. */
  readonly name: string;
  readonly bytes: Buffer;
  readonly executable?: boolean;
}

export const modeOf = ({ executable }: Entry): number => (executable ? 0o755 : 0o644);

/**
 * The same entries give the same zip. fflate does not write it: its own compression is slow, and its streams put each
 * size after the data, which PyPI refuses in a wheel.
 */
export function zipOf(entries: readonly Entry[]): Promise<Buffer> {
  const zip = new ZipFile();
  // A zip holds local times.
  const time = { mtime: new Date(2000, 0, 1), forceDosTimestamp: true };
  for (const entry of entries) zip.addBuffer(entry.bytes, entry.name, { ...time, mode: 0o100000 | modeOf(entry) });
  zip.end();
  return buffer(zip.outputStream);
}
