import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** The controller's bundle, as this package ships it. It has its own file because no bundle can `require.resolve`. */
export function controllerScript(): string {
  return readFileSync(join(dirname(require.resolve("mlsched/package.json")), "dist/controller/controller.js"), "utf8");
}
