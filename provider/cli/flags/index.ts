// The flags that several commands share. Every run loads this file, so heavy modules are imported where they are used.
import { extname } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import { errorAt, Failure, Fault } from "../../core/diagnostic.js";
import type { PlanSource } from "../../load/engines/project.js";
import { parseAmount } from "../../load/money-text.js";
import type { Prices } from "../../model/fleet/usage.js";
import type { Policy } from "../../model/policy/index.js";
import type { ImportFormat } from "../../render/code.js";
import type { Format } from "../../render/index.js";
import type { ViewOptions } from "../../reports/view.js";
import type { Invocation } from "../invocation.js";

export type PlanFlags = Pick<PlanSource, "stack" | "cwd" | "engine" | "variables">;

/** Adds the argument and the flags that say where a plan comes from. */
export function addPlanFlags(command: Command): Command {
  // In Terraform the last value wins, whichever of the two flags gives it. So they share one list.
  const variable = (flag: string) => (value: string) => {
    command.setOptionValue("variables", [...(command.getOptionValue("variables") ?? []), `${flag}=${value}`]);
  };
  const engine = new Option("--engine <name>", "the program that makes the plan (default: the folder's own)");
  return command
    .argument("[file]", "a plan as JSON, or - for standard input (default: run Pulumi, Terraform or OpenTofu)")
    .option("-s, --stack <name>", "Pulumi's stack or Terraform's workspace, when no file is given")
    .option("-C, --cwd <folder>", "the folder of the project or the root module, when no file is given")
    .addOption(engine.choices(["pulumi", "terraform", "tofu"]))
    .option("--var <name=value>", `a Terraform variable${REPEATABLE}`, variable("-var"))
    .option(
      "--var-file <file>",
      `Terraform variables, in a file of the root module${REPEATABLE}`,
      variable("-var-file"),
    );
}

/** Ends the help of a flag that keeps all its values. */
export const REPEATABLE = "; may be repeated";

/** Adds the flags that name a workspace or a namespace. With `several`, their values are lists. */
export function addScopeFlags(command: Command, { several = false, ofBothKinds = false } = {}): Command {
  const notWithWorkspace = ofBothKinds ? [] : ["namespace", "context"];
  const scope = (flags: string, help: string): Option =>
    several
      ? new Option(flags, help + REPEATABLE).argParser((name, earlier: string[] = []) => [...earlier, name])
      : new Option(flags, help);
  return command
    .addOption(scope("-w, --workspace <name>", "an H2O workspace, by name or id").conflicts(notWithWorkspace))
    .addOption(scope("-n, --namespace <name>", "a Kubernetes namespace"))
    .option("--context <name>", "the kubeconfig context (default: the current context)");
}

/** Commander keeps the last value of a repeated flag. A script may rely on that, so it is not an error. */
export function warnOfDroppedValues(command: Command, warn: (text: string) => void): void {
  for (const option of command.options) {
    if (option.variadic || option.description.endsWith(REPEATABLE)) continue;
    const values = new Set<unknown>();
    command.on(`option:${option.name()}`, (value) => {
      if (values.has(value) || values.add(value).size !== 2) return;
      warn(`${option.long} takes one value, so only the last is used. Run the command once for each value.`);
    });
  }
  for (const subcommand of command.commands) warnOfDroppedValues(subcommand, warn);
}

type AnyFormat = Format | ImportFormat | "csv";

export interface OutputFlags<Formats extends AnyFormat = Format> {
  readonly format: Formats;
  readonly output?: string;
  readonly timezone?: string;
  readonly from?: string;
}

const EXTENSIONS: Record<AnyFormat, string> = {
  csv: ".csv",
  text: ".txt",
  markdown: ".md",
  json: ".json",
  html: ".html",
  svg: ".svg",
  typescript: ".ts",
  python: ".py",
  yaml: ".yaml",
  hcl: ".tf",
};

const REVIEW_FORMATS: readonly AnyFormat[] = ["text", "markdown", "json", "html", "svg"];

/** Adds --format, --output and --timezone. */
export function addOutputFlags(command: Command, formats = REVIEW_FORMATS): Command {
  const defaultZone = formats === REVIEW_FORMATS ? "the zone of each schedule" : "the local zone";
  const format = new Option(
    "--format <name>",
    "the report's format (default: from the extension of --output, or text)",
  );
  return command
    .addOption(format.choices(formats))
    .option("-o, --output <file>", "write to a file instead of standard output")
    .option("--timezone <zone>", `show times in an IANA zone such as Europe/Berlin (default: ${defaultZone})`)
    .hook("preAction", () => {
      const { format, output = "" } = command.opts<Partial<OutputFlags>>();
      const fromExtension = formats.find((each) => EXTENSIONS[each] === extname(output).toLowerCase());
      if (output === "-") command.setOptionValue("output", undefined);
      command.setOptionValue("format", format ?? fromExtension ?? "text");
    });
}

export interface FindingFlags {
  readonly failOnFindings?: boolean;
  readonly allowUnchecked?: boolean;
}

