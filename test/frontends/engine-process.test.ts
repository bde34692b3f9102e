import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { readProcess } from "../../provider/frontends/engine-process.js";
import { isTargetedUp } from "../../provider/frontends/pulumi/claims.js";
import { Command } from "../../provider/frontends/terraform/plan-claims.js";
import { scratchFolder } from "../support/package.js";

/** Puts a script on PATH in place of a program of another system. */
async function standIn(name: string, script: string) {
  const folder = await scratchFolder();
  await writeFile(join(folder, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  vi.stubEnv("PATH", folder);
  onTestFinished(() => void vi.unstubAllEnvs());
}

test("on Linux, it reads the arguments and the start of a real process", async () => {
  const child = spawn("sleep", ["60", "1"]);
  onTestFinished(() => void child.kill());
  await once(child, "spawn");
  expect(readProcess(child.pid!)).toEqual({
    args: ["60", "1"],
    id: String(child.pid),
    startedAt: expect.stringMatching(/^\d+$/),
  });
});

test("on macOS, a space in the program's path is not the start of an argument", async () => {
  await standIn(
    "ps",
    `case $3 in
       comm=) echo "/Users/me/My Tools/terraform" ;;
       args=) echo "/Users/me/My Tools/terraform destroy -target=a.b" ;;
       lstart=) echo "Mon Jan  4 09:00:00 2027  " ;;
     esac`,
  );
  expect(readProcess(7, "darwin")).toEqual({
    args: ["destroy", "-target=a.b"],
    id: "7",
    startedAt: "Mon Jan  4 09:00:00 2027",
  });
});

test("on Windows, it splits the command line at the spaces outside quotes", async () => {
  const line = String.raw`"C:\Program Files\terraform.exe" -chdir="my module" apply "-target=a.b"`;
  await standIn("powershell", `printf %s '5 639000 ${line}'`);
  expect(readProcess(7, "win32")).toEqual({
    args: ["-chdir=my module", "apply", "-target=a.b"],
    id: "5",
    startedAt: "639000",
  });
});

test("a command line that cannot be read counts as a targeted run, in which a doubtful delete is refused", async () => {
  await standIn("powershell", "exit 1");
  const { args } = readProcess(7, "win32");
  expect([isTargetedUp(args), new Command({}, args).isTargeted]).toEqual([true, true]);
  expect([isTargetedUp(["up"]), new Command({}, ["apply"]).isTargeted]).toEqual([false, false]);
});
