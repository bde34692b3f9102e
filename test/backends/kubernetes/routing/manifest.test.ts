import * as pulumi from "@pulumi/pulumi";
import { transform } from "esbuild";
import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { controllerManifest } from "../../../../provider/backends/kubernetes/controller/manifest.js";
import { parse } from "../../../../provider/model/parse.js";
import { PLATFORMS } from "../../../../provider/platforms/index.js";
import { componentObjects, createdBy, manifestCommand } from "../../../support/controller.js";
import { fencedBlocks } from "../../../support/docs.js";

// Kubernetes reads YAML 1.1.
const parseYaml = (text: string) => parseAllDocuments(text, { version: "1.1" }).map((each) => each.toJS());
const byKind = (objects) => Object.fromEntries(objects.map((object) => [object.kind, object]));

test("the component and the command, in both formats, give the same objects", async () => {
  const flags = [
    "-n",
    "no",
    "--image",
    "mirror.example.com/node:22",
    "--image-pull-secret",
    "mirror",
    "--priority-class",
    "high",
    "--toleration",
    "pool=system:NoSchedule",
    "spot",
  ];
  const tolerations = [
    { key: "pool", operator: "Equal", value: "system", effect: "NoSchedule" },
    { key: "spot", operator: "Exists" },
  ];
  const [yaml, json] = await Promise.all([manifestCommand(...flags), manifestCommand(...flags, "--format", "json")]);
  const objects = parseYaml(yaml.stdout);
  expect(objects.map(({ kind, metadata }) => `${metadata.namespace} ${kind}`)).toEqual(
    ["ServiceAccount", "Role", "RoleBinding", "ConfigMap", "PodDisruptionBudget", "Deployment"].map(
      (kind) => `no ${kind}`,
    ),
  );
  expect(objects.at(-1).spec.template.spec).toMatchObject({
    imagePullSecrets: [{ name: "mirror" }],
    priorityClassName: "high",
    tolerations,
    containers: [{ image: "mirror.example.com/node:22" }],
  });
  expect(JSON.parse(json.stdout).items).toEqual(objects);

  const args = {
    namespace: pulumi.output("no"),
    image: "mirror.example.com/node:22",
    imagePullSecrets: ["mirror"],
    priorityClassName: "high",
    tolerations,
  };
  const made = await componentObjects(args);
  expect(byKind(made)).toEqual(byKind(objects));
  expect(made.at(-1)!.kind).toBe("Deployment");
});

test("the example in docs/routing.md makes the controller, and only then a valid schedule", async () => {
  const example = fencedBlocks("docs/routing.md", "ts").find((text) => text.includes("EndpointController"))!;
  const { code } = await transform(example, { loader: "ts", format: "cjs" });
  const made = await createdBy((require) => new Function("require", code)(require));
  expect(made.at(-2)).toMatchObject({ kind: "Deployment", metadata: { namespace: "fraud" } });
  const inputs = Object.fromEntries(Object.entries(made.at(-1)!).filter(([key]) => !key.startsWith("__")));
  expect(parse("EndpointSchedule", inputs, PLATFORMS)).toMatchObject({
    inputs: { namespace: "fraud" },
    diagnostics: [],
  });
});

test("an image that a preview does not know yet leaves every object's name known", async () => {
  const made = await componentObjects({ namespace: "fraud", image: pulumi.output(pulumi.unknown) }, { preview: true });
  expect(made.map(({ metadata }) => metadata?.namespace)).toEqual(Array(6).fill("fraud"));
});

test("for OpenShift the pod names no user or group, and nothing else changes", async () => {
  const objects = async (...flags: string[]) => parseYaml((await manifestCommand("-n", "fraud", ...flags)).stdout);
  const [usual, forOpenShift] = await Promise.all([objects(), objects("--openshift")]);
  const pod = usual.at(-1).spec.template.spec;
  expect(pod.securityContext).toMatchObject({ runAsUser: 1000, runAsGroup: 1000 });
  pod.securityContext = { runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } };
  expect(forOpenShift).toEqual(usual);
  expect(byKind(await componentObjects({ namespace: "fraud", openShift: true }))).toEqual(byKind(usual));
});

test("the script has nothing that Terraform, Flux or Helm would substitute", async () => {
  const { stdout, exitCode } = await manifestCommand("--namespace", "fraud");
  expect(exitCode).toBe(0);
  expect(["${", "{{"].filter((opening) => stdout.includes(opening))).toEqual([]);
});

test("a new script gets a new ConfigMap, which the pod then mounts", () => {
  const [before, after] = ["one", "two"].map((script) => controllerManifest(script, { namespace: "fraud" }));
  expect(after!.configMap.metadata.name).not.toBe(before!.configMap.metadata.name);
  expect(after!.deployment.spec.template.spec.volumes).toMatchObject([
    { configMap: { name: after!.configMap.metadata.name } },
  ]);
});

test.each([
  [[], "required option '-n, --namespace <name>'"],
  [["-n", ""], '"" is not a valid namespace name.'],
  [["-n", "Fraud Team"], '"Fraud Team" is not a valid namespace name. Write at most 63 lower-case'],
  [["-n", "fraud", "--toleration", "pool:Never"], "Write KEY[=VALUE][:EFFECT]."],
  [["-n", "fraud", "--format", "xml"], "Allowed choices are yaml, json."],
])("the command refuses %j, and prints no object", async (args, message) => {
  const { exitCode, stdout, stderr } = await manifestCommand(...args);
  expect([exitCode, stdout]).toEqual([1, ""]);
  expect(stderr).toContain(message);
});

test("the controller's script fits in the annotation that a plain kubectl apply copies it to", async () => {
  const { ConfigMap } = byKind(JSON.parse((await manifestCommand("-n", "fraud", "--format", "json")).stdout).items);
  // Go's JSON writes each of these three characters as an escape of six.
  expect(Buffer.byteLength(JSON.stringify(ConfigMap).replace(/[<>&]/g, "123456"))).toBeLessThan(256 * 1024);
});
