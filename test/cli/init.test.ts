import { mkdir, readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { execa } from "execa";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { mlsched } from "../support/cli.js";
import { scratchFolder } from "../support/package.js";
import { writeFiles } from "../support/pulumi/project.js";

// The projects that it makes are applied in test/docs/quickstarts.release.test.ts.

test.for([
  ["terraform", "network.tf"],
  ["terraform", "terraform.tfstate"],
  ["terraform", "terragrunt.hcl"],
  ["terraform", "Pulumi.yaml"],
  ["typescript", "index.ts"],
  ["typescript", "Pulumi.yml"],
  ["python", "main.tf"],
])("init %s writes nothing beside %s", async ([kind, file]) => {
  const cwd = await scratchFolder();
  await writeFiles(cwd, { [file!]: "mine" });
  const { exitCode, stderr } = await mlsched(["init", kind!], { cwd, env: { PATH: "" } });
  expect([exitCode, await readdir(cwd), await readFile(join(cwd, file!), "utf8")]).toEqual([1, [file], "mine"]);
  expect(stderr).toContain(`already has "${file}"`);
});

test("init terraform keeps the program and the state out of git, and leaves an existing .gitignore alone", async () => {
  const [cwd, other] = [await scratchFolder(), await scratchFolder()];
  await writeFiles(other, { ".gitignore": "mine" });
  for (const folder of [cwd, other]) expect((await mlsched(["init", "terraform"], { cwd: folder })).exitCode).toBe(0);
  expect(await readFile(join(other, ".gitignore"), "utf8")).toBe("mine");

  await writeFiles(cwd, { mlsched: "", ".terraform/a": "", "terraform.tfstate": "", "terraform.tfstate.backup": "" });
  const { stdout } = await execa("sh", ["-c", "git init -q && git add . && git ls-files"], { cwd });
  expect(stdout.split("\n")).toEqual([
    ".gitignore",
    ".terraform.lock.hcl",
    "main.tf",
    "mlsched.tf",
    expect.stringMatching(/^terraform\.d\/.*\.zip$/),
  ]);
});

test("init python writes nothing without a virtual environment", async () => {
  const cwd = await scratchFolder();
  const { exitCode, stderr } = await mlsched(["init", "python"], { cwd, env: { PATH: "" } });
  expect([exitCode, await readdir(cwd)]).toEqual([1, []]);
  expect(stderr).toContain("python3 -m venv venv");
});

test("init python names the folder's own virtual environment, and says what is left when Pulumi is missing", async () => {
  const cwd = join(await scratchFolder(), "Müller's GPUs: 2027");
  await mkdir(cwd);
  await writeFiles(cwd, { ".venv/pyvenv.cfg": "" });
  const { exitCode, stderr } = await mlsched(["init", "python"], { cwd, env: { PATH: cwd } });
  expect(parse(await readFile(join(cwd, "Pulumi.yaml"), "utf8"))).toEqual({
    name: "M-ller-s-GPUs-2027",
    runtime: { name: "python", options: { virtualenv: ".venv" } },
  });
  expect(await readFile(join(cwd, ".gitignore"), "utf8")).toContain("/.venv/\n");
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining("Install Pulumi, and run `pulumi stack init NAME`")]);
});

test("init python on a Mac takes the wheel for CI from the same release, and goes on if that is gone", async () => {
  const release = join(await scratchFolder(), "my files");
  const [mac, linux] = ["macosx_14_0_arm64", "manylinux_2_28_x86_64"].map((tag) => `py3-none-${tag}.whl`);
  const wheels = [`0.1.0-${linux}`, `0.2.0-${mac}`, `0.2.0-${linux}`].map((name) => `pulumi_mlsched-${name}`);
  await writeFiles(release, Object.fromEntries(wheels.map((name) => [name, name])));
  async function initFrom(url: string) {
    const cwd = await scratchFolder();
    const record = "venv/lib/python3.12/site-packages/pulumi_mlsched-0.2.0.dist-info/direct_url.json";
    await writeFiles(cwd, { "venv/pyvenv.cfg": "", [record]: JSON.stringify({ url }) });
    return { cwd, ...(await mlsched(["init", "python"], { cwd, env: { PATH: cwd } })) };
  }

  const { cwd } = await initFrom(pathToFileURL(join(release, wheels[1]!)).href);
  expect(await readdir(join(cwd, "vendor"))).toEqual([wheels[2]]);
  expect(await readFile(join(cwd, "vendor", wheels[2]!), "utf8")).toBe(wheels[2]);
  for (const url of [pathToFileURL(join(release, "gone", wheels[1]!)).href, `https://example.com/${wheels[1]}`]) {
    expect((await initFrom(url)).stdout).toContain("Wrote Pulumi.yaml, __main__.py and .gitignore.");
  }
});
