import { basename } from "node:path";
import { BUNDLES, compiledCodeOf, roleOf, start } from "./roles.js";
import { shippedFile } from "./shipped.js";

// Node.js warns of its old functions in any code outside node_modules. Users can do nothing about our libraries.
process.noDeprecation = true;

const role = roleOf(basename(process.argv0));
start(role, shippedFile(BUNDLES[role]), shippedFile(compiledCodeOf(role)));
