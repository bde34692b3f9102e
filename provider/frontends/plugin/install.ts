import {
  access,
  chmod,
  constants,
  copyFile,
  mkdir,
  mkdtemp,
  open,
  readdir,
  rename,
  rm,
  writeFile,
} from "node:fs/promises";
import { dirname, join } from "node:path";
import { executableName } from "../../standalone/platform.js";
import { isStandalone, shippedFile } from "../../standalone/shipped.js";
import { VERSION } from "../../standalone/version.js";
import { PACKAGE } from "./names.js";

const PROGRAM = `pulumi-resource-${PACKAGE}`;
const NEEDS_NODE = "The mlsched plugin needs Node.js 20.19+ or 22.12+";
const NO_NODE = `${NEEDS_NODE}, and there is no node on PATH. Install it, so that "node --version" works.`;

/** What starts the plugin. `start.cjs` is in old JavaScript, so that any Node.js can print its message. */
const LAUNCHERS: Readonly<Record<string, string>> = {
  [PROGRAM]: `#!/bin/sh
command -v node >/dev/null || { echo '${NO_NODE}' >&2; exit 1; }
exec node "\${0%/*}/start.cjs" "$@"
`,
  [`${PROGRAM}.cmd`]: `@where /q node || (echo ${NO_NODE} 1>&2 & exit /b 1)\r
@node "%~dp0start.cjs" %*\r
`,
  "start.cjs": `var version = process.versions.node.split(".").map(Number);
if (version[0] > 22 || version[1] >= { 20: 19, 22: 12 }[version[0]]) {
  require("./plugin.cjs");
} else {
  console.error('${NEEDS_NODE}, but "node --version" prints ' + process.version + ". Install a newer one.");
  process.exitCode = 1;
}
`,
};

async function writeScripts(folder: string): Promise<void> {
  for (const name of ["plugin.cjs", "LICENSES.txt"]) await writeFile(join(folder, name), shippedFile(`plugin/${name}`));
  for (const [name, text] of Object.entries(LAUNCHERS)) await writeFile(join(folder, name), text, { mode: 0o755 });
}

/** The standalone program is the plugin when it has this name. */
const EXECUTABLE = executableName(PROGRAM);

/** A copy and not a link, so that the plugin stays when the program is upgraded or removed. */
async function writeProgram(folder: string): Promise<void> {
  await copyFile(process.execPath, join(folder, EXECUTABLE));
  await chmod(join(folder, EXECUTABLE), 0o755);
  await writeFile(join(folder, "LICENSES.txt"), shippedFile("LICENSES.txt"));
}

/**
 * Copies the plugin to where Pulumi looks for this version, and returns that folder. Other versions stay. Python's SDK
 * asks for this in every run, so it is safe while Pulumi or another install is running.
 */
export async function installPlugin(pulumiHome: string): Promise<string> {
  const folder = join(pulumiHome, "plugins", `resource-${PACKAGE}-v${VERSION}`);
  const isInstalled = async (): Promise<boolean> => isStandalone && (await isThisProgram(join(folder, EXECUTABLE)));
  if (!(await isInstalled())) {
    await mkdir(dirname(folder), { recursive: true });
    // Renamed at the end, so that an interrupted install never looks finished.
    const partial = await mkdtemp(join(pulumiHome, "mlsched-install-"));
    try {
      const files = join(partial, "plugin");
      await mkdir(files);
      await (isStandalone ? writeProgram(files) : writeScripts(files));
      await rename(files, folder).catch(() => replaceFiles(files, folder));
    } catch (error) {
      // Windows cannot replace a running program, which another install may just have put there.
      if (!(await isInstalled())) throw error;
    } finally {
      await rm(partial, { recursive: true, force: true });
    }
  }
  // Pulumi leaves this file when its own download of the plugin fails, and then ignores the folder.
  await rm(`${folder}.partial`, { force: true });
  return folder;
}

/** File by file, with those that Pulumi starts last, so that the folder always has a plugin that works. */
async function replaceFiles(from: string, folder: string): Promise<void> {
  const isStarted = (name: string): number => Number(name.startsWith(PROGRAM));
  const names = (await readdir(from)).sort((a, b) => isStarted(a) - isStarted(b));
  for (const name of names) await rename(join(from, name), join(folder, name));
  const others = (await readdir(folder)).filter((name) => !names.includes(name));
  for (const name of others) await rm(join(folder, name), { recursive: true, force: true });
}

async function isThisProgram(path: string): Promise<boolean> {
  const runnable = await access(path, constants.X_OK).then(
    () => true,
    () => false,
  );
  if (!runnable) return false;
  const [ours, theirs] = [await open(process.execPath), await open(path)];
  // In parts, because the program is over 100 MB.
  const [a, b] = [Buffer.alloc(1 << 21), Buffer.alloc(1 << 21)];
  try {
    for (;;) {
      const [first, second] = await Promise.all([ours.read(a), theirs.read(b)]);
      if (first.bytesRead !== second.bytesRead || !a.equals(b)) return false;
      if (first.bytesRead === 0) return true;
    }
  } finally {
    await Promise.all([ours.close(), theirs.close()]);
  }
}
