import { join } from "node:path";
import { execa } from "execa";
import ts from "typescript";
import { expect, test } from "vitest";
import { root } from "../../tools/paths.js";
import { testSandbox } from "../support/sandbox.js";

async function modulesLoadedBy(code: string, env = {}) {
  const script = `(async () => { ${code} })().then(() => console.log(Object.keys(require.cache).join("\\n")))`;
  const { stdout } = await execa(process.execPath, ["-e", script], { cwd: root, env, extendEnv: false });
  return stdout.replaceAll(root, "");
}

test("a user of H2O loads no code for Kubernetes or Terraform", async () => {
  const { env } = await testSandbox();
  const loaded = await modulesLoadedBy(
    'require("mlsched/provider"); await require("mlsched").getOnDemandConfig({ workspace: "fraud", deployment: "explainer" })',
    env,
  );
  expect(loaded).toContain("/backends/h2o/");
  expect(loaded).not.toMatch(/(?<!platforms\/)kubernetes(?!-provider\.js)|terraform|msgpack/);
});

test("mlsched/core loads no Pulumi and no backend", async () => {
  const loaded = await modulesLoadedBy('require("mlsched/core")');
  expect(loaded).toContain("/provider/core/");
  expect(loaded).not.toMatch(/pulumi|backends/);
});

test("the public types import no package except Pulumi, so they compile under any user's settings", () => {
  const seen = new Set(["index", "core", "kubernetes"].map((name) => join(root, `dist/sdk/${name}.d.ts`)));
  const packages = new Set<string>();
  for (const file of seen) {
    for (const { fileName } of ts.preProcessFile(ts.sys.readFile(file)!).importedFiles) {
      if (fileName.startsWith(".")) seen.add(join(file, "..", fileName.replace(/\.js$/, ".d.ts")));
      else packages.add(fileName);
    }
  }
  expect([...packages].sort()).toEqual(["@pulumi/kubernetes", "@pulumi/pulumi"]);
});
