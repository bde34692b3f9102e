import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { zipSync } from "fflate";
import { PROGRAM_NAME, zipName } from "../../../provider/frontends/terraform/mirror/zip.js";

/** Where the zips are in a module. */
export const IN_MODULE = "terraform.d/plugins/terraform.local/mlsched/mlsched";

/** Writes a zip for a platform that this machine cannot build. Its program is only a few bytes of text. */
export function writeOtherZip(folder: string, platform: string, text = platform) {
  const files = { [PROGRAM_NAME]: Buffer.from(text), "LICENSES.txt": Buffer.from("Licences") };
  return writeFile(join(folder, zipName(platform)), zipSync(files));
}
