import { mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { zipName } from "../../../provider/frontends/terraform/mirror/zip.js";
import { VERSION } from "../../../provider/standalone/version.js";
import { writeChecksums } from "../../../tools/release/checksums.js";
import { ARCH, OS } from "../../../tools/release/platform.js";
import { mlsched } from "../../support/cli.js";
import { scratchFolder } from "../../support/package.js";
import { IN_MODULE, writeOtherZip } from "./release-files.js";

const HERE = `${OS}_${ARCH}`;
const LOCK = ".terraform.lock.hcl";
const entry = (source: string, version: string) =>
  `provider "${source}" {\n  version = "${version}"\n  hashes = [\n    "h1:theirs//=",\n  ]\n}\n`;
const ours = (version: string) => entry("terraform.local/mlsched/mlsched", version);
const OTHERS = `# A comment\n\n${entry("registry.terraform.io/hashicorp/aws", "6.0.0")}\n`;
const hashesIn = (lock: string) => lock.match(/h1:[^"]{44}(?=")/g) ?? [];

/** A module, with a release for this platform and Windows in its folder `release`. */
async function project(lock?: string) {
  const cwd = await scratchFolder();
  const release = join(cwd, "release");
  await mkdir(release);
  for (const platform of [HERE, "windows_amd64"]) await writeOtherZip(release, platform);
  await writeChecksums(release);
  if (lock) await writeFile(join(cwd, LOCK), lock);
  return {
    cwd,
    release,
    install: (...args: string[]) => mlsched(["terraform", "install", ...args], { cwd, env: { HOME: cwd } }),
    read: (path = LOCK) => readFile(join(cwd, path), "utf8"),
  };
}

test.for(["\n", "\r\n"])("install adds its hashes to a lock with the line end %j, and no other byte", async (end) => {
  const before = (OTHERS + ours(VERSION) + entry("example.com/mlsched/mlsched", VERSION)).replaceAll("\n", end);
  const { install, read } = await project(before);
  await install("--from", "release");
  const after = await read();
  const added = hashesIn(after).map((hash) => `${end}    "${hash}",`);
  expect(added).toHaveLength(2);
  expect(after).toBe(before.replace(/terraform\.local.*?\[/s, `$&${added.join("")}`));
  expect((await install("--from", "release")).stderr).not.toContain("Updated");
  expect(await read()).toBe(after);
});

test("only --from moves the lock to this version, and it drops the old version's hashes", async () => {
  const { install, read } = await project(OTHERS + ours("0.1.0"));
  await install();
  expect(await read()).toBe(OTHERS + ours("0.1.0"));
  await install("--from", "release");
  const [others, own] = (await read()).split(/(?=provider "terraform.local)/);
  expect(others).toBe(OTHERS);
  expect([own!.match(/h1:/g)!.length, own]).toEqual([2, expect.stringContaining(`version     = "${VERSION}"`)]);
});

test("a shared install makes a lock only with --from, and only in a module", async () => {
  const { cwd, install, read } = await project();
  await install("--plugin-dir", "mirror", "--from", "release");
  await writeFile(join(cwd, "main.tf"), "");
  await install("--user");
  expect(await readdir(cwd)).not.toContain(LOCK);
  await install("--user", "--from", "release");
  expect(hashesIn(await read())).toHaveLength(2);
});

test("the npm package keeps a release's zip, but never locks one that has been changed since", async () => {
  const { cwd, release, install, read } = await project();
  await install("--from", "release");
  const [zip, lock] = [join(IN_MODULE, zipName(HERE)), await read()];
  await install();
  expect([await read(zip), await read()]).toEqual([await readFile(join(release, zipName(HERE)), "utf8"), lock]);

  await writeOtherZip(join(cwd, IN_MODULE), HERE, "changed");
  await install();
  expect(await read(zip)).toContain(".cjs");
  const fresh = await project();
  await fresh.install();
  expect(hashesIn(await read()).sort()).toEqual(hashesIn(lock + (await fresh.read())).sort());
});

test("a release without this machine's zip is installed beside our own provider", async () => {
  const { cwd, release, install, read } = await project();
  await rm(join(release, zipName(HERE)));
  await install("--from", "release");
  expect(await readdir(join(cwd, IN_MODULE))).toEqual([zipName(HERE), zipName("windows_amd64")]);
  expect(hashesIn(await read())).toHaveLength(2);
});

test("on Windows, the npm package installs a release's zip in APPDATA, and refuses to install its script", async () => {
  const { cwd } = await project();
  const real = Object.getOwnPropertyDescriptors(process);
  Object.defineProperties(process, { platform: { value: "win32" }, arch: { value: "x64" } });
  onTestFinished(() => void Object.defineProperties(process, { platform: real.platform, arch: real.arch }));
  const env = { HOME: join(cwd, "git-bash"), APPDATA: join(cwd, "Roaming") };
  const install = (...args: string[]) => mlsched(["terraform", "install", "--user", ...args], { cwd, env });
  expect((await install()).stderr).toContain("unsupported-platform");
  await install("--from", "release");
  expect(await readdir(join(cwd, "Roaming", IN_MODULE))).toContain(zipName("windows_amd64"));
});

test("checksums count as other tools and browsers save them", async () => {
  const { release, install, read } = await project();
  const saved = (await read("release/SHA256SUMS")).replace(/^(\w+) {2}(.*)$/gm, (_, sum, name) => {
    return `${sum.toUpperCase()} *./${name}\r`;
  });
  await rm(join(release, "SHA256SUMS"));
  await writeFile(join(release, "SHA256SUMS.txt"), `\uFEFF${saved}`);
  expect(await install("--from", "release")).toMatchObject({ exitCode: 0 });
});

test.for<[string, (release: string) => Promise<unknown>]>([
  ["does not match its checksum", (release) => writeOtherZip(release, "windows_amd64", "changed")],
  ["darwin_arm64.zip has no checksum", (release) => writeOtherZip(release, "darwin_arm64")],
  ["has no checksum", (release) => rm(join(release, "SHA256SUMS"))],
  ["is damaged", (release) => writeFile(join(release, zipName(HERE)), "<html>").then(() => writeChecksums(release))],
  ["has no file like", (release) => rm(release, { recursive: true }).then(() => mkdir(release))],
  ["Cannot read the release's files", (release) => rm(release, { recursive: true })],
])("a release is refused with %j, and nothing is written", async ([problem, spoil]) => {
  const { cwd, release, install, read } = await project(ours(VERSION));
  await spoil(release);
  const { exitCode, stdout, stderr } = await install("--from", "release");
  expect([exitCode, stdout]).toEqual([1, ""]);
  expect(stderr).toContain("bad-release");
  expect(stderr.replace(/\s+/g, " ")).toContain(problem);
  expect([await read(), (await readdir(cwd)).includes("terraform.d")]).toEqual([ours(VERSION), false]);
});

test("a folder that cannot be written is named", async () => {
  const { install } = await project(ours(VERSION));
  expect((await install("--plugin-dir", LOCK)).stderr).toMatch(/(?=.*\.terraform\.lock\.hcl).*cannot-write/s);
});
