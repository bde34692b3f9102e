import { describe, expect, test } from "vitest";
import { withH2oClient } from "../support/h2o-python.js";
import { testSandbox } from "../support/sandbox.js";
import { daily, monday, peak } from "./demo.js";

describe.each([false, true])("H2O's Python client, with omitZeroValues %s,", (omitZeroValues) => {
  test("lists a fleet of all four kinds across pages", async () => {
    const settings = { omitZeroValues, pageSize: 2 };
    const sandbox = await testSandbox({ fleet: "examples/fleet.yaml", now: monday("12:00"), settings });
    const seen = await withH2oClient(
      sandbox,
      `
      search = workspace("search")
      gpu = deployment("ranker-gpu", "search")
      result = {
          "counts": [len(client.workspaces.list()), len(search.deployments.list()), len(search.endpoints.list())],
          "deployments": [[d.name, d.state, d.is_paused] for d in search.deployments.list()],
          "stopped": list(search.deployments.list(state="STOPPED")),
          "gpu": [gpu.kubernetes_options.replicas, gpu.kubernetes_options.limits["nvidia.com/gpu"]],
          "passphrase": gpu.securities_options[0].passphrase,
          "route": endpoint("rank", "search").effective_target_deployment,
          "presets": [[p.name, len(p.windows)] for p in client.configs.deployment_schedule_presets],
          "limit": client.configs.allowed_k8s_max_replicas,
      }`,
    );
    expect(seen).toEqual({
      counts: [1, 6, 1],
      deployments: [
        ["ranker-cpu", "HEALTHY", false],
        ["ranker-gpu", "HEALTHY", false],
        ["speller", "HEALTHY", false],
        ["ranker-trial", "HEALTHY", false],
        ["ranker-next", "STOPPED", true],
        ["summarizer", "HEALTHY", false],
      ],
      stopped: ["ranker-next"],
      gpu: [0, "1"],
      passphrase: sandbox.deployment("ranker-gpu").passphrase,
      route: "ranker-gpu",
      presets: [["office-hours", 1]],
      limit: 8,
    });
  });

  test("writes, reads and clears all three configs", async () => {
    const sandbox = await testSandbox({ now: monday("12:00"), settings: { omitZeroValues } });
    await withH2oClient(
      sandbox,
      `
      gpu = deployment("scorer-gpu")
      gpu.schedule.update(enabled=True, preset="office-hours", windows=[
          options.ScheduledWindowOptions("peak", "0 9 * * *", "0 17 * * *", 4),
          options.ScheduledWindowOptions("early", "0 1 * * *", "0 5 * * *", timezone="Europe/Berlin"),
      ])
      deployment("explainer").on_demand.update(enabled=True, idle_timeout=timedelta(minutes=15))
      endpoint("score").schedule.update(enabled=True, windows=[
          options.TargetWindowOptions(name="day", start_cron="0 9 * * *", end_cron="0 17 * * *", target_deployment=gpu),
      ])
      endpoint("score").update(target_deployment=None)`,
    );
    const early = { ...daily("early", 1, 5), timezone: "Europe/Berlin", desiredReplicas: 0 };
    expect(sandbox.deployment("scorer-gpu").schedule).toEqual({
      enabled: true,
      preset: "office-hours",
      windows: [peak, early],
    });
    expect(sandbox.deployment("explainer").onDemand).toEqual({
      enabled: true,
      idleTimeout: "900s",
      coldStartTimeout: null,
    });
    expect(sandbox.endpoint("score")).toMatchObject({
      target: null,
      effectiveTarget: "scorer-gpu",
      schedule: { enabled: true, windows: [{ ...daily("day", 9, 17), target: "scorer-gpu" }] },
    });

    const seen = await withH2oClient(
      sandbox,
      `
      scaling, on_demand, routing = deployment("scorer-gpu").schedule, deployment("explainer").on_demand, endpoint("score").schedule
      result = [
          [scaling.active_window, [w.desired_replicas for w in scaling.windows]],
          [on_demand.idle_timeout, on_demand.cold_start_timeout],
          [routing.active_target_deployment, [w.target_deployment for w in routing.windows]],
      ]
      for config in (scaling, on_demand, routing):
          config.clear()
          config.refresh()
          result.append(config.enabled)`,
    );
    expect(seen).toEqual([["peak", [4, 0]], [900, null], ["scorer-gpu", ["scorer-gpu"]], false, false, false]);
    const stored = [
      sandbox.deployment("scorer-gpu").schedule,
      sandbox.deployment("explainer").onDemand,
      sandbox.endpoint("score").schedule,
    ];
    expect(stored).toEqual([null, null, null]);
  });
});

test("H2O's Python client pauses and resumes, and raises an error for a write during the pause", async () => {
  const sandbox = await testSandbox();
  const error = await withH2oClient(
    sandbox,
    `
    cpu = deployment("scorer-cpu")
    cpu.pause()
    try:
        cpu.on_demand.update(enabled=True)
    except Exception as error:
        result = str(error)
    cpu.resume()`,
  );
  expect(error).toContain("the deployment is paused; resume it first");
  expect(sandbox.deployment("scorer-cpu")).toMatchObject({ paused: false, replicas: 2, onDemand: null });
});
