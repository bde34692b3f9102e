import { mkdtemp, readFile, realpath, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { ensurePulumi, type Pulumi } from "../../../tools/pulumi/engine.js";
import { isolatedEnvironment } from "../../../tools/pulumi/environment.js";
import { isDeclared, nameOf, type Report, readEvents } from "./events.js";
import { addPlugin, PLUGIN_SDK } from "./plugin.js";
import { type Declaration, declarationSource, programSource } from "./program.js";
import { createProject, nodeOptions, writeFiles } from "./project.js";

export interface RunOptions {
  /** Added to the environment; `undefined` removes a variable. */
  env?: NodeJS.ProcessEnv;
}

export interface StackOptions extends RunOptions {
  /** Files to put in the project, by relative path. They may replace Pulumi.yaml and package.json. */
  files?: Record<string, string>;
  /** A project that is already installed, to use in place of a new one. It is not removed afterwards. */
  directory?: string;
}

export interface Result extends Report {
  /** -1 when a signal ended the run. */
  exitCode: number;
  stdout: string;
  stderr: string;
  /** Both streams, interleaved. */
  output: string;
}

export interface Running {
  pid: number;
  kill(signal?: NodeJS.Signals): void;
  result: Promise<Result>;
}

const operations = ["preview", "up", "refresh", "destroy"];
let engine: Promise<Pulumi> | undefined;

/** A stack named "test" on a file backend of its own, driven through the Pulumi CLI. */
export class Stack {
  private readonly running = new Set<Running>();
  private runs = 0;
  private sdk = "mlsched";

  private constructor(
    /** The folder that holds Pulumi.yaml. */
    readonly directory: string,
    /** The whole environment of each run. Changes to it apply to later runs. */
    readonly env: NodeJS.ProcessEnv,
    private readonly command: string,
    private readonly scratch: string,
  ) {}

  static async create({ env, files = {}, directory }: StackOptions = {}) {
    engine ??= ensurePulumi();
    const pulumi = await engine;
    const scratch = await realpath(await mkdtemp(join(tmpdir(), "mlsched-stack-")));
    const environment = {
      ...(await isolatedEnvironment(pulumi, scratch)),
      PULUMI_DEBUG_COMMANDS: "true", // for --event-log
      PULUMI_DIY_BACKEND_DISABLE_CHECKPOINT_BACKUPS: "true",
      PULUMI_ENABLE_AUTOMATIC_LOGGING: "false",
      NO_COLOR: "1",
      ...(!directory && { NODE_OPTIONS: nodeOptions }),
      ...env,
    };
    const stack = new Stack(directory ?? join(scratch, "project"), environment, pulumi.command, scratch);
    try {
      if (!directory) await createProject(stack.directory);
      // This is how the tests of the dynamic provider also run against the plugin.
      if (process.env.MLSCHED_TEST_FRONT_END === "plugin") await stack.usePlugin();
      await stack.write(files);
      await stack.succeed(["stack", "init", "test"]);
    } catch (error) {
      await stack.dispose();
      throw error;
    }
    return stack;
  }

  /** In later programs, `mlsched` is the SDK of the native plugin. */
  async usePlugin() {
    await addPlugin(this.directory, this.env.PULUMI_HOME!);
    this.sdk = PLUGIN_SDK;
  }

  write(files: Record<string, string>) {
    return writeFiles(this.directory, files);
  }

  /** Replaces the program with CommonJS that has `pulumi` and `mlsched` in scope. `exports` are the stack's outputs. */
  program(source: string) {
    return this.write({ "index.js": programSource(source, this.sdk) });
  }

  /** Replaces the program with these resources. `epilogue` follows them, and finds them in `resources` by name. */
  declare(declarations: readonly Declaration[], epilogue = "") {
    return this.program(`${declarationSource(declarations)}\n${epilogue}`);
  }

  /** Starts `pulumi` without waiting for it. After a kill, `run(["cancel"])` releases the stack's lock. */
  start(args: readonly string[], { env }: RunOptions = {}): Running {
    const log = operations.includes(args[0] ?? "") ? join(this.scratch, `events-${this.runs++}.jsonl`) : undefined;
    // Pulumi refuses a confirmation where there is nothing to confirm.
    const confirm = String(!args.includes("--preview-only"));
    const child = execa(this.command, ["--non-interactive", ...args, ...(log ? ["--event-log", log] : [])], {
      cwd: this.directory,
      env: { PULUMI_SKIP_CONFIRMATIONS: confirm, ...this.env, ...env },
      extendEnv: false,
      stdin: "ignore",
      all: true,
      reject: false,
    });
    const finish = async (): Promise<Result> => {
      const { exitCode = -1, stdout, stderr, all, shortMessage } = await child;
      // A run that fails early writes no log.
      const events = log ? await readFile(log, "utf8").catch(() => "") : "";
      this.running.delete(run);
      return { exitCode, stdout, stderr, output: all || (shortMessage ?? ""), ...readEvents(events) };
    };
    const run: Running = { pid: child.pid!, kill: (signal = "SIGKILL") => child.kill(signal), result: finish() };
    this.running.add(run);
    return run;
  }

  /** Runs `pulumi` and gives its result, whether it fails or not. */
  run(args: readonly string[], options?: RunOptions) {
    return this.start(args, options).result;
  }

  /** Runs `pulumi`, and throws with its output unless it succeeds. */
  async succeed(args: readonly string[], options?: RunOptions) {
    const result = await this.run(args, options);
    if (result.exitCode !== 0) throw unexpected(args, result);
    return result;
  }

  /** Runs `pulumi`, and throws with its output unless it fails. */
  async fail(args: readonly string[], options?: RunOptions) {
    const result = await this.run(args, options);
    if (result.exitCode === 0) throw unexpected(args, result);
    return result;
  }

  preview(args: readonly string[] = [], options?: RunOptions) {
    return this.succeed(["preview", ...args], options);
  }

  /** Skips the preview, as `refresh` and `destroy` do. `succeed(["up"])` has both phases. */
  up(args: readonly string[] = [], options?: RunOptions) {
    return this.succeed(["up", "--skip-preview", ...args], options);
  }

  refresh(args: readonly string[] = [], options?: RunOptions) {
    return this.succeed(["refresh", ...unlessPreviewOnly(args), ...args], options);
  }

  destroy(args: readonly string[] = [], options?: RunOptions) {
    return this.succeed(["destroy", ...unlessPreviewOnly(args), ...args], options);
  }

  /** The text of `pulumi preview --json --show-sames --show-replacement-steps`. */
  async plan(args: readonly string[] = [], options?: RunOptions) {
    return (await this.preview(["--json", "--show-sames", "--show-replacement-steps", ...args], options)).stdout;
  }

  /** Throws unless a preview is empty, both without and with a refresh. It writes no state. */
  async expectNoChanges(options?: RunOptions) {
    await this.preview(["--expect-no-changes", "--diff"], options);
    await this.preview(["--expect-no-changes", "--diff", "--refresh"], options);
  }

  /** The text of `pulumi stack export`. Secrets stay encrypted unless `args` has --show-secrets. */
  async exportState(args: readonly string[] = []) {
    return (await this.succeed(["stack", "export", ...args])).stdout;
  }

  async importState(text: string) {
    const file = join(this.scratch, "import.json");
    await writeFile(file, text);
    await this.succeed(["stack", "import", "--file", file]);
  }

  /** Each resource's entry in the state (`id`, `inputs`, `outputs` and so on), by name. */
  async state(args: readonly string[] = []) {
    const { resources = [] } = JSON.parse(await this.exportState(args)).deployment;
    return Object.fromEntries(resources.filter(({ type }) => isDeclared(type)).map((one) => [nameOf(one.urn), one]));
  }

  /** The stack's outputs, with secrets in the clear. */
  async outputs() {
    return JSON.parse((await this.succeed(["stack", "output", "--json", "--show-secrets"])).stdout);
  }

  async setConfig(key: string, value: string, { secret = false } = {}) {
    await this.succeed(["config", "set", secret ? "--secret" : "--plaintext", "--", key, value]);
  }

  /** Ends any run and removes the stack's files. It does not destroy the resources. */
  async dispose() {
    const runs = [...this.running];
    for (const run of runs) run.kill();
    await Promise.allSettled(runs.map((run) => run.result));
    await rm(this.scratch, { recursive: true, force: true, maxRetries: 3 });
  }
}

const unlessPreviewOnly = (args: readonly string[]) => (args.includes("--preview-only") ? [] : ["--skip-preview"]);

function unexpected(args: readonly string[], { exitCode, output }: Result) {
  return new Error(`pulumi ${args.join(" ")} exited with ${exitCode}:\n${output}`);
}
