// `mlsched status --at TIME --prometheus URL`.

import type { Prometheus } from "../backends/prometheus/index.js";
import { readMoment } from "../backends/prometheus/runs.js";
import { Failure } from "../core/diagnostic.js";
import { openScope, type Where } from "../load/snapshot.js";
import { PLATFORMS } from "../platforms/index.js";
import { type PastStatus, pastStatus, renderPastStatus } from "../reports/status/history.js";
import type { FindingFlags, OutputFlags } from "./flags/index.js";
import type { ProblemFlags } from "./flags/problems.js";
import type { Invocation } from "./invocation.js";

export async function showPastStatus(
  cli: Invocation,
  flags: OutputFlags & FindingFlags & ProblemFlags,
  prometheus: Prometheus,
  { places, at, timezone }: { places: readonly Where[]; at?: Date; timezone: string },
): Promise<void> {
  if (at === undefined || at > new Date()) {
    const fix = "Give --at a time in the past, or remove --prometheus.";
    throw new Failure("bad-time", "With --prometheus, status shows only the past.", fix);
  }
  // Otherwise exit code 0 would look as if the rules had been checked.
  if (flags.policy !== undefined || flags.startTimeout !== undefined) {
    const problem = "--policy and --start-timeout cannot change what the watcher recorded.";
    throw new Failure("bad-setting", problem, "Give them to `mlsched watch`, and leave them out here.");
  }
  const reports = await cli.withProgress(async (host) => {
    const byScope = new Map<string, PastStatus>();
    for (const where of places.length > 0 ? places : [{}]) {
      // The history has the scope's id, which only its server can tell from a name.
      const { backend, scope } = await openScope(where, host);
      const moment = await readMoment(prometheus, { platform: PLATFORMS[backend.platform], scope }, at);
      const history = { prometheus: prometheus.url, warnings: prometheus.takeWarnings() };
      byScope.set(scope.id, pastStatus(moment, { platform: backend.platform, scope, at, timezone, history }));
    }
    return [...byScope.values()];
  });
  await cli.write(renderPastStatus(reports, flags.format, cli.terminal(flags.output)), flags.output);
  const problems = reports.flatMap((report) => report.problems);
  if (flags.failOnFindings && problems.some(({ severity }) => severity === "error")) cli.exitCode = 2;
}
