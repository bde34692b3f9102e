import { expect, test } from "vitest";
import { terraformReader } from "../../provider/frontends/terraform/plan.js";

const block = (name: string, replicas: string | undefined, gpus: string) => ({
  metadata: [{ name, namespace: "ml" }],
  spec: [
    {
      replicas,
      template: [
        { spec: [{ priority_class_name: null, container: [{ resources: [{ limits: { "nvidia.com/gpu": gpus } }] }] }] },
      ],
    },
  ],
});
const requests = (count: number) => [{ resource: "nvidia.com/gpu", count }];
const llm = block("llm", "2", "1");
const YAML = "kind: Deployment\nmetadata: { name: llm, namespace: ml }\n";

test.for<[string, object, object[]]>([
  ["kubernetes_deployment_v1", { actions: ["no-op"], before: llm, after: llm }, []],
  ["kubernetes_deployment_v1", { actions: ["forget"], before: llm }, []],
  ["kubernetes_service_v1", { actions: ["delete"], before: llm }, []],
  ["kubernetes_stateful_set", { actions: ["delete"], before: llm }, [{ name: "StatefulSet/llm", step: "delete" }]],
  [
    "kubernetes_deployment_v1",
    { actions: ["update"], before: llm, after: block("llm", "2", "8") },
    [{ name: "llm", step: "update", requests: requests(8) }],
  ],
  [
    "kubernetes_deployment_v1",
    {
      actions: ["update"],
      before: llm,
      after: block("llm", undefined, "1"),
      after_unknown: { spec: [{ replicas: true }] },
    },
    [{ name: "llm", step: "update", replicas: null, requests: requests(1) }],
  ],
  [
    "kubernetes_deployment",
    { actions: ["delete", "create"], before: llm, after: block("other", "0", "1") },
    [
      { name: "llm", step: "delete" },
      { name: "other", step: "create", replicas: 0, requests: requests(1) },
    ],
  ],
  [
    "kubernetes_manifest",
    { actions: ["delete"], before: { manifest: { kind: "Deployment", metadata: { name: "llm", namespace: "ml" } } } },
    [{ name: "llm", step: "delete" }],
  ],
  ["kubectl_manifest", { actions: ["delete"], before: { yaml_body: YAML } }, [{ name: "llm", step: "delete" }]],
  ["kubectl_manifest", { actions: ["delete"], before: { yaml_body: YAML, apply_only: true } }, []],
])("a Terraform plan shows what it does to a %s: %j", ([type, change, expected]) => {
  const resource_changes = [{ address: `${type}.model`, mode: "managed", type, change }];
  const plan = terraformReader.read({ format_version: "1.2", planned_values: {}, resource_changes });
  expect(plan?.workloads).toEqual(expected.map((each) => ({ ...each, namespace: "ml" })));
});

const ROUTE = "kind: HTTPRoute\nmetadata:\n  name: chat\nspec:\n  rules:\n  - backendRefs: [{ name: llm }]\n";
const chat = { kind: "HTTPRoute", name: "chat", rules: [{ backendRefs: [{ name: "llm" }] }] };
const hidden = { kind: "HTTPRoute", name: "", rules: [{ backendRefs: [{ name: "" }] }] };

test.for<[string, object, object[]]>([
  ["kubectl_manifest", { after: { yaml_body: `\uFEFF---\n${ROUTE}---\n`.replaceAll("\n", "\r\n") } }, [chat]],
  ["kubectl_manifest", { after: { yaml_body: ROUTE, override_namespace: "ml" } }, [{ ...chat, namespace: "ml" }]],
  ["kubectl_manifest", { before: { yaml_body: ROUTE }, after: { yaml_body: `# A comment\n${ROUTE}` } }, []],
  ["kubectl_manifest", { after: {}, after_unknown: { yaml_body: true } }, [hidden]],
  ["kubectl_manifest", { after: { yaml_body: "spec: &a { spec: *a }" } }, [hidden]],
  ["kubectl_manifest", { after: { yaml_body: "kind: ConfigMap" } }, []],
  [
    "kubernetes_service_v1",
    { after: { metadata: [{ name: "llm" }], spec: [{ selector: { container: "llm" } }] } },
    [{ kind: "Service", name: "llm", selector: { container: "llm" } }],
  ],
])("a Terraform plan shows the routes and Services of a %s: %j", ([type, change, expected]) => {
  const resource = { address: `${type}.model`, mode: "managed", type, change: { actions: ["create"], ...change } };
  const plan = terraformReader.read({ format_version: "1.2", planned_values: {}, resource_changes: [resource] });
  expect(plan?.routing).toMatchObject(expected);
});
