import { createHash } from "node:crypto";
import { once } from "node:events";
import { cp, readdir, readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { delimiter, dirname, join } from "node:path";
import { execa } from "execa";
import { unzipSync } from "fflate";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { VERSION } from "../../provider/standalone/version.js";
import { root } from "../../tools/paths.js";
import { ensurePulumi } from "../../tools/pulumi/engine.js";
import { pythonHostBin } from "../../tools/pulumi/languages.js";
import { mypyPython, uvPython } from "../../tools/suite-tools.js";
import { fencedBlocks, projectFile } from "../support/docs.js";
import { scratchFolder } from "../support/package.js";
import { createStack } from "../support/pulumi.js";
import { pathWithoutNode, releaseFolder } from "../support/release.js";
import { testSandbox } from "../support/sandbox.js";

const [install, pluginInstall, runTests] = fencedBlocks("docs/python.md", "sh") as [string, string, string];
let wheel: string;
let project: string;

/** The Python example, with the wheel and pytest installed by the manual's commands. */
beforeAll(async () => {
  const name = (await readdir(releaseFolder)).find((each) => each.endsWith(".whl"))!;
  [wheel, project] = [join(releaseFolder, name), await scratchFolder()];
  await cp(join(root, "examples/python"), project, { recursive: true });
  await cp(wheel, join(project, name));
  const script = `${install}venv/bin/pip install pytest types-PyYAML types-protobuf`;
  await execa("bash", ["-ec", script], { cwd: project, env: { PIP_NO_COMPILE: "0" } });
});

const withoutNode = () => execa({ cwd: project, env: { PATH: pathWithoutNode }, extendEnv: false, all: true });

test("the RECORD lists every file with its hash, and the program is there once, with its licences", async () => {
  const files = unzipSync(await readFile(wheel));
  const [stem, record] = [`pulumi_mlsched-${VERSION}`, `pulumi_mlsched-${VERSION}.dist-info/RECORD`];
  const rows = Object.entries(files).map(([name, bytes]) =>
    name === record
      ? `${name},,`
      : `${name},sha256=${createHash("sha256").update(bytes).digest("base64url")},${bytes.length}`,
  );
  expect(Buffer.from(files[record]!).toString().trimEnd().split("\n").sort()).toEqual(rows.sort());
  expect(Object.keys(files).filter((name) => files[name]!.length > 1e7)).toEqual([`${stem}.data/scripts/mlsched`]);
  expect(Buffer.from(files[`${stem}.dist-info/licenses/LICENSES.txt`]!).toString()).toContain("Node.js is licensed");
});

test("the tag names the newest glibc that the loader looks for", async () => {
  const { stdout } = await execa("ldd", ["--verbose", join(project, "venv/bin/mlsched")]);
  const ofProgram = stdout.split("Version information:")[1]!.split(/^\t\S.*:$/m)[1]!;
  const minors = [...ofProgram.matchAll(/GLIBC_2\.(\d+)/g)].map(([, minor]) => Number(minor));
  expect(wheel).toContain(`-py3-none-manylinux_2_${Math.max(...minors)}_`);
});

test("uv installs the module and the command too", async () => {
  const venv = join(await scratchFolder(), "with space");
  await execa("python3", ["-m", "venv", "--without-pip", venv]);
  const python = join(venv, "bin/python");
  await execa(await uvPython(), ["-m", "uv", "pip", "install", "--no-cache", "--python", python, wheel]);
  expect((await withoutNode()`${join(venv, "bin/mlsched")} --version`).stdout).toBe(VERSION);
  expect((await withoutNode()`${python} -m pulumi_mlsched --version`).stdout).toBe(VERSION);
});

test("Pulumi needs no other step and never asks the internet, also on a new machine", async () => {
  const asked: string[] = [];
  const proxy = createServer().on("connect", ({ url }, socket) => {
    asked.push(url!);
    socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  const sandbox = await testSandbox();
  const env = {
    ...sandbox.env,
    PATH: [dirname((await ensurePulumi()).command), await pythonHostBin(), pathWithoutNode].join(delimiter),
    PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "false",
    https_proxy: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`,
    HTTPS_PROXY: undefined,
    NO_PROXY: undefined,
    no_proxy: "127.0.0.1,localhost",
  };
  const stack = await createStack({ directory: project, env });
  const shell = (script: string) => execa("bash", ["-ec", script], { cwd: project, env: stack.env, extendEnv: false });
  const moveToNewMachine = async () => {
    stack.env.PULUMI_HOME = await scratchFolder();
    await stack.succeed(["stack", "select", "test"]);
  };

  expect((await stack.up()).steps).toEqual({ scoring: "create", gpu: "create", explainer: "create" });
  expect(sandbox.deployment("explainer").onDemand).toMatchObject({ enabled: true });

  await moveToNewMachine();
  expect((await stack.preview()).steps).toEqual({ scoring: "same", gpu: "same", explainer: "same" });
  await moveToNewMachine();
  await shell("venv/bin/mlsched review");
  await moveToNewMachine();
  await shell("venv/bin/mlsched drift");

  await moveToNewMachine();
  expect((await stack.fail(["destroy"])).output).toContain("run-mlsched-pulumi-install");
  await shell(pluginInstall);
  await stack.succeed(["refresh"]);
  // The import uses the program's provider, with its address.
  await stack.succeed(["state", "delete", "--yes", (await stack.state()).explainer.urn]);
  const id = "workspaces/fraud/deployments/explainer";
  const imported = await shell(`pulumi import --yes --protect=false mlsched:index:OnDemandConfig explainer ${id}`);
  expect(imported.stdout).toMatch(/mlsched\.OnDemandConfig\("explainer",.*idle_timeout="15m"/s);
  await stack.destroy();
  expect(sandbox.deployment("explainer").onDemand).toBeNull();
  expect(asked).toEqual([]);

  // A function's secret argument works, and stays out of its error.
  const source = projectFile("examples/python/__main__.py");
  onTestFinished(() => stack.write({ "__main__.py": source }));
  const withSecret = (text: string) =>
    stack.write({
      "__main__.py": `import pulumi\n${source.replace('warm_up="15m"', `warm_up=pulumi.Output.secret(${text})`)}`,
    });
  await withSecret('"15m"');
  expect((await stack.preview()).steps).toMatchObject({ gpu: "create" });
  await withSecret('"private".upper()');
  const { output } = await stack.fail(["preview"]);
  expect(output).toContain("[bad-duration]");
  expect(output).not.toContain("PRIVATE");
});

test("the example's tests, the manual's and those of pulumi_mlsched.testing pass", async () => {
  const folder = await scratchFolder();
  await cp(join(root, "python/tests"), folder, { recursive: true });
  expect((await withoutNode()`bash -ec ${runTests}`).all).toMatch(/\b2 passed in/);
  expect((await withoutNode()`venv/bin/pytest -W error ${folder}`).all).toMatch(/\d passed in/);
  await withoutNode()`venv/bin/python -W error -c ${fencedBlocks("docs/python.md", "python")[0]!}`;
});

test("our Python passes mypy --strict", async () => {
  const [folder, python] = [await scratchFolder(), join(project, "venv/bin/python")];
  const installed = await execa(python, ["-c", "import pulumi_mlsched; print(pulumi_mlsched.__path__[0])"]);
  // mypy reports nothing in an installed package, so the package is copied. The generated files are only read.
  await cp(installed.stdout, join(folder, "pulumi_mlsched"), { recursive: true });
  await cp(join(root, "python"), folder, { recursive: true });
  await cp(join(root, "examples/python/test_schedules.py"), join(folder, "test_schedules.py"));
  const ours = (await readdir(join(root, "python"), { recursive: true })).filter((name) => name.endsWith(".py"));
  const flags = ["--strict", "--follow-imports", "silent", "--python-executable", python];
  const mypy = ["-m", "mypy", ...flags, ...ours, "test_schedules.py"];
  const { stdout } = await execa(await mypyPython(), mypy, { cwd: folder, reject: false });
  expect(stdout).toBe(`Success: no issues found in ${ours.length + 1} source files`);
});
