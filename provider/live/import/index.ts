import { minuteOf } from "../../core/time.js";
import { jsonText } from "../../reports/formats/escape.js";
import { hclProgram } from "../../reports/formats/hcl.js";
import { typescriptProgram } from "../../reports/formats/typescript.js";
import type { Host } from "../../reports/host.js";
import { openScope, type Where } from "../scope.js";
import { type Imported, importScope } from "./imported.js";

export const WRITERS = {
  typescript: typescriptProgram,
  hcl: hclProgram,
  json: (imported: Imported): string => jsonText(imported, 2),
} as const;

export async function importFrom(where: Where, { now, host }: { now: Date; host: Host }): Promise<Imported> {
  const { env, progress } = host;
  progress("Connecting");
  return importScope(await openScope(where, env), { context: where.context, now: minuteOf(now), progress });
}
