import { Readable } from "node:stream";
import { stripVTControlCharacters } from "node:util";
import { expect, test } from "vitest";
import { runCli } from "../../provider/cli/program.js";
import { root } from "../../tools/paths.js";
import { mlsched } from "../support/cli.js";
import { testSandbox } from "../support/sandbox.js";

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
