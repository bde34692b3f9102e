import { expect } from "vitest";
import { mlsched } from "../../support/cli.js";
import { reportOf } from "../review/servers/engines.js";

/** A Tuesday. */
export const at = (time: string) => `2027-03-09T${time}:00Z`;

export const codesOf = ({ problems }) => problems.map(({ severity, code }) => `${severity} ${code}`);

/** Runs `status` and `drift`, which must agree. Returns the status, with the text and the first line of both. */
export function reportsOf(scope: string[], env: NodeJS.ProcessEnv, plan: () => Promise<string>) {
  let planned: Promise<string> | undefined;
  return async (...flags: string[]) => {
    planned ??= plan();
    const input = await planned;
    const commands = [
      ["status", ...scope],
      ["drift", "-"],
    ].map((command) => [...command, "--fail-on-findings", ...flags]);
    const [status, drift] = await Promise.all(commands.map((args) => reportOf(args, env, input)));
    const ofCode = status.problems.filter(({ endpoint }) => !endpoint || JSON.stringify(drift).includes(endpoint.id));
    expect([drift.exitCode, drift.problems]).toEqual([status.exitCode, ofCode]);
    const wide = { env: { ...env, COLUMNS: "200" }, input };
    const runs = await Promise.all(commands.map((args) => mlsched(args, wide)));
    const [texts, errors] = [runs.map(({ stdout }) => stdout), runs.map(({ stderr }) => stderr)];
    return { ...status, env, texts, errors, firstLines: texts.map((text) => text.split("\n")[0]) };
  };
}
