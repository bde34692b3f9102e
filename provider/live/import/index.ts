import { minuteOf } from "../../core/time.js";
import type { Host } from "../../reports/host.js";
import { openScope, type Where } from "../scope.js";
import { type Imported, importScope } from "./imported.js";

export async function importFrom(where: Where, { now, host }: { now: Date; host: Host }): Promise<Imported> {
  const { env, progress } = host;
  progress("Connecting");
  return importScope(await openScope(where, env), { context: where.context, now: minuteOf(now), progress });
}
