import { expect, test } from "vitest";
import { LIMITS } from "../../provider/core/limits.js";
import * as core from "../../sdk/core.js";

// As plain JavaScript may call them.
const { fireTimes, isActive, replicasAt, scaleWithTraffic, targetAt } = core as Record<string, (...args) => unknown>;
const at = new Date("2027-01-04T10:00Z");
const day = { name: "day", days: "mon-fri", opensAt: "09:00", closesAt: "17:00" };
const routes = [{ ...day, targetDeployment: "gpu" }];
const options = { deployment: "gpu", replicas: 1, warmUp: "5m" };

test.each([
  ["at: This argument is required", () => isActive(day)],
  ['at = "2027-01-04": The value must be a Date', () => isActive(day, "2027-01-04")],
  ["at: This is an invalid Date", () => replicasAt([], 2, new Date("soon"))],
  ["window = null: The value must be an object", () => isActive(null, at)],
  ["window: The window has no times", () => isActive({}, at)],
  ["window.endCron: This input is required", () => isActive({ startCron: "0 9 * * *" }, at)],
  [
    "window: The window mixes the weekly form",
    () => isActive({ ...day, startCron: "0 9 * * *", endCron: "0 17 * * *" }, at),
  ],
  ['window.days = ["mon"]: The value must be text', () => isActive({ ...day, days: ["mon"] }, at)],
  [
    'window.opensAt = 9: The value must be text. Write a value such as "09:00"',
    () => isActive({ ...day, opensAt: 9 }, at),
  ],
  [
    'window.timeZone = "UTC": There is no such input. Did you mean timezone?',
    () => isActive({ ...day, timeZone: "UTC" }, at),
  ],
  ['tz = "UTC": There is no such input', () => fireTimes("0 9 * * *", { after: at, count: 1, tz: "UTC" })],
  ['zone = "UTC": There is no such input', () => scaleWithTraffic(routes, { ...options, zone: "UTC" })],
  ["Did you mean exceptions?", () => replicasAt([], 2, at, { exception: [] })],
  ["Did you mean defaultReplicas?", () => replicasAt([], 2, at, { default_replicas: 0 })],
  ["Did you mean exceptions?", () => scaleWithTraffic({ windows: routes, holidays: [] }, options)],
  ["A window has no dates", () => targetAt([{ ...routes[0], dates: ["2027-03-26"] }], "cpu", at)],
  ["The value must be a list", () => replicasAt(day, 2, at)],
  ["windows[0].desiredReplicas: The value must be a number", () => replicasAt([day], 2, at)],
  ['desiredReplicas = "9": The value must be a number', () => replicasAt([{ ...day, desiredReplicas: "9" }], 2, at)],
  ["configuredReplicas = -1: The value is out of range", () => replicasAt([], -1, at)],
  ["windows[0].targetDeployment: This argument is required", () => targetAt([day], "cpu", at)],
  ['defaultTarget = "2027', () => targetAt(routes, at)],
  ["cron = 5: The value must be text", () => fireTimes(5, { after: at, count: 1 })],
  ["options: This argument is required", () => fireTimes("0 9 * * *")],
  ["after: This argument is required", () => fireTimes("0 9 * * *", { count: 1 })],
  ["thousands of years away", () => fireTimes("0 9 * * *", { after: new Date(8.64e15), count: 1 })],
  ["count = 100001", () => fireTimes("* * * * *", { after: at, count: LIMITS.fireTimes + 1 })],
  ["more than 300 years. Write at most 72", () => fireTimes("0 0 29 2 *", { after: at, count: LIMITS.fireTimes })],
  ["options: This argument is required", () => scaleWithTraffic(routes)],
  ["deployment: This argument is required", () => scaleWithTraffic(routes, { ...options, deployment: undefined })],
  ["windows[1].targetDeployment: This argument is required", () => scaleWithTraffic([...routes, day], options)],
])("is refused with %s", (message, call) => expect(call).toThrow(message));

test("fireTimes gives as many times as its limit", () => {
  expect(fireTimes("* * * * *", { after: at, count: LIMITS.fireTimes })).toHaveLength(LIMITS.fireTimes);
});
