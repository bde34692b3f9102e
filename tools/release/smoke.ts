// `tsx tools/release/smoke.ts FOLDER` uses a release's files for this system as a user would, with no `node` on PATH.
// It needs `pulumi`, `tofu` and `python3` (`python` on Windows) on PATH, and no network.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { copyFile, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { basename, delimiter, join, resolve } from "node:path";
import { execa } from "execa";
import { unzipSync } from "fflate";
import { extract } from "tar";
import { VERSION } from "../../provider/standalone/version.js";
import { root } from "../paths.js";
import { isolatedEnvironment } from "../pulumi/environment.js";
import { ARCH, executableName, OS } from "./platform.js";

const release = resolve(process.argv[2] ?? "release");
const work = await mkdtemp(join(tmpdir(), "mlsched smoke "));
const program = join(work, executableName("mlsched"));
const path = (process.env.PATH ?? "")
  .split(delimiter)
  .filter((folder) => !existsSync(join(folder, executableName("node"))))
  .join(delimiter);
const env: NodeJS.ProcessEnv = {
  ...(await isolatedEnvironment({ command: "pulumi", path }, work)),
  CHECKPOINT_DISABLE: "1",
  // Node.js itself would not start with this.
  NODE_OPTIONS: "--no-such-flag",
};

async function run(cwd: string, command: string, ...args: string[]): Promise<string> {
  return (await execa(command, args, { cwd, env, extendEnv: false, stdin: "ignore" })).stdout;
}

async function project(example: string): Promise<string> {
  const folder = await mkdtemp(join(work, "project-"));
  await copyFile(join(root, "examples", example), join(folder, basename(example)));
  return folder;
}

/** How many configs the sandbox holds. */
async function configs(): Promise<number> {
  return JSON.parse(await run(work, program, "import", "--workspace", "fraud", "--format", "json")).resources.length;
}

async function checksums(): Promise<void> {
  for (const line of (await readFile(join(release, "SHA256SUMS"), "utf8")).trimEnd().split("\n")) {
    const [sum, name = ""] = line.split("  ");
    const hash = createHash("sha256").update(await readFile(join(release, name)));
    assert.equal(hash.digest("hex"), sum, name);
  }
}

async function unpack(): Promise<void> {
  const archive = join(release, `mlsched-${VERSION}-${OS}-${ARCH}`);
  if (OS === "windows") await writeFile(program, unzipSync(await readFile(`${archive}.zip`))["mlsched.exe"] ?? "");
  else await extract({ file: `${archive}.tar.gz`, cwd: work });
  assert.equal(await run(work, program, "--version"), VERSION);
  assert.match(await run(work, program, "controller", "manifest", "--namespace", "ml"), /endpoint controller/);
}

/** pip accepts the wheel's tag on this system. Its dependencies would need the network. */
async function wheel(): Promise<void> {
  await run(work, OS === "windows" ? "python" : "python3", "-m", "venv", "venv");
  const script = (name: string): string =>
    join(work, "venv", OS === "windows" ? "Scripts" : "bin", executableName(name));
  await run(work, script("pip"), "install", "--no-index", "--no-deps", "--find-links", release, "pulumi_mlsched");
  assert.equal(await run(work, script("mlsched"), "--version"), VERSION);
}

/** Pulumi downloads the plugin by the name that it expects. */
async function pulumi(): Promise<void> {
  const server = createServer(({ url = "" }, response) => {
    const file = join(release, basename(url));
    if (existsSync(file)) response.end(readFileSync(file));
    else response.writeHead(404).end();
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const cwd = await project("yaml/Pulumi.yaml");
  await run(cwd, "pulumi", "plugin", "install", "resource", "mlsched", VERSION, "--server", url);
  await run(cwd, "pulumi", "stack", "init", "smoke");
  assert.match(await run(cwd, program, "review"), /scorer-gpu/);
  await run(cwd, "pulumi", "up", "--yes", "--skip-preview");
  assert.equal(await configs(), 3);
  await run(cwd, program, "drift");
  await run(cwd, "pulumi", "destroy", "--yes", "--skip-preview");
  assert.equal(await configs(), 0);
}

async function terraform(): Promise<void> {
  const cwd = await project("terraform/main.tf");
  await run(cwd, program, "terraform", "install");
  await run(cwd, "tofu", "init");
  await run(cwd, "tofu", "apply", "-auto-approve");
  assert.equal(await configs(), 3);
  await run(cwd, "tofu", "destroy", "-auto-approve");
  assert.equal(await configs(), 0);
}

async function onSandbox(...steps: (() => Promise<void>)[]): Promise<void> {
  const sandbox = execa(program, ["sandbox"], { cwd: work, env, extendEnv: false, reject: false });
  try {
    const [lines] = await Promise.race([
      once(sandbox.stdout, "data"),
      sandbox.then(({ stderr }) => assert.fail(stderr)),
    ]);
    for (const [, name = "", value] of String(lines).matchAll(/^export (\w+)='?(.*?)'?$/gm)) env[name] = value;
    for (const each of steps) await step(each);
  } finally {
    sandbox.kill();
    await sandbox;
  }
}

async function step(check: () => Promise<void>): Promise<void> {
  await check();
  console.log(`Passed: ${check.name}`);
}

try {
  await step(checksums);
  await step(unpack);
  await step(wheel);
  await onSandbox(pulumi, terraform);
} finally {
  await rm(work, { recursive: true, force: true, maxRetries: 5 });
}
