import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { getRawAsset, isSea } from "node:sea";

/** True in the standalone program, which is then `process.execPath`. False in the npm package. */
export const isStandalone: boolean = isSea();

/**
 * A file that the build puts in `dist/`, such as `controller/controller.js`. The standalone program holds every
 * folder of `dist/` but `provider/` and `sdk/`, with the plugins' bundles changed for its own use. Its
 * `LICENSES.txt` covers the whole program.
 */
export function shippedFile(path: string): Buffer {
  if (isStandalone) return Buffer.from(getRawAsset(path) as ArrayBuffer);
  return readFileSync(join(dirname(require.resolve("mlsched/package.json")), "dist", path));
}
