import { orThrow } from "../../core/diagnostic.js";
import type { Host } from "../../reports/host.js";
import type { StatusReport } from "../../reports/status-json.js";
import { takeInventory } from "../inventory.js";
import { openScope, type Where } from "../scope.js";
import { parseInstant } from "./instant.js";
import { statusReport } from "./status.js";

interface Options {
  readonly now: Date;
  readonly timezone: string;
  /** As the user typed it. */
  readonly at?: string;
  readonly host: Host;
}

export async function status(where: Where, { now, timezone, at: typed, host }: Options): Promise<StatusReport> {
  const { env, progress } = host;
  const at = typed === undefined ? undefined : orThrow(parseInstant(typed, timezone), typed);
  progress("Connecting");
  const { backend, scope } = await openScope(where, env);
  return statusReport(await takeInventory(backend, scope, { progress }), { now, at, timezone });
}