/** Adds --fail-on-findings and --allow-unchecked. */
export function addFindingFlag(command: Command): Command {
  return command
    .option("--fail-on-findings", "exit with 2 if the server has an error now, or its schedules bring one")
    .option("--allow-unchecked", "with --fail-on-findings: do not exit with 1 if that could not all be checked");
}

/** Exits with 1, and says why: in CI the report may go to a file. Call it only if --allow-unchecked would give 0. */
export function failAsUnchecked(cli: Invocation, { format }: OutputFlags, subject: string): void {
  cli.exitCode = 1;
  // JSON is for a script.
  if (format === "json") return;
  const fix = 'Fix what it lists under "Not checked", or add --allow-unchecked to take that risk.';
  cli.io.stderr.write(`error: ${subject} cannot rule out an outage. ${fix}\n`);
}

export interface PolicyFlags {
  readonly policy?: string;
}

/** Adds --policy. */
export function addPolicyFlag(command: Command): Command {
  const help = "a YAML file of minimum replicas and GPU limits that no code can waive";
  return command.option("--policy <file>", help, (file: string, earlier?: string) => {
    // Otherwise the last file would turn the first one off.
    if (earlier !== undefined) command.error("error: --policy was given twice. Put all the rules in one file.");
    return file;
  });
}

/** Throws on a bad policy, so call it before any slow work. */
export async function policyOption({ policy }: PolicyFlags, cli: Invocation): Promise<Policy | undefined> {
  if (policy === undefined) return undefined;
  const { readPolicy } = await import("../../load/policy-file.js");
  return readPolicy(cli.path(policy), policy, (text) => cli.io.stderr.write(`warning: ${text}\n`));
}

/** Adds --from. */
export function addWeekFlag(command: Command): Command {
  return command.option("--from <date>", "the first day of the week to show (default: the coming Monday)", parseDate);
}

function parseDate(text: string): string {
  const isDate = /^2\d{3}-\d\d-\d\d$/.test(text) && new Date(text).toJSON()?.startsWith(text);
  if (!isDate) throw new InvalidArgumentError("Write a date such as 2027-03-22.");
  return text;
}

interface Price {
  readonly gpuHourPrice: number;
  readonly currency?: string;
}

export interface PriceFlags {
  readonly gpuHourPrice?: Price;
  readonly prices?: string;
}

/** Adds --gpu-hour-price and --prices. */
export function addPriceFlags(command: Command): Command {
  return command
    .option("--gpu-hour-price <price>", "the price of one GPU for an hour, such as 2.50 or €2.50", parsePrice)
    .option("--prices <file>", "a CSV file with the columns Deployment, Price (one replica for an hour) and Team")
    .on("option:gpu-hour-price", (text: string) => {
      if (text.startsWith(".")) command.configureOutput().writeErr?.(shellDollarWarning(text));
    });
}

/** A shell reads the start of `$2.50` as a variable, and passes on only `.50`. */
function shellDollarWarning(text: string): string {
  return `warning: --gpu-hour-price is read as 0${text}. If you typed a $ sign, your shell removed the start of the price. Put the price in single quotes, as in '$2.50'.\n`;
}

/** Throws on a bad price file, so call it before any slow work. */
export async function priceOptions({ gpuHourPrice, prices }: PriceFlags, cli: Invocation): Promise<Prices> {
  if (prices === undefined) return { ...gpuHourPrice };
  const { readPrices } = await import("../../load/price-file.js");
  return readPrices(cli.path(prices), prices, { ...gpuHourPrice });
}

function parsePrice(text: string): Price {
  const amount = parseAmount(text);
  if (!(amount instanceof Fault)) return { gpuHourPrice: amount.value, currency: amount.currency };
  throw new InvalidArgumentError(`${amount.problem} Write a number with a decimal point, such as 2.50 or €2.50.`);
}

interface ScopeFlags {
  readonly workspace?: string | readonly string[];
  readonly namespace?: string | readonly string[];
}

/** The time for a command on these scopes. It is the sandbox's if they are all there. */
export async function timeFor({ workspace, namespace }: ScopeFlags, cli: Invocation): Promise<Date> {
  if (workspace === undefined || namespace !== undefined) return new Date();
  return (await import("../../load/snapshot.js")).timeOnH2o(cli.io.env);
}

/** Throws on an unknown zone, so call it before any slow work. */
export async function viewOptions(
  flags: OutputFlags<AnyFormat>,
): Promise<Omit<ViewOptions, "now"> & { readonly timezone: string }> {
  const [{ parseZoneName }, { DateTime }] = await Promise.all([import("../../core/zone-name.js"), import("luxon")]);
  const zone = parseZoneName(flags.timezone ?? new Intl.DateTimeFormat().resolvedOptions().timeZone ?? "UTC");
  if (typeof zone !== "string" && flags.timezone !== undefined) {
    throw new Failure([errorAt(["--timezone"], flags.timezone, zone)]);
  }
  const timezone = typeof zone === "string" ? zone : "UTC";
  const from = flags.from === undefined ? undefined : DateTime.fromISO(`${flags.from}T12`, { zone: timezone });
  // The JSON has one zone for all its times.
  const prefersOwnZones = flags.timezone === undefined && flags.format !== "json";
  return { timezone, from: from?.toJSDate(), prefersOwnZones };
}
