import { type Command, Option } from "commander";
import { errorAt, Failure, Fault } from "../core/diagnostic.js";
import type { OverrideFlags } from "../operations/override.js";
import {
  addOutputFlags,
  addPolicyFlag,
  addScopeFlags,
  type OutputFlags,
  type PolicyFlags,
  policyOption,
  timeFor,
  viewOptions,
} from "./flags/index.js";
import type { Invocation } from "./invocation.js";

type Flags = OverrideFlags & OutputFlags & PolicyFlags;

const examples = `
Examples:
  mlsched override --workspace fraud --deployment scorer-gpu --replicas 6 --for 30h --reason "INC-412"
  mlsched override --namespace fraud --endpoint score --target scorer-cpu --until "2027-01-09 08:00"
  mlsched override --workspace fraud --deployment scorer-gpu --clear

Exit codes: 0 done, 1 nothing was written, 2 done, but it brings an error finding, or a rule of --policy is broken.`;

export function register(program: Command, cli: Invocation): void {
  const command = program
    .command("override")
    .summary("set a count or a target for a while, in an incident")
    .description(
      "Set a deployment's count or an endpoint's target for up to 31 days. It beats the schedule, and ends by itself.",
    );
  const option = (flags: string, help: string, ...conflicts: string[]): Option =>
    new Option(flags, help).conflicts(conflicts);
  addScopeFlags(command)
    .addOption(option("--deployment <name>", "the deployment to scale", "endpoint", "target"))
    .addOption(option("--replicas <count>", "its replica count", "endpoint"))
    .addOption(option("--endpoint <name>", "the endpoint to route"))
    .addOption(option("--target <name>", "the deployment that gets its traffic"))
    .addOption(
      option(
        "--rule <name>",
        "Kubernetes: its rule, by name or position, if it has several and no schedule",
        "deployment",
        "workspace",
      ),
    )
    .addOption(option("--for <duration>", "how long it lasts, such as 90m, 30h or 3d", "until"))
    .addOption(option("--until <time>", 'when it ends, in --timezone, such as 08:00 or "2027-01-09 08:00"'))
    .addOption(option("--reason <text>", "why, for whoever reads the status"))
    .addOption(option("--clear", "remove the override now", "replicas", "target", "for", "until"))
    .addOption(option("--force", "with --clear: remove it even if requests then fail", "replicas", "target"))
    .addOption(option("--dry-run", "only print what would happen"));
  addOutputFlags(addPolicyFlag(command), ["text", "json"])
    .addHelpText("after", examples)
    .action((flags: Flags) => run(cli, flags));
}

async function run(cli: Invocation, flags: Flags): Promise<void> {
  const [{ timezone }, now] = [await viewOptions(flags), await timeFor(flags, cli)];
  const [{ parseOverride, changeOverride }, { hasErrorFinding }, { renderOverride }] = await Promise.all([
    import("../operations/override.js"),
    import("../reports/findings.js"),
    import("../operations/documents.js"),
  ]);
  const request = parseOverride(flags, now, timezone);
  const policy = await policyOption(flags, cli).catch((error: unknown) => {
    if (!(error instanceof Failure)) throw error;
    const wayOn = new Fault("bad-policy", "Nothing was written.", "To go on now, run this command without --policy.");
    throw new Failure([...error.diagnostics, errorAt([], undefined, wayOn)]);
  });
  const report = await cli.withProgress((host) => changeOverride(request, { now, timezone, host, policy }));
  await cli.write(renderOverride(report, flags.format, cli.terminal(flags.output)), flags.output);
  if (hasErrorFinding(report.findings)) cli.exitCode = 2;
}
