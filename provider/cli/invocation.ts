import { writeFile } from "node:fs/promises";
import { basename, resolve } from "node:path";
import type { Readable } from "node:stream";
import { Failure } from "../core/diagnostic.js";
import { quote } from "../core/text.js";
import { isEngineFile } from "../frontends/project-files.js";
import type { Host } from "../load/snapshot.js";
import type { Terminal } from "../render/terminal.js";

/** If such a file were replaced, the next apply would delete the resources that it declared. */
const isProgram = (name: string): boolean => /\.(ts|js|py|go|ya?ml|tf)$/i.test(name) || isEngineFile(name);

export interface Output {
  write(text: string): unknown;
  readonly isTTY?: boolean;
  readonly columns?: number;
}

/** Everything that a command takes from its process. */
export interface Io {
  readonly env: NodeJS.ProcessEnv;
  readonly cwd: string;
  readonly stdin: Readable;
  readonly stdout: Output;
  readonly stderr: Output;
  /** Resolves when the user stops the command, as with Ctrl-C. */
  untilStopped(): Promise<void>;
}

const ERASE_LINE = "\r\u001b[K";

/** One run of a command: its input, its output and its exit code. */
export class Invocation {
  /** A command sets 2 for drift or an error finding. It throws when it cannot run. */
  exitCode = 0;
  #ticker: NodeJS.Timeout | undefined;

  constructor(readonly io: Io) {}

  /** The absolute form of a path that the user typed. */
  path(typed: string): string {
    return resolve(this.io.cwd, typed);
  }

  /** A file or a pipe gets no colour unless FORCE_COLOR is set. NO_COLOR always wins. */
  terminal(file?: string): Terminal {
    const { env, stdout } = this.io;
    const { NO_COLOR, FORCE_COLOR, COLUMNS, TERM } = env;
    const isScreen = file === undefined && stdout.isTTY === true;
    const wantsColor = FORCE_COLOR ? !["0", "false"].includes(FORCE_COLOR) : isScreen && TERM !== "dumb";
    return { width: Number(COLUMNS) || (isScreen && stdout.columns) || 100, color: wantsColor && !NO_COLOR };
  }

  /** Writes to the file, or to standard output when there is no file. */
  async write(text: string, file?: string): Promise<void> {
    if (file === undefined) return void this.io.stdout.write(text);
    const flag = isProgram(basename(file)) ? "wx" : "w";
    await writeFile(this.path(file), text, { flag }).catch((cause: NodeJS.ErrnoException) => {
      if (cause.code === "EEXIST") {
        const problem = `${quote(file)} already exists, and --output never replaces a program.`;
        throw new Failure("cannot-write", problem, "Give a new file name, and copy from it what you need.");
      }
      const fix = "Give --output a file in a folder that exists and that you can write to.";
      throw new Failure("cannot-write", `Cannot write the report: ${cause.message}.`, fix);
    });
  }

  /** Shows the progress of `work`, and then erases it, so that the result or the error starts on a clean line. */
  withProgress<Result>(work: (host: Host) => Promise<Result>): Promise<Result> {
    const { env, cwd, stdin } = this.io;
    return work({ env, cwd, stdin, progress: (text) => this.#showProgress(text) }).finally(() => this.#endProgress());
  }

  /** On a terminal, shows the current step and the seconds that it has taken. */
  #showProgress(text: string): void {
    const { env, stderr } = this.io;
    if (!stderr.isTTY || env.TERM === "dumb") return;
    this.#endProgress();
    const started = Date.now();
    const show = (): void => {
      const seconds = Math.round((Date.now() - started) / 1000);
      const line = `${text}...${seconds > 0 ? ` ${seconds}s` : ""}`;
      stderr.write(ERASE_LINE + line.slice(0, (stderr.columns || 80) - 1));
    };
    this.#ticker = setInterval(show, 1000).unref();
    show();
  }

  #endProgress(): void {
    if (this.#ticker === undefined) return;
    clearInterval(this.#ticker);
    this.#ticker = undefined;
    this.io.stderr.write(ERASE_LINE);
  }
}
