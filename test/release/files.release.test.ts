import { cp, mkdir, readdir, readFile, stat, symlink, writeFile } from "node:fs/promises";
import { delimiter, dirname, join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { VERSION } from "../../provider/standalone/version.js";
import { COMPILER_FLAGS } from "../../tools/go-tool.js";
import { root } from "../../tools/paths.js";
import { ensurePulumi } from "../../tools/pulumi/engine.js";
import { languagesModule } from "../../tools/pulumi/languages.js";
import { node24Bin, opentofuBin } from "../../tools/suite-tools.js";
import { projectFile } from "../support/docs.js";
import { scratchFolder } from "../support/package.js";
import { pathWithHost } from "../support/pulumi/plugin.js";
import { pathWithoutNode, releaseFolder, standalone } from "../support/release.js";

test("the smoke test of the workflow passes", async () => {
  const tools = [dirname((await ensurePulumi()).command), await opentofuBin(), pathWithoutNode].join(delimiter);
  const { stdout } = await execa(process.execPath, ["--import", "tsx", "tools/release/smoke.ts", releaseFolder], {
    cwd: root,
    env: { PATH: await pathWithHost("yaml", await scratchFolder(), tools) },
  });
  expect(stdout).toContain("Passed: terraform");
});

test("SHA256SUMS covers every other file", async () => {
  const { stdout } = await execa("sha256sum", ["--check", "--strict", "SHA256SUMS"], { cwd: releaseFolder });
  const others = (await readdir(releaseFolder)).filter((name) => name !== "SHA256SUMS");
  expect(stdout.split("\n")).toEqual(others.sort().map((name) => `${name}: OK`));
});

test("the program comes with the licences of Node.js and of each bundle's packages, once each", async () => {
  const text = await readFile(join(dirname(standalone), "LICENSES.txt"), "utf8");
  expect(text).toContain(`Node.js ${process.version}\n\nNode.js is licensed`);
  for (const name of ["commander", "@grpc/grpc-js", "@peculiar/x509", "@kubernetes/client-node", "zod"]) {
    expect(text.match(new RegExp(`^${name} \\d`, "gm")), name).toHaveLength(1);
  }
});

test("the npm package has its command, and nothing of the release", async () => {
  const { stdout } = await execa("tar", ["-tzf", join(releaseFolder, `mlsched-${VERSION}.tgz`)]);
  expect(stdout.split("\n")).toContain("package/dist/provider/cli/main.js");
  expect(stdout).not.toContain("package/release/");
});

test("the Go example compiles against the Go SDK", async () => {
  const cwd = await scratchFolder();
  // The module of the tools already lists Pulumi's SDK, at the version that Go has compiled.
  for (const name of ["go.mod", "go.sum"]) await cp(join(languagesModule, name), join(cwd, name));
  await writeFile(
    join(cwd, "example.go"),
    projectFile("examples/go/main.go").replace("package main", "package example"),
  );
  const run = execa({ cwd, env: { CGO_ENABLED: "0", GOGC: "400" } });
  await run`tar -xzf ${join(releaseFolder, `mlsched-${VERSION}-go-sdk.tar.gz`)}`;
  await run`go mod edit -require mlsched.local/sdk@v${VERSION} -replace mlsched.local/sdk=./sdks/go`;
  await run`go build ${COMPILER_FLAGS} -o example.a .`;
  expect((await stat(join(cwd, "example.a"))).size).toBeGreaterThan(0);
});

test("a release refuses conda's Node.js, which needs its shared libraries", async () => {
  const args = ["--import", "tsx", "tools/release/main.ts", await scratchFolder()];
  const { exitCode, stderr } = await execa(join(await node24Bin(), "node"), args, { cwd: root, reject: false });
  expect(exitCode).toBe(1);
  expect(stderr).toMatch(/needs shared libraries .*node_shared.* Build the release with a Node.js from nodejs.org/);
});

test("the workflow signs the checksums, and only with a licence and a key", async () => {
  const [cwd, owner, runner] = [await scratchFolder(), await scratchFolder(), await scratchFolder()];
  onTestFinished(async () => {
    for (const home of [owner, runner]) await execa("gpgconf", ["--homedir", home, "--kill", "gpg-agent"]);
  });
  await writeFile(join(owner, "gpg-agent.conf"), "s2k-count 65536\n");
  const gpg = (...args: string[]) =>
    execa("gpg", ["--homedir", owner, "--batch", "--pinentry-mode=loopback", "--passphrase=a b", ...args], { cwd });
  await gpg("--quick-generate-key", "Test key", "rsa2048", "sign");
  const key = (await gpg("--armor", "--export-secret-keys")).stdout;
  const sums = (await readdir(releaseFolder)).filter((name) => name.endsWith("SHA256SUMS"));
  await mkdir(join(cwd, "release"));
  for (const name of sums) await symlink(join(releaseFolder, name), join(cwd, "release", name));

  const { run } = parse(projectFile(".github/workflows/release.yml")).jobs.publish.steps.find(
    ({ id }) => id === "sign",
  );
  async function outputWith(GPG_PRIVATE_KEY: string) {
    await writeFile(join(cwd, "output"), "");
    const env = { GPG_PRIVATE_KEY, GPG_PASSPHRASE: "a b", GNUPGHOME: runner, GITHUB_OUTPUT: "output" };
    await execa("bash", ["-ec", run], { cwd, env });
    return readFile(join(cwd, "output"), "utf8");
  }
  expect(await outputWith(key)).toBe("");
  await writeFile(join(cwd, "LICENSE"), "");
  expect(await outputWith("")).toBe("");
  expect(await outputWith(key)).toBe("signed=true\n");
  expect(sums).toContain("SHA256SUMS");
  for (const name of sums) await gpg("--verify", `release/${name}.sig`, `release/${name}`);
});
