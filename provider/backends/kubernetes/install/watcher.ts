// The Kubernetes objects that run `mlsched watch`.

import { Failure } from "../../../core/diagnostic.js";
import { NAME_LABEL } from "../controller/installed.js";
import { checkedNamespace, FOLDER, nameFor, nodeContainer, type PodOptions, podSettings, rights } from "./pod.js";

/** Users read these comments, in the arguments of `Watcher`. */
export interface WatcherSettings extends PodOptions {
  /** The H2O workspaces to watch. */
  readonly workspaces?: readonly string[];
  /** The namespaces to watch. The watcher may read these, and no others. */
  readonly namespaces?: readonly string[];
  /** The namespace in which the watcher runs. Default: the first of `namespaces`. */
  readonly installIn?: string;
  /**
   * The Secret that has H2O's variables. Only a workspace needs it.
   *
   * @default "mlsched-h2o"
   */
  readonly secret?: string;
  /** Also does the work of `mlsched renew`, each hour. */
  readonly renew?: boolean;
  /**
   * The pause between two reads.
   *
   * @default "30s"
   */
  readonly interval?: string;
  /**
   * How long a model may take to start.
   *
   * @default "15m"
   */
  readonly startTimeout?: string;
}

export interface WatcherOptions extends WatcherSettings {
  /** The bytes of a policy file. */
  readonly policy?: Buffer;
  /** With these alert rules, the manifest also has the objects of the Prometheus Operator. */
  readonly operatorRules?: object;
}

const WATCHER = "mlsched-watch";
const PORT = 9464;
const SECRET_FOLDER = "/h2o";

/** `kubectl apply` copies an object into an annotation of at most 256 KiB, and base64 makes the bytes a third longer. */
const PART_BYTES = 180_000;

const may = (verbs: string[], group: string, ...resources: string[]) => ({ apiGroups: [group], resources, verbs });

/** What `status` reads. The watcher has no other right. */
const RULES = [
  may(["get", "list"], "", "services"),
  may(["list"], "", "pods", "events", "resourcequotas"),
  may(["get", "list"], "apps", "deployments", "statefulsets"),
  may(["get", "list"], "leaderworkerset.x-k8s.io", "leaderworkersets"),
  may(["get"], "argoproj.io", "rollouts", "rollouts/scale"),
  may(["list"], "autoscaling", "horizontalpodautoscalers"),
  may(["list"], "discovery.k8s.io", "endpointslices"),
  may(["get", "list"], "keda.sh", "scaledobjects"),
  may(["get", "list"], "http.keda.sh", "interceptorroutes"),
  may(["get", "list"], "gateway.networking.k8s.io", "httproutes"),
  may(["list"], "gateway.networking.k8s.io", "referencegrants"),
  may(["list"], "inference.networking.k8s.io", "inferencepools"),
  may(["list"], "inference.networking.x-k8s.io", "inferencepools"),
];

/** It has no template literal, because Terraform and Flux would substitute the placeholders. */
const loader = (
  parts: readonly string[],
): string => `// Joins and runs mlsched's watcher. Licences: dist/watch/LICENSES.txt in the mlsched package.
const parts = ${JSON.stringify(parts)}.map((part) => require("node:fs").readFileSync(__dirname + "/" + part));
module._compile(require("node:zlib").gunzipSync(Buffer.concat(parts)).toString(), __filename);
`;

/** The files of the volume `script`, as one ConfigMap's content for each. */
function contentsOf(gzippedScript: Buffer, policy: Buffer | undefined) {
  const parts = Array.from({ length: Math.ceil(gzippedScript.length / PART_BYTES) }, (_, index) => ({
    file: `part-${index}`,
    bytes: gzippedScript.subarray(index * PART_BYTES, (index + 1) * PART_BYTES),
  }));
  return [
    { data: { "watch.js": loader(parts.map(({ file }) => file)) } },
    ...[...parts, ...(policy ? [{ file: "policy.yaml", bytes: policy }] : [])].map(({ file, bytes }) => ({
      binaryData: { [file]: bytes.toString("base64") },
    })),
  ];
}

