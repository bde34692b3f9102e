import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { root } from "../../tools/paths.js";
import { holidaysPython } from "../../tools/suite-tools.js";
import { projectFile } from "../support/docs.js";
import { scratchFolder } from "../support/package.js";

const RECIPE = "examples/recipes/holidays";

test("the recipe's script writes the file that its programs read", async () => {
  const cwd = await scratchFolder();
  await execa(await holidaysPython(), [join(root, RECIPE, "make_holidays.py")], { cwd });
  expect(await readFile(join(cwd, "holidays.json"), "utf8")).toBe(projectFile(`${RECIPE}/holidays.json`));
});
