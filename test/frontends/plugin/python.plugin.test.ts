import { cp } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { installPlugin } from "../../../provider/frontends/plugin/install.js";
import { sdkCommand } from "../../../provider/frontends/plugin/names.js";
import { root } from "../../../tools/paths.js";
import { mlsched } from "../../support/cli.js";
import { projectFile } from "../../support/docs.js";
import { scratchFolder } from "../../support/package.js";
import { pathWithHost } from "../../support/pulumi/plugin.js";
import { createStack } from "../../support/pulumi.js";
import { testSandbox } from "../../support/sandbox.js";
import { reportOf, resultsIn } from "./reports.js";

const FAULTS = `
day = {"name": "day", "days": "mon", "opens_at": "09:00", "closes_at": "17:00"}
m.DeploymentSchedule("one", workspace="fraud", deployment="scorer-gpu", windows=[{**day, "desired_replica": 2}])
m.EndpointSchedule("two", workspace="fraud", endpoint="score", windows=[])
m.DeploymentSchedule("three", namespace="ml", deployment="a", replicas=1, autoscaling={"max_replicas": 2, "trigers": []})
m.OnDemandConfig("four", workspace="fraud", deployment="explainer", idle_timeout="soon")
`;

const ERRORS = [
  /windows\[0\]\.desired_replica = 2: .*Did you mean desired_replicas\?/,
  /write enabled=False\./,
  /autoscaling\.trigers = \[\]: .*Did you mean triggers\?/,
  /idle_timeout = "soon"/,
];

test("a Python program's faults are all shown, in Python's names", async () => {
  const [sandbox, directory] = [await testSandbox(), await scratchFolder()];
  await cp(join(root, "examples/python"), directory, { recursive: true });
  const stack = await createStack({ directory, env: { ...sandbox.env, API_KEY: "key-of-another-service" } });
  const { env } = stack;
  env.PATH = await pathWithHost("python", await scratchFolder(), env.PATH);
  await installPlugin(env.PULUMI_HOME!);
  const install = `${sdkCommand("python")} && python3 -m venv venv && venv/bin/pip install ./sdks/python`;
  await execa("bash", ["-ec", install], { cwd: directory, env, extendEnv: false });

  const write = (code: string) => stack.write({ "__main__.py": `import os, pulumi, pulumi_mlsched as m\n${code}` });
  async function refusal(args = ["review"], input = "") {
    const { stdout, stderr, exitCode } = await mlsched(args, { env, cwd: directory, input });
    expect([exitCode, stdout], stderr).toEqual([1, ""]);
    return stderr;
  }

  await stack.setConfig("password", "password-in-config", { secret: true });
  await write(`
def down(depth):
    return up(depth - 1) if depth else int(os.environ["API_KEY"] + " " + pulumi.Config().require("password"))
def up(depth):
    return down(depth)
down(30)`);
  const traceback = await refusal();
  expect(traceback).toMatch(/__main__.py", line 4, in down\n.*ValueError: .* '\[secret\] \[secret\]'/s);
  expect(traceback.split("\n").length).toBeLessThan(25);

  await write(`import sys\nprint("No such tenant", file=sys.stderr, flush=True)\nos._exit(3)`);
  expect(await refusal()).toMatch(/No such tenant.*non-zero exit code/s);

  await write(FAULTS);
  const saved = await stack.fail(["preview", "--json"]);
  for (const output of [await refusal(), await refusal(["drift", "-"], saved.stdout)]) {
    for (const error of ERRORS) expect(output).toMatch(error);
  }
  await stack.fail(["up", "--skip-preview"]);
  expect(sandbox.configWrites()).toEqual([]);

  const example = projectFile("examples/python/__main__.py");
  await write(`def follow(window):
    m.scale_with_traffic(deployment="a", replicas=1, warm_up="5m", windows=[window])
follow({"name": "day", "days": "mon", "opens_at": "09:00", "closes_at": "17:00", "target_deploymnt": "a"})`);
  const misspelt = await refusal();
  expect(misspelt).toMatch(/__main__.py", line 3, in follow\n.*Did you mean target_deployment\?/s);
  expect(misspelt).not.toContain("site-packages");

  // The SDK sends a function's secret argument with no mark.
  await write(example.replace('warm_up="15m"', 'warm_up=pulumi.Output.secret("private".upper())'));
  const { output } = await stack.fail(["preview"]);
  expect(output).toMatch(/warm_up: This duration cannot be read.*\[bad-duration\]/);
  expect(output).not.toContain("PRIVATE");
  const shown = await stack.fail(["preview"], { env: { MLSCHED_SHOW_ARGUMENTS: "1" } });
  expect(shown.output).toContain('warm_up = "PRIVATE"');

  await write(example);
  await stack.up();
  sandbox.setOnDemand({ deployment: "explainer", idleTimeout: "1h" });
  const idleGpu = example.replace("windows=gpu.windows", "windows=gpu.windows, enabled=False");
  await write(idleGpu.replace('idle_timeout="15m"', 'idle_timeout="20m"'));
  const review = await reportOf("review", stack);
  expect(review).toMatchObject({
    exitCode: 2,
    diagnostics: [
      {
        code: "edited-elsewhere",
        severity: "error",
        problem: expect.stringContaining('enabled=True, idle_timeout="1h"'),
      },
    ],
    findings: [{ code: "idle-target", fix: expect.stringContaining("scale_with_traffic()") }],
  });
  const drift = await reportOf("drift", stack);
  expect([drift.exitCode, resultsIn(drift).explainer]).toEqual([2, "edited"]);
  expect(JSON.stringify(drift.changes)).toContain("edited on the server (idle_timeout)");
  expect((await stack.fail(["preview"])).output).toContain("[edited-elsewhere]");

  // With no server, the review cannot repeat the check. The preview's result still counts.
  const offline = await mlsched(["review", "--offline"], { env, cwd: directory });
  expect([offline.exitCode, offline.stdout]).toEqual([2, expect.stringContaining("edited-elsewhere")]);

  // As in a venv that uv made. Pulumi stops before the program starts, and its JSON has no error.
  await execa(join(directory, "venv/bin/pip"), ["uninstall", "--yes", "pip"]);
  expect(await refusal()).toMatch(/failed to discover .*\[failed-preview\]/s);
});
