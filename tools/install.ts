// `tsx tools/install.ts SUITE...` gets the tools of these suites ahead of time. A suite also gets its own on first use.
import { installToolsOf } from "./suite-tools.js";

for (const suite of process.argv.slice(2)) await installToolsOf(suite);
