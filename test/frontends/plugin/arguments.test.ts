import { expect, test } from "vitest";
import { hidingArguments } from "../../../provider/frontends/plugin/arguments.js";
import { Run } from "../../../provider/lifecycle/run.js";
import { FUNCTIONS } from "../../../provider/lifecycle/schemas.js";
import { testSandbox } from "../../support/sandbox.js";

// python.plugin.test.ts has the way through the engine.

const day = { name: "work", days: "mon-fri", opensAt: "09:00", closesAt: "17:00", targetDeployment: "gpu" };
const valid = { windows: [day], deployment: "gpu", replicas: 2, warmUp: "15m" };
const cron = (name, startCron) => ({ windows: [{ name, startCron, endCron: "0 17 * * *", targetDeployment: "gpu" }] });
const exception = (times) => ({ exceptions: [{ name: "launch", targetDeployment: "gpu", ...times }] });

async function errorOf(name: keyof typeof FUNCTIONS, given, env = {}) {
  const run = new Run({ frontEnd: "pulumi", given: {}, env });
  const call = () => FUNCTIONS[name].call(run, given);
  return { plain: await call().catch(String), hidden: await hidingArguments<unknown>(given, call).catch(String) };
}

test.for([
  [{ warmUp: "4711" }, /4711/, "warmUp: The duration has no unit."],
  [{ replicas: -4711 }, /4711/, "replicas: The value is out of range."],
  [{ timezone: "europe/paris" }, /paris/i, "timezone: This is not an IANA time zone name."],
  [{ windows: [{ ...day, days: "mon,A. Private. B" }] }, /private/i, "windows[0].days: "],
  [{ windows: [{ ...day, targetDeployment: "private" }] }, /private/, "deployment: No traffic ever reaches"],
  [cron("work", "0 77 * * *"), /77/, "windows[0].startCron: "],
  [cron("private", "0 9 3 * *"), /private/, "only weekly windows can be followed"],
  [exception({ dates: ["2031-02-30"] }), /February|2031/, "dates[0]: This date does not exist."],
  [
    exception({ opensAt: "2027-03-28T02:30", closesAt: "2027-03-29T02:30", timezone: "Europe/Paris" }),
    /Paris|03-28/,
    "exceptions[0].opensAt: ",
  ],
] as const)("the error for %j has its place and its code, and no part of a value", async ([change, secret, kept]) => {
  const { plain, hidden } = await errorOf("scaleWithTraffic", { ...valid, ...change });
  expect(plain).toMatch(secret);
  expect(hidden).not.toMatch(secret);
  expect(hidden).toContain(kept);
  expect(hidden).toContain(String(plain).match(/\[[a-z-]+\]$/)![0]);
});

test("a lookup's error suggests no name, and an error about the settings stays whole", async () => {
  const { env } = await testSandbox();
  const given = { workspace: "fraud", deployment: "scorer-gpuu" };
  const { plain, hidden } = await errorOf("getOnDemandConfig", given, env);
  expect(plain).toContain('Did you mean "scorer-gpu"?');
  expect(hidden).toContain("deployment: The workspace has no such deployment.");
  expect(hidden).not.toContain("scorer");

  const unset = await errorOf("getOnDemandConfig", given);
  expect(unset).toEqual({ plain: expect.stringContaining("H2O_CLOUD_ENVIRONMENT"), hidden: unset.plain });
});
