// A kubeconfig that works with kubectl must work here. Each server is a stand-in that has every namespace.
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { createRequire } from "node:module";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { privateCa } from "../../support/private-ca.js";
import { backendWith } from "./connect.js";

const folder = mkdtempSync(join(tmpdir(), "mlsched-connecting-"));
afterAll(() => rmSync(folder, { recursive: true }));
const { certFile, keyFile } = await privateCa(folder);

async function listen(server: Server) {
  const sockets: Socket[] = [];
  await once(server.on("connection", (socket) => sockets.push(socket)).listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return (server.address() as AddressInfo).port;
}

async function apiServer(scheme = "https") {
  const credentials: (string | undefined)[] = [];
  const tls = { cert: readFileSync(certFile), key: readFileSync(keyFile) };
  const server = (scheme === "https" ? https.createServer(tls) : http.createServer()) as http.Server;
  server.on("request", ({ headers }, response) => {
    credentials.push(headers.authorization);
    response.end('{"metadata":{}}');
  });
  const port = await listen(server);
  return { port, server: `${scheme}://127.0.0.1:${port}`, credentials };
}

/** A proxy that connects every tunnel to `port`. With no port, it never answers. */
async function proxyTo(port?: number) {
  const asked: (string | undefined)[] = [];
  const server = http.createServer().on("connect", ({ url }, socket) => {
    asked.push(url);
    if (port === undefined) return;
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    const onward = connect(port, "127.0.0.1").on("error", () => {});
    socket
      .on("error", () => {})
      .pipe(onward)
      .pipe(socket);
  });
  return { asked, url: `http://127.0.0.1:${await listen(server)}` };
}

function askWith(backend: typeof backendWith, cluster: object, user?: object, given = {}, env = {}) {
  const kubeconfig = join(folder, "config");
  const config = {
    clusters: [{ name: "test", cluster: { "certificate-authority": "ca.pem", ...cluster } }],
    users: user ? [{ name: "test", user }] : [],
    contexts: [{ name: "test", context: { cluster: "test", user: user && "test" } }],
    "current-context": "test",
  };
  writeFileSync(kubeconfig, stringify(config));
  return backend({ kubeconfig, maxRetries: "0", ...given }, env).scope("fraud");
}

function plugin(name: string, script: string) {
  mkdirSync(join(folder, "bin"), { recursive: true });
  writeFileSync(join(folder, "bin", name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return { exec: { apiVersion: "client.authentication.k8s.io/v1", command: `./bin/${name}` } };
}

/** The built package uses a bundle in place of the official client. */
const builtBackendWith: typeof backendWith = (given, env) =>
  createRequire(import.meta.url)("../../../dist/provider/backends/kubernetes/index.js").kubernetesBackend({
    frontEnd: "pulumi",
    given,
    env: { HOME: folder, ...env },
  });

describe.each([
  ["the source", backendWith],
  ["the built package", builtBackendWith],
])("%s", (_, backend) => {
  const ask = askWith.bind(undefined, backend);

  test("a token is read from `tokenFile`, relative to the kubeconfig's folder", async () => {
    const { server, credentials } = await apiServer();
    writeFileSync(join(folder, "token"), "from-file\n");
    await ask({ server }, { tokenFile: "token" });
    expect(credentials).toEqual(["Bearer from-file"]);
  });

  test("a credential plugin gets KUBERNETES_EXEC_INFO, with the cluster only if it asks", async () => {
    const { server } = await apiServer();
    const seen = join(folder, "exec-info");
    const { exec } = plugin("asking", `echo "$OWN $KUBERNETES_EXEC_INFO" > ${seen}; echo '{"status":{"token":"t"}}'`);
    const extensions = [{ name: "client.authentication.k8s.io/exec", extension: { audience: "ml" } }];
    const infoWith = async (more: object) => {
      await ask({ server, extensions }, { exec: { ...exec, env: [{ name: "OWN", value: "kept" }], ...more } });
      return JSON.parse(readFileSync(seen, "utf8").replace(/^kept /, ""));
    };
    const info = { kind: "ExecCredential", apiVersion: "client.authentication.k8s.io/v1" };
    expect(await infoWith({})).toEqual({ ...info, spec: { interactive: false } });
    const cluster = {
      server,
      "certificate-authority-data": readFileSync(join(folder, "ca.pem"), "base64"),
      config: { audience: "ml" },
    };
    expect(await infoWith({ provideClusterInfo: true })).toEqual({ ...info, spec: { cluster, interactive: false } });
  });

  test("an OIDC user's ID token is sent", async () => {
    const { server, credentials } = await apiServer();
    const parts = [{ alg: "none" }, { exp: Date.now() / 1000 + 3600 }, {}];
    const token = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
    await ask({ server }, { "auth-provider": { name: "oidc", config: { "id-token": token } } });
    expect(credentials).toEqual([`Bearer ${token}`]);
  });

  test("an auth provider's token is picked from its command's output", async () => {
    const { server, credentials } = await apiServer();
    plugin("helper", `echo '{"access":"from-helper"}'`);
    const config = { "cmd-path": join(folder, "bin/helper"), "token-key": "{.access}", "expiry-key": "{.expiry}" };
    await ask({ server }, { "auth-provider": { name: "gcp", config } });
    expect(credentials).toEqual(["Bearer from-helper"]);
  });

  test("a SOCKS proxy is used", async () => {
    const { port, server, credentials } = await apiServer();
    let tunnels = 0;
    const socks = createServer(async (socket) => {
      socket.on("error", () => {});
      await once(socket, "data");
      socket.write(Buffer.from([5, 0]));
      await once(socket, "data");
      socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
      tunnels++;
      pipeline(socket, connect(port, "127.0.0.1"), socket, () => {});
    });
    const cluster = { server, "proxy-url": `socks5://127.0.0.1:${await listen(socks)}` };
    await ask({ ...cluster, "insecure-skip-tls-verify": true }, { token: "secret" });
    expect([tunnels, credentials]).toEqual([1, ["Bearer secret"]]);
  });

  test("the cluster's certificate authority is trusted by a context that has no user", async () => {
    const { server, credentials } = await apiServer();
    await ask({ server });
    expect(credentials).toEqual([undefined]);
  });

  test.each([false, true])("plain HTTP, as from `kubectl proxy`, works and gets no credential (%#)", async (skip) => {
    const { server, credentials } = await apiServer("http");
    await ask({ server, "insecure-skip-tls-verify": skip }, { token: "secret" });
    expect(credentials).toEqual([undefined]);
  });

  test("a plugin's path is taken from the kubeconfig's folder", async () => {
    const { server, credentials } = await apiServer();
    await ask({ server }, plugin("token", `echo '{"status":{"token":"from-plugin"}}'`));
    expect(credentials).toEqual(["Bearer from-plugin"]);
  });

  test("a plugin that waits for input times out", async () => {
    const { server } = await apiServer();
    await expect(ask({ server }, plugin("prompt", "sleep 3"), { requestTimeout: "1s" })).rejects.toThrow(
      /context "test" gave no credentials within 1s.*\[timed-out\]/,
    );
  });

  test("HTTPS_PROXY applies, unless the kubeconfig names a proxy of its own", async () => {
    const { port } = await apiServer();
    const [usual, own] = [await proxyTo(port), await proxyTo(port)];
    const cluster = { server: "https://cluster.invalid:6443", "insecure-skip-tls-verify": true };
    await ask(cluster, { token: "secret" }, {}, { HTTPS_PROXY: usual.url });
    await ask({ ...cluster, "proxy-url": own.url }, { token: "secret" }, {}, { HTTPS_PROXY: usual.url });
    expect([usual.asked, own.asked]).toEqual([["cluster.invalid:6443"], ["cluster.invalid:6443"]]);
  });

  test("a proxy that never answers is a timeout", async () => {
    const [{ server }, { url }] = [await apiServer(), await proxyTo()];
    await expect(ask({ server, "proxy-url": url }, { token: "secret" }, { requestTimeout: "1s" })).rejects.toThrow(
      "[timed-out]",
    );
  });
});
