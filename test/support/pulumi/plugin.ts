import { mkdir, mkdtemp, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { build, type Plugin } from "esbuild";
import { execa } from "execa";
import { installPlugin } from "../../../provider/frontends/plugin/install.js";
import { VERSION } from "../../../provider/standalone/version.js";
import { ensurePulumi } from "../../../tools/pulumi/engine.js";
import { isolatedEnvironment } from "../../../tools/pulumi/environment.js";
import { pythonHostBin, sdkGenerator, yamlHost } from "../../../tools/pulumi/languages.js";

/** The module name under which a test's project has the plugin's SDK for Node.js. */
export const PLUGIN_SDK = "mlsched-plugin";

/**
 * A PATH on which `pulumi` has the host of this language. `folder` is filled with what that needs. The hosts for Go and
 * Node.js only generate SDKs.
 */
export async function pathWithHost(language: string, folder: string, path = "") {
  if (language === "python") return [await pythonHostBin(), path].join(delimiter);
  await mkdir(folder, { recursive: true });
  await symlink(await (language === "yaml" ? yamlHost() : sdkGenerator()), join(folder, `pulumi-language-${language}`));
  return [folder, path].join(delimiter);
}

/** The SDK's modules add to their own `exports`. That works in TypeScript's output, and not in esbuild's. */
const asCommonJs: Plugin = {
  name: "as-commonjs",
  async setup(bundler) {
    const { default: ts } = await import("typescript");
    const options = { module: ts.ModuleKind.CommonJS, target: ts.ScriptTarget.ES2020 };
    bundler.onLoad({ filter: /\.ts$/ }, async ({ path }) => ({
      contents: ts.transpile(await readFile(path, "utf8"), options),
    }));
  },
};

async function generateSdk() {
  const [pulumi, cwd] = [await ensurePulumi(), await mkdtemp(join(tmpdir(), "mlsched-sdk-"))];
  try {
    const env = await isolatedEnvironment(pulumi, cwd);
    await installPlugin(env.PULUMI_HOME!);
    await execa(pulumi.command, ["package", "gen-sdk", `mlsched@${VERSION}`, "--language", "nodejs", "--out", "sdks"], {
      cwd,
      env: { ...env, PATH: await pathWithHost("nodejs", join(cwd, "bin"), env.PATH) },
      extendEnv: false,
    });
    const entryPoints = [join(cwd, "sdks/nodejs/index.ts")];
    const options = { bundle: true, packages: "external", platform: "node", write: false, logLevel: "error" } as const;
    return (await build({ entryPoints, plugins: [asCommonJs], ...options })).outputFiles[0]!.text;
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}

let sdk: Promise<string> | undefined;

/** Installs the plugin, and gives the project the SDK that Pulumi generates from its schema. */
export async function addPlugin(directory: string, pulumiHome: string) {
  sdk ??= generateSdk();
  await installPlugin(pulumiHome);
  await writeFile(join(directory, "node_modules", `${PLUGIN_SDK}.js`), await sdk);
}
