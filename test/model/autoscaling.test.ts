import { expect, test } from "vitest";
import { Fault } from "../../provider/core/diagnostic.js";
import { compare } from "../../provider/model/compare.js";
import { parse } from "../../provider/model/parse.js";
import { UNKNOWN } from "../../provider/model/unknown.js";
import { PLATFORMS } from "../../provider/platforms/index.js";
import { thresholdsOf } from "../../provider/platforms/kubernetes/autoscaling.js";

const queue = { type: "prometheus", metadata: { query: "sum(waiting)", threshold: "5" } };
const cpu = { type: "cpu", metricType: "Utilization", metadata: { value: "60" } };
const day = (more = {}) => ({
  name: "day",
  days: "mon-fri",
  opensAt: "08:00",
  closesAt: "19:00",
  desiredReplicas: 2,
  ...more,
});
const launch = (more = {}) => ({ name: "launch", dates: ["2027-11-25"], desiredReplicas: 2, ...more });
const by = (trigger: unknown, more = {}) => ({ autoscaling: { maxReplicas: 3, triggers: [trigger], ...more } });
const parsed = (inputs: object) =>
  parse("DeploymentSchedule", { namespace: "ml", deployment: "llm", replicas: 1, ...inputs }, PLATFORMS);
const errorsOf = (inputs: object) => parsed(inputs).diagnostics.map(({ code, path }) => `${path.join(".")} ${code}`);

test.each([
  ["no windows", by(queue)],
  ["no triggers", by(queue, { triggers: [] })],
  ["a window's own ceiling", { ...by(queue), windows: [day({ desiredReplicas: 5, maxReplicas: 8 })] }],
  [
    "off unless a window is open",
    { ...by(queue, { maxReplicas: 0 }), defaultReplicas: 0, windows: [day({ maxReplicas: 8 })] },
  ],
  ["cpu with a day off", { ...by(cpu), exceptions: [launch({ desiredReplicas: 0, maxReplicas: 0 })] }],
  [
    "an unknown address",
    { ...by({ ...queue, metadata: { serverAddress: UNKNOWN } }), windows: [day({ maxReplicas: 8 })] },
  ],
  ["an unknown ceiling", { ...by(queue), windows: [day({ desiredReplicas: 5, maxReplicas: UNKNOWN })] }],
])("autoscaling with %s is accepted", (_, inputs) => {
  expect(errorsOf(inputs)).toEqual([]);
});

test.each([
  ["password", "hunter2", true],
  ["bearerToken", "hunter2", true],
  ["host", "amqp://user:hunter2@mq:5672/", true],
  ["passwordFromEnv", "REDIS_PASSWORD", false],
  ["url", "https://metrics.example.com:8443/queue?key=jobs@eu", false],
])("%s = %s in a trigger is refused as a credential: %s", (key, value, isRefused) => {
  const inputs = by({ ...queue, metadata: { ...queue.metadata, [key]: value } });
  expect(errorsOf(inputs)).toEqual(isRefused ? [`autoscaling.triggers.0.metadata.${key} exposed-credential`] : []);
  expect(JSON.stringify(parsed(inputs).diagnostics)).not.toContain("hunter2");
});

test.each([
  [{ windows: [day({ maxReplicas: 8 })] }, "windows.0.maxReplicas needs-autoscaling"],
  [{ ...by(queue), windows: [day({ maxReplicas: 1 })] }, "windows.0.maxReplicas ceiling-under-floor"],
  [{ ...by(queue), exceptions: [launch({ desiredReplicas: 4 })] }, "exceptions.0.desiredReplicas ceiling-under-floor"],
  [{ ...by(queue), replicas: 4 }, "autoscaling.maxReplicas ceiling-under-floor"],
  [{ ...by(queue), defaultReplicas: 4 }, "autoscaling.maxReplicas ceiling-under-floor"],
  [{ ...by(cpu), windows: [day({ maxReplicas: 8 })] }, "windows.0.maxReplicas trigger-not-supported"],
  [by({ ...cpu, metricType: undefined }), "autoscaling.triggers.0.metricType missing"],
  [by({ ...queue, metricType: "Utilization" }), "autoscaling.triggers.0.metricType trigger-not-supported"],
  [by({ ...queue, type: "external-push" }), "autoscaling.triggers.0.type trigger-not-supported"],
  [by({ ...queue, metadata: { threshold: 5 } }), "autoscaling.triggers.0.metadata.threshold wrong-type"],
  [
    by(queue, { triggers: [queue, cpu].map((each) => ({ ...each, name: "a" })) }),
    "autoscaling.triggers.1.name duplicate-name",
  ],
  [by(queue, { stabilizationWindow: "61m" }), "autoscaling.stabilizationWindow bad-duration"],
  [by(queue, { minReplicas: 1 }), "autoscaling.minReplicas unknown-key"],
  [{ ...by(queue, { maxReplicas: 9 }), windows: [day({ maxReplicas: 10 })] }, "autoscaling.maxReplicas hpa-tolerance"],
  [
    { defaultReplicas: 20, windows: [day({ desiredReplicas: 40 })], exceptions: [launch({ desiredReplicas: 21 })] },
    "exceptions.0.desiredReplicas hpa-tolerance",
  ],
])("bad input %# is refused at its path", (inputs, error) => {
  expect(errorsOf(inputs)).toEqual([error]);
});

test("H2O refuses autoscaling and a ceiling with the reason, and does not print the triggers", () => {
  const inputs = { namespace: undefined, replicas: undefined, workspace: "fraud", ...by(queue) };
  const refusal = { code: "wrong-platform", problem: expect.stringContaining("sets exact counts") };
  expect(parsed({ ...inputs, windows: [day({ maxReplicas: 8 })] }).diagnostics).toMatchObject([
    { ...refusal, path: ["autoscaling"] },
    { ...refusal, path: ["windows", 0, "maxReplicas"] },
  ]);
  expect(parsed(inputs).diagnostics[0]?.value).toBeUndefined();
});

test("another spelling of the same autoscaling is no change, and another threshold is one", () => {
  const changes = (inputs: object) => compare(parsed(by(queue)).spec!, parsed(inputs).spec!).map(({ field }) => field);
  const reordered = {
    useCachedMetrics: false,
    metadata: { threshold: "5", query: "sum(waiting)" },
    type: "prometheus",
  };
  expect(changes(by(reordered, { stabilizationWindow: "300s" }))).toEqual([]);
  expect(changes(by({ ...queue, metadata: { ...queue.metadata, threshold: "6" } }))).toEqual(["autoscaling"]);
});

test("a formula gets only numbers from a trigger's metadata", () => {
  const read = (metadata: Record<string, string>, type = "prometheus") => thresholdsOf({ type, metadata });
  expect(read({ lagThreshold: "0.5", activationLagThreshold: "3" }, "kafka")).toEqual({
    perReplica: 0.5,
    activation: 3,
  });
  for (const threshold of ["", "0", "-1", "5) + (1", "Infinity", "0x10"])
    expect(read({ threshold })).toBeInstanceOf(Fault);
  expect(read({ threshold: "5", activationThreshold: "many" })).toBeInstanceOf(Fault);
});
