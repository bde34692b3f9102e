import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { annotationsFor, entriesOf, rendererOf } from "../../../provider/backends/kubernetes/scaling/format.js";
import { handEditsOf } from "../../../provider/backends/kubernetes/scaling/scaled-object.js";
import { isManaged } from "../../../provider/backends/kubernetes/workload.js";

// The files in formats/ are objects as released versions wrote them. Add files for a new format, and never edit one.
const fixture = (name: string) => parse(readFileSync(join(import.meta.dirname, "formats", `${name}.yaml`), "utf8"));

const schedule = {
  enabled: true,
  replicas: 2,
  windows: [
    { name: "night", startCron: "0 20 * * 1-4", endCron: "0 7 * * 2-5", timezone: "Europe/Berlin", desiredReplicas: 0 },
    { name: "day", startCron: "0 9 * * 1-5", endCron: "0 17 * * 1-5", timezone: "Europe/Berlin", desiredReplicas: 4 },
    { name: "month-end", startCron: "0 6 28 * *", endCron: "0 18 28 * *", timezone: "UTC", desiredReplicas: 8 },
  ],
};
const service = { name: "scorer-http", port: 80 };
const onDemand = { enabled: true, replicas: 2, idleSeconds: 600, coldStartSeconds: 90, services: { scorer: service } };

test.each([
  ["v1-schedule", schedule, undefined],
  ["v1-schedule-on-demand", schedule, onDemand],
  ["v1-disabled", { ...schedule, enabled: false }, undefined],
  ["v1-on-demand-defaults", undefined, { enabled: true, replicas: 1 }],
])("the ScaledObject %s gives its configs, and shows no drift", (name, scheduled, onDemandConfig) => {
  const object = fixture(name);
  const { DeploymentSchedule, OnDemandConfig } = entriesOf(object);
  expect([DeploymentSchedule?.config, OnDemandConfig?.config]).toEqual([scheduled, onDemandConfig]);
  expect(isManaged(object)).toBe(true);
  expect(handEditsOf("scorer", object)).toEqual([]);
});

test.each(["dates", "override-alone", "on-demand", "on-demand-dates", "floors", "ceilings", "cpu-dates"])(
  "the ScaledObject v2-%s shows no drift, and its annotations are written back byte for byte",
  (name) => {
    const object = fixture(`v2-${name}`);
    expect(handEditsOf("scorer", object)).toEqual([]);
    expect(annotationsFor(entriesOf(object))).toEqual(object.metadata.annotations);
  },
);

test("the InterceptorRoute v1-interceptor-route shows no drift", () => {
  const route = fixture("v1-interceptor-route");
  expect(isManaged(route)).toBe(true);
  expect(
    rendererOf(fixture("v1-schedule-on-demand")).interceptorRouteSpec("fraud", "scorer", onDemand, service),
  ).toEqual(route.spec);
});

test("the phrases for hand edits stay the same, because state stores them", () => {
  const object = fixture("v1-schedule");
  Object.assign(object.spec, { maxReplicaCount: 9, pollingInterval: undefined, fallback: { replicas: 1 } });
  Object.assign(object.metadata.annotations, {
    "autoscaling.keda.sh/force-activation": "true",
    "mlsched/releasing": "2",
  });
  expect(handEditsOf("scorer", object)).toEqual([
    "ScaledObject scorer: spec.pollingInterval was removed",
    "ScaledObject scorer: spec.maxReplicaCount is 9, not 8",
    'ScaledObject scorer: spec.fallback was added: {"replicas":1}',
    "ScaledObject scorer: the annotation autoscaling.keda.sh/force-activation was added",
    "ScaledObject scorer: a removal was begun and not finished",
  ]);
});

test.each(["v1-schedule", "v1-schedule-on-demand"])("a write changes only the version of %s's annotations", (name) => {
  const { metadata } = fixture(name);
  const upgraded = JSON.parse(
    JSON.stringify(metadata.annotations).replaceAll(/(version\\":)1/g, (_, key) => `${key}2`),
  );
  expect(annotationsFor(entriesOf({ metadata }))).toEqual(upgraded);
});

describe.each(["mlsched/deployment-schedule", "mlsched/on-demand-config"])("the annotation %s", (key) => {
  const readAfter = (edit: (text: string) => string) => () => {
    const object = fixture("v1-schedule-on-demand");
    object.metadata.annotations[key] = edit(object.metadata.annotations[key]);
    entriesOf(object);
  };

  test("is refused in a newer format", () => {
    expect(readAfter(() => '{"version":3,"anything":[]}')).toThrow(
      `The annotation ${key} of ScaledObject fraud/scorer has format 3, and this release of mlsched reads up to 2. Upgrade mlsched. [newer-format]`,
    );
  });

  test.each([
    ["emptied", () => ""],
    ["cut short", (text: string) => text.slice(0, -1)],
    ["without a version", (text: string) => text.replace('"version":1,', "")],
    ["with version 0", (text: string) => text.replace('"version":1,', '"version":0,')],
    ["with a count in quotes", (text: string) => text.replace('"replicas":2', '"replicas":"2"')],
  ])("is refused %s, with the command that clears it", (_, edit) => {
    expect(readAfter(edit)).toThrow("[bad-annotation]");
    expect(readAfter(edit)).toThrow(`kubectl annotate -n fraud scaledobject scorer ${key}-`);
  });
});
