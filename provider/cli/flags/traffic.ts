// The flags of the commands that read a history of requests.
import { type Command, InvalidArgumentError, Option } from "commander";
import type { Prometheus } from "../../backends/prometheus/index.js";
import { Failure, Fault } from "../../core/diagnostic.js";
import { parseDuration } from "../../core/duration.js";
import { DAY, minuteOf } from "../../core/time.js";
import type { Host } from "../../load/snapshot.js";
import { type Period, parseCount } from "../../load/traffic/count-text.js";
import type { Listed } from "../../load/traffic/owners.js";
import type { History } from "../../model/traffic/history.js";
import type { Invocation } from "../invocation.js";
import { addPrometheusFlags, type PrometheusFlags } from "./prometheus.js";

const UNITS = { requests: "bin", "req/s": 1, "req/min": 60 } satisfies Record<string, Period>;

export interface TrafficFlags extends PrometheusFlags {
  readonly traffic?: string;
  readonly trafficUnit?: keyof typeof UNITS;
  readonly query?: string;
  /** The requests a minute that one replica serves. */
  readonly capacity?: number;
  /** Whole minutes. */
  readonly startUp?: number;
}

function parseCapacity(text: string): number {
  const count = parseCount(text.trim());
  if (count instanceof Fault || count.doubtfulMark || !(count.value > 0)) {
    throw new InvalidArgumentError("Write the requests a minute that one replica serves, such as 120 or 1200.");
  }
  return (count.value * 60) / (count.period ?? 60);
}

function parseStartUp(text: string): number {
  const seconds = text.trim() === "0" ? 0 : parseDuration(text);
  if (seconds instanceof Fault) throw new InvalidArgumentError(`${seconds.problem} ${seconds.fix}`);
  if (seconds > DAY * 60) throw new InvalidArgumentError("Write at most 24h.");
  return Math.ceil(seconds / 60);
}

/** Adds --traffic, --prometheus and the flags that go with them. `fromPrometheus` is what the command reads there. */
export function addTrafficFlags(command: Command, fromPrometheus = "the past requests"): Command {
  command.option("--traffic <file>", "a CSV file of past requests: a column Time, and a column for each deployment");
  return addPrometheusFlags(command, fromPrometheus)
    .addOption(new Option("--query <promql>", "the counter of requests (default: search for one)").conflicts("traffic"))
    .addOption(new Option("--traffic-unit <unit>", "the unit of values that have none").choices(Object.keys(UNITS)))
    .option("--capacity <requests>", "the requests a minute that one replica serves", parseCapacity)
    .option("--start-up <duration>", "how long a new replica takes to be ready, such as 10m", parseStartUp);
}

/** Reads the history of the deployments and endpoints in these scopes. */
export type ReadTraffic = (scopes: readonly Listed[], host: Pick<Host, "progress">) => Promise<History>;

/**
 * Undefined without --traffic and --prometheus. With both, the history comes from the file. Throws on a file with no
 * headings, so call it before any slow work. `timezone` is for the file's times that have no zone.
 */
export async function openTraffic(
  flags: TrafficFlags,
  cli: Invocation,
  timezone: string,
  prometheus: Prometheus | undefined,
): Promise<ReadTraffic | undefined> {
  const { traffic, trafficUnit, query, capacity, startUp } = flags;
  const period = trafficUnit && UNITS[trafficUnit];
  if (traffic === undefined && !prometheus) {
    const given = Object.entries({ query, "traffic-unit": trafficUnit, capacity, "start-up": startUp });
    const [flag] = given.find(([, value]) => value !== undefined) ?? [];
    if (flag === undefined) return undefined;
    const fix = flag === "query" ? "Add --prometheus URL." : "Add --traffic FILE or --prometheus URL.";
    throw new Failure("missing-flag", `--${flag} needs a history of requests.`, fix);
  }
  const { historyOfFile, historyOfPrometheus, openTrafficFile } = await import("../../load/traffic/index.js");
  const table = traffic === undefined ? undefined : await openTrafficFile(cli.path(traffic), traffic);
  return async (scopes, host) => {
    host.progress("Reading the past requests");
    if (table) return historyOfFile(table, scopes, { timezone, period });
    return historyOfPrometheus(prometheus as Prometheus, scopes, {
      // A Prometheus keeps real time, even beside a sandbox.
      now: minuteOf(new Date()),
      query,
      period,
    });
  };
}
