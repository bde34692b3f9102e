import { readdirSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";
import { root } from "../../tools/paths.js";
import { projectFile } from "../support/docs.js";
import { createStack } from "../support/pulumi.js";
import { blocksOf } from "./pages.js";
import { recipes, testRecipes } from "./recipes.js";

const commonJs = (source: string) =>
  ts.transpile(source, { module: ts.ModuleKind.CommonJS, target: ts.ScriptTarget.ES2022 });

testRecipes("index.ts", async (env) => {
  const stack = await createStack({ env });
  return {
    env: stack.env,
    write: (file, text) => stack.write(file === "index.ts" ? { "index.js": commonJs(text) } : { [file]: text }),
    apply: () => stack.up(),
    plan: () => stack.plan(),
  };
});

test("the page links every recipe in each language, and its Python is from the files", () => {
  const programs = readdirSync(join(root, "examples/recipes"), { recursive: true, encoding: "utf8" })
    .filter((file) => /(__main__\.py|index\.ts|main\.tf)$/.test(file))
    .map((file) => `examples/recipes/${file}`);
  const linked = recipes.flatMap(({ section }) => section.match(/examples\/\S+(__main__\.py|index\.ts|main\.tf)/g)!);
  expect(linked.sort()).toEqual(programs.sort());
  expect(linked).toHaveLength(3 * recipes.length);
  for (const { folder, section } of recipes) {
    for (const { code } of blocksOf(section).filter(({ language }) => language === "python")) {
      expect(projectFile(`${folder}/__main__.py`)).toContain(code);
    }
  }
});
