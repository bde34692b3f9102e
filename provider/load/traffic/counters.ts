import type { Labels, Prometheus } from "../../backends/prometheus/index.js";
import { escapeRegex } from "../../backends/prometheus/promql.js";
import { groupBy } from "../../core/collections.js";
import { Failure } from "../../core/diagnostic.js";
import { LIMITS } from "../../core/limits.js";
import { listInWords, quote, shortList } from "../../core/text.js";
import { type Minute, WEEK } from "../../core/time.js";
import { tooManyCounts } from "./bins.js";
import { type Period, rangeOf, unitOfHeading } from "./count-text.js";
import type { Found, NamedSeries } from "./file.js";
import { OWNER_LABELS, type Owner, type Owners, onlyOwner } from "./owners.js";
import type { SeriesName } from "./rows.js";

// Finds the counters of requests in a Prometheus, and reads the last weeks of them.

export interface CounterOptions {
  readonly now: Minute;
  /** The user's own counter or expression, in place of the search. */
  readonly query?: string;
  /** The unit of the expression's values. */
  readonly period?: Period;
}

const BIN_MINUTES = 5;
const WEEKS = 6;
const BINS = (WEEKS * WEEK) / BIN_MINUTES;
const MAX_NAMES = 10;
/** A new series that starts higher is an old counter with new labels. */
const HIGHEST_FIRST_VALUE = 10_000;
/** A target that is scraped twice gives two series that differ in these labels. */
const COPY_LABELS = ["job", "prometheus", "prometheus_replica"];
const POD_LABELS = [
  "exported_namespace",
  "namespace",
  "kubernetes_namespace",
  "pod",
  "kubernetes_pod_name",
  "deployment",
  "app",
  "service",
];

interface Source {
  readonly title: string;
  readonly query: string;
  /** A pod counts its own requests, so it misses those that come while there is no pod. */
  readonly isBlindAtZero: boolean;
  /** Turns a value into the requests of a bin. */
  readonly factor: number;
}

/**
 * The requests in the bin that ends at each step. `increase()` would lose a request that falls between the last scrape
 * of one bin and the first of the next, and that may be the one job of the night.
 */
function requestsOf(counter: string, labels: readonly string[]): string {
  const bin = `${BIN_MINUTES}m`;
  const [last, lowest, highest] = ["last", "min", "max"].map((which) => `${which}_over_time(${counter}[${bin}])`);
  const [before, known] = [bin, "1d"].map((range) => `last_over_time(${counter}[${range}] offset ${bin})`);
  const cases = [
    // The counter only rose.
    `(${last} - ${before}) unless (${highest} > ${last} or ${lowest} < ${before})`,
    // It was reset: after rising, or at once.
    `${last} + ((${highest} > ${last}) - ${before} > 0)`,
    `${last} and ${before}`,
    // It was reset and then hidden until its next request, as Traefik's is.
    `${highest} and ${lowest} < ${known}`,
    // A new pod or status code, beside series that were there before.
    `(${highest} and ${lowest} <= ${HIGHEST_FIRST_VALUE} unless ${known}) and on() count(${known})`,
    // After a gap, nothing tells when the earlier requests came. One sample alone is no data.
    `(${highest} - ${lowest}) and count_over_time(${counter}[${bin}]) > 1`,
  ];
  return `sum by (${[...COPY_LABELS, ...labels].join(",")}) (${cases.map((each) => `(${each})`).join(" or ")})`;
}

/** The selector with more matchers in its braces. */
function narrowed(selector: string, matchers: string): string {
  const withBraces = selector.includes("{") ? selector : `${selector}{}`;
  return matchers === "" ? withBraces : withBraces.replace("{", () => `{${matchers},`);
}

/** The preferred source first. */
function knownSources(prometheus: Prometheus, { scopes }: Owners): Source[] {
  const names = scopes.map(({ scope }) => scope.name);
  const source = (title: string, counter: string, labels: string[], isBlindAtZero: boolean): Source => ({
    title,
    query: requestsOf(counter, labels),
    isBlindAtZero,
    factor: 1,
  });
  const traefik = (label: string): Source => {
    const metric = "traefik_service_requests_total";
    const inScopes = `${label}=~${JSON.stringify(`(.*-svc-)?(${names.map(escapeRegex).join("|")})-.*@kubernetes.*`)}`;
    return source(metric, narrowed(prometheus.selector(metric), inScopes), [label], false);
  };
  // The caller's proxy and the pod's proxy both count a request.
  const istio = (reporter: string, labels: string[]): Source => {
    const counter = prometheus.selector("istio_requests_total", { reporter, destination_service_namespace: names });
    const all = ["destination_service_namespace", "destination_workload", ...labels];
    return source(`istio_requests_total of the ${reporter}`, counter, all, reporter === "destination");
  };
  const ofPods = (metric: string, model: string): Source =>
    source(metric, prometheus.selector(metric), [...POD_LABELS, model], true);
  return [
    traefik("service"),
    traefik("exported_service"),
    istio("source", ["destination_service_name"]),
    istio("waypoint", ["destination_service_name"]),
    ofPods("vllm:request_success_total", "model_name"),
    ofPods("request_predict_seconds_count", "model_name"),
    ofPods("nv_inference_request_success", "model"),
    istio("destination", []),
  ];
}

