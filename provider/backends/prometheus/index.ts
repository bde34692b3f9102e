// Reads from Prometheus, or from a server with its HTTP API, such as Mimir or Thanos. Times are Unix seconds.

import { z } from "zod";
import { Failure, hasCode } from "../../core/diagnostic.js";
import { printable } from "../../core/text.js";
import { describeRequest, header, isTemporaryError, jsonOf, type Reply } from "../http.js";
import { rootOf } from "../settings.js";
import { type Call, Transport } from "../transport.js";
import { type Access, accessTo, badVariable, SIGN_IN_FIX, VARIABLES } from "./access.js";
import { type Matchers, matcher } from "./promql.js";

export type Labels = Readonly<Record<string, string>>;

export interface Sample {
  readonly labels: Labels;
  readonly value: number;
}

/** The times `from`, `from + step` and so on, up to and including `to`. Some servers move them to multiples of `step`. */
export interface Steps {
  readonly from: number;
  readonly to: number;
  readonly step: number;
  /** The most steps to ask for at once. */
  readonly perRequest?: number;
}

export interface Series {
  readonly labels: Labels;
  /** In order. A step with no data has no point, and neither has a value that is NaN or infinite. */
  readonly points: readonly (readonly [time: number, value: number])[];
}

/** Prometheus refuses a range with more points in a series. */
const MAX_POINTS = 11_000;
const MAX_REPLY_BYTES = 16 * 1024 * 1024;
/** A longer query goes in a POST. Some proxies allow only GET, so that is the first choice. */
const MAX_QUERY_IN_URL = 4000;
const MAX_MESSAGE_LENGTH = 500;

/** The errors of Prometheus, Thanos, Mimir and VictoriaMetrics that a shorter range can avoid. */
const TOO_LARGE =
  /too many samples|maximum resolution|query timed out|(samples|chunks|bytes) limit|err-mimir-max-|time range exceeds|search\.max/i;

const envelope = z.object({
  status: z.enum(["success", "error"]),
  error: z.string().optional(),
  warnings: z.array(z.string()).nullish(),
  isPartial: z.boolean().optional(),
  data: z.unknown().optional(),
});

type Point = [time: number, value: string];
const labels = z.record(z.string(), z.string());
// A reply can have a million points, and a tuple's schema would copy each of them.
const isPoint = (point: unknown): boolean => Array.isArray(point) && typeof point[0] === "number";
const points = z.custom<Point[]>((list) => Array.isArray(list) && list.every(isPoint));
// A native histogram has other keys in place of `value` and `values`.
const vector = z.object({ result: z.array(z.object({ metric: labels, value: z.custom<Point>(isPoint).optional() })) });
const matrix = z.object({ result: z.array(z.object({ metric: labels, values: points.default([]) })) });

const tooLarge = (details: string): Failure =>
  new Failure(
    "query-too-large",
    `The query is too large for Prometheus. ${details}`,
    "Ask for fewer series, or raise the server's limit.",
  );

export class Prometheus {
  /** With its path prefix. It has no credential, so a report may show it. */
  readonly url: string;
  readonly #access: Access;
  readonly #transport: Transport;
  readonly #warnings = new Set<string>();

  /** Sends no request. `labels` are what every selector must match, such as the name of a cluster. */
  static async open(
    url: string,
    host: { env: NodeJS.ProcessEnv; cwd: string },
    labels: Labels = {},
  ): Promise<Prometheus> {
    return new Prometheus(await accessTo(url, host.env, host.cwd), host.env, labels);
  }

