import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parse } from "yaml";
import { PULUMI_FILES } from "../project-files.js";

/** No call says which language the program is in. The engine starts a plugin in the project's folder, or below it. */
export function runtimeOfProject(folder: string): unknown {
  const file = PULUMI_FILES.map((name) => join(folder, name)).find(existsSync);
  if (file === undefined) return dirname(folder) === folder ? undefined : runtimeOfProject(dirname(folder));
  // The engine has read this file, so a fault that it allows must not stop the run.
  const runtime = parse(readFileSync(file, "utf8"), { logLevel: "silent" })?.runtime;
  return runtime?.name ?? runtime;
}
