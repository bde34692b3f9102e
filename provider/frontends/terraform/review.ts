// What the provider tells `mlsched review` and `mlsched drift`, when they make the plan themselves.
//
// A plan's JSON has the expressions of a provider block, but not their values. So each provider process saves its settings
// beside the plan. A process does not know its block or a resource's address. So it gives each resource a warning that
// names the process, and Terraform adds the address.

import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Connection } from "../../backends/settings.js";
import { digest } from "../../lifecycle/claim-file.js";
import { parseStates } from "./schemas.js";

/** Names the plan's private folder. The provider then writes nothing to the user's own. */
export const FOLDER_VARIABLE = "MLSCHED_PLAN_FOLDER";

/** Set for `drift`, whose plan must not fail on the edit that it is to report. */
export const DRIFT_VARIABLE = "MLSCHED_PLAN_FOR_DRIFT";

export const SETTINGS_FILE: RegExp = /^mlsched-settings-[\da-f-]{36}\.v1\.json$/;

export type SavedSettings = Pick<Connection, "given" | "pending">;

/** Returns the file's name, or undefined when this is the user's own run. */
export function saveSettings({ given, pending, env }: Connection): string | undefined {
  const folder = env[FOLDER_VARIABLE];
  if (!folder) return undefined;
  const name = `mlsched-settings-${randomUUID()}.v1.json`;
  writeFileSync(join(folder, name), JSON.stringify({ given, pending }), { mode: 0o600 });
  return name;
}

/** Stands for the address of a resource that is destroyed, because its warning gets none. */
export function keyOfState(state: unknown): string {
  const [{ server, parent }] = parseStates(state);
  return digest(JSON.stringify([server, parent.id]));
}