  private constructor(
    access: Access,
    env: NodeJS.ProcessEnv,
    private readonly labels: Labels,
  ) {
    this.url = access.url;
    this.#access = access;
    this.#transport = new Transport(
      { frontEnd: "cli", given: {}, env },
      {
        name: "Prometheus",
        trustFix: `If a private certificate authority signed it, set ${VARIABLES.caFile} to that authority's PEM file.`,
        caFile: access.caFile,
        badCaFile: (wanted) => badVariable("caFile", wanted),
        maxReplyBytes: MAX_REPLY_BYTES,
        tooLarge: () => tooLarge(`Its reply has more than ${MAX_REPLY_BYTES / 2 ** 20} MB.`),
      },
    );
  }

  /** What the server has warned of since the last call, in sentences. The answers may lack data, so a report must show them. */
  takeWarnings(): string[] {
    const warnings = [...this.#warnings];
    this.#warnings.clear();
    return warnings;
  }

  /** For example `up{job="a"}`. The names of the metric and the labels must be ours. The values may be anyone's. */
  selector(metric: string, matchers: Matchers = {}): string {
    const all = [...Object.entries(matchers), ...Object.entries(this.labels)];
    return `${metric}{${all.map(([label, value]) => matcher(label, value)).join(",")}}`;
  }

  /** The query must give an instant vector. */
  async instant(query: string, time: number): Promise<Sample[]> {
    const { result } = await this.#ask("query", { query, time: String(time) }, vector);
    return result
      .map(({ metric, value }) => ({ labels: metric, value: Number(value?.[1]) }))
      .filter(({ value }) => Number.isFinite(value));
  }

  /** Each series once, with its points from all the pages. */
  async range(query: string, steps: Steps): Promise<Series[]> {
    const all = new Map<string, { labels: Labels; points: Series["points"][number][] }>();
    for await (const page of this.pages(query, steps)) {
      for (const { labels, points } of page) {
        const key = JSON.stringify(Object.entries(labels).sort());
        const series = all.get(key) ?? { labels, points: [] };
        all.set(key, series);
        series.points.push(...points);
      }
    }
    return [...all.values()];
  }

  /** The range in parts, oldest first, for a caller that does not keep every point. A part that is too large is halved. */
  async *pages(query: string, { from, to, step, perRequest = MAX_POINTS }: Steps): AsyncGenerator<Series[]> {
    for (let start = from, size = perRequest; start <= to; ) {
      size = Math.min(size, Math.floor((to - start) / step) + 1);
      const end = start + (size - 1) * step;
      const parameters = { query, start: String(start), end: String(end), step: String(step) };
      const page = await this.#ask("query_range", parameters, matrix).catch((error: unknown) => {
        if (size === 1 || !hasCode(error, "query-too-large")) throw error;
      });
      if (!page) {
        size = Math.ceil(size / 2);
        continue;
      }
      yield page.result.map(({ metric, values }) => ({
        labels: metric,
        points: values.map(([time, value]) => [time, Number(value)] as const).filter(([, n]) => Number.isFinite(n)),
      }));
      start = end + step;
    }
  }

  async #ask<Data>(path: string, parameters: Labels, schema: z.ZodType<Data>): Promise<Data> {
    // Thanos would otherwise answer without the stores that are down. Other servers ignore the parameter.
    const form = new URLSearchParams({ ...parameters, partial_response: "false" }).toString();
    const address = `${this.url}/api/v1/${path}`;
    const { headers } = this.#access;
    const call: Call =
      form.length <= MAX_QUERY_IN_URL
        ? { method: "GET", url: new URL(`${address}?${form}`), headers }
        : {
            method: "POST",
            url: new URL(address),
            headers: { ...headers, "content-type": "application/x-www-form-urlencoded" },
            body: form,
          };
    const reply = await this.#transport.send({
      ...call,
      retryOn: (reply) => isTemporaryError(reply) && !TOO_LARGE.test(reply.text),
    });
    const body = envelope.safeParse(jsonOf(reply)).data;
    const data = reply.status === 200 && body?.status === "success" ? schema.safeParse(body.data).data : undefined;
    if (!body || data === undefined) throw this.#failure(call, reply, body?.error);
    for (const warning of body.warnings ?? []) this.#warnings.add(`Prometheus warned: "${this.#shown(warning)}".`);
    if (body.isPartial) this.#warnings.add("Prometheus gave only a part of its data.");
    return data;
  }

  /** A server's text, safe to print. */
  #shown(text: string): string {
    const clean = this.#access.secrets.reduce((rest, secret) => rest.replaceAll(secret, "[secret]"), text);
    return printable(clean.trim().slice(0, MAX_MESSAGE_LENGTH));
  }

  #failure(call: Call, reply: Reply, error: string | undefined): Failure {
    const { status } = reply;
    const answer = `${describeRequest(call)} returned HTTP ${status}`;
    if (status === 401 || status === 403) {
      // The body is left out, because it may repeat a part of the credential.
      const signIn = this.#access.headers.authorization
        ? "Check the token or the password"
        : `To sign in, ${SIGN_IN_FIX}`;
      const fix = `${signIn}. A server with tenants also needs ${VARIABLES.tenant}.`;
      return new Failure("forbidden", `Prometheus did not allow the request: ${answer}.`, fix);
    }
    if (status >= 300 && status < 400) {
      const target = URL.parse(header(reply, "location") ?? "", call.url.href);
      const problem = `${answer}, a redirect${target ? ` to ${this.#shown(rootOf(target))}` : ""}, which mlsched does not follow.`;
      const fix = `Give --prometheus the server's final URL. If that is a sign-in page, ${SIGN_IN_FIX}.`;
      return new Failure("bad-reply", problem, fix);
    }
    const details = `${answer}${error ? `: "${this.#shown(error)}"` : ""}.`;
    if (error && TOO_LARGE.test(error)) return tooLarge(details);
    if (isTemporaryError(reply)) {
      return new Failure("server-error", `Prometheus cannot answer now. ${details}`, "Try again later.");
    }
    if (error) return new Failure("refused", `Prometheus refused the query. ${details}`, "Correct what it describes.");
    const fix = "Check the URL in --prometheus. It must include any path prefix, such as /prometheus on Mimir.";
    return new Failure("bad-reply", `The reply is not a list of series from Prometheus' API. ${details}`, fix);
  }
}
