import { expect, test } from "vitest";
import { mlsched } from "../support/cli.js";
import { sharedSandbox } from "../support/sandbox.js";

const workspaces = ["a", "b"].map((name) => ({ name, deployments: [{ name: `model-${name}` }] }));
const sandbox = sharedSandbox({ fleet: { workspaces } });
const run = (line: string) => mlsched(line.split(" "), { env: sandbox.env });
const status = (flags: string) => run(`status --at 2027-01-04 ${flags}`);

test.for(["text", "markdown"])("status shows each workspace as %s", async (format) => {
  const [a, b, both] = await Promise.all(
    ["-w a", "-w b", "-w a -w b"].map((each) => status(`${each} --format ${format}`)),
  );
  expect(both).toEqual({ exitCode: 0, stdout: `${a!.stdout}\n\n${b!.stdout}`, stderr: "" });
  expect(both!.stdout).toMatch(/model-a.*model-b/s);
});

test("the JSON of status is a list only for different workspaces", async () => {
  const json = async (flags: string) => JSON.parse((await status(`${flags} --format json`)).stdout);
  const [a, b] = [await json("-w a"), await json("-w b")];
  expect(a).toMatchObject({ version: 1, scope: { name: "a" } });
  expect(await json("-w a -w b")).toEqual({ version: 1, reports: [a, b] });
  expect(await json(`-w a -w ${a.scope.id.split("/").at(-1)}`)).toEqual(a);
});

test("status prints no report if one of the workspaces does not exist", async () => {
  expect(await status("-w absent -w a")).toMatchObject({ exitCode: 1, stdout: "" });
});

test.for([
  ["import -w a -w b", "--workspace"],
  ["status -w a --timezone UTC --timezone Asia/Tokyo", "--timezone"],
  ["sandbox --now 2027-01-04T09:00Z --now 2027-01-05T09:00Z", "--now"],
])("%s warns that only the last value is used", async ([line, flag]) => {
  expect(await run(line!)).toMatchObject({ exitCode: 0, stderr: expect.stringMatching(`^warning: ${flag} takes one`) });
});

test.for(["import -w a -w a", "sandbox --set onDemand=false --set onDemand=true"])(
  "%s gives no warning",
  async (line) => {
    const { exitCode, stderr } = await run(line);
    expect(stderr).not.toContain("warning");
    expect(exitCode).toBe(0);
  },
);
