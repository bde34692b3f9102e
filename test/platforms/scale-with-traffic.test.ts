import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { replicasAt, scaleWithTraffic, targetAt } from "../../sdk/core.js";
import { compileWindow } from "../core/compiled.js";
import { AWKWARD_ZONES, clock, DAYS, declared, iso, minute, wallClock } from "../core/naive.js";

const now = minute("2027-01-06T10:17Z");
vi.setSystemTime(now * 60_000);

const timezone = "Europe/Berlin";
const day = { name: "day", days: "mon-fri", opensAt: "09:00", closesAt: "17:00", timezone, targetDeployment: "gpu" };
const options = { deployment: "gpu", replicas: 2, warmUp: "15m" };
const serving = (windows, more = {}) =>
  scaleWithTraffic(windows, { ...options, ...more })
    .filter(({ desiredReplicas }) => desiredReplicas > 0)
    .map(({ name, desiredReplicas, ...timing }) => Object.values(timing).join(" "));

test("runs from the warm-up until the drain, and is at zero for the rest of the week", () => {
  const windows = scaleWithTraffic([day], options);
  const counts = ["04T07:44", "04T07:45", "04T16:01", "04T16:02", "04T22:59", "09T12:00"].map((time) =>
    replicasAt(windows, 5, new Date(`2027-01-${time}Z`)),
  );
  expect(counts).toEqual([0, 2, 2, 0, 0, 0]);
});

test.each([
  ["rounds durations up to minutes", [day], { warmUp: "90s", drain: "0s" }, ["mon-fri 08:58 17:00 Europe/Berlin"]],
  [
    "takes cron windows",
    [{ name: "c", startCron: "0 22 * * 1-5", endCron: "0 6 * * 1-5", targetDeployment: "gpu" }],
    {},
    ["mon-thu 21:45 06:02", "fri 21:45 mon 06:02"],
  ],
  ["warms up on the day before", [{ ...day, opensAt: "00:05" }], {}, ["mon-thu,sun 23:50 17:02 Europe/Berlin"]],
  [
    "leaves out what an earlier window takes",
    [{ ...day, name: "fri", days: "fri", targetDeployment: "cpu" }, day],
    {},
    ["mon-thu 08:45 17:02 Europe/Berlin"],
  ],
  [
    "keeps what a later window asks for in vain",
    [day, { ...day, name: "fri", days: "fri", targetDeployment: "cpu" }],
    {},
    ["mon-fri 08:45 17:02 Europe/Berlin"],
  ],
  [
    "stays up through a gap shorter than the margins",
    [day, { ...day, name: "late", opensAt: "17:10", closesAt: "19:00" }],
    {},
    ["mon-fri 08:45 19:02 Europe/Berlin"],
  ],
  [
    "follows each window in its own zone",
    [day, { ...day, name: "us", timezone: "America/New_York" }],
    {},
    ["mon-fri 08:45 17:02 Europe/Berlin", "mon-fri 08:45 17:02 America/New_York"],
  ],
  [
    "uses the schedule's zone for a window that names none",
    [{ ...day, timezone: undefined }],
    { timezone: "Asia/Tokyo" },
    ["mon-fri 08:45 17:02 Asia/Tokyo"],
  ],
  [
    "serves between the windows as the default target",
    [day],
    { deployment: "cpu", defaultTarget: "cpu" },
    ["mon-thu 16:45 09:02 Europe/Berlin", "fri 16:45 mon 09:02 Europe/Berlin"],
  ],
  [
    "starts earlier on the day when a skipped hour would eat the warm-up",
    [{ ...day, days: "daily", opensAt: "03:05" }],
    {},
    ["sun 01:00 17:02 Europe/Berlin", "mon-sat 02:50 17:02 Europe/Berlin"],
  ],
  ["never stops when the margins fill the week", [day], { warmUp: "3d" }, ["daily 00:00 24:00 UTC"]],
])("%s", (_, windows, more, expected) => expect(serving(windows, more)).toEqual(expected));

test.each([
  [[day], { deployment: "gpuu" }, /No traffic ever reaches this deployment.*"gpu"/],
  [[{ ...day, name: "first", targetDeployment: "cpu" }, day], {}, /No traffic ever reaches this deployment/],
  [[day], { replicas: 0 }, /replicas = 0/],
  [[day], { warmUp: "15" }, /warmUp.*no unit/],
  [[day], { warmUp: undefined }, /warmUp.*bad-duration/],
  [[{ ...day, timezone: "CEST" }], {}, /Europe\/Berlin/],
  [
    [{ name: "m", startCron: "0 9 1 * *", endCron: "0 17 1 * *", targetDeployment: "gpu" }],
    {},
    /^windows\[0\]: The crons name dates or months/,
  ],
  [
    [{ name: "m", startCron: "*/10 * * * 1", endCron: "2/10 * * * 1", targetDeployment: "gpu" }],
    { warmUp: "1m" },
    /145 windows/,
  ],
])("refuses %j with %j", (windows, more, message) => expect(() => serving(windows, more)).toThrow(message));