function ownSource(prometheus: Prometheus, query: string, given: Period | undefined): Source {
  const common = { title: "--query", isBlindAtZero: /vllm:|request_predict_|nv_inference_/.test(query) };
  const isSelector = /^[\w:]*\s*(\{[^{}]*\})?$/.test(query.replace(/"(?:[^"\\]|\\.)*"/g, ""));
  if (isSelector && given === undefined) {
    const counter = narrowed(query, prometheus.selector("").slice(1, -1));
    return { ...common, query: requestsOf(counter, OWNER_LABELS), factor: 1 };
  }
  if ((rangeOf(query) ?? Infinity) < BIN_MINUTES * 60) {
    const problem = `--query is read every ${BIN_MINUTES} minutes. It sees only a part of that time, so it would miss requests.`;
    throw new Failure("bad-traffic", problem, `Give only the counter, or its rate() over [${BIN_MINUTES}m].`);
  }
  const period = given ?? unitOfHeading(query).period;
  if (period !== undefined) return { ...common, query, factor: period === "bin" ? 1 : (BIN_MINUTES * 60) / period };
  throw new Failure(
    "ambiguous-traffic",
    "The unit of --query is not clear.",
    `Give only the counter, such as 'requests_total{job="gateway"}', or its rate(). For another expression, add --traffic-unit.`,
  );
}

function nameOf(labels: Labels): SeriesName {
  const pairs = Object.entries(labels).filter(([label]) => !COPY_LABELS.includes(label));
  return { text: `{${pairs.map(([label, value]) => `${label}="${value}"`).join(", ")}}` };
}

interface Counted {
  readonly owner: Owner;
  readonly name: SeriesName;
  readonly source: Source;
  readonly requests: Float64Array;
}

class Reading {
  readonly counted = new Map<string, Counted>();
  readonly unwanted = new Map<string, SeriesName>();
  readonly from: Minute;

  constructor(
    private readonly prometheus: Prometheus,
    private readonly owners: Owners,
    now: Minute,
  ) {
    this.from = (Math.floor(now / BIN_MINUTES) - BINS) * BIN_MINUTES;
  }

  /** Adds up the series of each owner, but keeps the copies apart. */
  async read(source: Source): Promise<void> {
    const step = BIN_MINUTES * 60;
    const from = this.from * 60 + step;
    for await (const page of this.prometheus.pages(source.query, { from, to: from + (BINS - 1) * step, step })) {
      for (const { labels, points } of page) {
        const name = nameOf(labels);
        const owner = onlyOwner(this.owners.of(name));
        if (!owner) {
          this.unwanted.set(name.text, name);
          continue;
        }
        const key = JSON.stringify([source.query, owner.id, COPY_LABELS.map((label) => labels[label])]);
        const entry = this.counted.get(key) ?? {
          owner,
          name,
          source,
          requests: new Float64Array(BINS).fill(Number.NaN),
        };
        if (this.counted.set(key, entry).size * BINS > LIMITS.trafficBins) {
          throw tooManyCounts("The history", "Give --query a counter with a selector for fewer deployments.");
        }
        for (const [time, value] of points) {
          const bin = Math.round((time - from) / step);
          if (value >= 0) entry.requests[bin] = (entry.requests[bin] || 0) + value * source.factor;
        }
      }
    }
  }
}

/**
 * Several counters see the same request, so they are never added up. A later counter fills the bins in which the
 * earlier ones have no data, or saw nothing because the callers went round them.
 */
function preferred([first, ...others]: readonly Counted[]): Float64Array {
  const merged = (first as Counted).requests.slice();
  for (const other of others) {
    const seen = merged.slice();
    for (const [bin, count] of other.requests.entries()) {
      // Two counters are not scraped at the same moment, so one request can fall into neighbouring bins.
      const wasMissed = count > 0 && !seen[bin - 1] && !seen[bin] && !seen[bin + 1];
      if (Number.isNaN(seen[bin]) || wasMissed) merged[bin] = count;
    }
  }
  return merged;
}

export async function readCounters(prometheus: Prometheus, owners: Owners, options: CounterOptions): Promise<Found> {
  const { now, query, period } = options;
  const sources =
    query === undefined ? knownSources(prometheus, owners) : [ownSource(prometheus, query.trim(), period)];
  const reading = new Reading(prometheus, owners, now);
  for (const source of sources) await reading.read(source);

  const byOwner = [...groupBy([...reading.counted.values()], ({ owner }) => owner).values()];
  const merged = byOwner.map((all) => ({ ...(all[0] as Counted), requests: preferred(all) }));
  const firstBins = merged.map(({ requests }) => requests.findIndex((count) => count >= 0));
  const start = Math.min(BINS, ...firstBins.filter((bin) => bin >= 0));
  const from = reading.from + start * BIN_MINUTES;
  const series = merged.map(
    ({ name, source: { isBlindAtZero }, requests }): NamedSeries => ({
      name,
      series: { from, binMinutes: BIN_MINUTES, requests: requests.subarray(start), isBlindAtZero },
    }),
  );

  const namesOf = (some: typeof merged): string =>
    shortList(
      some.map(({ owner }) => quote(owner.name)),
      MAX_NAMES,
    );
  const blind = merged.filter(({ source }) => source.isBlindAtZero);
  const searched = query ?? listInWords(["Traefik", "Istio", "vLLM", "KServe", "Triton"], "or");
  const assumptions = [
    ...[...groupBy(merged, ({ source }) => source.title)].map(([title, some]) => `From ${title}: ${namesOf(some)}.`),
    blind.length > 0 &&
      `The pods of ${namesOf(blind)} count their own requests. The history misses whatever came while they were at zero.`,
    merged.length === 0 &&
      `In the last ${WEEKS} weeks, ${prometheus.url} has no series of ${searched} for these deployments. Give --query a counter with the label deployment, pod or service.`,
    ...prometheus.takeWarnings(),
  ];
  // A search also finds the counters of other teams, which are not worth a mention.
  const unwanted = query !== undefined || merged.length === 0 ? [...reading.unwanted.values()] : [];
  return { series, unwanted, assumptions: assumptions.filter((each) => typeof each === "string") };
}
