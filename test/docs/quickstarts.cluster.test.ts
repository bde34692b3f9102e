import { readFile, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { writeProgramArchive } from "../../tools/release/packages.js";
import { buildProgram } from "../../tools/release/program.js";
import { releaseOf } from "../../tools/release/release.js";
import { scaledObject, storedConfig } from "../backends/kubernetes/scaling/world.js";
import { terraformProgram } from "../frontends/terraform/module.js";
import { admin, createRoute, createWorkload, freshNamespace, ref, removeNamespace } from "../support/cluster/index.js";
import { fencedBlocks } from "../support/docs.js";
import { scratchFolder } from "../support/package.js";

test("the README's Terraform quickstart applies to a cluster, from the release's archive and with no node", async () => {
  const namespace = await freshNamespace("quickstart");
  onTestFinished(() => removeNamespace(namespace));
  await Promise.all(["scorer-gpu", "scorer-cpu", "explainer"].map((name) => createWorkload(namespace, name)));
  await createRoute(namespace, "score", "scorer-cpu");

  const [cwd, bin, release] = [await scratchFolder(), await scratchFolder(), await scratchFolder()];
  await writeProgramArchive(releaseOf(release, await buildProgram(await scratchFolder())));
  await symlink(await terraformProgram(), join(bin, "terraform"));
  for (const name of ["tar", "gzip"]) await symlink(join("/usr/bin", name), join(bin, name));
  const env = { PATH: bin, HOME: bin, RELEASE: release, CHECKPOINT_DISABLE: "1" };
  const shell = (script: string, more = {}) =>
    execa("/bin/bash", ["-ec", script], { cwd, env: { ...env, ...more }, extendEnv: false, stdin: "ignore" });
  await shell(fencedBlocks("README.md", "sh")[1]!);

  // The manual's two changes for Kubernetes.
  const program = (await readFile(join(cwd, "main.tf"), "utf8"))
    .replace(/workspace += "fraud"/g, `namespace = "${namespace}"`)
    .replace(/^resource "mlsched_(deployment|on_demand).*\n/gm, "$&replicas = 1\n");
  await writeFile(join(cwd, "main.tf"), program);
  const cluster = { KUBECONFIG: process.env.KUBECONFIG };
  await shell("terraform apply -auto-approve", cluster);
  expect(await scaledObject(namespace, "scorer-gpu")).toBeDefined();
  expect(await storedConfig(namespace, "explainer", "on-demand-config")).toMatchObject({ idleSeconds: 900 });
  const route = await admin.get(ref("HTTPRoute", namespace, "score"));
  expect(route.metadata!.annotations).toHaveProperty(["mlsched/endpoint-schedule"]);

  await shell("./mlsched drift && terraform destroy -auto-approve", cluster);
  expect(await scaledObject(namespace, "scorer-gpu")).toBeUndefined();
});
