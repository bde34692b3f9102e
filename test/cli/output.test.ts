import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Readable } from "node:stream";
import { stripVTControlCharacters } from "node:util";
import { expect, test } from "vitest";
import { runCli } from "../../provider/cli/program.js";
import { root } from "../../tools/paths.js";
import { mlsched } from "../support/cli.js";
import { scratchFolder } from "../support/package.js";
import { testSandbox } from "../support/sandbox.js";
import { csvOf, generate, people } from "../support/traffic.js";

const STATUS = ["status", "--workspace", "fraud"];
const ERASE_LINE = "\r\u001b[K";

async function onTerminal(variables: NodeJS.ProcessEnv) {
  const written = { stdout: "", stderr: "" };
  const screen = (name: keyof typeof written) => ({
    isTTY: true,
    columns: 50,
    write: (text: string) => (written[name] += text),
  });
  const env = { ...(await testSandbox()).env, ...variables };
  const streams = { stdin: Readable.from([]), stdout: screen("stdout"), stderr: screen("stderr") };
  expect(await runCli(STATUS, { env, cwd: root, ...streams, untilStopped: async () => {} })).toBe(0);
  return written;
}

test("a terminal gets colour, lines of its width, and a progress line that is erased", async () => {
  const { stdout, stderr } = await onTerminal({});
  const plain = stripVTControlCharacters(stdout);
  expect(plain).not.toBe(stdout);
  expect(plain.split("\n").filter((line) => line.length > 50)).toEqual([]);
  expect(stderr).toContain("...");
  expect(stderr.endsWith(ERASE_LINE)).toBe(true);
});

test("a dumb terminal gets no colour and no progress", async () => {
  const { stdout, stderr } = await onTerminal({ TERM: "dumb" });
  expect([stripVTControlCharacters(stdout), stderr]).toEqual([stdout, ""]);
});

test("an output file that cannot be written exits with 1", async () => {
  const result = await mlsched([...STATUS, "--output", "no-such-folder/status.txt"], {
    env: (await testSandbox()).env,
  });
  expect(result).toMatchObject({ exitCode: 1, stdout: "", stderr: expect.stringMatching(/\[cannot-write\]$/) });
});

test.for([
  ["index.ts", 1],
  ["__main__.py", 1],
  ["Pulumi.yaml", 1],
  ["main.tf", 1],
  ["main.tofu", 1],
  ["main.tf.json", 1],
  ["report.html", 0],
] as const)("--output replaces a report, but never a program: %s", async ([file, exitCode]) => {
  const [cwd, { env }] = [await scratchFolder(), await testSandbox()];
  await writeFile(join(cwd, "requests.csv"), csvOf({ "scorer-gpu": generate(people) }));
  await writeFile(join(cwd, file), "mine");
  const args = ["suggest", "--workspace", "fraud", "--traffic", "requests.csv", "--output", file];
  const result = await mlsched(args, { env, cwd });
  expect(result.exitCode).toBe(exitCode);
  expect(result.stderr.includes("already exists")).toBe(exitCode === 1);
  expect((await readFile(join(cwd, file), "utf8")) === "mine").toBe(exitCode === 1);
});
