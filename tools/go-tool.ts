import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { cache } from "./paths.js";

export interface GoTool {
  /** The folder whose go.mod lists the tool. */
  readonly module: string;
  readonly importPath: string;
  readonly name: string;
  readonly linkerFlags?: string;
  /** The text of a tool of our own, so that it is built again when that changes. */
  readonly source?: string;
}

// Tests do not need optimized programs or debug symbols, and Go compiles much faster without them.
// The standard library stays optimized: it is small, and every Pulumi run derives its key there, at twice the speed.
export const COMPILER_FLAGS = ["-gcflags=all=-N -l -dwarf=false", "-gcflags=std=-dwarf=false"];

/** The path of a Go tool's binary, built on first use and again when its go.mod changes. */
export async function goTool({ module, importPath, name, linkerFlags = "", source = "" }: GoTool): Promise<string> {
  const recipe = createHash("sha256")
    .update(readFileSync(join(module, "go.mod")))
    .update(linkerFlags + source);
  const binary = join(cache, `${name}-${recipe.digest("hex").slice(0, 12)}`, name);
  if (existsSync(binary)) return binary;

  mkdirSync(dirname(binary), { recursive: true });
  // Renamed at the end, so that an interrupted build never looks finished.
  const partial = `${binary}.${process.pid}`;
  const started = Date.now();
  console.error(`Building ${name} with Go. This happens once and can take several minutes.`);
  const progress = setInterval(() => {
    console.error(`  still building ${name} (${Math.round((Date.now() - started) / 1000)} s)`);
  }, 20_000);
  try {
    await execa("go", ["build", ...COMPILER_FLAGS, `-ldflags=-s -w ${linkerFlags}`, "-o", partial, importPath], {
      cwd: module,
      // A higher GOGC lets the compiler use more memory and less time.
      env: { CGO_ENABLED: "0", GOGC: "400" },
    });
  } finally {
    clearInterval(progress);
  }
  renameSync(partial, binary);
  return binary;
}
