// Runs a command beside a real Kubernetes cluster, then stops the cluster and exits with the command's status.
//
//   npm run test:cluster                                              the whole cluster suite
//   npx tsx tools/cluster/main.ts vitest run --project cluster FILE   one file of it
//   npx tsx tools/cluster/main.ts bash                                a shell, with kubectl
//   npx tsx tools/cluster/main.ts --keep                              a cluster that keeps running, for any shell
//
// etcd, the API server, the controller manager, KEDA, its HTTP add-on and Traefik run unmodified, as plain
// processes. `node/` simulates the scheduler, the kubelet, kube-proxy and DNS. The command gets an
// administrator's KUBECONFIG; tests use the helpers in test/support/cluster/.
//
// Each run has its own network, mount and process namespaces, so runs never clash and leave no process behind.
// Nothing outside can be reached from there: list each tool that a test needs in tools/suite-tools.ts.
// After a failure the programs' logs are kept, and their folder is printed.
//
// It needs Linux with util-linux and iproute2, Go and micromamba. The first run compiles KEDA, which is slow.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { installToolsOf } from "../suite-tools.js";
import { installPrograms } from "./programs.js";
import { describeRig } from "./rig.js";

const command = process.argv.slice(2);
if (command.length === 0) {
  console.error("Give the command to run beside the cluster, as in: tsx tools/cluster/main.ts kubectl get pods -A");
  process.exit(2);
}

await installToolsOf("cluster");
const programs = await installPrograms();

const logs = mkdtempSync(join(tmpdir(), "mlsched-cluster-"));
const privileged = process.getuid?.() === 0;
const namespaces = ["--net", "--mount", "--pid", "--mount-proc", ...(privileged ? [] : ["--map-root-user"])];
// A shell is the namespace's first process because, unlike Node, it reaps orphans.
const init = ["sh", "-c", '"$@"; exit $?', "init"];
const inside = [process.execPath, "--import", import.meta.resolve("tsx"), join(import.meta.dirname, "inside.ts")];

const running = execa(
  "setpriv",
  ["--pdeathsig=KILL", "unshare", ...namespaces, "--kill-child", ...init, ...inside, ...command],
  { env: describeRig({ programs, logs, state: join(logs, "state"), privileged }), stdio: "inherit", reject: false },
);
writeFileSync(join(logs, "pid"), `${running.pid}`);
const { exitCode = 1 } = await running;
if (exitCode === 0) rmSync(logs, { recursive: true });
else console.error(`The cluster's logs are in ${logs}`);
process.exitCode = exitCode;
