import { projectFile } from "../support/docs.js";
import { type TestSandbox, testSandbox } from "../support/sandbox.js";

// The release 3b28c52 wrote the files in fixtures/3b28c52. Never regenerate them. The README there lists them.

export const released = (file: string) => projectFile(`test/compat/fixtures/3b28c52/${file}`);

export const releasedLines = (file: string) => released(file).trimEnd().split("\n");

/** The time at which the release made its reports: a Wednesday, while some windows are open. */
export const REPORT_TIME = "2027-01-06T10:30:00Z";

/** A sandbox that holds what the release applied. */
export const appliedSandbox = () => testSandbox({ fleet: JSON.parse(released("h2o/fleet.json")), now: REPORT_TIME });

/** A state or a plan, with the address of this sandbox as its server. */
export const storedFor = (sandbox: TestSandbox, file: string) =>
  released(file).replaceAll("https://h2o.example.com", sandbox.url);

/** The edits that the files named "drifted" have seen: one for each kind of resource. */
export function editOnServer(sandbox: TestSandbox) {
  const peak = { name: "peak", startCron: "0 9 * * 1-5", endCron: "0 17 * * 1-5", timezone: "Europe/Berlin" };
  sandbox.setDeploymentSchedule({ deployment: "gpu", windows: [{ ...peak, desiredReplicas: 7 }] });
  sandbox.setEndpointSchedule({ endpoint: "score", enabled: false });
  sandbox.setOnDemand({ deployment: "explainer", idleTimeout: "1h" });
}