function checkedSecret(given: string): string {
  const name = given.trim();
  if (/^[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$/.test(name)) return name;
  // The value is not shown, because it may be the token itself.
  const fix = "Give the Secret's name, in lower-case letters, digits and hyphens, and not the token.";
  throw new Failure("bad-setting", "The Secret's name is not valid.", fix);
}

function argumentsOf(options: WatcherOptions, namespaces: readonly string[]): string[] {
  const { workspaces = [], renew, interval, startTimeout, policy } = options;
  return [
    // Kubernetes would replace $(NAME) by a variable of the Secret.
    ...workspaces.map((name) => `--workspace=${name.replaceAll("$", () => "$$")}`),
    ...namespaces.map((name) => `--namespace=${name}`),
    `--listen=:${PORT}`,
    ...(interval ? [`--interval=${interval}`] : []),
    ...(startTimeout ? [`--start-timeout=${startTimeout}`] : []),
    ...(renew ? ["--renew"] : []),
    ...(policy ? [`--policy=${FOLDER}/policy.yaml`] : []),
  ];
}

/** The objects that run the watcher, in the order in which to apply them. */
export function watcherManifest(gzippedScript: Buffer, options: WatcherOptions) {
  const { workspaces = [], policy, operatorRules } = options;
  const namespaces = [...new Set(options.namespaces?.map((name) => checkedNamespace(name)))];
  const home = options.installIn ?? namespaces[0];
  if (home === undefined) {
    const problem = "The watcher needs a namespace to run in.";
    throw new Failure("scope", problem, "Add --install-in NAMESPACE, or `installIn` in Pulumi.");
  }
  const namespace = checkedNamespace(home);
  const labels = { [NAME_LABEL]: WATCHER };
  const metadata = { name: WATCHER, namespace, labels };
  const secret = workspaces.length > 0 ? checkedSecret(options.secret ?? "mlsched-h2o") : undefined;

  const configMaps = contentsOf(gzippedScript, policy).map((content) => ({
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { ...metadata, name: nameFor(WATCHER, JSON.stringify(content)) },
    immutable: true,
    ...content,
  }));
  // Watchers in two namespaces may read the same one, and each needs its own binding there.
  const roles = namespaces.flatMap((watched) => {
    const name = watched === namespace ? WATCHER : `${WATCHER}-from-${namespace}`;
    return Object.values(rights({ name, namespace: watched, labels }, RULES, metadata));
  });

  const node = nodeContainer("watch", "watch.js", "50m", options);
  // A probe that failed with the reads would stop the scrapes that report the failure.
  const probe = { httpGet: { path: "/livez", port: "metrics" }, timeoutSeconds: 30 };
  const container = {
    ...node,
    args: argumentsOf(options, namespaces),
    ports: [{ name: "metrics", containerPort: PORT }],
    livenessProbe: { ...probe, periodSeconds: 60 },
    readinessProbe: { ...probe, periodSeconds: 5 },
    ...(secret && {
      envFrom: [{ secretRef: { name: secret } }],
      // For a CA file, which a variable of the Secret can then name.
      volumeMounts: [...node.volumeMounts, { name: "h2o", mountPath: SECRET_FOLDER, readOnly: true }],
    }),
  };
  const sources = configMaps.map(({ metadata: { name } }) => ({ configMap: { name } }));
  const pod = {
    ...podSettings(WATCHER, options),
    containers: [container],
    volumes: [
      { name: "script", projected: { sources } },
      ...(secret ? [{ name: "h2o", secret: { secretName: secret } }] : []),
    ],
  };
  const annotations = { "prometheus.io/scrape": "true", "prometheus.io/port": `${PORT}` };
  const selector = { matchLabels: labels };
  const forOperator = (kind: string, spec: object) => ({
    apiVersion: "monitoring.coreos.com/v1",
    kind,
    metadata,
    spec,
  });
  return [
    { apiVersion: "v1", kind: "ServiceAccount", metadata },
    ...roles,
    ...configMaps,
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata,
      // One pod at a time, because H2O may accept a token from only one client.
      spec: {
        replicas: 1,
        strategy: { type: "Recreate" },
        selector,
        template: { metadata: { labels, annotations }, spec: pod },
      },
    },
    {
      apiVersion: "v1",
      kind: "Service",
      metadata,
      spec: { selector: labels, ports: [{ name: "metrics", port: PORT, targetPort: "metrics" }] },
    },
    ...(operatorRules
      ? [
          forOperator("PodMonitor", { selector, podMetricsEndpoints: [{ port: "metrics", interval: "30s" }] }),
          forOperator("PrometheusRule", operatorRules),
        ]
      : []),
  ];
}
