// What a provider can learn about the engine that started it. No engine's protocol says whether a run is targeted.

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { hostname } from "node:os";

/** Set while `mlsched review` or `mlsched drift` runs Pulumi. */
export const REVIEW_VARIABLE = "MLSCHED_IN_REVIEW";

export function orEmpty(read: () => string): string {
  try {
    return read();
  } catch {
    return "";
  }
}

export const outputOf = (command: string, ...args: string[]): string =>
  execFileSync(command, args, { encoding: "utf8", stdio: "pipe", windowsHide: true });

interface Process {
  /** Without the program's own name. Empty where the system does not show them. */
  readonly args: readonly string[];
  readonly id: string;
  readonly startedAt: string;
}

function onLinux(id: string): Process {
  const read = (name: string): string => orEmpty(() => readFileSync(`/proc/${id}/${name}`, "utf8"));
  const startedAt = read("stat").split(") ").at(-1)?.split(" ")[19] ?? "";
  return { args: read("cmdline").split("\0").filter(Boolean).slice(1), id, startedAt };
}

function onMac(id: string): Process {
  const read = (column: string): string => orEmpty(() => outputOf("ps", "-ww", "-o", `${column}=`, "-p", id)).trim();
  // `ps` quotes nothing, and the program's path may have a space in it.
  const args = read("args").replace(read("comm"), "program").split(/\s+/).slice(1);
  return { args, id, startedAt: read("lstart") };
}

function onWindows(parent: string): Process {
  const script = [
    `$p = Get-CimInstance Win32_Process -Filter 'ProcessId=${parent}'`,
    // A plugin's .cmd file runs in a cmd.exe, which is the engine's child.
    "if ($p.Name -eq 'cmd.exe') { $p = Get-CimInstance Win32_Process -Filter ('ProcessId=' + $p.ParentProcessId) }",
    "[Console]::Write(($p.ProcessId, $p.CreationDate.Ticks, $p.CommandLine) -join ' ')",
  ].join("; ");
  const output = orEmpty(() => outputOf("powershell", "-NoProfile", "-NonInteractive", "-Command", script));
  const words = output.match(/(?:"[^"]*"|\S)+/g)?.map((word) => word.replaceAll('"', "")) ?? [];
  const [id = parent, startedAt = "", , ...args] = words;
  return { args, id, startedAt };
}

export function readProcess(id: number, platform: NodeJS.Platform = process.platform): Process {
  return (platform === "linux" ? onLinux : platform === "win32" ? onWindows : onMac)(String(id));
}

let engine: Process | undefined;

function theEngine(): Process {
  engine ??= readProcess(process.ppid);
  return engine;
}

export const engineArguments = (): readonly string[] => theEngine().args;

/** The same text in every provider process of one command, and another one in the next command. */
export const engineIdentity = (): string => [hostname(), theEngine().id, theEngine().startedAt].join();
