import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { mlsched } from "../../../support/cli.js";
import { scratchFolder } from "../../../support/package.js";
import { sharedSandbox, testSandbox } from "../../../support/sandbox.js";
import { csvOf, generate } from "../../../support/traffic.js";
import { type Declared, daily, type Engine, onlyFrom, onServer, reportOf } from "./engines.js";

// What a review, drift and status find in the plan and the server together. Each case has a workspace of its own, so
// that one run of an engine serves many cases. A resource's name starts with its workspace.

const fleetOf = (workspaces: string[]) => ({
  settings: { maxReplicas: 8 },
  workspaces: workspaces.map((name) => ({
    name,
    deployments: [
      { name: "cpu", replicas: 2 },
      { name: "gpu", replicas: 2, gpus: Number(name === "version") },
      { name: "gpu-2", replicas: 2 },
    ],
    endpoints: [{ name: "score", path: name, target: name === "plain" || name === "accepted" ? "gpu" : "cpu" }],
  })),
});

const hours = (workspace: string, windows: object[], more = {}): Declared => ({
  type: "DeploymentSchedule",
  name: `${workspace}-hours`,
  args: { workspace, deployment: "gpu", windows, ...more },
});

const routes = (workspace: string, windows: object[], more = {}): Declared => ({
  type: "EndpointSchedule",
  name: `${workspace}-routes`,
  args: { workspace, endpoint: "score", windows, ...more },
});

/** The GPU gets the traffic between two hours, and runs from an hour before until an hour after. */
const byDay = (workspace: string, from = 9, to = 17): [Declared, Declared] => [
  hours(workspace, onlyFrom(from - 1, to + 1)),
  routes(workspace, [daily("day", from, to, "gpu")]),
];

const night = [daily("night", 20, 23, 0)];
const codesIn = (workspace: string, all: { code: string; resource: { name: string } }[]) =>
  all.filter(({ resource }) => resource.name.startsWith(`${workspace}-`)).map(({ code }) => code);

