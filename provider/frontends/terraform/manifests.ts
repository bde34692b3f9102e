import { parseDocument } from "yaml";
import { isTree, UNKNOWN } from "../../model/unknown.js";

// The Kubernetes objects in the resources of HashiCorp's Kubernetes provider and of the kubectl provider.

const SINGLE_BLOCKS = ["metadata", "spec", "template", "resources", "scale_target_ref"];
const KEYS: Readonly<Record<string, string>> = {
  container: "containers",
  init_container: "initContainers",
  restart_policy: "restartPolicy",
  priority_class_name: "priorityClassName",
  scale_target_ref: "scaleTargetRef",
  min_replicas: "minReplicas",
  max_replicas: "maxReplicas",
};
const KINDS: Readonly<Record<string, string>> = {
  kubernetes_deployment: "Deployment",
  kubernetes_service: "Service",
  kubernetes_stateful_set: "StatefulSet",
  kubernetes_horizontal_pod_autoscaler: "HorizontalPodAutoscaler",
};

/** Terraform's provider puts each block in a list, and writes null for what is not set. */
function fromBlocks(value: unknown): unknown {
  if (!isTree(value)) return value;
  if (Array.isArray(value)) return value.map(fromBlocks);
  const given = Object.entries(value).filter(([, item]) => item !== null && item !== "");
  return Object.fromEntries(
    given.map(([key, item]) => [
      Object.hasOwn(KEYS, key) ? KEYS[key] : key,
      // A selector's keys are labels, and no fields.
      key === "selector" ? item : fromBlocks(SINGLE_BLOCKS.includes(key) && Array.isArray(item) ? item[0] : item),
    ]),
  );
}

/** The provider applies only the first document. */
function fromYaml({ yaml_body: text, override_namespace: namespace }: Readonly<Record<string, unknown>>): unknown {
  if (typeof text !== "string") return UNKNOWN;
  try {
    // The check for repeated keys is very slow for a huge map.
    const { metadata, ...rest } = parseDocument(text, { merge: true, uniqueKeys: false, logLevel: "error" }).toJS();
    return fromBlocks({ ...rest, metadata: { ...metadata, namespace: namespace || metadata?.namespace } });
  } catch {
    return UNKNOWN;
  }
}

/** The manifest of a Terraform resource of this type, if it can change a count or a route. */
export function manifestOfBlock(type: string, values: unknown): unknown {
  if (!isTree(values)) return undefined;
  if (type === "kubernetes_manifest") return fromBlocks(values.manifest);
  if (type === "kubectl_manifest") return fromYaml(values);
  const kind = KINDS[type.replace(/_v\d\w*$/, "")];
  return kind && fromBlocks({ ...values, kind });
}
