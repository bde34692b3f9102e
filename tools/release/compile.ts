// `node compile.cjs ROLE BUNDLE OUTPUT` starts a bundle, and saves the code that V8 has compiled when it ends.
// V8 compiles a function at its first call, so only a real start gives the code that a start needs.

import { readFileSync, writeFileSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { type Role, start } from "../../provider/standalone/roles.js";

const [role, bundle, output] = process.argv.splice(2, 3) as [Role, string, string];
const script = start(role, readFileSync(bundle));
process.on("exit", () => {
  // The CLI turns this off as it starts, and V8 refuses code that was saved under other flags.
  setFlagsFromString("--allocation-site-pretenuring");
  writeFileSync(output, script.createCachedData());
  process.exitCode = 0;
});
