import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { ZONE_NAMES } from "../../provider/core/tzdata.js";
import { zoneMeaning } from "../../provider/core/zone-name.js";
import { H2O } from "../../provider/platforms/h2o.js";
import { windowProblems } from "../../provider/sandbox/configs.js";
import { iso, minute } from "../core/naive.js";
import { SHIFTS, withHolidays } from "./calendars.js";
import { configOf, written } from "./on-h2o.js";
import { DAY, firstDifference, heldValues, meantValues, type PlainSchedule } from "./plain-model.js";
import { randomRouting, randomScaling, seeded, THIRTY_ZONES } from "./random-schedules.js";

const SEED = Number(process.env.DATES_SEED ?? 1);
const SCHEDULES = Number(process.env.DATES_SCHEDULES ?? 2);

/** Writes the schedule, and checks every minute up to `validUntil`, or for `days` if it never lapses. */
function expectExact(schedule: PlainSchedule, now: number, { override = undefined as never, days = 400 } = {}) {
  const { config, sent, windows, read } = written(schedule, now, override);
  const context = `Written at ${iso(now)}: ${JSON.stringify({ schedule, override })}`;
  const isRouting = sent.windows.some(({ target }) => target);
  const range = { from: now, to: Math.min(read.renewal?.validUntil ?? Infinity, now + days * DAY) };
  const meant = meantValues(schedule, range);
  if (override) {
    const { to, desiredReplicas, target } = override as { to: number; desiredReplicas?: number; target: string };
    meant.fill(desiredReplicas ?? Number(target.at(-1)), 0, to - now);
  }
  expect(firstDifference(heldValues(windows, range), meant, now), context).toBeUndefined();
  expect(windowProblems(sent.windows as never, isRouting ? now * 60_000 : undefined), context).toEqual([]);
  expect(Math.max(...sent.windows.map(({ name }) => name.length))).toBeLessThanOrEqual(128);
  expect(read, context).toMatchObject({ config, handEdits: [], ...((override as object | undefined) && { override }) });
  if (read.renewal) expect(read.renewal.dueAt, context).toBeGreaterThan(now);
  if (!isRouting) {
    expect(range.to - now, context).toBeGreaterThanOrEqual(Math.min(days, 300) * DAY);
    expect(
      firstDifference(heldValues(windows, range, "keda"), meant, now),
      `By KEDA's rule. ${context}`,
    ).toBeUndefined();
  }
  return { ...read, sent };
}

describe.each(THIRTY_ZONES.map((zone, index) => ({ zone, index })))("random schedules in $zone", ({ zone, index }) => {
  test("scaling has no wrong minute, nor in the year after a renewal", () => {
    const random = seeded(SEED * 1000 + index);
    for (let count = 0; count < SCHEDULES; count++) {
      const now = minute("2027-01-01T00:00Z") + random(420 * DAY);
      const schedule = randomScaling(random, zone, { from: now, to: now + 600 * DAY });
      const { renewal } = expectExact(schedule, now);
      // Every second renewal keeps an override, which may be below the schedule.
      const from = renewal?.dueAt ?? now;
      const override = { from, to: from + 3 + random(9 * DAY), reason: "test", desiredReplicas: 1 + random(9) };
      expectExact(schedule, from, { override: (count % 2 ? override : undefined) as never });
    }
  });

  test("routing has no wrong minute through a series of renewals", () => {
    const random = seeded(SEED * 1000 + 500 + index);
    for (let count = 0; count < SCHEDULES; count++) {
      let now = minute("2027-01-01T00:00Z") + random(420 * DAY);
      const schedule = randomRouting(random, zone, { from: now, to: now + 365 * DAY });
      for (let writes = 0; writes < 4; writes++) {
        const override = { from: now, to: now + 1 + random(31 * DAY), reason: "test", target: "model-9" };
        const { renewal } = expectExact(schedule, now, { override: (writes === 3 ? override : undefined) as never });
        if (renewal === undefined) break;
        expect(renewal.validUntil - renewal.dueAt).toBeGreaterThan(16 * DAY);
        // On time, or so late that an exception is open.
        now = random(2) ? renewal.dueAt : renewal.validUntil + random(90);
      }
    }
  });
});

