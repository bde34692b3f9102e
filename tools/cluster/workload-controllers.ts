// The real controllers of LeaderWorkerSet and KServe. They are slow to build, so they run only when
// MLSCHED_TEST_CONTROLLERS is set. Without it, tests install only the two projects' CRDs.
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseAllDocuments, stringify } from "yaml";
import { type Access, caBundle } from "./access.js";
import type { Api, Manifest } from "./api.js";
import { installCrds } from "./control-plane.js";
import { startProgram, waitForPort } from "./processes.js";
import type { WorkloadController } from "./programs.js";
import { currentRig, host } from "./rig.js";

const ports = { lwsWebhooks: 19444, lwsHealth: 18091, kserveWebhooks: 19445, kserveHealth: 18092 } as const;

interface Webhook {
  readonly clientConfig: { readonly service: { readonly path: string } };
  readonly rules: readonly { readonly resources: readonly string[] }[];
}

function manifestsIn(folder: string, file: string): Manifest[] {
  return parseAllDocuments(readFileSync(join(folder, "config", file), "utf8")).flatMap((each) => each.toJS() ?? []);
}

/** Registers the project's own webhooks by URL. Those for pods get only the pods that have `podLabel`. */
async function registerWebhooks(
  api: Api,
  { source }: WorkloadController,
  port: number,
  podLabel: string,
): Promise<void> {
  await waitForPort(`the webhooks of ${podLabel}`, port);
  for (const manifest of manifestsIn(source, "webhook/manifests.yaml")) {
    const webhooks = (manifest.webhooks as Webhook[]).map((webhook) => ({
      ...webhook,
      clientConfig: { url: `https://${host}:${port}${webhook.clientConfig.service.path}`, caBundle: caBundle() },
      timeoutSeconds: 30,
      ...(webhook.rules.some(({ resources }) => resources.includes("pods")) && {
        objectSelector: { matchExpressions: [{ key: podLabel, operator: "Exists" }] },
      }),
    }));
    await api.apply({ ...manifest, metadata: { name: manifest.metadata?.name }, webhooks });
  }
}

async function startLeaderWorkerSet({ api, kubeconfig }: Access, controller: WorkloadController): Promise<void> {
  const { state } = currentRig();
  const config = join(state, "lws.yaml");
  writeFileSync(
    config,
    stringify({
      apiVersion: "config.lws.x-k8s.io/v1alpha1",
      kind: "Configuration",
      leaderElection: { leaderElect: false },
      internalCertManagement: { enable: false },
      webhook: { port: ports.lwsWebhooks, certDir: state },
      metrics: { bindAddress: "0" },
      health: { healthProbeBindAddress: `${host}:${ports.lwsHealth}` },
    }),
  );
  startProgram("lws", controller.binary, { config, "metrics-bind-address": 0 }, { KUBECONFIG: kubeconfig });
  await registerWebhooks(api, controller, ports.lwsWebhooks, "leaderworkerset.sigs.k8s.io/name");
}

async function startKserve({ api, kubeconfig }: Access, controller: WorkloadController): Promise<void> {
  const { state } = currentRig();
  await api.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: "kserve" } });
  for (const settings of manifestsIn(controller.source, "configmap/inferenceservice.yaml")) await api.apply(settings);
  // KServe has no flag for its certificates. It looks in this folder under TMPDIR.
  mkdirSync(join(state, "k8s-webhook-server"));
  symlinkSync(state, join(state, "k8s-webhook-server/serving-certs"));
  const flags = {
    "metrics-addr": 0,
    "webhook-port": ports.kserveWebhooks,
    "health-probe-addr": `${host}:${ports.kserveHealth}`,
  };
  startProgram("kserve", controller.binary, flags, { KUBECONFIG: kubeconfig, TMPDIR: state });
  await registerWebhooks(api, controller, ports.kserveWebhooks, "serving.kserve.io/inferenceservice");
}

export async function startWorkloadControllers(server: Access): Promise<void> {
  const { workloadControllers } = currentRig().programs;
  if (!workloadControllers) return;
  await installCrds(server, "leaderWorkerSet", "kserve");
  await Promise.all([
    startLeaderWorkerSet(server, workloadControllers.lws),
    startKserve(server, workloadControllers.kserve),
  ]);
}
