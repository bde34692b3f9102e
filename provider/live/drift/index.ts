import { minuteOf } from "../../core/time.js";
import { entryOf } from "../../review/plan/entries.js";
import { Servers } from "../../review/plan/servers.js";
import { readPlanned, type SourceOptions } from "../../review/plan/source.js";
import type { ViewOptions } from "../../review/view.js";
import { checkAll, findUnmanaged } from "./check-all.js";
import { type DriftReport, driftReport } from "./report.js";

export interface DriftOptions extends SourceOptions, ViewOptions {
  /** Also look for schedules that the code does not own. */
  readonly unmanaged?: boolean;
  /** For the resources that name none. */
  readonly context?: string;
}

const OWNERS_UNKNOWN = "Unmanaged schedules were not looked for, because it is not known which ones the code owns.";

/** The code in a plan against the live servers. It only reads. */
export async function drift(file: string | undefined, options: DriftOptions): Promise<DriftReport> {
  const { host, context, unmanaged } = options;
  const { progress } = host;
  const { resources, partial, settings } = await readPlanned(file, options);
  const servers = new Servers({ ...settings, context: context ?? settings.context }, host.env);
  const checked = await checkAll(resources.map(entryOf), servers, minuteOf(options.now), progress);

  const knowsOwners = partial === undefined && checked.every(({ found, reason }) => found || reason === undefined);
  const strays = unmanaged && knowsOwners ? await findUnmanaged(checked, progress) : [];
  const notices = [partial, unmanaged && !knowsOwners && OWNERS_UNKNOWN].filter((notice) => typeof notice === "string");
  return driftReport([...checked, ...strays], servers, { ...options, partial: partial !== undefined, notices });
}
