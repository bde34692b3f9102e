import { expect, test } from "vitest";
import { timeline } from "../../provider/core/timeline.js";
import { openSpans, parseTimes } from "../../provider/core/window.js";
import { fireTimes, isActive, replicasAt, targetAt } from "../../sdk/core.js";
import { compileWindow } from "./compiled.js";
import { minute } from "./naive.js";

// Faults that other schedulers have had.

const cron = (startCron, endCron, timezone = "UTC", desiredReplicas = 0) => ({
  name: "w",
  startCron,
  endCron,
  timezone,
  desiredReplicas,
});
const meaningOf = (timing) => parseTimes(timing).meaning;
const at = (time) => new Date(time);
const now = minute("2027-01-06T00:00Z");

test("an end that fires every day keeps a weekday window closed at the weekend", () => {
  expect(isActive(cron("30 6 * * 1-5", "10 22 * * *", "Europe/Prague"), at("2027-01-09T11:00Z"))).toBe(false);
});

test("a start that fires again leaves the window open", () => {
  const window = cron("0 8 28-31 * *", "0 20 1 * *");
  expect(["07:59:59", "08:00:00"].map((time) => isActive(window, at(`2027-01-30T${time}Z`)))).toEqual([true, true]);
});

test("a start that fires every minute is open, with a warning", () => {
  const window = cron("* * * * 1-5", "* * * * 6", "Europe/Riga");
  expect(isActive(window, at("2027-01-06T12:00Z"))).toBe(true);
  expect(compileWindow(window, { purpose: "routing", platform: "h2o" }, now).diagnostics).toMatchObject([
    { severity: "warning", code: "engine-disagreement", problem: expect.stringContaining("repeats without an end") },
  ]);
});

test("the weekday is the zone's, not UTC's", () => {
  const windows = [cron("0 0 * * 6", "0 12 * * 6", "Asia/Kolkata")];
  expect(["19:00", "18:00"].map((time) => replicasAt(windows, 2, at(`2027-01-08T${time}Z`)))).toEqual([0, 2]);
});

test("an overnight window has no hole at 23:59, as declared or as compiled", () => {
  const night = { name: "w", days: "daily", opensAt: "19:00", closesAt: "10:00", timezone: "Europe/Rome" };
  const compiled = compileWindow(night, { purpose: "scaling", platform: "h2o" }, now).windows;
  for (const windows of [[night], compiled]) {
    const zero = windows.map((window) => ({ ...window, desiredReplicas: 0 }));
    expect(replicasAt(zero, 1, at("2027-01-06T22:59:30Z"))).toBe(0);
  }
});

test("a window keeps its local time on the morning when the clocks change", () => {
  expect(replicasAt([cron("0 5 * * 0", "0 7 * * 0", "Europe/Rome", 3)], 1, at("2025-03-30T03:30Z"))).toBe(3);
});

test("a search that passes a skipped midnight ends", () => {
  const options = { timezone: "America/Sao_Paulo", after: at("2014-10-13T12:00Z"), count: 1 };
  expect(fireTimes("0 0 10 * *", options)).toEqual([at("2014-11-10T02:00Z")]);
});

test("a cron does not fire in a skipped hour, and fires twice in a repeated one", () => {
  const fires = (after) => fireTimes("30 2 * * *", { timezone: "Europe/Berlin", after: at(after), count: 2 });
  expect(fires("2027-03-27T00:00Z")).toEqual([at("2027-03-27T01:30Z"), at("2027-03-29T00:30Z")]);
  expect(fires("2027-10-31T00:00Z")).toEqual([at("2027-10-31T00:30Z"), at("2027-10-31T01:30Z")]);
});

test("a tie is closed", () => {
  expect(isActive(cron("0 9 * * *", "0 9 * * 0-6"), at("2027-01-06T12:00Z"))).toBe(false);
});

test("the highest count wins in any order, and the configured count is no floor", () => {
  const windows = [1, 3, 0].map((count) => cron("0 9 * * *", "0 17 * * *", "UTC", count));
  expect(replicasAt(windows, 5, at("2027-01-06T12:00Z"))).toBe(3);
  expect(replicasAt(windows.toReversed(), 5, at("2027-01-06T12:00Z"))).toBe(3);
  expect(replicasAt(windows, 5, at("2027-01-06T17:00Z"))).toBe(5);
});

test("the first open window names the target, then the default, then nothing", () => {
  const windows = ["a", "b"].map((targetDeployment) => ({ ...cron("0 9 * * *", "0 17 * * *"), targetDeployment }));
  expect(targetAt(windows, "c", at("2027-01-06T09:00Z"))).toBe("a");
  expect(targetAt(windows, "c", at("2027-01-06T17:00Z"))).toBe("c");
  expect(targetAt(windows, undefined, at("2027-01-06T17:00Z"))).toBeUndefined();
});

test("spellings of one window mean the same, and a moved edge does not", () => {
  const meaning = meaningOf(cron("0 9 * * 1-5", "0 17 * * 1-5", "Europe/Kyiv"));
  expect(meaningOf(cron("00  09 ? * MON-FRI", "0 17 * 1-12 1,2,3-5", "Europe/Kiev"))).toBe(meaning);
  expect(meaningOf({ days: "Weekdays", opensAt: "9am", closesAt: "17:00", timezone: "Europe/Kyiv" })).toBe(meaning);
  expect(meaningOf(cron("0 9 * * 1-5", "1 17 * * 1-5", "Europe/Kyiv"))).not.toBe(meaning);
});

test("crons that fire every minute give a whole year's edges", () => {
  const year = { from: now, to: now + 364 * 1440 };
  expect(openSpans(cron("* * * * 1-5", "* * * * 6"), year)).toHaveLength(53);
  expect(openSpans(cron("* * * * *", "* * * * 0-6"), year)).toEqual([]);
  const flapping = timeline(
    [{ times: parseTimes(cron("*/2 * * * *", "1/2 * * * *", "Europe/Berlin")) }],
    year,
    (open) => open.length,
  );
  expect(flapping).toHaveLength(364 * 1440);
});
