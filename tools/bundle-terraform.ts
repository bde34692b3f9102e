import { createRequire } from "node:module";
import { join } from "node:path";
import { build } from "esbuild";
import { writeLicences } from "./licences.js";
import { root } from "./paths.js";

/**
 * Writes the Terraform provider as one script that needs nothing but Node. So the lock file's hash covers all the code
 * that runs, and the protocol's libraries are no dependency of the package.
 */
export async function bundleTerraform(folder: string): Promise<void> {
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: ["provider/frontends/terraform/main.ts"],
    outfile: join(folder, "provider.cjs"),
    bundle: true,
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    platform: "node",
    target: "node20",
    alias: {
      luxon: createRequire(import.meta.url).resolve("luxon"),
      // Only KubeConfig is used. The whole client is several times the size of everything else.
      "@kubernetes/client-node": "./node_modules/@kubernetes/client-node/dist/config.js",
    },
    metafile: true,
  });
  writeLicences(folder, metafile);
}
