import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { text } from "node:stream/consumers";
import type { Connection } from "../../backends/settings.js";
import { streamText } from "../plan-text.js";
import type { Host } from "../snapshot.js";

// What running either engine in the user's folder needs.

export interface PlanSource {
  /** Pulumi's stack, or Terraform's workspace. Default: the selected one. */
  readonly stack?: string;
  readonly cwd?: string;
  /** Default: the one that the folder's files show. */
  readonly engine?: "pulumi" | "terraform" | "tofu";
  /** Terraform's `-var` and `-var-file` arguments, in the user's order. */
  readonly variables?: readonly string[];
  /** For drift, which reads the servers itself, and needs only the code and the state. */
  readonly skipsRefresh?: boolean;
  readonly host: Host;
}

export interface Project extends PlanSource {
  readonly folder: string;
  /** The names of the folder's files. */
  readonly files: readonly string[];
}

export interface Outcome {
  readonly stdout: string;
  readonly stderr: string;
  readonly hasFailed: boolean;
}

export interface RunOptions {
  readonly env?: NodeJS.ProcessEnv;
  /** Interrupts the engine. The call still waits for it to end, so that it can stop its providers. */
  readonly signal?: AbortSignal;
}

/** Undefined when the program is not on PATH. It has no input, so it cannot wait for any. */
export async function runEngine(
  program: string,
  args: readonly string[],
  { folder, host }: Project,
  { env, signal }: RunOptions = {},
): Promise<Outcome | undefined> {
  signal?.throwIfAborted();
  const child = spawn(program, args, {
    cwd: folder,
    env: { ...host.env, ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  signal?.addEventListener("abort", () => child.kill("SIGINT"));
  try {
    const output = streamText(child.stdout, `The output of ${program}`);
    const [stdout, stderr, [exitCode]] = await Promise.all([output, text(child.stderr), once(child, "close")]);
    return { stdout, stderr, hasFailed: exitCode !== 0 };
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw error;
  }
}

/** The provider runs in the project's folder, so that is where a relative path in its settings starts. */
export function withPathsIn(
  folder: string,
  { caFile, kubeconfig, ...others }: Connection["given"],
): Connection["given"] {
  const found = (path?: string): string | undefined =>
    path && existsSync(resolve(folder, path)) ? resolve(folder, path) : path;
  return { ...others, caFile: found(caFile), kubeconfig: found(kubeconfig) };
}
