// Reads back what `mlsched watch` has recorded.

import { groupBy } from "../../core/collections.js";
import { Failure } from "../../core/diagnostic.js";
import { quote, shortList } from "../../core/text.js";
import { DAY, type Minute, minuteOf, type Span, union } from "../../core/time.js";
import type { Segment } from "../../core/timeline.js";
import { METRICS, type Metric } from "../../model/metrics.js";
import { type Named, shortId } from "../../model/parents.js";
import type { PlatformRules } from "../../model/platform.js";
import type { RecordedMoment, RecordedScope, RunHistory } from "../../model/run-history.js";
import { readFreeGpus } from "./free-gpus.js";
import { readGauge, sampleSeconds, stepsOver } from "./gauges.js";
import type { Labels, Prometheus, Sample } from "./index.js";
import type { Matchers } from "./promql.js";

interface Place {
  readonly platform: PlatformRules;
  readonly scope: Named;
}

interface ListedPlace extends Place {
  readonly lists: { readonly deployment: readonly Named[] };
}

const MAX_CLUSTERS_NAMED = 5;

/** The values of the label `cluster`, which a Prometheus for several clusters usually has. */
function clustersOf({ platform, scope }: Place, series: readonly { labels: Labels }[]): string[] {
  const clusters = [...new Set(series.flatMap(({ labels }) => labels.cluster ?? []))].sort();
  // H2O's ids are unique, so there it does not matter where the watchers run.
  if (clusters.length <= 1 || platform.name === "h2o") return clusters;
  throw new Failure(
    "ambiguous-history",
    `Prometheus has the namespace ${quote(scope.name)} of several clusters: ${shortList(clusters.map(quote), MAX_CLUSTERS_NAMED)}.`,
    "Choose one with --prometheus-label cluster=NAME.",
  );
}

const highest = (segments: readonly Segment<number>[] = []): number =>
  segments.reduce((most, { value }) => Math.max(most, value), 0);

async function readScope(
  prometheus: Prometheus,
  place: ListedPlace,
  period: Span,
): Promise<RecordedScope & { clusters: string[] }> {
  const { scope, platform, lists } = place;
  const select = ({ name }: Metric, more?: Matchers): string =>
    prometheus.selector(name, { scope_id: scope.id, ...more });
  const about = { id: scope.id, name: scope.name, platform };
  const seconds = period.from < period.to && (await sampleSeconds(prometheus, select(METRICS.runningReplicas), period));
  if (!seconds) return { ...about, deployments: [], clusters: [] };

  const daily = `count_over_time(${select(METRICS.runningReplicas)}[1d] offset 1s)`;
  const seen = await prometheus.range(`max by (deployment_id, deployment, cluster) (${daily})`, stepsOver(period, DAY));
  const clusters = clustersOf(place, seen);
  // The last name wins.
  const byEnd = seen.toSorted((a, b) => (a.points.at(-1)?.[0] ?? 0) - (b.points.at(-1)?.[0] ?? 0));
  const names = new Map(byEnd.map(({ labels }) => [labels.deployment_id ?? "", labels.deployment]));
  const listed = new Set(lists.deployment.map(({ id }) => id));
  const deleted = [...names.keys()].filter((id) => !listed.has(id));

  // One at a time, because each query can take much of the server's memory.
  const read = (metric: Metric, more?: Matchers): ReturnType<typeof readGauge> =>
    readGauge(prometheus, { selector: select(metric, more), label: "deployment_id", seconds }, period);
  const running = await read(METRICS.runningReplicas);
  const wanted = await read(METRICS.wantedReplicas);
  const alwaysOn = await read(METRICS.alwaysOnReplicas);
  const late = await read(METRICS.problem, { code: "start-late" });
  const overdue = await read(METRICS.problem, { code: "renewal-overdue" });
  const gpus = deleted.length > 0 ? await read(METRICS.runningGpus, { deployment_id: deleted }) : undefined;
  const deployments = [...running]
    .filter(([, segments]) => segments.length > 0)
    .map(([id, segments]) => ({
      id,
      name: names.get(id) ?? shortId(id),
      running: segments,
      wanted: wanted.get(id) ?? [],
      alwaysOn: alwaysOn.get(id) ?? [],
      late: union(late.get(id) ?? []),
      overdue: union(overdue.get(id) ?? []),
      // Only a replica that ran shows its GPUs.
      gpus: gpus?.has(id) && highest(segments) > 0 ? highest(gpus.get(id)) / highest(segments) : undefined,
    }));
  return { ...about, deployments, clusters };
}

