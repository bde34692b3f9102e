import { join } from "node:path";
import { Readable } from "node:stream";
import { execa } from "execa";
import { runCli } from "../../provider/cli/program.js";
import { root } from "../../tools/paths.js";

export const CLI = join(root, "dist/provider/cli/main.js");

export interface CliOptions {
  /** The whole environment, such as a sandbox's or a stack's. Nothing is inherited, so no real server is reached. */
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  input?: string | Uint8Array;
}

const withoutHome = (env?: NodeJS.ProcessEnv) => ({ HOME: join(root, "no-such-home"), ...env });

function collector() {
  let text = "";
  return { write: (more: string) => (text += more), text: () => text.replace(/\n$/, "") };
}

/** Runs `mlsched` in this process, and returns its result for any exit code. Each output loses its final newline. */
export async function mlsched(args: readonly string[], { env, cwd = root, input = "" }: CliOptions = {}) {
  const [stdout, stderr] = [collector(), collector()];
  const stdin = Readable.from([Buffer.from(input)]);
  const exitCode = await runCli(args, {
    env: withoutHome(env),
    cwd,
    stdin,
    stdout,
    stderr,
    untilStopped: async () => {},
  });
  return { exitCode, stdout: stdout.text(), stderr: stderr.text() };
}

/** Runs the built `mlsched` as a process. Use it for pipes, signals, and variables that Node.js reads, such as TZ. */
export function spawnMlsched(args: readonly string[], { env, cwd, input = "" }: CliOptions = {}) {
  return execa(process.execPath, [CLI, ...args], {
    env: withoutHome(env),
    extendEnv: false,
    cwd,
    input,
    reject: false,
  });
}