test("any routing gets windows that both backends accept, and that are warm whenever there is traffic", () => {
  const time = fc.nat(47).map((half) => half * 30);
  const window = fc.record({
    days: fc.subarray([0, 1, 2, 3, 4, 5, 6], { minLength: 1 }),
    opens: time,
    length: time.map((length) => length || 1440),
  });
  const period = { from: now, days: 365 };
  fc.assert(
    fc.property(
      fc.array(window, { minLength: 1, maxLength: 2 }),
      fc.constantFrom(...AWKWARD_ZONES),
      fc.integer({ min: 1, max: 90 }),
      (weeklies, timezone, warmUp) => {
        const routing = weeklies.map(({ days, opens, length }, index) => ({
          ...day,
          name: `w${index}`,
          days: days.map((each) => DAYS[each]).join(),
          opensAt: clock(opens),
          closesAt: clock((opens + length) % 1440),
          timezone,
        }));
        const scaling = scaleWithTraffic(routing, { ...options, warmUp: `${warmUp}m` });
        for (const platform of ["h2o", "kubernetes"] as const) {
          const faults = scaling.flatMap(
            (each) => compileWindow(each, { purpose: "scaling", platform }, now).diagnostics,
          );
          expect(faults).toEqual([]);
        }
        const cold: string[] = [];
        for (const open of weeklies.map((weekly) => declared(weekly, wallClock(timezone, period)))) {
          for (let at = 1; at < open.length; at++) {
            if (open[at] === open[at - 1]) continue;
            const [traffic, margin] = open[at] ? [at, at - warmUp] : [at - 1, at + 1];
            const date = (offset) => new Date((now + offset) * 60_000);
            const warm = [traffic, margin].every((each) => replicasAt(scaling, 1, date(each)) === 2);
            if (!warm && targetAt(routing, "cpu", date(traffic)) === "gpu") cold.push(iso(now + at));
          }
        }
        expect(cold, JSON.stringify(scaling)).toEqual([]);
      },
    ),
    { seed: 7, numRuns: 60, endOnFailure: true },
  );
});

const cronRoute = (startCron, endCron, targetDeployment = "gpu") => ({
  name: targetDeployment,
  startCron,
  endCron,
  timezone,
  targetDeployment,
});

test.each([
  ["a skipped end keeps the route open", [cronRoute("0 22 * * *", "0 2 * * *")], {}, ["windows", 0, "endCron"]],
  [
    "a skipped start leaves the traffic on the default",
    [cronRoute("30 2 * * *", "0 20 * * *", "cpu")],
    { defaultTarget: "gpu" },
    ["windows", 0, "startCron"],
  ],
])("a cron route is refused when %s while the deployment is at zero", (_, windows, more, path) => {
  expect(() => scaleWithTraffic(windows, { ...options, ...more })).toThrow(
    expect.objectContaining({ fault: expect.objectContaining({ code: "clock-change", path }) }),
  );
});

test("with any cron routes, the deployment runs at every minute of its traffic, or the call is refused", () => {
  const hour = fc.constantFrom(0, 1, 2, 2, 3, 9, 22);
  const route = fc.tuple(hour, hour, fc.constantFrom("*", "0", "1-5")).filter(([opens, closes]) => opens !== closes);
  const outcomes = new Set();
  // The three days around each of Berlin's clock changes. Every edge is on a full hour.
  const hours = ["2027-03-27", "2027-10-30"].flatMap((date) =>
    Array.from({ length: 72 }, (_, at) => new Date(Date.parse(date) + at * 3_600_000)),
  );
  fc.assert(
    fc.property(route, route, (first, second) => {
      const routing = [first, second].map(([opens, closes, days], index) =>
        cronRoute(`0 ${opens} * * ${days}`, `0 ${closes} * * ${days}`, index === 0 ? "cpu" : "gpu"),
      );
      let scaling;
      try {
        scaling = scaleWithTraffic(routing, options);
      } catch (error) {
        return void outcomes.add(error.fault.code);
      }
      outcomes.add("followed");
      expect(hours.filter((at) => targetAt(routing, "cpu", at) === "gpu" && replicasAt(scaling, 1, at) === 0)).toEqual(
        [],
      );
    }),
    { seed: 3, numRuns: 80 },
  );
  expect(outcomes).toEqual(new Set(["followed", "clock-change", "unknown-deployment"]));
});

test("the rest of the week is exactly zero", () => {
  const windows = scaleWithTraffic([day], options);
  const from = minute("2027-03-25T00:00Z");
  let running = 0;
  for (let at = from; at < from + 7 * 1440; at++) running += replicasAt(windows, 5, new Date(at * 60_000));
  expect(running).toBe(2 * 5 * (15 + 8 * 60 + 2));
});
