import type { Plan } from "../fleet.js";
import { entryOf } from "./entries.js";
import { fleetsOf } from "./fleets.js";
import { Servers } from "./servers.js";
import { readPlanned, type SourceOptions } from "./source.js";

export interface PlanOptions extends SourceOptions {
  /** Take counts and GPUs from state, even when a server could be asked. */
  readonly offline?: boolean;
}

const OFFLINE = "Counts and GPUs are as of the last apply, not from the server.";

/** From a file, from standard input for `-`, or by running Pulumi. */
export async function loadPlan(file: string | undefined, options: PlanOptions): Promise<Plan> {
  const { resources, partial, settings } = await readPlanned(file, options);
  options.host.progress("Reading counts and GPUs");
  const plan = await fleetsOf(
    resources.map(entryOf),
    options.offline ? undefined : new Servers(settings, options.host.env),
  );
  const notices = [partial, options.offline && OFFLINE, ...(plan.notices ?? [])];
  return { ...plan, partial: partial !== undefined, notices: notices.filter((notice) => typeof notice === "string") };
}
