import type { ExistingAutoscaler } from "../backends/backend.js";
import { hazardsOf } from "../core/hazards.js";
import { quote } from "../core/text.js";
import { formatMinute, horizonFrom, type Minute } from "../core/time.js";
import { readTimes } from "../core/window.js";

// Where the cron triggers of an autoscaler would behave differently as windows.

/** KEDA asks which cron fires next, and a schedule asks which cron fired last. */
export function windowDifferences({ config }: ExistingAutoscaler, now: Minute): string[] {
  return config.windows.flatMap((window) => {
    const times = readTimes(window);
    const hazards = times.isReadable ? hazardsOf(times, horizonFrom(now)) : [];
    return hazards.map(({ edge, at, fault }) => {
      const subject = `The window ${quote(window.name)}`;
      if (fault.code === "clock-change")
        return `${subject} goes wrong at a clock change. ${fault.problem} ${fault.fix}`;
      const [other, byKeda, bySchedule] =
        edge === "start" ? ["an end", "closed", "open"] : ["a start", "open", "closed"];
      const when = `${formatMinute(at, window.timezone)} (${window.timezone})`;
      return `${subject} would differ, because its ${edge} repeats without ${other} in between. After ${when}, KEDA treats it as ${byKeda}, and mlsched as ${bySchedule}. Make its starts and ends alternate.`;
    });
  });
}
