import { once } from "node:events";
import { readFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { createServer, type IncomingHttpHeaders, type RequestListener } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { readGauge } from "../../../provider/backends/prometheus/gauges.js";
import { Prometheus } from "../../../provider/backends/prometheus/index.js";
import { mlsched } from "../../support/cli.js";
import { scratchFolder } from "../../support/package.js";
import { privateCa } from "../../support/private-ca.js";

// What a real Prometheus cannot easily be made to do. Its own answers are tested in the interop suite.

const SECRET = "s3cret-value";
const success = (result: object[] = [], more = {}) => ({ body: { status: "success", data: { result }, ...more } });

type Answer = { status?: number; headers?: object; body?: object | string };

async function serverWith(answer: (form: URLSearchParams) => Answer = () => success(), tls?: object) {
  const requests: { method?: string; path: string; form: URLSearchParams; headers: IncomingHttpHeaders }[] = [];
  const listener: RequestListener = async (request, response) => {
    const [path = "", query] = request.url!.split("?");
    const form = new URLSearchParams(query ?? (await text(request)));
    requests.push({ method: request.method, path, form, headers: request.headers });
    const { status = 200, headers, body = "" } = answer(form);
    response.writeHead(status, { ...headers }).end(typeof body === "string" ? body : JSON.stringify(body));
  };
  const server = (tls ? createTlsServer(tls, listener) : createServer(listener)).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http${tls ? "s" : ""}://127.0.0.1:${(server.address() as AddressInfo).port}`, requests };
}

const open = (url: string, variables: Record<string, string> = {}, cwd = "/") => {
  const entries = Object.entries(variables).map(([name, value]) => [`MLSCHED_PROMETHEUS_${name}`, value]);
  return Prometheus.open(url, { env: { MLSCHED_MAX_RETRIES: "0", ...Object.fromEntries(entries) }, cwd });
};
const ask = async (...args: Parameters<typeof open>) => (await open(...args)).instant("up", 0);

test.each([
  [{ TOKEN: ` ${SECRET}\n` }, { authorization: `Bearer ${SECRET}` }],
  [{ TOKEN: `Bearer ${SECRET}`, USERNAME: "" }, { authorization: `Bearer ${SECRET}` }],
  [{ TOKEN_FILE: "token" }, { authorization: `Bearer ${SECRET}` }],
  [{ USERNAME: "ml", PASSWORD: "pä ss:\n" }, { authorization: `Basic ${Buffer.from("ml:pä ss:").toString("base64")}` }],
  [{ TENANT: "ml|infra" }, { "x-scope-orgid": "ml|infra" }],
])("signs in with %j", async (variables, headers) => {
  const [{ url, requests }, cwd] = [await serverWith(), await scratchFolder()];
  await writeFile(join(cwd, "token"), `\ufeff${SECRET}\r\n`);
  await ask(url, variables, cwd);
  expect(requests).toMatchObject([{ headers }]);
});

test("trusts a private authority only with its file", async () => {
  const { caFile, certFile, keyFile } = await privateCa(await scratchFolder());
  const { url } = await serverWith(undefined, { cert: readFileSync(certFile), key: readFileSync(keyFile) });
  await expect(ask(url)).rejects.toThrow(/MLSCHED_PROMETHEUS_CA_FILE.*\[untrusted-certificate\]/);
  await expect(ask(url, { CA_FILE: keyFile })).rejects.toThrow(/MLSCHED_PROMETHEUS_CA_FILE.*PEM.*\[bad-setting\]/);
  expect(await ask(url, { CA_FILE: caFile })).toEqual([]);
});

test.each(["/mimir", "/mimir/", "/mimir/api/v1", "/mimir/api/v1/query", "/mimir/graph"])(
  "keeps the prefix of %s",
  async (path) => {
    const { url, requests } = await serverWith();
    await ask(url + path);
    expect(requests).toMatchObject([{ method: "GET", path: "/mimir/api/v1/query" }]);
  },
);

test.each([
  [`http://ml:${SECRET}@HOST`, {}, "has a user or a password"],
  [`http://ml:1/${SECRET}@HOST`, {}, "has a user or a password"],
  [`http://HOST/?token=${SECRET}`, {}, 'has a "?"'],
  [SECRET, {}, "not an HTTP or HTTPS URL"],
  ["http://HOST", { MLSCHED_PROMETHEUS_TOKEN: `${SECRET}\nx: y` }, "MLSCHED_PROMETHEUS_TOKEN cannot be used"],
  ["http://HOST", { MLSCHED_PROMETHEUS_TOKEN_FILE: SECRET }, "ENOENT"],
  ["http://HOST", { MLSCHED_PROMETHEUS_PASSWORD: SECRET }, "MLSCHED_PROMETHEUS_USERNAME"],
  ["http://HOST", { MLSCHED_PROMETHEUS_USERNAME: `ml:${SECRET}` }, "the user alone"],
  ["http://HOST", { MLSCHED_PROMETHEUS_TOKEN: SECRET, MLSCHED_PROMETHEUS_USERNAME: "ml" }, "only one"],
  ["http://HOST", { MLSCHED_PROMETHEUS_TENANT: "a\nb" }, "MLSCHED_PROMETHEUS_TENANT"],
])("refuses %s with %j, and prints no credential", async (typed, env, message) => {
  const { url, requests } = await serverWith();
  const args = [
    "savings",
    "-w",
    "fraud",
    "--prometheus",
    typed.replace("http://HOST", url).replace("HOST", url.slice(7)),
  ];
  const { exitCode, stderr } = await mlsched(args, { env });
  expect([exitCode, stderr, requests]).toEqual([1, expect.stringContaining(message), []]);
  expect(stderr).not.toContain(SECRET);
});

test("does not follow a redirect, and prints no query of its target", async () => {
  const target = await serverWith();
  const { url } = await serverWith(() => ({ status: 302, headers: { location: `${target.url}/login?key=abc` } }));
  await expect(ask(url, { TOKEN: SECRET })).rejects.toThrow(`a redirect to ${target.url}/login, which`);
  expect(target.requests).toEqual([]);
});

test.each([
  [{ status: 401, body: `bad token ${SECRET}` }, "forbidden"],
  [{ status: 404, body: "404 page not found" }, "bad-reply"],
  [{ body: "<html>Sign in</html>" }, "bad-reply"],
  [success([{ metric: {}, value: "1" }]), "bad-reply"],
  [{ status: 400, body: { status: "error", error: `parse error near ${SECRET}` } }, "refused"],
  [{ status: 503, body: { status: "error", error: "a store is down" } }, "server-error"],
  [{ status: 422, body: { status: "error", error: "would load too many samples" } }, "query-too-large"],
])("the answer %j is the error %s", async (answer, code) => {
  const { url } = await serverWith(() => answer);
  const error = await ask(url, { TOKEN: SECRET }).catch((error) => error);
  expect(error.fault.code).toBe(code);
  expect(error.message).not.toContain(SECRET);
});

test("asks for whole answers, and keeps each warning once", async () => {
  const { url, requests } = await serverWith(() => success([], { warnings: [`no store\n${SECRET}`], isPartial: true }));
  const prometheus = await open(url, { TOKEN: SECRET });
  await prometheus.range("up", { from: 0, to: 11_000, step: 1 });
  expect(prometheus.takeWarnings()).toEqual([
    'Prometheus warned: "no store\\u000a[secret]".',
    "Prometheus gave only a part of its data.",
  ]);
  expect(prometheus.takeWarnings()).toEqual([]);
  expect(requests.map(({ form }) => ["start", "end", "partial_response"].map((key) => form.get(key)))).toEqual([
    ["0", "10999", "false"],
    ["11000", "11000", "false"],
  ]);
});

test("halves a range whose reply is too large, and sends a long query in the body", async () => {
  const { url, requests } = await serverWith((form) =>
    form.get("start") === form.get("end")
      ? success([{ metric: {}, values: [[Number(form.get("start")), form.get("start") === "0" ? "NaN" : "2"]] }])
      : { body: " ".repeat(17 * 2 ** 20) },
  );
  const query = "a".repeat(5000);
  expect(await (await open(url)).range(query, { from: 0, to: 1, step: 1 })).toEqual([{ labels: {}, points: [[1, 2]] }]);
  expect(requests.map(({ method, form }) => [method, form.get("query")])).toEqual(Array(3).fill(["POST", query]));
});

test("a gauge is read a day at a time, so that a large fleet does not fill the server's memory", async () => {
  const { url, requests } = await serverWith();
  await readGauge(await open(url), { selector: "up", label: "id", seconds: 60 }, { from: 0, to: 3 * 1440 - 1 });
  expect(requests.map(({ form }) => Number(form.get("start")) / 86_400)).toEqual([0, 1, 2]);
});

test("a gauge whose answer breaks off is unknown from the next hour on", async () => {
  const { url } = await serverWith(() => success([{ metric: { id: "a" }, values: [[3600, "2"]] }]));
  const gauges = await readGauge(await open(url), { selector: "up", label: "id", seconds: 60 }, { from: 60, to: 600 });
  expect(gauges.get("a")).toEqual([{ from: 60, to: 119, value: 2 }]);
});

test.each([
  ["--prometheus-label cluster=prod", "needs --prometheus"],
  ["--prometheus-label cluster=~prod", "exact value"],
  ["--prometheus-label a}=b", "exact value"],
  ["--prometheus-label a=1 --prometheus-label a=2", "only once"],
])("refuses %s", async (flags, message) => {
  expect(await mlsched(["savings", "-w", "fraud", ...flags.split(" ")])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining(message),
  });
});
