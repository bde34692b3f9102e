// The bundles in dist/. Each comes with the licences of the packages that it contains.

import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { type BuildOptions, build, type Plugin } from "esbuild";
import { root } from "./paths.js";

/** The core needs only the names from tzdata. The zones' rules would double the controller's size. */
const zoneNamesOnly: Plugin = {
  name: "zone-names-only",
  setup(bundler) {
    bundler.onLoad({ filter: /timezone-data\.json$/ }, ({ path }) => {
      const names = Object.keys(JSON.parse(readFileSync(path, "utf8")).zones);
      return {
        loader: "json",
        contents: JSON.stringify({ zones: Object.fromEntries(names.map((name) => [name, 0])) }),
      };
    });
  },
};

export const LICENCE_SEPARATOR = `\n\n${"=".repeat(80)}\n\n`;

function licenceOf(folder: string): string {
  const file = readdirSync(join(root, folder)).find((name) => /^licen[cs]e/i.test(name));
  const read = (name: string): string => readFileSync(join(root, folder, name), "utf8");
  const { name, version, license, author } = JSON.parse(read("package.json"));
  if (!file && !license) throw new Error(`${folder} is in a bundle, and has no licence.`);
  return `${name} ${version}\n\n${file ? read(file) : `Licence: ${license}. Author: ${author?.name ?? author}.`}`;
}

async function bundle(outdir: string, options: BuildOptions): Promise<void> {
  const { metafile } = await build({
    absWorkingDir: root,
    outdir,
    bundle: true,
    platform: "node",
    target: "node20",
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    // Otherwise luxon is bundled twice: cron-parser requires it, and the core imports it.
    alias: { luxon: createRequire(import.meta.url).resolve("luxon") },
    plugins: [zoneNamesOnly],
    ...options,
    metafile: true,
  });
  const inputs = Object.values(metafile.outputs).flatMap((output) => Object.keys(output.inputs));
  const packages = new Set(inputs.flatMap((path) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  writeFileSync(join(outdir, "LICENSES.txt"), [...packages].sort().map(licenceOf).join(LICENCE_SEPARATOR));
}

/**
 * Overwrites the compiled modules that use a small part of a large package. Those packages are then only
 * devDependencies, and users do not install them.
 */
export function bundleLargeDependencies(dist: string): Promise<void> {
  return bundle(dist, {
    entryPoints: ["provider/backends/kubernetes/client-node.ts", "provider/core/tzdata.ts"],
    outbase: ".",
    banner: { js: "// Contains bundled packages. Licences: dist/LICENSES.txt in the mlsched package." },
  });
}

/** The endpoint controller, as one script that fits in a ConfigMap. */
export function bundleController(folder: string): Promise<void> {
  return bundle(folder, {
    entryPoints: { controller: "provider/backends/kubernetes/controller/main.ts" },
    minifyIdentifiers: true,
    // Terraform and Flux would substitute the placeholders in a template literal.
    supported: { "template-literal": false },
    banner: { js: "// mlsched's endpoint controller. Licences: dist/controller/LICENSES.txt in the mlsched package." },
  });
}

/** `mlsched watch`, as one script. It is compressed, because ConfigMaps hold it. */
export async function bundleWatcher(folder: string): Promise<void> {
  await bundle(folder, { entryPoints: { watch: "provider/cli/watch/pod.ts" }, minifyIdentifiers: true });
  const script = join(folder, "watch.js");
  writeFileSync(`${script}.gz`, gzipSync(readFileSync(script)));
  rmSync(script);
}

/** One script that needs only Node's own modules. The standalone program can run it. */
export function bundleScript(main: string, path: string, options?: BuildOptions): Promise<void> {
  return bundle(dirname(path), {
    entryPoints: { [basename(path, ".cjs")]: main },
    outExtension: { ".js": ".cjs" },
    // The standalone program has no loader for `import()`, and never asks where the npm package is.
    supported: { "dynamic-import": false },
    logOverride: { "require-resolve-not-external": "silent" },
    ...options,
  });
}

/** The native Pulumi plugin, as one script that needs only Node. */
export function bundlePlugin(folder: string, main = "provider/frontends/plugin/main.ts"): Promise<void> {
  return bundleScript(main, join(folder, "plugin.cjs"));
}

/**
 * The Terraform provider, as one script that needs only Node. So the lock file's hash covers all the code that runs,
 * and users do not install the protocol's libraries.
 */
export function bundleTerraform(folder: string): Promise<void> {
  return bundleScript("provider/frontends/terraform/main.ts", join(folder, "provider.cjs"));
}
