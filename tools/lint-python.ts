// Lints python/ with ruff. Its types need the generated SDK, so the release suite checks them.

import { execa } from "execa";
import { root } from "./paths.js";
import { ruffPython } from "./suite-tools.js";

const ruff = execa({ cwd: root, stdio: "inherit", reject: false });
const python = await ruffPython();
for (const command of [["check"], ["format", "--diff"]]) {
  const { failed } = await ruff`${python} -m ruff ${command} --no-cache python`;
  if (failed) process.exitCode = 1;
}
