import { expect, test } from "vitest";
import { formatPath, itemIn, pathIn } from "../../../provider/core/diagnostic.js";
import { termsOfRuntime } from "../../../provider/frontends/plugin/terms.js";

const window = { opensAt: "09:00", desiredReplicas: 2, enabled: true };

test.for([
  ["python", '{"opens_at": "09:00", "desired_replicas": 2, "enabled": True}'],
  ["go", '{ OpensAt: pulumi.String("09:00"), DesiredReplicas: pulumi.Int(2), Enabled: pulumi.Bool(true) }'],
  ["yaml", '{ opensAt: "09:00", desiredReplicas: 2, enabled: true }'],
] as const)("an item of a list in %s", ([runtime, code]) => {
  expect(itemIn(termsOfRuntime(runtime), window)).toBe(code);
});

test("the keys of a map keep the user's spelling in Python", () => {
  const terms = termsOfRuntime("python");
  expect(terms.code({ services: { myModel: { backendRef: { name: "a" } } }, acceptFindings: ["idle-target"] })).toBe(
    'services={"myModel": {"backend_ref": {"name": "a"}}}, accept_findings=["idle-target"]',
  );
  const path = ["autoscaling", "triggers", 0, "metadata", "serverAddress"];
  expect(formatPath(pathIn(terms, path))).toBe("autoscaling.triggers[0].metadata.serverAddress");
});
