import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { version } from "../../package.json";
import { type Request, Requests } from "../../provider/backends/http.js";
import { Failure } from "../../provider/core/diagnostic.js";
import { failure } from "./contract.js";

const url = new URL("https://user:hunter2@server.test/things?pageToken=opaque");
const reply = (status: number, headers = {}) => ({ status, headers, text: "" });
const requestsWith = (env = {}) =>
  new Requests({ frontEnd: "cli", given: {}, env }, { name: "The server", trustFix: "Trust it." });
const get = (attempt: Request["attempt"]) => ({ method: "GET", url, attempt });
const fault = (code: string) => Object.assign(new Error("failed"), { code });

/** A request that gives each outcome in turn, and then repeats the last outcome. */
function scripted(...outcomes) {
  const times: number[] = [];
  const request = get(async () => {
    const outcome = outcomes[Math.min(times.push(Date.now()), outcomes.length) - 1];
    if (outcome instanceof Error) throw outcome;
    return outcome;
  });
  return { request, times };
}

describe("retries", () => {
  beforeEach(() => void vi.useFakeTimers({ toFake: ["setTimeout"] }).setTimerTickMode("nextTimerAsync"));
  afterEach(() => void vi.useRealTimers());

  test.each([
    [503, {}, 4],
    [429, { MLSCHED_MAX_RETRIES: "1" }, 2],
    [500, { MLSCHED_MAX_RETRIES: "0" }, 1],
    [400, {}, 1],
    [403, {}, 1],
    [404, {}, 1],
  ])("status %i with %o is tried %i times, and given to the caller", async (status, env, attempts) => {
    const { request, times } = scripted(reply(status));
    expect((await requestsWith(env).send(request)).status).toBe(status);
    expect(times).toHaveLength(attempts);
  });

  test("a failure to get credentials is not retried, because that request had its own retries", async () => {
    const credentials = vi.fn().mockRejectedValue(new Failure("unreachable", "No issuer.", "Try again."));
    const { request, times } = scripted(reply(200));
    await expect(requestsWith().send({ ...request, credentials })).rejects.toMatchObject(failure("unreachable"));
    expect([credentials.mock.calls.length, times]).toEqual([1, []]);
  });

  test("a dropped connection is tried again", async () => {
    expect((await requestsWith().send(scripted(fault("ECONNRESET"), reply(200)).request)).status).toBe(200);
  });

  test("a network error on every attempt names the request and the cause", async () => {
    await expect(requestsWith().send(scripted(fault("ECONNREFUSED")).request)).rejects.toMatchObject(
      failure("unreachable", "failed (ECONNREFUSED): GET https://server.test/things, in 4 attempts."),
    );
  });

  test("an untrusted certificate is not tried again", async () => {
    const { request, times } = scripted(fault("SELF_SIGNED_CERT_IN_CHAIN"));
    await expect(requestsWith().send(request)).rejects.toThrow("Trust it. [untrusted-certificate]");
    expect(times).toHaveLength(1);
  });

  test.each(["3600", new Date(Date.now() + 3_600_000).toUTCString()])(
    "Retry-After %s is not waited for",
    async (wait) => {
      const { request, times } = scripted(reply(429, { "retry-after": wait }));
      expect((await requestsWith().send(request)).status).toBe(429);
      expect(times).toHaveLength(1);
    },
  );
});

test("Retry-After delays the retry, and later requests too", async () => {
  const requests = requestsWith();
  const [first, second] = [scripted(reply(429, { "retry-after": "1" }), reply(200)), scripted(reply(200))];
  const sent = requests.send(first.request);
  await new Promise(setImmediate);
  await Promise.all([sent, requests.send(second.request)]);
  expect(Math.min(first.times[1]!, second.times[0]!) - first.times[0]!).toBeGreaterThanOrEqual(1000);
});

test("a request with no reply times out, and the error names the setting", async () => {
  const hang = get((signal) => new Promise((_, reject) => signal.addEventListener("abort", reject)));
  await expect(requestsWith({ MLSCHED_REQUEST_TIMEOUT: "1s", MLSCHED_MAX_RETRIES: "0" }).send(hang)).rejects.toThrow(
    /did not answer within 1s.*MLSCHED_REQUEST_TIMEOUT\. \[timed-out\]/,
  );
});

test("at most 16 requests are in flight, even when each must first fetch its credentials", async () => {
  const requests = requestsWith();
  let [inFlight, peak] = [0, 0];
  const request = get(async () => {
    peak = Math.max(peak, ++inFlight);
    await new Promise(setImmediate);
    inFlight--;
    return reply(200);
  });
  const credentials = () => requests.send({ ...request, skipsQueue: true }).then(() => ({}));
  await Promise.all(Array.from({ length: 100 }, () => requests.send({ ...request, credentials })));
  expect(peak).toBe(16);
});

test("the User-Agent has the version, the front end and the user's suffix", async () => {
  const echo = get(async (_, headers) => reply(200, headers));
  const { headers } = await requestsWith({ MLSCHED_USER_AGENT_SUFFIX: "ci/7" }).send(echo);
  expect(headers["user-agent"]).toBe(`mlsched/${version} (cli) ci/7`);
});

test.each([
  ["1", [expect.stringMatching(/^mlsched: GET https:\/\/server\.test\/things 200 in \d+ ms, attempt 1\n$/)]],
  ["0", []],
  [undefined, []],
])("MLSCHED_DEBUG=%s", async (MLSCHED_DEBUG, lines) => {
  const write = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  await requestsWith({ MLSCHED_DEBUG }).send(scripted(reply(200)).request);
  const written = write.mock.calls.flat();
  write.mockRestore();
  expect(written).toEqual(lines);
});

test.each([
  ["MLSCHED_REQUEST_TIMEOUT", "60"],
  ["MLSCHED_REQUEST_TIMEOUT", "0s"],
  ["MLSCHED_REQUEST_TIMEOUT", "30d"],
  ["MLSCHED_MAX_RETRIES", "-1"],
  ["MLSCHED_MAX_RETRIES", "1.5"],
  ["MLSCHED_MAX_RETRIES", "21"],
  ["MLSCHED_USER_AGENT_SUFFIX", "a\r\nx-other: b"],
])("%s=%j is refused", (variable, value) => {
  expect(() => requestsWith({ [variable]: value })).toThrow(new RegExp(`${variable}.*\\[bad-setting\\]`));
});
