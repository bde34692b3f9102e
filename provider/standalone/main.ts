import { basename } from "node:path";
import { BUNDLES, compiledCodeOf, roleOf, start } from "./roles.js";
import { shippedFile } from "./shipped.js";

const role = roleOf(basename(process.argv0));
start(role, shippedFile(BUNDLES[role]), shippedFile(compiledCodeOf(role)));
