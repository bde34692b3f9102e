import { chmod, readdir, stat, writeFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { VERSION } from "../../../provider/standalone/version.js";
import { ensurePulumi } from "../../../tools/pulumi/engine.js";
import { isolatedEnvironment } from "../../../tools/pulumi/environment.js";
import { ARCH, OS } from "../../../tools/release/platform.js";
import { mlsched } from "../../support/cli.js";
import { fencedBlocks } from "../../support/docs.js";
import { scratchFolder } from "../../support/package.js";
import { pathWithoutNode, releaseFolder, standalone } from "../../support/release.js";

const PLUGIN = "pulumi-resource-mlsched";

async function machine() {
  const [pulumi, cwd] = [await ensurePulumi(), await scratchFolder()];
  const env = await isolatedEnvironment(pulumi, cwd);
  const folder = join(env.PULUMI_HOME!, "plugins", `resource-mlsched-v${VERSION}`);
  const run = (command: string, args: string[], PATH = pathWithoutNode) =>
    execa(command, args, { cwd, env: { ...env, PATH }, extendEnv: false });
  return {
    env,
    folder,
    install: () => run(standalone, ["pulumi", "install"]),
    schema: async (path?: string) =>
      JSON.parse((await run(pulumi.command, ["package", "get-schema", `mlsched@${VERSION}`], path)).stdout),
  };
}

test("the standalone program and the npm package replace each other's plugin", async () => {
  const { env, folder, schema } = await machine();
  await mlsched(["pulumi", "install"], { env });
  const scripts = await readdir(folder);

  const HOME = await scratchFolder();
  const PATH = join(HOME, ".local/bin") + delimiter + pathWithoutNode;
  const commands = fencedBlocks("docs/pulumi-plugin.md", "sh")[0]!.replace("linux-amd64", `${OS}-${ARCH}`);
  await execa("bash", ["-ec", commands], { cwd: releaseFolder, env: { ...env, HOME, PATH }, extendEnv: false });
  expect(await readdir(folder)).toEqual(["LICENSES.txt", PLUGIN]);
  const ours = await schema();

  await mlsched(["pulumi", "install"], { env });
  expect(await readdir(folder)).toEqual(scripts);
  expect(await schema(env.PATH)).toEqual(ours);
});

test("installs can run at once, and a later one copies only if the plugin is damaged", async () => {
  const { env, folder, install, schema } = await machine();
  const program = join(folder, PLUGIN);
  await Promise.all([install(), install(), install()]);
  expect((await readdir(env.PULUMI_HOME!)).filter((name) => name.startsWith("mlsched"))).toEqual([]);
  const { ino } = await stat(program);
  await install();
  expect((await stat(program)).ino).toBe(ino);

  for (const damage of [() => writeFile(program, "damaged", { flag: "r+" }), () => chmod(program, 0o644)]) {
    await damage();
    await install();
    expect((await schema()).version).toBe(VERSION);
  }
});
