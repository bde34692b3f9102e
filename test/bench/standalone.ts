import { once } from "node:events";
import { link, mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { execa } from "execa";
import { installPlugin } from "../../provider/frontends/plugin/install.js";
import { startSandbox } from "../../provider/sandbox/index.js";
import { buildProgram } from "../../tools/release/program.js";
import { CLI } from "../support/cli.js";
import { amount, type Figure, overhead, race } from "./figures.js";

const PLUGIN = "pulumi-resource-mlsched";

/** Until the plugin announces its port. It calls no engine before that. */
async function handshake(plugin: string) {
  const child = execa(plugin, ["127.0.0.1:1"]);
  await once(child.stdout, "data");
  child.stdin.end();
  await child;
}

export async function measureStandalone(): Promise<Figure[]> {
  const [folder, sandbox] = [await mkdtemp(join(tmpdir(), "mlsched-bench-")), await startSandbox()];
  const against = async (work: string, ours: () => unknown, theirs: () => unknown) => {
    const [standalone, npm] = await race(21, ours, theirs);
    return overhead(work, standalone!, ["The npm package", npm!], 1);
  };
  try {
    const program = await buildProgram(folder);
    const run = execa({ env: { ...sandbox.env, HOME: folder }, extendEnv: false });
    const command = (work: string, ...args: string[]) =>
      against(
        work,
        () => run(program, args),
        () => run(process.execPath, [CLI, ...args]),
      );
    await link(program, join(folder, PLUGIN));
    const script = join(await installPlugin(folder), PLUGIN);
    const bytes = await readFile(program);
    return [
      await command("The standalone program: `--help`", "--help"),
      await command("Its `status` of the demo fleet", "status", "--workspace", "fraud"),
      await against(
        "Its start as Pulumi's plugin",
        () => handshake(join(folder, PLUGIN)),
        () => handshake(script),
      ),
      amount("Its size", bytes.length / 1e6, 150, " MB", `Compressed: ${Math.round(gzipSync(bytes).length / 1e6)} MB`),
    ];
  } finally {
    await sandbox.close();
    await rm(folder, { recursive: true, force: true });
  }
}
