// The built package has bundles in place of two devDependencies. It must not need them at run time.

import { cpSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import tzdata from "tzdata/timezone-data.json";
import { expect, onTestFinished, test } from "vitest";
import { root } from "../../tools/paths.js";

/** Loads a copy of a built module from a folder that has no node_modules. */
function loadAlone(path: string) {
  const folder = mkdtempSync(join(tmpdir(), "mlsched-bundle-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  cpSync(join(root, "dist", path), join(folder, "module.cjs"));
  return createRequire(import.meta.url)(join(folder, "module.cjs"));
}

test("the built list of zones has every name in tzdata except Factory", () => {
  const names = Object.keys(tzdata.zones).filter((name) => name !== "Factory");
  expect([...loadAlone("provider/core/tzdata.js").ZONE_NAMES]).toEqual(names);
});

test("the built KubeConfig reads a kubeconfig", () => {
  const config = new (loadAlone("provider/backends/kubernetes/client-node.js").KubeConfig)();
  config.loadFromString("clusters: [{ name: prod, cluster: { server: 'https://prod.invalid' } }]");
  expect(config.getCluster("prod").server).toBe("https://prod.invalid");
});

test("the package ships the licences of both", () => {
  const licences = readFileSync(join(root, "dist/LICENSES.txt"), "utf8");
  expect(licences).toMatch(/^@kubernetes\/client-node \S+\n\s+Apache License/m);
  expect(licences).toMatch(/^tzdata \S+\s+The MIT License/m);
});
