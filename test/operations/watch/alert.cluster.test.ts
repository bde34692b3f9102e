// The manual's installation, with a real Prometheus and the shipped rules.
import { once } from "node:events";
import { mkdir, symlink, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { delimiter, join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { startPrometheus } from "../../../tools/cluster/prometheus.js";
import { host } from "../../../tools/cluster/rig.js";
import { between } from "../../backends/kubernetes/scaling/world.js";
import { CLI, mlsched } from "../../support/cli.js";
import {
  admin,
  createRoute,
  createWorkload,
  eventually,
  freshNamespace,
  podLog,
  podsOf,
  ref,
  removeNamespace,
  setSchedulable,
} from "../../support/cluster/index.js";
import { fencedBlocks } from "../../support/docs.js";
import { scratchFolder } from "../../support/package.js";
import { createStack } from "../../support/pulumi.js";
import { scrape } from "./watcher.js";

const MINUTE = 60_000;

/** Stands in for an H2O that is down, at an address that a pod can reach. */
async function brokenH2o() {
  const server = createServer((_, response) => void response.writeHead(502).end()).listen(0, host);
  onTestFinished(() => void server.close());
  await once(server, "listening");
  return `http://${host}:${(server.address() as AddressInfo).port}`;
}

async function install(namespace: string, h2o: string) {
  const cwd = await scratchFolder();
  await mkdir(join(cwd, "bin"));
  await symlink(CLI, join(cwd, "bin/mlsched"));
  await writeFile(join(cwd, "token.txt"), "a-platform-token\n");
  const script = fencedBlocks("docs/watch.md", "sh")[2]!.replaceAll(" ml ", ` ${namespace} `);
  const env = { H2O_CLOUD_ENVIRONMENT: h2o, PATH: join(cwd, "bin") + delimiter + process.env.PATH };
  await execa("bash", ["-eo", "pipefail", "-c", script], { cwd, env });
  return eventually(async () => {
    const [pod] = await podsOf(namespace, "mlsched-watch");
    expect(pod!.status!.containerStatuses![0]!.ready).toBe(true);
    return pod!;
  });
}

test("GPU pods that stay Pending when a window opens fire an alert within five minutes, and it clears", async () => {
  const [namespace, h2o] = [await freshNamespace("watch"), await brokenH2o()];
  onTestFinished(() => removeNamespace(namespace));
  await createWorkload(namespace, "llm", { replicas: 0 });
  await setSchedulable(namespace, "llm", false);
  const containers = [{ name: "model", image: "model-server", resources: { limits: { "nvidia.com/gpu": 2 } } }];
  await admin.patch(ref("Deployment", namespace, "llm"), { spec: { template: { spec: { containers } } } });
  await createWorkload(namespace, "small");
  await createRoute(namespace, "score", "small");

  const stack = await createStack({ env: { KUBECONFIG: process.env.KUBECONFIG } });
  const opens = Math.ceil(Date.now() / MINUTE) * MINUTE;
  const args = { namespace, deployment: "llm", replicas: 0, windows: [between("day", opens, opens + 60 * MINUTE, 1)] };
  await stack.declare([{ type: "DeploymentSchedule", name: "llm", args }]);
  const [pod] = await Promise.all([install(namespace, h2o), stack.up()]);
  const target = `${pod.status!.podIP}:9464`;
  // If the pod cannot read, fail now and not after the wait for the alert.
  await eventually(() => expect(podLog(pod)).toMatch(/namespace "[\w-]+": (cannot )?read/));
  expect(podLog(pod)).toContain(`"${namespace}": read.`);
  const prometheus = await startPrometheus(19400, target, (await mlsched(["watch", "rules"])).stdout);
  onTestFinished(() => prometheus.stop());
  async function alertsOfNamespace() {
    const { data } = await (await fetch(`${prometheus.url}/api/v1/alerts`)).json();
    return data.alerts.filter(({ labels, state }) => labels.scope === namespace && state === "firing");
  }

  const late = { labels: { alertname: "MlschedStartLate", deployment: "llm" } };
  await eventually(async () => expect(await alertsOfNamespace(), podLog(pod)).toMatchObject([late]), 360);
  const [{ activeAt }] = await alertsOfNamespace();
  expect(Date.parse(activeAt) - opens).toBeGreaterThan(0);
  // The alert fires a minute after it has become active.
  expect(Date.parse(activeAt) + MINUTE - opens).toBeLessThan(5 * MINUTE);
  const { by } = await scrape(`http://${target}/metrics`);
  expect([by("wanted_gpus", "deployment").llm, by("running_gpus", "deployment").llm]).toEqual([2, 0]);
  // The Role is enough for every check, and the H2O of the Secret does not hide the namespace.
  expect(by("not_checked", "scope"), podLog(pod)).toEqual({ [namespace]: 0 });
  expect(by("read_success", "scope")).toEqual({ [namespace]: 1, fraud: 0 });
  expect(podLog(pod)).toMatch(/GPU.*\[start-late\]/i);
  expect(podLog(pod)).toContain(h2o);

  await setSchedulable(namespace, "llm", true);
  await eventually(async () => expect(await alertsOfNamespace()).toEqual([]));
  expect((await scrape(`http://${target}/metrics`)).by("running_gpus", "deployment").llm).toBe(2);
});