export function serverCases(start: (env: NodeJS.ProcessEnv) => Promise<Engine>) {
  describe("a plan laid over the server", () => {
    const WORKSPACES = [
      "plain",
      "accepted",
      "their-routes",
      "their-hours",
      "their-sleep",
      "edited",
      "version",
      "large",
      "adopted",
      "unrelated",
      "gap",
      "lengthened",
    ];
    const sandbox = sharedSandbox({ fleet: fleetOf(WORKSPACES) });
    const kept = [byDay("edited")[0], ...byDay("lengthened")];
    let engine: Engine;
    let input: string;
    let review;
    const findingIn = (workspace: string) =>
      review.findings.find(({ resource }) => resource.name.startsWith(`${workspace}-`));

    beforeAll(async () => {
      engine = await start(sandbox.env);
      await engine.declare([...kept, byDay("edited")[1], ...byDay("version")]);
      await engine.apply({ refresh: false });

      const [endpoint, deployment] = ["score", "gpu"];
      sandbox.setEndpointSchedule({ workspace: "their-routes", endpoint, windows: [onServer("late", 19, 22, "gpu")] });
      sandbox.setDeploymentSchedule({ workspace: "their-hours", deployment, windows: [onServer("rest", 12, 17, 0)] });
      sandbox.setDeploymentSchedule({ workspace: "their-sleep", deployment, windows: [onServer("rest", 12, 13, 0)] });
      sandbox.setOnDemand({ workspace: "their-sleep", deployment, enabled: true });
      sandbox.setDeploymentSchedule({ workspace: "adopted", deployment, windows: [onServer("rush", 6, 7, 5)] });
      sandbox.setDeploymentSchedule({ workspace: "edited", deployment, windows: [onServer("rest", 17, 23, 0)] });
      sandbox.setDeploymentSchedule({
        workspace: "unrelated",
        deployment: "cpu",
        windows: [onServer("rest", 1, 2, 0)],
      });
      sandbox.setEndpointSchedule({ workspace: "lengthened", endpoint, windows: [onServer("day", 9, 21, "gpu")] });

      await engine.declare([
        ...kept,
        hours("plain", night),
        hours("accepted", night, { acceptFindings: ["routes-to-zero"] }),
        hours("their-routes", night),
        byDay("their-hours")[1],
        byDay("their-sleep")[1],
        routes("edited", [daily("day", 9, 18, "gpu")]),
        hours("version", onlyFrom(8, 18), { deployment: "gpu-2" }),
        routes("version", [daily("day", 9, 17, "gpu-2")]),
        hours("large", [daily("peak", 9, 17, 9)]),
        hours("adopted", night, { adopt: true }),
        hours("unrelated", night),
        routes("gap", [daily("day", 9, 17, "gpu")], { detach: true }),
      ]);
      input = await engine.plan({ refresh: false });
      sandbox.clearRequests();
      review = await reportOf(["review", "-"], sandbox.env, input);
    });

    test("an endpoint with no schedule finds its target at zero, and the code can accept that", () => {
      expect(codesIn("plain", review.findings)).toEqual(["routes-to-zero"]);
      expect(findingIn("plain")).toMatchObject({
        introduced: true,
        accepted: false,
        first: expect.stringMatching(/T2[0-2]:/),
      });
      expect(findingIn("accepted")).toMatchObject({ code: "routes-to-zero", accepted: true });
      expect(review).toMatchObject({ exitCode: 2, notSeen: [] });
    });

    test.each(["their-routes", "their-hours"])("%s: another stack's schedule counts, and is named", (workspace) => {
      expect(codesIn(workspace, review.findings)).toEqual(["routes-to-zero"]);
      expect(findingIn(workspace).problem).toContain("not in this plan");
    });

    test("another stack's on-demand config turns a zero window into a target that sleeps", () => {
      expect(codesIn("their-sleep", review.findings)).toEqual(["sleeping-target"]);
    });

    test("an outage that involves nothing of the plan is left out, and so are other people's schedules", () => {
      const { id } = sandbox.endpoint("score", "unrelated");
      expect(review.findings.filter(({ subjects }) => subjects[0].endsWith(id))).toEqual([]);
      const names = review.changes.flatMap(({ resources }) => resources.map(({ name }) => name));
      expect(names.filter((name) => !/-(hours|routes)$/.test(name))).toEqual([]);
    });

    test("an edit that the apply leaves counts, and is not listed as a change", () => {
      expect(codesIn("edited", review.findings)).toEqual(["routes-to-zero"]);
      expect(findingIn("edited")).toMatchObject({ introduced: true, first: expect.stringContaining("T17:") });
      expect(review.changes.filter(({ subject }) => subject.scope === "edited")).toMatchObject([
        { subject: { name: "score" } },
      ]);
      expect(review.notices.join()).toContain('"edited-hours" was changed on the server');
      expect(findingIn("lengthened")).toMatchObject({ code: "routes-to-zero", introduced: false });
    });

    test("past requests are replayed, to a deployment and through an endpoint", async () => {
      const file = join(await scratchFolder(), "requests.csv");
      const steady = generate(() => 1, { days: 7, noise: 0 });
      await writeFile(file, csvOf({ "unrelated/gpu": steady, "their-routes/score": steady, "large/gpu": steady }));
      const { findings, replay } = await reportOf(["review", "-", "--traffic", file], sandbox.env, input);
      const stops = findings.filter(({ code }) => code === "stops-used-model");
      expect(stops.map(({ resource, severity }) => `${severity} ${resource.name}`).sort()).toEqual([
        "error their-routes-hours",
        "error unrelated-hours",
      ]);
      expect(replay.newlyStranded).toBe(7 * 60 * (3 + 2));
    });

    test("a GPU that leaves the code runs with no traffic", () => {
      expect(codesIn("version", review.findings)).toContain("idle-target");
      expect(review.findings.find(({ code }) => code === "idle-target").problem).toMatch(
        /^"gpu" holds GPUs .* 168 hours/,
      );
    });

    test("the preview's warnings are in the review, once each", async () => {
      expect(codesIn("large", review.diagnostics)).toEqual(["over-max-replicas"]);
      for (const format of ["text", "markdown", "html"]) {
        const { stdout } = await mlsched(["review", "-", "--format", format], { env: sandbox.env, input });
        expect(stdout).toContain("over-max-replicas");
      }
    });

    test("an adoption shows the schedule that it overwrites", () => {
      expect(review.changes.find(({ subject }) => subject.scope === "adopted")).toMatchObject({
        resources: [{ name: "adopted-hours", action: "create" }],
        before: { windows: [{ name: "rush" }] },
        words: expect.arrayContaining([expect.stringContaining("Overwrites")]),
      });
    });

    test("every format says that an adoption takes the config from its owner", async () => {
      expect(codesIn("adopted", review.diagnostics)).toEqual(["takes-config"]);
      for (const format of ["text", "markdown", "html", "svg"]) {
        const { stdout } = await mlsched(["review", "-", "--format", format], { env: sandbox.env, input });
        expect(stdout.replace(/\s+/g, " "), format).toContain("takes 1 config from another owner");
      }
    });

    test("a fix uses the engine's own names", () => {
      expect(findingIn("gap").fix).toContain(engine.name === "pulumi" ? "defaultTarget" : "default_target");
    });

    test.for([
      [[], {}],
      [["--offline"], undefined],
    ] as const)("with %j and no server, it says what it could not see", async ([flags, env]) => {
      const run = (...args: string[]) =>
        mlsched(["review", "-", ...flags, ...args], { env: env ?? sandbox.env, input });
      const { notSeen, findings } = JSON.parse((await run("--format", "json")).stdout);
      expect(notSeen.map(({ what }) => what).sort()).toEqual(WORKSPACES.map((name) => `workspace "${name}"`).sort());
      expect(codesIn("plain", findings)).toEqual([]);
      const { stdout, stderr, exitCode } = await run();
      expect(stderr.includes("--allow-unchecked")).toBe(exitCode === 1);
      expect(stdout.split("\n").slice(-2).join(" ")).toContain("could not check the server");
      const [strict, lenient] = [await run("--fail-on-unchecked"), await run("--allow-unchecked")];
      expect([exitCode, strict.exitCode, lenient.exitCode]).toEqual([flags.length > 0 ? 0 : 1, 1, 0]);
    });

    test("a config that cannot be read is not taken for no config", async () => {
      const path = `${sandbox.endpoint("score", "their-routes").id}/schedule`;
      sandbox.addFault({ fault: "status", status: 403, path, times: "always" });
      const { notSeen } = await reportOf(["review", "-"], sandbox.env, input).finally(() => sandbox.clearFaults());
      expect(notSeen).toMatchObject([{ what: '1 config in workspace "their-routes"' }]);
    });

    test("status and drift show the outage of a window that was lengthened on the server", async () => {
      const outage = {
        code: "routes-to-zero",
        severity: "error",
        window: "day",
        first: expect.stringMatching(/T(18|19|20):/),
      };
      const status = (...args: string[]) => reportOf(["status", "--workspace", ...args], sandbox.env);
      expect(await status("lengthened")).toMatchObject({ exitCode: 0, findings: [outage] });
      expect(await status("lengthened", "--fail-on-findings")).toMatchObject({ exitCode: 2 });
      expect(await status("edited", "--fail-on-findings")).toMatchObject({ exitCode: 0, findings: [] });

      // The outages that only the code's changes would bring are not on the server.
      const drift = await reportOf(["drift", "-"], sandbox.env, input);
      expect(drift.findings).toMatchObject([{ ...outage, resource: { name: "lengthened-routes" } }]);
      for (const args of [
        ["status", "--workspace", "lengthened"],
        ["drift", "-"],
      ]) {
        expect((await mlsched(args, { env: sandbox.env, input })).stdout).toContain("error routes-to-zero");
      }
      expect(sandbox.writes()).toEqual([]);
    });
  });

  test("an edit made elsewhere fails the review, and after a refresh the review says that it is overwritten", async () => {
    const sandbox = await testSandbox({ fleet: fleetOf(["team"]) });
    const engine = await start(sandbox.env);
    await engine.declare(byDay("team"));
    await engine.apply({ refresh: false });
    await engine.declare(byDay("team", 9, 19));
    const saved = await engine.plan({ refresh: false });
    sandbox.setDeploymentSchedule({ deployment: "gpu", windows: [onServer("rest", 18, 23, 0)] });

    expect(await reportOf(["review", "-"], sandbox.env, saved)).toMatchObject({
      exitCode: 2,
      diagnostics: [{ code: "edited-elsewhere", severity: "error", resource: { name: "team-hours" } }],
    });
    const refreshed = await reportOf(["review", "-"], sandbox.env, await engine.plan({ refresh: true }));
    expect(refreshed).toMatchObject({ exitCode: 0, diagnostics: [] });
    const overwrites = refreshed.changes.filter(({ words }) => words.join().includes("Overwrites an edit"));
    expect(overwrites).toMatchObject([{ subject: { name: "gpu" } }]);
  });

  test("the order of writes is given, and following it never leaves an outage", async () => {
    const workspaces = ["longer", "shorter", "swapped", "ordered", "tolerated"];
    const sandbox = await testSandbox({ fleet: fleetOf(workspaces) });
    const engine = await start(sandbox.env);
    const outages = async () => {
      const { reports } = await reportOf(
        ["status", ...workspaces.flatMap((name) => ["--workspace", name])],
        sandbox.env,
      );
      return reports.flatMap(({ findings }) => findings).filter(({ code }) => code === "routes-to-zero");
    };
    const reviewed = async (resources: Declared[]) => {
      await engine.declare(resources);
      return (await reportOf(["review", "-"], sandbox.env, await engine.plan({ refresh: false }))).findings;
    };
    await engine.declare(workspaces.flatMap((name) => byDay(name)));
    await engine.apply({ refresh: false });

    const [longer, shorter, ordered, tolerated] = [
      byDay("longer", 9, 20),
      byDay("shorter", 9, 12),
      byDay("ordered", 9, 20),
      byDay("tolerated", 9, 20),
    ];
    const settled = [
      ordered[0],
      { ...ordered[1], after: ordered[0] },
      tolerated[0],
      routes("tolerated", [daily("day", 9, 20, "gpu")], { acceptFindings: ["unsafe-order"] }),
    ];
    // The old hours end in the new window, and the new hours end in the old one.
    const swappedRoutes = routes("swapped", [daily("day", 9, 11, "gpu"), daily("late", 16, 21, "gpu")]);
    const swappedHours = hours("swapped", [...onlyFrom(8, 12), daily("late", 15, 22, 2)]);
    const findings = await reviewed([...longer, ...shorter, ...settled, swappedRoutes, swappedHours]);
    const [withOrder, withNone] = ["The safe order", "No order"].map((words) =>
      findings.find(({ fix, accepted }) => !accepted && fix.startsWith(words)),
    );
    expect(findings.map(({ code, severity, accepted }) => [code, severity, accepted])).toEqual([
      ["unsafe-order", "warning", false],
      ["unsafe-order", "warning", false],
      ["unsafe-order", "warning", true],
    ]);
    expect(withOrder.fix).toMatch(
      /^The safe order is \S+ "longer-hours", \S+ "shorter-routes", and then \S+ "longer-routes", \S+ "shorter-hours"\./,
    );
    expect(withOrder.fix).toMatch(engine.name === "pulumi" ? "`dependsOn`" : "`depends_on`");
    expect(withNone).toMatchObject({
      resource: { name: "swapped-routes" },
      fix: expect.stringContaining('keep "gpu" running all week'),
    });

    // The first of the three applies for "swapped" goes with the two commands for the others.
    const rest = [...longer, ...shorter, ...settled];
    await engine.declare([...rest, byDay("swapped")[1], hours("swapped", onlyFrom(8, 18), { enabled: false })]);
    const { commands } = withOrder;
    expect(commands).toHaveLength(2);
    for (const command of commands) {
      await engine.run(command);
      expect(await outages()).toEqual([]);
    }
    expect(sandbox.endpoint("score", "longer").schedule).toMatchObject({ windows: [{ endCron: "0 20 * * *" }] });

    // A dependency that goes the wrong way for the next change must be removed first.
    const backwards = byDay("ordered", 9, 12);
    const [against, ...others] = await reviewed([
      ...rest.filter(({ name }) => !name.startsWith("ordered")),
      backwards[0],
      { ...backwards[1], after: backwards[0] },
      swappedRoutes,
      hours("swapped", onlyFrom(8, 18), { enabled: false }),
    ]);
    expect(others).toEqual([]);
    expect(against.fix).toMatch(/First remove the dependencies of \S+ "ordered-routes"/);
  });
}
