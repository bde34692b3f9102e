import fc from "fast-check";
import { expect, test } from "vitest";
import { highestOfLast } from "../../../provider/model/autoscaling.js";
import { count, onDemand, reviewOf, route, routing, scaling } from "./fleets.js";

const queue = { type: "prometheus", metadata: { query: "sum(waiting)", threshold: "5" } };
const platform = "kubernetes";
const day = { ...count("day", "mon-fri 08:00 19:00", 2), maxReplicas: 8 };
const autoscaled = (more = {}, autoscaling = {}, windows: object[] = [day]) =>
  scaling("gpu", windows, {
    platform,
    replicas: 1,
    ...more,
    autoscaling: { maxReplicas: 3, triggers: [queue], ...autoscaling },
  });
const hoursOf = (...fleet) => reviewOf([], fleet).changes[0]!.after!.usage!.replicaHours;
const codesOf = (...fleet) => reviewOf([], fleet).findings.map(({ code }) => code);

test("a week's hours go from the floors to the ceilings, and count the wait before each fall", () => {
  const [open, closed] = [55, 168 - 55];
  expect(hoursOf(autoscaled({}, { stabilizationWindow: "0s" }))).toEqual({
    least: 2 * open + closed,
    most: 8 * open + 3 * closed,
  });
  // Five falls, each half an hour late.
  expect(hoursOf(autoscaled({}, { stabilizationWindow: "30m" }))).toEqual({
    least: 2 * (open + 2.5) + closed - 2.5,
    most: 8 * (open + 2.5) + 3 * (closed - 2.5),
  });
});

test("a disabled schedule still autoscales, and a floor of 0 with only a cpu trigger is off", () => {
  expect(hoursOf(autoscaled({ enabled: false }))).toEqual({ least: 168, most: 3 * 168 });
  const cpu = {
    stabilizationWindow: "0s",
    triggers: [{ type: "cpu", metricType: "Utilization", metadata: { value: "60" } }],
  };
  expect(hoursOf(autoscaled({ defaultReplicas: 0 }, cpu, [{ ...day, maxReplicas: undefined }]))).toEqual({
    least: 110,
    most: 165,
  });
});

test("a route to a floor of 0 is a finding, unless a request wakes the deployment", () => {
  const routes = routing("score", [route("night", "daily 01:00 02:00", "cpu")], "gpu", { platform });
  expect(codesOf(routes, autoscaled())).toEqual([]);
  expect(codesOf(routes, autoscaled({ defaultReplicas: 0 }))).toContain("routes-to-zero");
  const woken = codesOf(routes, autoscaled({ defaultReplicas: 0 }), onDemand("gpu", { platform, replicas: 1 }));
  expect(woken).not.toContain("routes-to-zero");
});

test("on demand, a window that only sets a ceiling has an effect", () => {
  const sleeps = onDemand("gpu", { platform, replicas: 1 });
  expect(codesOf(sleeps, autoscaled({}, {}, [{ ...day, desiredReplicas: 0 }]))).toEqual(["nothing-wakes"]);
});

test.each([true, false])(
  "a changed trigger is listed with its settings, but not a credential (enabled: %s)",
  (enabled) => {
    const metadata = {
      ...queue.metadata,
      threshold: "9",
      serverAddress: "http://prometheus?sig=hunter2",
      customHeaders: "X-Auth=hunter3",
    };
    const { changes } = reviewOf(
      [autoscaled({ enabled })],
      [autoscaled({ enabled }, { triggers: [{ ...queue, metadata }] })],
    );
    expect(changes).toMatchObject([{ behaviour: "changed" }]);
    expect(JSON.stringify(changes)).toMatch(/threshold \\"9\\".*threshold \\"5\\"/);
    expect(JSON.stringify(changes)).not.toContain("hunter");
  },
);

test("the wait holds the highest value of the last minutes, at every minute", () => {
  const property = fc.property(
    fc.array(fc.nat(3), { minLength: 10, maxLength: 40 }),
    fc.integer({ min: 1, max: 8 }),
    (values, minutes) => {
      const asked = values.map((value, at) => ({ from: at, to: at + 1, value }));
      const held = highestOfLast(minutes, asked, Math.max).flatMap(({ from, to, value }) =>
        Array(to - from).fill(value),
      );
      expect(held).toEqual(values.slice(minutes).map((_, at) => Math.max(...values.slice(at, at + minutes + 1))));
    },
  );
  fc.assert(property, { seed: 3 });
});
