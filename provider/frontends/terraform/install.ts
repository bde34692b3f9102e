import { readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { Failure } from "../../core/diagnostic.js";
import { executableName, goPlatform } from "../../standalone/platform.js";
import { isStandalone, shippedFile } from "../../standalone/shipped.js";
import { VERSION } from "../../standalone/version.js";
import { isModuleFile } from "../project-files.js";
import { ifMissing, Mirror } from "./mirror/folder.js";
import { LOCK_FILE, lockedVersion, refuses, withHashes } from "./mirror/lock-file.js";
import { releasedPackages } from "./mirror/release-files.js";
import { hashOf, type Package, PROGRAM_NAME, unzip, zipOf } from "./mirror/zip.js";
import { dataFolderOf, PROVIDER_NAME, PROVIDER_SOURCE } from "./names.js";

/** The extension tells Node what kind of module it is, whatever package.json is in a parent folder. */
const SCRIPT_NAME = `${PROGRAM_NAME}.cjs`;

export const REQUIRED_PROVIDERS = `terraform {
  required_providers {
    ${PROVIDER_NAME} = {
      source  = "${PROVIDER_SOURCE}"
      version = "${VERSION}"
    }
  }
}
`;

export interface InstallOptions {
  /** The root module's folder. */
  readonly module: string;
  /** A folder of plugins that many modules share. The default is the module's own `terraform.d/plugins`. */
  readonly shared?: string;
  /** A folder of release files. Without it, only this machine's platform is installed. */
  readonly from?: string;
  readonly env: NodeJS.ProcessEnv;
}

export interface Installed {
  readonly folder: string;
  readonly platforms: readonly string[];
  /** Whether the module's lock file has changed. */
  readonly locked: boolean;
  /** The block that the module and each of its child modules need. */
  readonly requiredProviders: string;
}

async function ownFiles(): Promise<Record<string, Buffer>> {
  if (isStandalone) {
    return {
      [executableName(PROGRAM_NAME)]: await readFile(process.execPath),
      "LICENSES.txt": shippedFile("LICENSES.txt"),
    };
  }
  if (process.platform === "win32") {
    const problem = "Terraform on Windows starts only .exe files, and the npm package's provider is a Node.js script.";
    const fix = "Run this command with the standalone program, or give --from a release's zip for Windows.";
    throw new Failure("unsupported-platform", problem, fix);
  }
  return {
    [SCRIPT_NAME]: shippedFile("terraform/provider.cjs"),
    "LICENSES.txt": shippedFile("terraform/LICENSES.txt"),
  };
}

/** The package for this machine. It may be the one that the mirror already has. */
async function ownPackage(platform: string, mirror: Mirror, lock: string): Promise<Package> {
  const zip = await mirror.read(platform);
  const there = zip && unzip(zip);
  const existing = zip && there && { platform, zip, hash: hashOf(there) };
  // The script does not replace the program, because others who use this mirror may have no Node.js.
  if (existing && !isStandalone && !(SCRIPT_NAME in there) && !refuses(lock, existing.hash)) return existing;
  const files = await ownFiles();
  const hash = hashOf(files);
  if (existing?.hash === hash) return existing;
  const entries = Object.entries(files).map(([name, bytes]) => ({
    name,
    bytes,
    executable: name.startsWith(PROGRAM_NAME),
  }));
  return { platform, hash, zip: await zipOf(entries) };
}

/** `init` would keep using another package of this version that it has unpacked, or would mix the files of the two. */
async function removeOtherCopies({ platform, hash }: Package, { module, env }: InstallOptions): Promise<void> {
  const caches = [join(dataFolderOf(env), "providers"), env.TF_PLUGIN_CACHE_DIR || []].flat();
  for (const cache of caches) {
    const folder = resolve(module, cache, PROVIDER_SOURCE, VERSION, platform);
    const names = (await readdir(folder).catch(ifMissing)) ?? [];
    const files = await Promise.all(names.map(async (name) => [name, await readFile(join(folder, name))]));
    if (hashOf(Object.fromEntries(files)) !== hash) await rm(folder, { recursive: true, force: true });
  }
}

/** Only `--from` changes the locked version, because `init -upgrade` would record this platform alone. */
async function mayLock(lock: string, { module, shared, from }: InstallOptions): Promise<boolean> {
  const version = lockedVersion(lock);
  if (version !== undefined) return version === VERSION || from !== undefined;
  if (shared === undefined) return true;
  const names = (await readdir(module).catch(ifMissing)) ?? [];
  return from !== undefined && names.some(isModuleFile);
}

async function install(options: InstallOptions): Promise<Installed> {
  const { module, shared, from } = options;
  const mirror = new Mirror(shared ?? join(module, "terraform.d/plugins"));
  const lockFile = join(module, LOCK_FILE);
  const lock = (await readFile(lockFile, "utf8").catch(ifMissing)) ?? "";

  const { os, arch } = goPlatform();
  const platform = `${os}_${arch}`;
  const released = from === undefined ? [] : await releasedPackages(from);
  const own = released.find((each) => each.platform === platform) ?? (await ownPackage(platform, mirror, lock));
  const packages = [...new Set([...released, own])];
  await mirror.add(packages);
  if (shared !== undefined) await mirror.list(packages);

  const hashes = packages.map(({ hash }) => hash);
  const newLock = (await mayLock(lock, options)) ? withHashes(lock, hashes) : lock;
  if (newLock !== lock) await writeFile(lockFile, newLock);
  await removeOtherCopies(own, options);
  const platforms = packages.map((each) => each.platform);
  return { folder: mirror.folder, platforms, locked: newLock !== lock, requiredProviders: REQUIRED_PROVIDERS };
}

/** Puts the provider where `init` finds it, and adds its hashes to the module's lock file. */
export function installProvider(options: InstallOptions): Promise<Installed> {
  return install(options).catch((error: NodeJS.ErrnoException) => {
    if (error.syscall === undefined) throw error;
    const fix = "Check that you can write there, and that no Terraform command is running.";
    throw new Failure("cannot-write", `Cannot install the provider: ${error.message}.`, fix);
  });
}
