import { expect, test } from "vitest";
import { hidingArguments } from "../../../provider/frontends/plugin/arguments.js";
import { Run } from "../../../provider/lifecycle/run.js";
import { FUNCTIONS } from "../../../provider/lifecycle/schemas.js";
import { testSandbox } from "../../support/sandbox.js";

// python.plugin.test.ts has the way through the engine.

const day = { name: "day", days: "mon-fri", opensAt: "09:00", closesAt: "17:00", targetDeployment: "gpu" };
const valid = { windows: [day], deployment: "gpu", replicas: 2, warmUp: "15m" };
const cron = (name, startCron) => ({ windows: [{ name, startCron, endCron: "0 17 * * *", targetDeployment: "gpu" }] });
const exception = (times) => ({ exceptions: [{ name: "launch", targetDeployment: "gpu", ...times }] });

async function errorOf(name: keyof typeof FUNCTIONS, given, env = {}) {
  const run = new Run({ frontEnd: "pulumi", given: {}, env });
  const call = () => FUNCTIONS[name].call(run, given);
  return { plain: await call().catch(String), hidden: await hidingArguments<unknown>(given, call).catch(String) };
}

test.for([
  [{ warmUp: "4711" }, /4711/, "warmUp: This duration cannot be read, or is too long. Write a number with its unit"],
  [{ replicas: -4711 }, /4711/, "replicas: This is not a whole number from 1 to 10000."],
  [{ timezone: "europe/paris" }, /paris/i, "timezone: This is not an IANA time zone name, such as"],
  [
    { windows: [{ ...day, days: "mon,A. Private. B" }] },
    /private/i,
    "windows[0].days: A day cannot be read. Write days like",
  ],
  [
    { windows: [day, { ...day, days: undefined }] },
    /09:00/,
    "windows[1]: A weekly window needs either `days` or a day",
  ],
  [{ windows: [{ ...day, closesAt: "25:11" }] }, /25|11/, 'Write it like "07:30"'],
  [{ windows: [{ ...day, targetDeployment: "private" }] }, /private/, "deployment: No traffic ever reaches"],
  [cron("work", "0 77 * * *"), /77/, "windows[0].startCron: This is not a valid cron."],
  [exception({ dates: ["2031-02-30"] }), /February|2031/, "dates[0]: This date cannot be read, or does not exist."],
  [
    exception({ opensAt: "2027-03-28T02:30", closesAt: "2027-03-29T02:30", timezone: "Europe/Paris" }),
    /Paris|03-28/,
    "exceptions[0].opensAt: This time cannot be read, or a clock change skips",
  ],
] as const)("the error for %j has its place and its code, and no part of a value", async ([change, secret, kept]) => {
  const { plain, hidden } = await errorOf("scaleWithTraffic", { ...valid, ...change });
  expect(plain).toMatch(secret);
  expect(hidden).not.toMatch(secret);
  expect(hidden).toContain(kept);
  expect(hidden).toContain(String(plain).match(/\[[a-z-]+\]$/)![0]);
});

test("an error that shows no value stays whole, and names its window by position", async () => {
  const windows = [{ ...day, timezone: "Asia/Tokyo" }, ...cron("private", "0 9 3 * *").windows];
  const { plain, hidden } = await errorOf("scaleWithTraffic", { ...valid, windows });
  expect(hidden).toBe(plain);
  expect(hidden).toMatch(/windows\[1\]: .*only weekly windows can be followed.*\[bad-days\]$/);
  expect(hidden).not.toContain("private");
});

test("a lookup's error suggests no name, and an error about the settings stays whole", async () => {
  const { env } = await testSandbox();
  const given = { workspace: "fraud", deployment: "scorer-gpuu" };
  const { plain, hidden } = await errorOf("getOnDemandConfig", given, env);
  expect(plain).toContain('Did you mean "scorer-gpu"?');
  expect(hidden).toContain("deployment: The workspace has no such deployment.");
  expect(hidden).not.toContain("scorer");

  const elsewhere = await errorOf("getOnDemandConfig", { ...given, workspace: "fraudd" }, env);
  expect(elsewhere.hidden).toContain("workspace: Nothing has this name, or this user cannot see it.");
  expect(elsewhere.hidden).not.toContain("fraud");

  const unset = await errorOf("getOnDemandConfig", given);
  expect(unset).toEqual({ plain: expect.stringContaining("H2O_CLOUD_ENVIRONMENT"), hidden: unset.plain });
});
