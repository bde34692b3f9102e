import { writeFile } from "node:fs/promises";
import { extname } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { Format } from "../reports/formats/index.js";
import type { Terminal } from "../reports/formats/text.js";
import type { Report } from "../reports/review-json.js";
import type { ViewOptions } from "../review/view.js";

// What the commands that report share. Every run loads this file, so anything heavy is imported where it is used.

export interface OutputFlags {
  readonly format?: Format;
  readonly output?: string;
  readonly timezone?: string;
  readonly from?: string;
}

const EXTENSIONS: Record<Format, string> = { text: ".txt", markdown: ".md", json: ".json", html: ".html", svg: ".svg" };

/** Adds --format, --output and --timezone. */
export function addOutputFlags(command: Command, formats = Object.keys(EXTENSIONS) as Format[]): Command {
  const format = new Option("--format <name>", "text, unless the name of the output file says otherwise");
  return command
    .addOption(format.choices(formats))
    .option("-o, --output <file>", "write to a file instead of standard output")
    .option("--timezone <zone>", "show times in an IANA zone such as Europe/Berlin (default: this machine's)")
    .hook("preAction", () => {
      const { format, output = "" } = command.opts<OutputFlags>();
      const implied = formats.find((one) => EXTENSIONS[one] === extname(output).toLowerCase());
      if (output === "-") command.setOptionValue("output", undefined);
      command.setOptionValue("format", format ?? implied ?? "text");
    });
}

function day(text: string): string {
  const isDate = /^2\d{3}-\d\d-\d\d$/.test(text) && new Date(text).toJSON()?.startsWith(text);
  if (!isDate) throw new InvalidArgumentError("Write a date such as 2027-03-22.");
  return text;
}

/** Adds --from. */
export function addWeekFlag(command: Command): Command {
  return command.option("--from <date>", "the first day of the week to show (default: the coming Monday)", day);
}

/** Throws on a bad zone, so call it before any long work. */
export async function viewOptions(flags: OutputFlags): Promise<ViewOptions & { readonly timezone: string }> {
  const [{ parseZoneName }, { DateTime }] = await Promise.all([import("../core/zone-name.js"), import("luxon")]);
  const zone = parseZoneName(flags.timezone ?? new Intl.DateTimeFormat().resolvedOptions().timeZone ?? "UTC");
  if (typeof zone !== "string" && flags.timezone !== undefined) {
    throw new Error(`--timezone ${JSON.stringify(flags.timezone)}: ${zone.problem} ${zone.fix} [${zone.code}]`);
  }
  const timezone = typeof zone === "string" ? zone : "UTC";
  const from = flags.from === undefined ? undefined : DateTime.fromISO(`${flags.from}T12`, { zone: timezone });
  return { now: new Date(), timezone, from: from?.toJSDate() };
}

/** A file or a pipe gets no colour unless FORCE_COLOR asks for it. NO_COLOR always wins. */
export function terminal({ output }: Pick<OutputFlags, "output"> = {}): Terminal {
  const { NO_COLOR, FORCE_COLOR, COLUMNS, TERM } = process.env;
  const isScreen = output === undefined && process.stdout.isTTY === true;
  const wanted = FORCE_COLOR ? !["0", "false"].includes(FORCE_COLOR) : isScreen && TERM !== "dumb";
  return { width: Number(COLUMNS) || (isScreen && process.stdout.columns) || 100, color: wanted && !NO_COLOR };
}

const ERASE_LINE = "\r\u001b[K";
let ticker: NodeJS.Timeout | undefined;

function endProgress(): void {
  if (ticker === undefined) return;
  clearInterval(ticker);
  ticker = undefined;
  process.stderr.write(ERASE_LINE);
}

/** Says what is being done, on one line of a terminal, with the seconds that it has taken. Use it in `withProgress`. */
export function progress(text: string): void {
  if (!process.stderr.isTTY || process.env.TERM === "dumb") return;
  endProgress();
  const started = Date.now();
  const show = (): void => {
    const seconds = Math.round((Date.now() - started) / 1000);
    const line = `${text}...${seconds > 0 ? ` ${seconds}s` : ""}`;
    process.stderr.write(ERASE_LINE + line.slice(0, (process.stderr.columns || 80) - 1));
  };
  ticker = setInterval(show, 1000).unref();
  show();
}

/** Erases the line of progress afterwards, so that neither the result nor an error lands on it. */
export function withProgress<Result>(work: () => Promise<Result>): Promise<Result> {
  return work().finally(endProgress);
}

export async function emit(text: string, { output }: Pick<OutputFlags, "output">): Promise<void> {
  if (output === undefined) return void process.stdout.write(text);
  await writeFile(output, text).catch((cause: Error) => {
    throw new Error(`Cannot write the report: ${cause.message}`, { cause });
  });
}

export async function emitReport(report: Report, flags: OutputFlags): Promise<void> {
  const { render } = await import("../reports/formats/index.js");
  await emit(render(report, flags.format ?? "text", terminal(flags)), flags);
}
