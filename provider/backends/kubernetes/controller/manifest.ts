import { createHash } from "node:crypto";
import { Failure } from "../../../core/diagnostic.js";
import { DEPLOYMENTS, groupOf, namespaceFault, type Resource, SCALED_OBJECTS, SERVICES } from "../resources.js";
import { HTTP_ROUTES } from "../routing/http-route.js";
import { CONTROLLER, NAME_LABEL } from "../routing/presence.js";
import { EVENTS } from "./events.js";
import { PROBES } from "./probes.js";

/** A tag and no digest, so that new pods can get the zone rules and the fixes of newer releases. */
const DEFAULT_IMAGE = "node:24-alpine";

export interface ControllerOptions {
  readonly namespace: string;
  readonly image?: string;
  /** The names of Secrets. */
  readonly imagePullSecrets?: readonly string[];
}

/** The user `node` of the stock images. */
const USER = 1000;
const [FOLDER, FILE] = ["/app", "controller.js"];
const RBAC = "rbac.authorization.k8s.io";

function allow(resource: Resource, ...verbs: string[]) {
  return { apiGroups: [groupOf(resource)], resources: [resource.plural], verbs };
}

/** The objects that run the controller in one namespace, in the order in which to apply them. */
export function controllerManifest(script: string, options: ControllerOptions) {
  const { namespace: given = "", image, imagePullSecrets = [] } = options;
  const namespace = given.trim();
  const misnamed = namespaceFault(namespace);
  if (misnamed) throw Failure.of(misnamed);
  const labels = { [NAME_LABEL]: CONTROLLER };
  const metadata = { name: CONTROLLER, namespace, labels };
  // A new script is a new ConfigMap, which rolls the Deployment.
  const scriptName = `${CONTROLLER}-${createHash("sha256").update(script).digest("hex").slice(0, 10)}`;
  const container = {
    name: "controller",
    image: image?.trim() || DEFAULT_IMAGE,
    // Left alone, Node sizes its heap by the machine's memory.
    command: ["node", "--optimize-for-size", "--max-old-space-size=192", `${FOLDER}/${FILE}`],
    ports: [{ name: "probes", containerPort: PROBES.port }],
    livenessProbe: { httpGet: { path: PROBES.liveness, port: "probes" }, periodSeconds: 20, timeoutSeconds: 5 },
    readinessProbe: { httpGet: { path: PROBES.readiness, port: "probes" }, periodSeconds: 5, timeoutSeconds: 5 },
    resources: { requests: { cpu: "10m", memory: "96Mi" }, limits: { memory: "256Mi" } },
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ["ALL"] } },
    volumeMounts: [{ name: "script", mountPath: FOLDER, readOnly: true }],
  };
  const pod = {
    serviceAccountName: CONTROLLER,
    nodeSelector: { "kubernetes.io/os": "linux" },
    securityContext: {
      runAsNonRoot: true,
      runAsUser: USER,
      runAsGroup: USER,
      seccompProfile: { type: "RuntimeDefault" },
    },
    ...(imagePullSecrets.length > 0 && { imagePullSecrets: imagePullSecrets.map((name) => ({ name })) }),
    containers: [container],
    volumes: [{ name: "script", configMap: { name: scriptName } }],
  };
  return {
    serviceAccount: { apiVersion: "v1" as const, kind: "ServiceAccount" as const, metadata },
    role: {
      apiVersion: `${RBAC}/v1` as const,
      kind: "Role" as const,
      metadata,
      rules: [
        allow(HTTP_ROUTES, "list", "update"),
        allow(DEPLOYMENTS, "list"),
        allow(SERVICES, "list"),
        allow(SCALED_OBJECTS, "list"),
        allow(EVENTS, "create"),
      ],
    },
    roleBinding: {
      apiVersion: `${RBAC}/v1` as const,
      kind: "RoleBinding" as const,
      metadata,
      roleRef: { apiGroup: RBAC, kind: "Role", name: CONTROLLER },
      subjects: [{ kind: "ServiceAccount", name: CONTROLLER, namespace }],
    },
    configMap: {
      apiVersion: "v1" as const,
      kind: "ConfigMap" as const,
      metadata: { ...metadata, name: scriptName },
      immutable: true,
      data: { [FILE]: script },
    },
    deployment: {
      apiVersion: "apps/v1" as const,
      kind: "Deployment" as const,
      metadata,
      // Two pods at once, as in a rollout, do no harm: every write is guarded by the version that was read.
      spec: { replicas: 1, selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } },
    },
  };
}
