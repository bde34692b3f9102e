import { mkdir, mkdtemp, readdir, realpath, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { execa } from "execa";
import type { TestProject } from "vitest/node";
import { VERSION } from "../../provider/standalone/version.js";
import { root } from "../../tools/paths.js";
import { ARCH, OS } from "../../tools/release/platform.js";

declare module "vitest" {
  interface ProvidedContext {
    release: { folder: string; program: string; path: string };
  }
}

/** Links every program of the system into one folder, but for Node's and Pulumi's. */
async function linkSystemPrograms(folder: string) {
  const names = (await readdir("/usr/bin")).filter((name) => !/^(node|nodejs|npm|npx|corepack|pulumi.*)$/.test(name));
  await Promise.all(names.map((name) => symlink(join("/usr/bin", name), join(folder, name))));
}

/** Builds one release for all the files of the suite. MLSCHED_TEST_RELEASE names a folder that already has one. */
export async function setup(project: TestProject) {
  const work = await realpath(await mkdtemp(join(tmpdir(), "mlsched-release-")));
  const built = process.env.MLSCHED_TEST_RELEASE;
  const [folder, bin, path] = [built ? resolve(built) : join(work, "release"), join(work, "bin"), join(work, "system")];
  if (!built) await execa("tsx", ["tools/release/main.ts", folder], { cwd: root, preferLocal: true });
  await Promise.all([mkdir(bin), mkdir(path)]);
  await execa("tar", ["-xzf", join(folder, `mlsched-${VERSION}-${OS}-${ARCH}.tar.gz`), "-C", bin]);
  await linkSystemPrograms(path);
  project.provide("release", { folder, program: join(bin, "mlsched"), path });
  return () => rm(work, { recursive: true, force: true });
}
