import { expect, test } from "vitest";
import { projectFile } from "../../support/docs.js";
import { testSandbox } from "../../support/sandbox.js";
import { demo, editOnServer, night, onServer, peak } from "./demo.js";
import { hcl } from "./hcl.js";
import { Module } from "./module.js";

async function newModule() {
  const sandbox = await testSandbox({ now: "2027-01-04T05:00Z" });
  const module = await Module.create(sandbox.env);
  const report = async (command: string) => {
    const { stdout, stderr, exitCode } = await module.mlsched(command, "plan.json", "--format", "json");
    expect(stderr).toBe("");
    return { exitCode, ...JSON.parse(stdout) };
  };
  return { sandbox, module, report };
}

const schedule = (name: string, lines: string) =>
  `resource "mlsched_deployment_schedule" "${name}" {\nworkspace = "fraud"\ndeployment = "${name}"\n${lines}\n}\n`;
const route = (name: string, lines: string) =>
  `resource "mlsched_endpoint_schedule" "${name}" {\nworkspace = "fraud"\nendpoint = "score"\n${lines}\n}\n`;

const TIMES = 'days = "mon-fri", opens_at = "09:00", closes_at = "17:00"';
const DAY = `{ name = "day", ${TIMES}, desired_replicas = 4 }`;
const LATE = '{ name = "late", start_cron = "0 20 * * *", end_cron = "0 22 * * *", desired_replicas = 2 }';
const BLOCK = `window {\n${DAY.slice(1, -1).replaceAll(", ", "\n")}\n}`;

test("each way to make a list gives the same schedule as blocks, and no change afterwards", async () => {
  const ways = {
    blocks: `${BLOCK}\nwindow {\n${LATE.slice(1, -1).replaceAll(", ", "\n")}\n}\nwindows = var.none`,
    tuple: `windows = [${DAY}, ${LATE}]\nexceptions = []`,
    maps: `windows = tolist([${DAY}, ${LATE}])`,
    set: `windows = toset([${DAY}, ${LATE}])`,
    loop: `windows = [for name, each in { day = ${DAY}, late = ${LATE} } : merge(each, { name = name, timezone = null })]`,
    joined: "windows = concat(slice(var.typed, 0, 1), [var.typed[1]])",
    typed: "windows = var.typed\nexceptions = var.none",
    json: `windows = jsondecode(jsonencode([${DAY}, ${LATE}]))`,
    yaml: 'windows = yamldecode(file("windows.yaml"))',
    csv: 'timezone = "UTC"\nwindows = csvdecode(file("windows.csv"))',
    secret: `windows = sensitive([${DAY}, ${LATE}])`,
    unknown: "windows = terraform_data.late.output.windows",
    partly: `windows = [merge(${DAY}, { name = "d\${terraform_data.late.output.ay}" }), terraform_data.late.output.windows[1]]`,
    hinted: `windows = [${DAY.replace('"day"', `"d\${terraform_data.late.output.ay}"`)}, ${LATE}]`,
    copied: "windows = data.mlsched_deployment_schedule.tuple.window",
  };
  const { sandbox, module } = await newModule();
  for (const name of Object.keys(ways)) sandbox.addDeployment({ name });
  await module.write(
    "- { name: day, days: mon-fri, opens_at: 09:00, closes_at: 17:00, desired_replicas: 4 }\n" +
      '- { name: late, start_cron: "0 20 * * *", end_cron: "0 22 * * *", desired_replicas: "2", timezone: }',
    "windows.yaml",
  );
  await module.write(
    "\ufeffname, days,opens_at,closes_at,start_cron,end_cron,timezone,desired_replicas,\r\n" +
      "day,mon-fri,09:00,17:00,,,UTC,4,\r\nlate,,,,0 20 * * *,0 22 * * *,, 2,\r\n",
    "windows.csv",
  );
  const optional = ["days", "opens_at", "closes_at", "start_cron", "end_cron"].map(
    (key) => `${key} = optional(string)`,
  );
  const type = `list(object({ name = string, desired_replicas = number, ${optional.join(", ")} }))`;
  await module.write(`
    variable "typed" {\ntype = ${type}\ndefault = [${DAY}, ${LATE}]\n}
    variable "none" {\ntype = ${type}\ndefault = null\n}
    resource "terraform_data" "late" { input = { ay = "ay", windows = [${DAY}, ${LATE}] } }
    data "mlsched_deployment_schedule" "tuple" {\nworkspace = "fraud"\ndeployment = mlsched_deployment_schedule.tuple.id\n}
    ${schedule("scorer-cpu", `windows = [${DAY.replace('"day"', "0.1")}]`)}
    ${Object.entries(ways)
      .map(([name, lines]) => schedule(name, lines))
      .join("")}`);
  await module.apply();

  const held = (name: string) => sandbox.deployment(name).schedule!.windows;
  expect(held("blocks")).toMatchObject([
    { name: "day", desiredReplicas: 4 },
    { name: "late", desiredReplicas: 2 },
  ]);
  for (const name of Object.keys(ways)) expect(held(name), name).toEqual(held("blocks"));
  // The state must keep a fraction exactly.
  expect(held("scorer-cpu")).toMatchObject([{ name: "0.1" }]);
  await module.expectNoChanges();
});

