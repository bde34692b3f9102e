// Every archive of a release holds the same large program. A library would compress it again for each of them, so
// these writers compress each file once. Times and owners are fixed: the same files give the same archive.

import { writeFile } from "node:fs/promises";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { Header } from "tar";

export interface Entry {
  /** Its path in the archive, with forward slashes. */
  readonly name: string;
  readonly bytes: Buffer;
  readonly executable?: boolean;
}

const compress = promisify(gzip);
const compressed = new WeakMap<Buffer, Promise<Buffer>>();

function gzipped(bytes: Buffer): Promise<Buffer> {
  const result = compressed.get(bytes) ?? compress(bytes);
  compressed.set(bytes, result);
  return result;
}

const modeOf = ({ executable }: Entry): number => (executable ? 0o755 : 0o644);

/** Gzip files can be joined end to end, so each header and each file is compressed alone. */
export async function writeTarGz(path: string, entries: readonly Entry[]): Promise<void> {
  const BLOCK = 512;
  const parts = entries.flatMap((entry) => {
    const [header, size] = [Buffer.alloc(BLOCK), entry.bytes.length];
    const fields = {
      path: entry.name,
      mode: modeOf(entry),
      size,
      uid: 0,
      gid: 0,
      mtime: new Date("2000-01-01T00:00Z"),
    };
    if (new Header({ ...fields, type: "File" }).encode(header))
      throw new Error(`${entry.name} is too long for tar, or not ASCII.`);
    return [header, entry.bytes, Buffer.alloc((BLOCK - (size % BLOCK)) % BLOCK)].filter((part) => part.length > 0);
  });
  await writeFile(path, await Promise.all([...parts, Buffer.alloc(2 * BLOCK)].map(gzipped)));
}

function littleEndian(width: number, ...values: number[]): Buffer {
  const bytes = Buffer.alloc(width * values.length);
  for (const [index, value] of values.entries()) bytes.writeUIntLE(value, index * width, width);
  return bytes;
}
const u16 = (...values: number[]): Buffer => littleEndian(2, ...values);
const u32 = (...values: number[]): Buffer => littleEndian(4, ...values);

/** The layout is in sections 4.3.7, 4.3.12 and 4.3.16 of PKWARE's APPNOTE.TXT. */
export async function writeZip(path: string, entries: readonly Entry[]): Promise<void> {
  const [VERSION, UNIX, UTF8_NAMES, DEFLATE, JANUARY_1980, FILE] = [20, 0x300, 0x800, 8, 0x21, 0o100000];
  const files: Buffer[] = [];
  const directory: Buffer[] = [];
  let offset = 0;
  for (const entry of entries) {
    // A gzip file is a header of 10 bytes, the deflated data, its checksum and its size.
    const whole = await gzipped(entry.bytes);
    const [name, data, checksum] = [Buffer.from(entry.name), whole.subarray(10, -8), whole.subarray(-8, -4)];
    const sizes = [u32(data.length, entry.bytes.length), u16(name.length, 0)];
    const fields = [u16(VERSION, UTF8_NAMES, DEFLATE, 0, JANUARY_1980), checksum, ...sizes];
    const header = Buffer.concat([u32(0x04034b50), ...fields, name]);
    const place = [u16(0, 0, 0), u16(0, FILE | modeOf(entry)), u32(offset)];
    files.push(header, data);
    directory.push(u32(0x02014b50), u16(UNIX | VERSION), ...fields, ...place, name);
    offset += header.length + data.length;
  }
  const list = Buffer.concat(directory);
  const end = [u32(0x06054b50), u16(0, 0, entries.length, entries.length), u32(list.length, offset), u16(0)];
  await writeFile(path, [...files, list, ...end]);
}