/** Reads the part of `month` that has passed. */
export async function readRunHistory(
  prometheus: Prometheus,
  places: readonly ListedPlace[],
  month: Span,
  now: Date,
): Promise<RunHistory> {
  const period = { from: month.from, to: Math.max(month.from, Math.min(month.to, minuteOf(now))) };
  const scopes = [];
  for (const place of places) scopes.push(await readScope(prometheus, place, period));
  const clusters = [...new Set(scopes.flatMap(({ clusters }) => clusters))];
  const where: Matchers = clusters.length > 0 ? { cluster: clusters } : {};
  const freeGpus = period.from < period.to ? await readFreeGpus(prometheus, where, period) : [];
  return { url: prometheus.url, period, scopes, freeGpus, warnings: prometheus.takeWarnings() };
}

/** How far around a time to look for the scrape interval. */
const AROUND_MINUTES: Minute = 30;

/** The watcher's last samples at a time. Throws `no-history` if it has none, so that no data cannot look healthy. */
export async function readMoment(prometheus: Prometheus, place: Place, at: Date): Promise<RecordedMoment> {
  const { scope, platform } = place;
  const select = ({ name }: Metric): string => prometheus.selector(name, { scope_id: scope.id });
  const around = { from: minuteOf(at) - AROUND_MINUTES, to: minuteOf(at) + AROUND_MINUTES };
  const seconds = (await sampleSeconds(prometheus, select(METRICS.runningReplicas), around)) ?? 0;
  const time = Math.floor(at.getTime() / 1000);
  // Unlike `last_over_time`, a plain selector knows that a series has ended, as a problem's does when it is solved.
  const read = (metric: Metric): Promise<Sample[]> => {
    const fresh = `${select(metric)} and timestamp(${select(metric)}) > ${time - seconds}`;
    const labels = [...metric.labels.filter((label) => label !== "scope"), "cluster"];
    return prometheus.instant(`max by (${labels.join(", ")}) (${fresh})`, time);
  };
  const [running, wanted, served, targets, problems] = await Promise.all([
    read(METRICS.runningReplicas),
    read(METRICS.wantedReplicas),
    read(METRICS.endpointServed),
    read(METRICS.endpointTarget),
    read(METRICS.problem),
  ]);
  if (running.length + wanted.length + served.length === 0) {
    throw new Failure(
      "no-history",
      [
        `Prometheus has no data about the ${platform.scopeKey} ${quote(scope.name)} at that time.`,
        ...prometheus.takeWarnings(),
      ].join(" "),
      "Check that `mlsched watch` ran then, and that Prometheus scraped it. By default, Prometheus keeps only 15 days.",
    );
  }
  clustersOf(place, running);

  const deploymentOf = ({ labels }: Sample): Named | null =>
    labels.deployment_id ? { id: labels.deployment_id, name: labels.deployment ?? "" } : null;
  const endpointOf = ({ labels }: Sample): Named | null =>
    labels.endpoint_id ? { id: labels.endpoint_id, name: labels.endpoint_name ?? "" } : null;
  /** One item for each id, with the highest value of each metric. */
  const merged = (of: typeof deploymentOf, ...metrics: Sample[][]) => {
    const tagged = metrics.flatMap((samples, metric) => samples.map((sample) => ({ ...sample, metric })));
    return [...groupBy(tagged, (sample) => of(sample)?.id).values()].map((samples) => ({
      named: of(samples[0] as Sample) as Named,
      samples: metrics.map(
        (_, metric) => samples.filter((each) => each.metric === metric).sort((a, b) => b.value - a.value)[0],
      ),
    }));
  };
  // Two watchers may disagree about a severity, and then both are kept.
  const problemKey = ({ labels }: Sample): string =>
    [labels.code, labels.severity, labels.deployment_id, labels.endpoint_id].join();
  return {
    deployments: merged(deploymentOf, wanted, running).map(({ named, samples: [wanted, running] }) => ({
      ...named,
      wantedReplicas: wanted?.value ?? null,
      runningReplicas: running?.value ?? null,
    })),
    endpoints: merged(endpointOf, served, targets).map(({ named, samples: [served, target] }) => ({
      ...named,
      served: served ? served.value > 0 : null,
      effectiveTarget: target ? deploymentOf(target) : null,
    })),
    problems: [...new Map(problems.map((sample) => [problemKey(sample), sample])).values()].map((sample) => ({
      code: sample.labels.code ?? "",
      severity: sample.labels.severity === "warning" ? "warning" : "error",
      deployment: deploymentOf(sample),
      endpoint: endpointOf(sample),
    })),
  };
}
