// The controller's process. The build bundles it into one script, which a ConfigMap holds. It has its own small API
// client, because the official client is too large for a ConfigMap.

import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { Agent, request } from "node:https";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { TZDATA_VERSION } from "../../../core/zone-name.js";
import type { Reply } from "../../http.js";
import type { ListOptions } from "../cluster.js";
import { type KubeObject, pathOf, type Resource } from "../objects.js";
import { actionOn, bodyOf, conflict, FIELD_MANAGER_QUERY, readReply } from "../replies.js";
import { Controller, type ControllerApi, type Log } from "./controller.js";
import { PROBES } from "./manifest.js";

/** Where Kubernetes mounts a pod's service account. */
const ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";
const TIMEOUT_MS = 20_000;
const PAGE_SIZE = "1000";

function accountFile(name: "ca.crt" | "namespace" | "token"): string {
  return readFileSync(join(ACCOUNT, name), "utf8").trim();
}

/** Calls the API server as the pod's service account. It has no cache and no retries: the next pass tries again. */
class InClusterApi implements ControllerApi {
  readonly #agent = new Agent({ keepAlive: true });

  async list<T extends KubeObject>(resource: Resource<T>, namespace: string, options: ListOptions = {}): Promise<T[]> {
    const items: T[] = [];
    const query = new URLSearchParams({ limit: PAGE_SIZE, labelSelector: options.labelSelector ?? "" });
    do {
      const reply = await this.#send("GET", `${pathOf(resource, namespace)}?${query}`);
      if (reply.status === 404 && resource.extension) return [];
      const action = actionOn("list", resource, namespace);
      const page = bodyOf<{ items: T[]; metadata: { continue?: string } }>(action, reply, "items");
      // `managedFields` is half of an object's size. The server keeps it when an update omits it.
      items.push(...page.items.map((item) => ({ ...item, metadata: { ...item.metadata, managedFields: undefined } })));
      query.set("continue", page.metadata.continue ?? "");
    } while (query.get("continue"));
    return items;
  }

  create<T extends KubeObject>(resource: Resource<T>, object: T): Promise<T> {
    return this.#write("create", "POST", resource, object);
  }

  replace<T extends KubeObject>(resource: Resource<T>, object: T): Promise<T> {
    return this.#write("update", "PUT", resource, object, object.metadata.name);
  }

  async #write<T extends KubeObject>(verb: string, method: string, resource: Resource<T>, object: T, name?: string) {
    const { apiVersion, kind } = resource;
    const { namespace } = object.metadata;
    const path = `${pathOf(resource, namespace, name)}${FIELD_MANAGER_QUERY}`;
    const reply = await this.#send(method, path, { apiVersion, kind, ...object });
    if (reply.status === 409 || (reply.status === 404 && name)) throw conflict(resource, object);
    return bodyOf<T>(actionOn(verb, resource, namespace, name), reply, "metadata");
  }

  #send(method: string, path: string, body?: object): Promise<Reply> {
    const sent = request({
      host: process.env.KUBERNETES_SERVICE_HOST,
      port: process.env.KUBERNETES_SERVICE_PORT,
      method,
      path,
      agent: this.#agent,
      signal: AbortSignal.timeout(TIMEOUT_MS),
      // Read each time, because the kubelet replaces both before they expire.
      ca: accountFile("ca.crt"),
      headers: {
        authorization: `Bearer ${accountFile("token")}`,
        "content-type": "application/json",
        "user-agent": "mlsched-controller",
      },
    });
    return readReply(sent, body && JSON.stringify(body));
  }
}

/** Divides a minute evenly, so a pass starts exactly when a window opens or closes. */
const PERIOD_MS = 10_000;
const CONFLICT_RETRY_MS = 1000;
const STUCK_AFTER_MS = 300_000;

const log: Log = (message, fields) => console.log(JSON.stringify({ time: new Date(), message, ...fields }));

async function run(): Promise<never> {
  const namespace = accountFile("namespace");
  const controller = new Controller(new InClusterApi(), namespace, log);
  let [lastEnded, isReady] = [performance.now(), false];
  createServer(({ url }, response) => {
    const isOk = url === PROBES.readiness ? isReady : performance.now() - lastEnded < STUCK_AFTER_MS;
    response.writeHead(isOk ? 200 : 503).end();
  }).listen(PROBES.port);
  log("Started.", { namespace, node: process.version, zoneRules: TZDATA_VERSION });

  for (;;) {
    const now = new Date();
    let next = (Math.floor(now.getTime() / PERIOD_MS) + 1) * PERIOD_MS;
    try {
      if (!(await controller.pass(now))) next = Math.min(next, Date.now() + CONFLICT_RETRY_MS);
      isReady = true;
    } catch (error) {
      isReady = false;
      log("A pass failed, and traffic stays where it is.", { error: String(error) });
    }
    lastEnded = performance.now();
    // Sleep for one period at most, in case the clock was set back. Add 2 ms, because a timer can fire early.
    await sleep(Math.min(Math.max(0, next - Date.now()), PERIOD_MS) + 2);
  }
}

// A container's first process has no default signal handlers. Each write is atomic, so it can exit at once.
for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => process.exit());
void run();