test("a faulty list is refused at its line, under the name that the code gives it", async () => {
  const { module } = await newModule();
  const to = (target: string) => `{ name = "${target}", ${TIMES}, target_deployment = "${target}" }`;
  const on = (date: string, count: number) => `{ name = "${date}", dates = "${date}", desired_replicas = "${count}" }`;
  const withKey = (pair: string) => DAY.replace("{", `{ ${pair},`);
  const trigger = '{ type = "cpu", metric_typ = "Utilization", metadata = { value = 60 } }';
  await module.write(
    [
      schedule("typo", `windows = [\n${LATE},\n${withKey('timzone = "Europe/Berlin"')},\n]`),
      schedule("proto", `windows = [${withKey("__proto__ = 1")}]`),
      schedule("camel", `windows = [${DAY.replace("opens_at", "opensAt")}]`),
      schedule("count", `windows = [${DAY.replace("4", '"four"')}]`),
      schedule("zone", `windows = [${withKey('timezone = ""')}]`),
      schedule("spaced", `windows = [${withKey('" timezone" = ""')}]`),
      schedule("off", `windows = [${DAY.replace('"day"', 'yamldecode("off")')}]`),
      schedule("map", `windows = { day = ${DAY} }`),
      schedule("both", `windows = [${LATE}]\n${BLOCK}`),
      schedule("empty", "windows = []"),
      schedule("mixed", `${BLOCK.replace("mon-fri", "mno")}\nexceptions = [${on("2090-13-01", 0)}]`),
      schedule("dates", `exceptions = toset([${on("2090-01-01", 0)}, ${on("2090-01-02", 1)}])`),
      schedule("same", `exceptions = toset([${on("2090-01-01", 0)}, ${on("2090-01-02", 0)}])`),
      route("order", `windows = toset([${to("a")}, ${to("b")}])`),
      schedule("trigger", `replicas = 1\nautoscaling {\nmax_replicas = 9\ntriggers = [${trigger}]\n}`).replace(
        "workspace",
        "namespace",
      ),
      `data "mlsched_scale_with_traffic" "data" {
        deployment = "a"\nreplicas = 1\nwarm_up = "5m"\nwindows = [${to("a").replace("{", '{ tz = "UTC",')}]\n}`,
    ].join("\n"),
  );
  const said = await module.validate();
  const lines = said.map(({ address, summary }) => `${address.split(".").at(-1)} ${summary.replace(/: .* \[/, " [")}`);
  expect(lines.sort()).toEqual([
    "both windows [window-form]",
    "camel windows[0].opensAt [unknown-key]",
    "count windows[0].desired_replicas [wrong-type]",
    "data windows[0].tz [unknown-key]",
    "dates exceptions [wrong-type]",
    "empty windows [no-windows]",
    "map windows [wrong-type]",
    "mixed exceptions[0].dates[0] [bad-date]",
    "mixed window[0].days [bad-days]",
    "off windows[0].name [wrong-type]",
    "order windows [wrong-type]",
    "proto A key cannot be named __proto__. [unknown-key]",
    "spaced windows[0].timezone [unknown-zone]",
    "trigger autoscaling.triggers[0].metric_typ [unknown-key]",
    "typo windows[1].timzone [unknown-key]",
    "zone windows[0].timezone [unknown-zone]",
  ]);
  const about = (name: string) => said.find(({ address }) => address.endsWith(`.${name}`));
  expect(about("typo")).toMatchObject({
    detail: "Did you mean timezone?",
    snippet: { code: expect.stringMatching(/^\{ timzone/) },
  });
  expect(about("camel").detail).toBe("Did you mean opens_at?");
  expect(about("data").detail).toBe("Did you mean timezone?");
  expect(about("order").summary).toContain("A set has no order");
  expect(about("map").summary).toContain("not a map");
});

test("a change of form writes nothing, and an edit on the server shows in the list and is undone", async () => {
  const { sandbox, module, report } = await newModule();
  const exceptions = [{ name: "launch", dates: ["2090-06-10"], desiredReplicas: 5 }];
  const declared = demo({ gpu: { exceptions, windows: [peak, night], acceptFindings: ["routes-to-zero"] } });
  await module.write(hcl(declared));
  await module.apply();

  async function changeFormTo(form: "blocks" | "lists") {
    sandbox.clearRequests();
    await module.write(hcl(declared, form));
    await module.plan();
    expect(await report("review")).toMatchObject({ changes: [], notChecked: [] });
    expect(await report("drift")).toMatchObject({ exitCode: 0 });
    await module.succeed("apply", "plan");
    expect(sandbox.writes()).toEqual([]);
    await module.expectNoChanges();
  }
  await changeFormTo("lists");

  editOnServer(sandbox);
  const { output } = await module.plan();
  expect(output).toMatch(/~ windows +=.*~ desired_replicas = 7 -> 4/s);
  expect(output).not.toMatch(/\bwindow \{/);
  // The endpoint's schedule was only turned off, so its list is as it was.
  expect(output.match(/~ windows +=/g)).toHaveLength(1);
  expect(await report("drift")).toMatchObject({ exitCode: 2 });
  await module.succeed("apply", "plan");
  expect(onServer(sandbox).gpu!.windows[0]).toMatchObject({ desiredReplicas: 4 });

  await changeFormTo("blocks");

  await module.write(schedule("scorer-cpu", `windows = [${DAY.replace("17:00", "5:00")}]`), "more.tf");
  expect((await module.plan()).output).toContain("Warning: windows[0].closes_at: ");
  expect((await report("review")).diagnostics).toMatchObject([
    { code: "twelve-hour-time", problem: expect.stringMatching(/^windows\[0\]\.closes_at: /) },
  ]);
});

test("an import and a rename with a new form keep the config, and `ignore_changes` leaves a list to the server", async () => {
  const { sandbox, module } = await newModule();
  const gpu = (prefix: string, args = {}) => demo({ prefix, gpu: { windows: [peak], ...args } }).slice(0, 1);
  sandbox.setDeploymentSchedule({ deployment: "scorer-gpu", windows: [{ ...peak, timezone: "Europe/Berlin" }] });
  const importing = 'import {\nto = mlsched_deployment_schedule.gpu\nid = "workspaces/fraud/deployments/scorer-gpu"\n}';
  await module.write(hcl(gpu(""), "lists") + importing);
  expect(await module.applyCounts()).toMatchObject({ import: 1, add: 0, remove: 0 });
  await module.write(hcl(gpu("new_")));
  expect(await module.applyCounts()).toMatchObject({ add: 1, remove: 1 });
  expect(sandbox.configWrites()).toEqual([]);
  await module.write(hcl(gpu("new_"), "lists"));
  await module.apply();

  sandbox.setDeploymentSchedule({ deployment: "scorer-gpu", windows: [{ ...peak, desiredReplicas: 7 }] });
  const ignoring = hcl(gpu("new_", { enabled: false }), "lists");
  await module.write(ignoring.replace("{", "{\nlifecycle { ignore_changes = [windows] }"));
  await module.apply();
  expect(onServer(sandbox).gpu).toMatchObject({ enabled: false, windows: [{ desiredReplicas: 7 }] });
});

test("the GPU that follows its traffic, with holidays, takes under 25 formatted lines", async () => {
  const code = projectFile("examples/terraform-holidays/main.tf");
  expect(code.trimEnd().split("\n").length).toBeLessThan(25);
  expect(code).not.toContain("dynamic");
  const module = await Module.bare();
  await module.write(code);
  await module.succeed("fmt", "-check", "-diff");
});
