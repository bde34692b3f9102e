import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { parse } from "csv-parse/sync";
import { beforeEach, expect, onTestFinished, test } from "vitest";
import type { SavingsReport } from "../../../provider/reports/savings/json.js";
import { mlsched } from "../../support/cli.js";
import { freezeClock } from "../../support/clock.js";
import { generate, people } from "../../support/traffic.js";
import { NOW, suggestOn } from "../suggest/fleet.js";

beforeEach(() => freezeClock(NOW));

const TRAFFIC = "--traffic requests.csv --capacity 100";

async function savingsOn(replicas: Record<string, number>, column: string) {
  const deployments = Object.entries(replicas).map(([name, count]) => ({ name, replicas: count, gpus: 1 }));
  const endpoints = [{ name: "score", target: "chat" }];
  const { sandbox, cwd, json } = await suggestOn({ deployments, endpoints }, { [column]: generate(people) });
  const run = async (flags: string) => {
    const line = `savings -w fraud --month 2027-02 --timezone UTC --gpu-hour-price €2 ${flags}`;
    const result = await mlsched(line.trim().split(" "), { env: { ...sandbox.env, COLUMNS: "300" }, cwd });
    expect(result).toMatchObject({ exitCode: 0, stderr: "" });
    return result.stdout;
  };
  return { run, suggest: json };
}

test("with a history, the saving is that of the suggestion, and nothing where there is none", async () => {
  const { run, suggest } = await savingsOn({ chat: 8, unseen: 2 }, "score");
  const { replicaHours, risk } = (await suggest("--capacity 100 --timezone UTC")).deployments[0]!.recommended!;
  // February 2027 has four weeks.
  const saved = expect.closeTo(4 * 2 * (8 * 168 - replicaHours));
  const report: SavingsReport = JSON.parse(await run(`${TRAFFIC} --format json`));
  expect(report).toMatchObject({ unscheduledBasis: "suggest", unscheduledTotal: { cost: { saved: { most: saved } } } });
  expect(report.unscheduled).toMatchObject([
    { name: "chat", advice: { type: "schedule", risk }, cost: { saved: { most: saved } } },
    { name: "unseen", advice: { type: null }, cost: { saved: { most: 0 } } },
  ]);
  const [first] = parse<Record<string, string>>(await run(`${TRAFFIC} --format csv`), { columns: true, bom: true });
  expect(Number(first!["Cost that the suggestion would save"])).toEqual(saved);
  for (const format of ["text", "markdown", "html", "csv"]) {
    const output = await run(`${TRAFFIC} --format ${format}`);
    expect(output).toMatch(/Use a weekly schedule.*No suggestion.*assumed to start in 10 minutes/s);
    expect(output).not.toMatch(/office hours/i);
  }
});

test("a Prometheus with more counters than a history can hold still gives a report, which says so", async () => {
  const names = Array.from({ length: 830 }, (_, index) => `m${index}`);
  const { run } = await savingsOn({ chat: 1, ...Object.fromEntries(names.map((name) => [name, 1])) }, "chat");
  const prometheus = createServer(async (request, response) => {
    const form = new URLSearchParams((await text(request)) || request.url!.split("?")[1]);
    const counters = names.map((deployment) => ({
      metric: { deployment },
      values: [[Number(form.get("start")), "1"]],
    }));
    const result = form.get("query")?.includes("vllm") ? counters : [];
    const resultType = request.url!.includes("query_range") ? "matrix" : "vector";
    response.end(JSON.stringify({ status: "success", data: { resultType, result } }));
  });
  await once(prometheus.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void prometheus.close());
  const url = `http://127.0.0.1:${(prometheus.address() as AddressInfo).port}`;
  expect(JSON.parse(await run(`--prometheus ${url} --format json`))).toMatchObject({
    unscheduledBasis: "office-hours",
    notices: expect.arrayContaining([expect.stringMatching(/requests are left out.*--query/)]),
  });
});

test("a model that has too few replicas shows an extra cost", async () => {
  const { run } = await savingsOn({ chat: 1 }, "chat");
  expect(await run(TRAFFIC)).toMatch(/would cost €[\d,.]+ more/);
});

test("without a history, or with one that matches nothing, every format says that office hours ignore traffic", async () => {
  const { run } = await savingsOn({ chat: 8 }, "typo");
  for (const format of ["text", "markdown", "html", "csv"]) {
    expect(await run(`--format ${format}`)).toContain("ignores traffic");
    expect(await run(`${TRAFFIC} --format ${format}`)).toMatch(/^(?=.*ignores traffic).*typo/s);
  }
  expect(JSON.parse(await run("--format json")).unscheduledBasis).toBe("office-hours");
});