describe("the awkward days", () => {
  const off = (...dates: string[]) => [{ name: "holidays", dates, desiredReplicas: 0 }];
  const daily = "sun,mon,tue,wed,thu,fri,sat";
  const CASES = {
    "a holiday on each side of a weekend": off("2028-04-14", "2028-04-17"),
    "a holiday on the days when the clocks change": off("2027-10-31", "2028-03-26", "2027-11-07", "2028-04-02"),
    "29 February": off("2028-02-29"),
    "28 February of a leap year": off("2028-02-28"),
    "New Year": off("2027-12-31..2028-01-01"),
    "a launch across New Year": [
      { name: "launch", opensAt: "2027-12-31 22:00", closesAt: "2028-01-03 06:00", desiredReplicas: 8 },
    ],
  };
  test.each(Object.entries(CASES))("%s, with office hours and with a night that runs into it", (_, exceptions) => {
    for (const timezone of ["Europe/Berlin", "America/New_York", "Pacific/Auckland"]) {
      for (const window of [SHIFTS.office, { ...SHIFTS.night, days: daily }]) {
        expectExact({ timezone, defaultReplicas: 0, windows: [window], exceptions }, minute("2027-10-20T10:00Z"));
      }
    }
  });

  test.each(["2028-02-28", "2028-02-29"])("a route on %s is not open before that day", (date) => {
    const exceptions = [{ name: "leap", dates: [date], targetDeployment: "model-1" }];
    for (const timezone of ["UTC", "Asia/Tokyo"]) {
      expectExact({ timezone, windows: [], exceptions }, minute("2028-02-10T10:00Z"));
    }
  });

  test("a window that closes in the hour that the clocks skipped on the same date last year", () => {
    const exceptions = [
      { name: "batch", opensAt: "2028-03-28 01:00", closesAt: "2028-03-28 02:30", desiredReplicas: 3 },
    ];
    expectExact({ timezone: "Europe/Berlin", windows: [], exceptions }, minute("2028-01-10T10:00Z"));
  });

  test("a write at any minute near the end of an exception keeps it open, and every cron fires within 31 days", () => {
    const times = { name: "launch", opensAt: "2027-05-31 22:00", closesAt: "2027-06-01 01:40" };
    const end = minute("2027-06-01T01:40Z");
    for (const left of [1, 2, 3, 4, 11, 12, 13, 36, 45, 99, 100, 101, 102, 110, 220]) {
      for (const effect of [{ desiredReplicas: 8 }, { targetDeployment: "model-1" }]) {
        const schedule = { timezone: "UTC", windows: [], exceptions: [{ ...times, ...effect }] };
        const [now, { sent, windows }] = [end - left, written(schedule, end - left)];
        const range = { from: now, to: now + 60 * DAY };
        expect(firstDifference(heldValues(windows, range), meantValues(schedule, range), now)).toBeUndefined();
        expect(windowProblems(sent.windows as never, now * 60_000), `${left} minutes before the end`).toEqual([]);
      }
    }
  });
});

describe("real calendars", () => {
  const now = minute("2027-01-01T09:00Z");
  const manual = readFileSync("docs/h2o.md", "utf8").toLowerCase();
  test.each([
    ["Germany", 9, 12],
    ["England", 10, 13],
    ["the US", 14, 18],
    ["India", 13, 21],
    ["Japan", 16, 23],
  ] as const)("%s takes %i windows for office hours, and %i for a night shift", (country, ...counts) => {
    const sent = (["office", "night"] as const).map((shift) => expectExact(withHolidays(country, shift), now).sent);
    expect(sent.map(({ windows }) => windows.length)).toEqual(counts);
    expect(manual).toContain(`| ${[country.toLowerCase(), ...counts].join(" | ")} |`);
  });

  test("a weekday that no holiday touches stays right after the lapse", () => {
    const schedule = withHolidays("England", "office");
    const { windows, read } = written(schedule, now);
    const range = { from: read.renewal!.validUntil, to: read.renewal!.validUntil + 365 * DAY };
    const [held, meant] = [heldValues(windows, range), meantValues(schedule, range)];
    const dark = new Set<number>();
    for (const [at, count] of meant.entries()) {
      if (held[at]! < count) dark.add(new Date((range.from + at) * 60_000).getUTCDay());
    }
    expect([...dark].sort()).toEqual([1, 5]);
    const fault = H2O.heldAfter("scaling", configOf(schedule, now), now)!.firstFault()!;
    expect(firstDifference(held, meant, range.from)).toBe(
      `${iso(fault.from)}: ${fault.held} instead of ${fault.meant}`,
    );
  });
});

describe("defaultReplicas alone", () => {
  const now = minute("2027-01-04T09:00Z");
  const weekdays = SHIFTS.office.days;

  test("holds office hours and a night shift in every zone, nearly always for ever", () => {
    const known = [...ZONE_NAMES].filter((name) => Intl.supportedValuesOf("timeZone").includes(name));
    expect(known.length).toBeGreaterThan(400);
    const lapsing = [...new Set(known.map(zoneMeaning))].filter((timezone) =>
      Object.values(SHIFTS).some(
        (window) => written({ timezone, defaultReplicas: 0, windows: [window] }, now).read.renewal,
      ),
    );
    // There the night starts too close to midnight for a window in a fixed zone to fit in both seasons.
    expect(lapsing.sort()).toEqual(["Africa/Cairo", "Antarctica/Troll"]);
  });

  test.each([
    ["Europe/Berlin", false],
    ["America/Los_Angeles", false],
    ["Asia/Kolkata", false],
    ["Africa/Cairo", true],
    ["Pacific/Auckland", true],
    ["Asia/Jerusalem", true],
    ["Africa/Casablanca", true],
    ["America/Santiago", true],
    ["America/Havana", false],
    ["Asia/Beirut", false],
  ])("turns weekends off in %s, written either way (lapses: %s)", (timezone, lapses) => {
    const allDay = { name: "days", opensAt: "00:00", closesAt: "24:00" };
    for (const schedule of [
      { defaultReplicas: 0, windows: [{ ...allDay, days: weekdays, desiredReplicas: 2 }] },
      { defaultReplicas: 2, windows: [{ ...allDay, days: "sat,sun", desiredReplicas: 0 }] },
    ]) {
      expect(expectExact({ timezone, exceptions: [], ...schedule }, now).renewal !== undefined).toBe(lapses);
    }
  });
});
