// The Python wheel: the generated SDK, the files of python/, and the program as a script. The format is in the Python
// Packaging User Guide, under "Binary distribution format".

import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { parse } from "smol-toml";
import { VERSION } from "../../provider/standalone/version.js";
import { root } from "../paths.js";
import { type Entry, writeZip } from "./archives.js";
import { filesIn } from "./files.js";
import { ARCH, executableName, OS } from "./platform.js";
import type { Release } from "./release.js";
import { generateSdk } from "./sdks.js";

const PACKAGE = "pulumi_mlsched";

/** The oldest releases that `pulumi_mlsched.testing` works with. The generated SDK alone asks for less. */
const NEEDS = { python: ">=3.10", pulumi: "pulumi>=3.248.0,<4.0.0" };

/** The minor number of the newest glibc whose symbols a Linux program uses. */
function neededGlibc(program: Buffer): number {
  const PREFIX = "\0GLIBC_2.";
  const minors: number[] = [];
  for (let at = program.indexOf(PREFIX); at !== -1; at = program.indexOf(PREFIX, at + 1)) {
    minors.push(Number.parseInt(program.toString("latin1", at + PREFIX.length, at + PREFIX.length + 3), 10));
  }
  if (minors.length === 0) throw new Error("The program does not use glibc. Build it with a Node.js from nodejs.org.");
  return Math.max(...minors);
}

/** From the Mach-O header. pip knows only whole versions of macOS, so 13.5 gives 14. */
function neededMacOs(program: Buffer): number {
  const [HEADER_SIZE, LC_BUILD_VERSION] = [32, 0x32];
  for (let left = program.readUInt32LE(16), at = HEADER_SIZE; left > 0; left--, at += program.readUInt32LE(at + 4)) {
    if (program.readUInt32LE(at) === LC_BUILD_VERSION) return Math.ceil(program.readUInt32LE(at + 12) / 0x10000);
  }
  throw new Error("The program does not say which macOS it needs.");
}

/** The systems that can run this program. */
export function platformTag(program: Buffer, os: string, arch: string): string {
  if (os === "windows") return `win_${arch}`;
  const machine = { amd64: "x86_64", arm64: os === "linux" ? "aarch64" : "arm64" }[arch];
  if (machine && os === "linux") return `manylinux_2_${neededGlibc(program)}_${machine}`;
  if (machine && os === "darwin") return `macosx_${neededMacOs(program)}_0_${machine}`;
  throw new Error(`There is no wheel for ${os} on ${arch}.`);
}

const textEntry = (name: string, lines: readonly string[]): Entry => ({
  name,
  bytes: Buffer.from(`${lines.join("\n")}\n`),
});

/** Makes the generated SDK install the plugin itself, so that Pulumi does not try to download it. */
function withOwnPlugin({ name, bytes }: Entry): Entry {
  if (name.endsWith("/pulumi-plugin.json")) {
    return textEntry(name, [JSON.stringify({ ...JSON.parse(String(bytes)), resource: false }, null, 2)]);
  }
  if (!name.endsWith("/_utilities.py")) return { name, bytes };
  const generated = /^def get_plugin_download_url\(\):\s+return None$/m;
  if (!generated.test(String(bytes))) throw new Error(`Pulumi's ${name} has no get_plugin_download_url to replace.`);
  const ours = "from ._plugin import download_url as get_plugin_download_url";
  return { name, bytes: Buffer.from(String(bytes).replace(generated, ours)) };
}

async function ownFiles(): Promise<Entry[]> {
  const folder = join(root, "python", PACKAGE);
  const paths = (await filesIn(folder)).filter((path) => path.endsWith(".py"));
  const read = async (path: string): Promise<Entry> => ({
    name: `${PACKAGE}/${path}`,
    bytes: await readFile(join(folder, path)),
  });
  return Promise.all(paths.map(read));
}

function metadata(sdk: readonly Entry[]): string[] {
  const { project } = parse(String(sdk.find(({ name }) => name === "pyproject.toml")?.bytes));
  const { description, dependencies } = project as { description: string; dependencies: string[] };
  const needed = [...dependencies.filter((each) => !/^pulumi[^\w-]/.test(each)), NEEDS.pulumi, "pyyaml>=6.0"];
  return [
    "Metadata-Version: 2.4",
    `Name: ${PACKAGE}`,
    `Version: ${VERSION}`,
    `Summary: ${description}`,
    `Requires-Python: ${NEEDS.python}`,
    ...needed.map((each) => `Requires-Dist: ${each}`),
    "License-File: LICENSES.txt",
  ];
}

export async function writeWheel({ folder, program, programAs, licences }: Release): Promise<void> {
  const sdk = await generateSdk(program, "python");
  const [stem, info] = [`${PACKAGE}-${VERSION}`, `${PACKAGE}-${VERSION}.dist-info`];
  const script = programAs(`${stem}.data/scripts/${executableName("mlsched")}`);
  const tag = `py3-none-${platformTag(script.bytes, OS, ARCH)}`;
  const entries = [
    ...sdk.filter(({ name }) => name.startsWith(`${PACKAGE}/`)).map(withOwnPlugin),
    ...(await ownFiles()),
    script,
    { ...licences, name: `${info}/licenses/${licences.name}` },
    textEntry(`${info}/METADATA`, metadata(sdk)),
    textEntry(`${info}/WHEEL`, ["Wheel-Version: 1.0", "Generator: mlsched", "Root-Is-Purelib: false", `Tag: ${tag}`]),
  ];
  const rows = entries.map(
    ({ name, bytes }) => `${name},sha256=${createHash("sha256").update(bytes).digest("base64url")},${bytes.length}`,
  );
  const record = textEntry(`${info}/RECORD`, [...rows, `${info}/RECORD,,`]);
  await writeZip(join(folder, `${stem}-${tag}.whl`), [...entries, record]);
}
