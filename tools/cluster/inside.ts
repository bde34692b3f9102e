// What main.ts runs inside the namespaces. When this process exits, the kernel ends all the others.
import { mkdirSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { execa } from "execa";
import { installCrds, startApiServer, startControllerManager, startEtcd } from "./control-plane.js";
import { createCredentials } from "./credentials.js";
import { writeEntrance } from "./entrance.js";
import { startGateway } from "./gateway.js";
import { startHttpAddOn } from "./http-add-on.js";
import { startKeda } from "./keda.js";
import { startKubelet } from "./node/kubelet.js";
import { startServices } from "./node/services.js";
import { logTails } from "./processes.js";
import { currentRig, describeRig, host, ports, ranges } from "./rig.js";
import { startWorkloadControllers } from "./workload-controllers.js";

const rig = currentRig();

process.on("uncaughtException", (error) => {
  console.error(`${logTails()}\nThe test cluster failed:`, error);
  process.exit(1);
});

async function isolate(): Promise<void> {
  await execa`ip link set lo up`;
  await execa`ip address add ${ranges.local} dev lo`;
  mkdirSync(rig.state);
  await execa`mount -t tmpfs state ${rig.state}`;
  const resolver = join(rig.state, "resolv.conf");
  writeFileSync(resolver, `nameserver ${host}\n`);
  await execa`mount --bind ${resolver} /etc/resolv.conf`;
}

const started = Date.now();
await isolate();
await Promise.all([createCredentials(), startEtcd()]);
const server = await startApiServer("kube-apiserver", ports.apiServer);
await installCrds(server, "keda", "httpAddOn", "gatewayApi");
startControllerManager(server);
await Promise.all([startKubelet(server.api), startServices(server.api)]);
await Promise.all([startKeda(server), startHttpAddOn(server), startGateway(server), startWorkloadControllers(server)]);
console.error(`The test cluster started in ${Math.round((Date.now() - started) / 1000)} s.`);

const env = {
  ...describeRig(rig),
  KUBECONFIG: server.kubeconfig,
  KUBECACHEDIR: join(rig.state, "kubectl"),
  PATH: [dirname(rig.programs.kubectl), process.env.PATH].join(delimiter),
};
const [program = "", ...args] = process.argv.slice(2);
if (program === "--keep") {
  console.error(`Run commands beside it with: ${writeEntrance(env)} COMMAND\nStop it with Ctrl-C.`);
} else {
  const result = await execa(program, args, { env, preferLocal: true, stdio: "inherit", reject: false });
  if (result.exitCode === undefined) console.error(result.shortMessage);
  process.exit(result.exitCode ?? 1);
}
