// The standalone program: a copy of Node.js with our bundles inside. See "Single executable applications" in Node's manual.

import { existsSync } from "node:fs";
import { copyFile, cp, mkdir, mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { BUNDLES, compiledCodeOf, type Role } from "../../provider/standalone/roles.js";
import { bundleScript, LICENCE_SEPARATOR } from "../bundles.js";
import { root } from "../paths.js";
import { filesIn } from "./files.js";
import { checkNode, nodeLicence, nodeWithoutOptions } from "./node.js";
import { executableName } from "./platform.js";

/** What each role is started with while its compiled code is recorded. The plugins load their code, and then refuse. */
const FIRST_RUN: Readonly<Record<Role, readonly string[]>> = { cli: ["--help"], plugin: [], terraform: [] };

/** Writes `mlsched` and its `LICENSES.txt` into the folder, and returns the program's path. It needs a built `dist/`. */
export async function buildProgram(folder: string): Promise<string> {
  checkNode();
  const work = await mkdtemp(join(tmpdir(), "mlsched-program-"));
  try {
    const assets = await gatherAssets(work);
    await bundleScript("provider/standalone/main.ts", join(work, "main.cjs"));
    // Relative paths keep the name of this temporary folder out of the program.
    const config = { main: "main.cjs", output: "blob", disableExperimentalSEAWarning: true, assets };
    await writeFile(join(work, "sea.json"), JSON.stringify(config));
    await node(["--experimental-sea-config", "sea.json"], work);

    await mkdir(folder, { recursive: true });
    await copyFile(join(work, "assets/LICENSES.txt"), join(folder, "LICENSES.txt"));
    const program = join(folder, executableName("mlsched"));
    await inject(program, join(work, "blob"));
    return program;
  } finally {
    await rm(work, { recursive: true, force: true });
  }
}

/** With only the variable that Windows needs, so that no setting of this machine changes V8's flags or what a bundle does. */
const node = (args: readonly string[], cwd: string): Promise<unknown> =>
  execa(process.execPath, args, {
    cwd,
    extendEnv: false,
    env: { SystemRoot: process.env.SystemRoot },
    stdin: "ignore",
  });

/** Fills `work/assets`, and returns each file's path by its name in the program. */
async function gatherAssets(work: string): Promise<Record<string, string>> {
  const [dist, assets] = [join(root, "dist"), join(work, "assets")];
  for (const name of await readdir(dist)) {
    // These two are in the bundles.
    if (name !== "provider" && name !== "sdk") await cp(join(dist, name), join(assets, name), { recursive: true });
  }
  // Every command reads this whole text, so a shorter one starts sooner.
  await bundleScript("provider/cli/main.ts", join(assets, BUNDLES.cli), { minifyIdentifiers: true });
  await bundleScript("tools/release/compile.ts", join(work, "compile.cjs"));
  await Promise.all((Object.keys(BUNDLES) as Role[]).map((role) => compile(role, assets)));

  const names = await filesIn(assets);
  const lists = names.filter((name) => name.endsWith("LICENSES.txt"));
  const texts = await Promise.all(lists.map((name) => readFile(join(assets, name), "utf8")));
  const packages = [...new Set(texts.flatMap((text) => text.split(LICENCE_SEPARATOR)))].sort();
  const ours = existsSync(join(root, "LICENSE")) ? [await readFile(join(root, "LICENSE"), "utf8")] : [];
  await writeFile(join(assets, "LICENSES.txt"), [...ours, nodeLicence(), ...packages].join(LICENCE_SEPARATOR));
  return Object.fromEntries(names.map((name) => [name, `assets/${name}`]));
}

async function compile(role: Role, assets: string): Promise<void> {
  const path = join(assets, BUNDLES[role]);
  // One other character would make every start decode the whole text. esbuild leaves them in patterns and comments.
  const ascii = (await readFile(path, "utf8")).replace(
    /[\u0080-\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  await writeFile(path, `(function (require, __dirname) {${ascii.replace(/^#!/, "//")}\n})`);
  // With a fixed seed, each build gives the same bytes.
  const script = ["--random-seed=1", "../compile.cjs"];
  await node([...script, role, BUNDLES[role], compiledCodeOf(role), ...FIRST_RUN[role]], assets);
}

async function inject(program: string, blob: string): Promise<void> {
  await writeFile(program, await readFile(process.execPath), { mode: 0o755 });
  // Node's own signature would not match the changed file.
  if (process.platform === "darwin") await execa("codesign", ["--remove-signature", program]);
  if (process.platform === "win32") await execa("signtool", ["remove", "/s", program]);
  await writeFile(program, nodeWithoutOptions(program));
  const postject = join(dirname(createRequire(import.meta.url).resolve("postject")), "cli.js");
  const fuse = ["--sentinel-fuse", "NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2"];
  await node([postject, program, "NODE_SEA_BLOB", blob, ...fuse, "--macho-segment-name", "NODE_SEA"], dirname(blob));
  // A Mac with Apple's processor runs only signed programs. This signature needs no key.
  if (process.platform === "darwin") await execa("codesign", ["--sign", "-", program]);
}
