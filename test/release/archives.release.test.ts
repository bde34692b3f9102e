import { readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test, vi } from "vitest";
import { writeTarGz, writeZip } from "../../tools/release/archives.js";
import { freezeClock } from "../support/clock.js";
import { scratchFolder } from "../support/package.js";

const entries = () => [
  { name: "program", bytes: Buffer.from("x".repeat(1024)), executable: true },
  { name: "docs/index.md", bytes: Buffer.from("text") },
  { name: "empty", bytes: Buffer.alloc(0) },
];

test.each([
  ["tar", writeTarGz, "-xzf", "tar.gz"],
  ["unzip", writeZip, "-q", "zip"],
])("%s unpacks what we write, and a later build gives the same bytes", async (tool, write, flag, ending) => {
  const cwd = await scratchFolder();
  freezeClock("2027-01-04T09:00Z");
  await write(join(cwd, `first.${ending}`), entries());
  vi.setSystemTime("2028-05-06T10:00Z");
  await write(join(cwd, `second.${ending}`), entries());
  expect(await readFile(join(cwd, `second.${ending}`))).toEqual(await readFile(join(cwd, `first.${ending}`)));

  expect((await execa(tool, [flag, `first.${ending}`], { cwd })).stderr).toBe("");
  for (const { name, bytes, executable = false } of entries()) {
    expect(await readFile(join(cwd, name))).toEqual(bytes);
    expect(((await stat(join(cwd, name))).mode & 0o100) !== 0).toBe(executable);
  }
});
