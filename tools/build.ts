import { chmodSync, cpSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { execaSync } from "execa";
import { bundleController, bundleLargeDependencies, bundlePlugin, bundleTerraform, bundleWatcher } from "./bundles.js";
import { root } from "./paths.js";

const dist = join(root, "dist");
rmSync(dist, { recursive: true, force: true });
// Types are checked by `npm run typecheck`; leaving that out here keeps installs from git quick.
execaSync("tsc", ["--noCheck"], { cwd: root, preferLocal: true, stdio: "inherit" });
await bundleLargeDependencies(dist);
await bundleController(join(dist, "controller"));
await bundleWatcher(join(dist, "watch"));
await bundlePlugin(join(dist, "plugin"));
await bundleTerraform(join(dist, "terraform"));
// What `mlsched init` writes.
for (const file of ["python/__main__.py", "quickstart/index.ts", "terraform/main.tf"]) {
  cpSync(join(root, "examples", file), join(dist, "quickstarts", basename(file)));
}

chmodSync(join(dist, "provider/cli/main.js"), 0o755);
