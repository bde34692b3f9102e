import { stripVTControlCharacters } from "node:util";
import { z } from "zod";
import type { Failure } from "../../core/diagnostic.js";
import { parseJson } from "../../core/text.js";
import { failedRun } from "../../frontends/failed-run.js";
import type { Outcome, Project } from "./project.js";

// Reads what Terraform or OpenTofu prints with -json, and words a failure.

const diagnosticSchema = z.object({
  severity: z.string(),
  summary: z.string(),
  detail: z.string().optional(),
  address: z.string().optional(),
  range: z.object({ filename: z.string(), start: z.object({ line: z.number() }) }).optional(),
});
const lineSchema = z.object({ diagnostic: diagnosticSchema });

export type Logged = z.infer<typeof diagnosticSchema>;

export function diagnosticsIn(log: string): Logged[] {
  return log.split("\n").flatMap((line) => lineSchema.safeParse(parseJson(line)).data?.diagnostic ?? []);
}

/** The line of code is left out, because it may hold a token. */
function inWords({ summary, detail = "", address, range }: Logged): string {
  const place = [range && `${range.filename}:${range.start.line}`, address].filter(Boolean).join(", ");
  return `${place && `${place}: `}${summary}\n${detail.replace(/^(?=.)/gm, "  ")}`;
}

function fixFor(errors: string, program: string): string {
  if (/(terraform|tofu)\s+init\b/.test(errors)) return `Run \`${program} init\` in that folder first.`;
  if (errors.includes("No value for required variable")) {
    return "Give each variable with --var NAME=VALUE, with --var-file FILE, or in TF_VAR_NAME.";
  }
  if (/Saving a generated plan is currently not supported|Saved plans not allowed/.test(errors)) {
    return "This backend runs its plans elsewhere. Download the JSON of a run's plan, and give that file to this command.";
  }
  return "Fix that first.";
}

/** Some errors come before the log starts, as text in a frame. */
export function failureOf(program: string, command: string, { stdout, stderr }: Outcome, { host }: Project): Failure {
  const logged = diagnosticsIn(stdout).filter(({ severity }) => severity === "error");
  const errors = logged.length > 0 ? logged.map(inWords) : [stripVTControlCharacters(stderr).replace(/^[╷│╵] ?/gm, "")];
  return failedRun(`\`${program} ${command}\``, errors, fixFor(errors.join("\n"), program), host.env);
}
