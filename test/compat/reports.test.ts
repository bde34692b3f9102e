import { expect, test } from "vitest";
import { mlsched } from "../support/cli.js";
import { freezeClock } from "../support/clock.js";
import { lostFrom, typesLostFrom } from "./kept.js";
import { appliedSandbox, editOnServer, REPORT_TIME, type Release, released, storedFor } from "./release.js";

/** The server that a report was made against. With "none" the command gets no credentials. */
async function sandboxFor(server: "none" | "applied" | "edited" | "damaged", release: Release, now: string) {
  const sandbox = await appliedSandbox(release, now);
  if (server === "edited" || server === "damaged") editOnServer(sandbox, release);
  if (server === "damaged") {
    sandbox.clearDeploymentSchedule({ deployment: "cpu" });
    sandbox.deleteDeployment({ deployment: "ranker" });
    sandbox.updateDeployment({ deployment: "batch", paused: true });
  }
  return sandbox;
}

/** Runs a stored report's command again, at its time and against its server. It must give the same exit code. */
async function runAgain(release: Release, name: string) {
  const file = `reports/${name}.json`;
  const { command, plan, server, exitCode, now = REPORT_TIME } = JSON.parse(released(file, release));
  freezeClock(now);
  const sandbox = await sandboxFor(server, release, now);
  // The changelog's step, for a review that passed although it could not check everything.
  const step = command.startsWith("review") ? ["--allow-unchecked"] : [];
  const result = await mlsched([...command.split(" "), ...step, "--format", "json"], {
    env: server === "none" ? {} : sandbox.env,
    input: plan && storedFor(sandbox, plan, release),
  });
  expect(result.stdout, result.stderr).not.toBe("");
  expect(result.exitCode).toBe(exitCode);
  const isWrite = command.startsWith("override") && !command.includes("--dry-run");
  expect(sandbox.writes().length > 0).toBe(isWrite);
  return { old: JSON.parse(storedFor(sandbox, file, release)).report, current: JSON.parse(result.stdout) };
}

/** What differs on purpose since `mlsched renew` runs each night: reports assume it, and have no notes on when to renew. */
const CHANGED = {
  "2bb56f7 review-plugin": [".changes[0].notes had 2 items, and has 0"],
  "2bb56f7 review-renewal": [".changes[].notes[]: string"],
  "2bb56f7 status-now": [
    // An override with no schedule under it is now renewed too.
    '.endpoints[0].validUntil was null, and is "2028-01-06T11:00:00+01:00"',
    // The trial ends in March. H2O holds only its first part so far.
    '.endpoints[1].next.at was "2027-02-01T08:00:00+01:00", and is "2027-03-01T08:00:00+01:00"',
    ".deployments[0].notes had 1 items, and has 0",
    '.deployments[1].validUntil was null, and is "2028-01-06T11:00:00+01:00"',
    ".deployments[5].notes had 1 items, and has 0",
    ".deployments[10].notes had 1 items, and has 0",
  ],
};

const reportsOf = (release: Release, ...names: string[]) => names.map((name) => [release, name] as const);

test.for([
  ...reportsOf("3b28c52", "review-pulumi", "review-partial", "review-terraform", "review-kubernetes"),
  ...reportsOf("3b28c52", "drift-clean", "drift-pulumi", "drift-terraform", "status-now", "status-later"),
  ...reportsOf("3b28c52", "import-applied", "import-damaged"),
  ...reportsOf("2bb56f7", "review-plugin", "drift-clean", "drift-edited", "status-now", "import-applied", "savings"),
  ...reportsOf("2bb56f7", "override-count", "override-route", "override-clear"),
])("%s, %s: the JSON keeps every key and value, and the exit code", async ([release, name]) => {
  const { old, current } = await runAgain(release, name);
  expect(lostFrom(old, current)).toEqual(CHANGED[`${release} ${name}`] ?? []);
});

// Which schedules are due depends on how a release renews them.
test.for(reportsOf("2bb56f7", "review-renewal", "drift-renewal"))(
  "%s, %s: the JSON keeps every key and type, and the exit code",
  async ([release, name]) => {
    const { old, current } = await runAgain(release, name);
    expect(typesLostFrom(old, current)).toEqual(CHANGED[`${release} ${name}`] ?? []);
  },
);
