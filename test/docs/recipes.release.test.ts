import { readdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { beforeAll } from "vitest";
import { ensurePulumi } from "../../tools/pulumi/engine.js";
import { pythonHostBin } from "../../tools/pulumi/languages.js";
import { scratchFolder } from "../support/package.js";
import { createStack } from "../support/pulumi.js";
import { pathWithoutNode, releaseFolder } from "../support/release.js";
import { testRecipes } from "./recipes.js";

let venv: string;

beforeAll(async () => {
  venv = await scratchFolder();
  const wheel = (await readdir(releaseFolder)).find((file) => file.endsWith(".whl"))!;
  await execa("python3", ["-m", "venv", venv]);
  await execa(join(venv, "bin/pip"), ["install", "--no-compile", join(releaseFolder, wheel)]);
});

testRecipes("__main__.py", async (env) => {
  const PATH = [dirname((await ensurePulumi()).command), await pythonHostBin(), pathWithoutNode].join(":");
  const manifest = JSON.stringify({ name: "recipe", runtime: { name: "python", options: { virtualenv: venv } } });
  const stack = await createStack({
    directory: await scratchFolder(),
    env: { ...env, PATH },
    files: { "Pulumi.yaml": manifest },
  });
  return { env: stack.env, write: (file, text) => stack.write({ [file]: text }), apply: () => stack.up() };
});
