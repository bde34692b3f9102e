import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { selects } from "../../provider/backends/kubernetes/workload.js";

// An API server that only stores objects, for one namespace. Nothing acts on them: a test writes each status itself.
// Only the EndpointSlices follow from other objects.

// biome-ignore lint/suspicious/noExplicitAny: the server's JSON, as it comes
type Json = any;

/** The resources of each API version. One with a kind is written `plural:Kind`. */
type Groups = Record<string, string[]>;

const GROUPS: Groups = {
  "keda.sh/v1alpha1": ["scaledobjects"],
  "gateway.networking.k8s.io/v1": ["httproutes"],
  "gateway.networking.k8s.io/v1beta1": ["referencegrants"],
};

const nested = (path: string, leaf: object = {}) =>
  path.split(".").reduceRight((inner, key) => ({ properties: { [key]: inner } }), leaf) as Json;

/** The fields by which mlsched knows KEDA 2.18. */
const KEDA_SCHEMA = {
  properties: {
    status: nested("triggersTypes"),
    spec: nested("advanced.horizontalPodAutoscalerConfig.behavior.scaleUp.tolerance"),
  },
};

function document(path: string, groups: Groups): object | undefined {
  const versions = Object.keys(groups).map((groupVersion) => ({ groupVersion, group: groupVersion.split("/")[0] }));
  if (path === "/apis") {
    return {
      groups: versions.map(({ group }) => ({ name: group, versions: versions.filter((v) => v.group === group) })),
    };
  }
  if (path.startsWith("/openapi/")) return { components: { schemas: { "sh.keda.ScaledObject": KEDA_SCHEMA } } };
  if (/^\/api\/v1\/namespaces\/[^/]+$/.test(path)) return { metadata: {} };
  const served = groups[path.replace("/apis/", "")]?.map((each) => each.split(":"));
  return served && { resources: served.map(([name, kind]) => ({ name, kind, namespaced: true })) };
}

export async function fakeCluster(namespace = "ml", moreGroups: Groups = {}) {
  const objects = new Map<string, Map<string, Json>>();
  const all = (plural: string) => objects.get(plural) ?? objects.set(plural, new Map()).get(plural)!;
  /** Such as `pods` or `scaledobjects/status`. */
  const forbidden = new Set<string>();
  /** Such as `GET pods`. */
  const requests: string[] = [];
  /** The rights that the reads needed, such as `list apps/deployments`. */
  const reads = new Set<string>();
  let version = 0;

  function put(plural: string, name: string, object: Json) {
    const metadata = { uid: `${plural}-${name}`, ...object.metadata, namespace, name, resourceVersion: `${++version}` };
    return all(plural)
      .set(name, { ...object, metadata })
      .get(name);
  }

  function sliceOf({ metadata: { name }, spec }: Json) {
    const ready = [...all("deployments").values()].some(
      (each) => each.status?.availableReplicas > 0 && selects({ spec }, each),
    );
    const labels = { "kubernetes.io/service-name": name };
    return { metadata: { namespace, name, labels }, endpoints: [{ conditions: { ready } }] };
  }

  function answer(method: string, path: string, body: Json): [number, object] {
    const found = document(path, { ...GROUPS, ...moreGroups });
    if (found) return [200, found];
    if (path.endsWith("/selfsubjectaccessreviews")) {
      const { resource, subresource } = body.spec.resourceAttributes;
      return [201, { status: { allowed: !forbidden.has([resource, subresource].filter(Boolean).join("/")) } }];
    }
    const [plural = "", name, subresource] = path.split(`/namespaces/${namespace}/`)[1]?.split("/") ?? [];
    const resource = subresource ? `${plural}/${subresource}` : plural;
    requests.push(`${method} ${resource}`);
    const group = /^\/apis\/([^/]+)/.exec(path)?.[1] ?? "";
    if (method === "GET") reads.add(`${name ? "get" : "list"} ${group}/${resource}`);
    if (forbidden.has(resource))
      return [
        403,
        {
          kind: "Status",
          reason: "Forbidden",
          message: `${resource} is forbidden: User "fake" cannot use resource "${resource}"`,
        },
      ];
    if (method === "POST") return [201, put(plural, body.metadata.name, body)];
    if (plural === "endpointslices") return [200, { metadata: {}, items: [...all("services").values()].map(sliceOf) }];
    if (name === undefined) return [200, { metadata: {}, items: [...all(plural).values()] }];
    const stored = all(plural).get(name);
    if (!stored) return [404, { kind: "Status", reason: "NotFound", details: { name } }];
    if (method === "PUT") return [200, put(plural, name, { ...body, status: stored.status })];
    if (method === "PATCH")
      return [200, put(plural, name, { ...stored, status: { ...stored.status, ...body.status } })];
    if (method === "DELETE") all(plural).delete(name);
    return [200, stored];
  }

  const server = createServer(async (request, response) => {
    const body = request.headers["content-length"] ? await json(request) : undefined;
    const [status, reply] = answer(request.method!, request.url!.split("?")[0]!, body);
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(reply));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");

  const folder = mkdtempSync(join(tmpdir(), "fake-cluster-"));
  const cluster = {
    server: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    "insecure-skip-tls-verify": true,
  };
  const kubeconfig = {
    "current-context": "fake",
    contexts: [{ name: "fake", context: { cluster: "fake", user: "fake" } }],
    clusters: [{ name: "fake", cluster }],
    users: [{ name: "fake", user: { token: "fake" } }],
  };
  writeFileSync(join(folder, "config"), JSON.stringify(kubeconfig));
  onTestFinished(() => {
    server.close().closeAllConnections();
    rmSync(folder, { recursive: true });
  });
  return {
    env: { KUBECONFIG: join(folder, "config") },
    forbidden,
    requests,
    reads,
    put,
    /** The stored object itself, so a test can edit it. */
    get: (plural: string, name: string): Json => all(plural).get(name),
    remove: (plural: string, name: string) => all(plural).delete(name),
  };
}
