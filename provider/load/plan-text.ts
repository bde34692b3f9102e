import type { Readable } from "node:stream";
import { Failure } from "../core/diagnostic.js";
import { LIMITS } from "../core/limits.js";
import { byName, parseJson, quote } from "../core/text.js";
import type { Plan, PlannedResource, PlanReader } from "../frontends/plan.js";
import { pulumiReader } from "../frontends/pulumi/plan.js";
import { terraformReader } from "../frontends/terraform/plan.js";
import { isTree } from "../model/unknown.js";

// Reads the text of either engine's plan. It says what a text is when it is not a plan.

const READERS: readonly PlanReader[] = [pulumiReader, terraformReader];

export const HOW_TO_PLAN: string = `Make a plan with ${READERS.map(({ command }) => `\`${command}\``).join(" or ")}.`;

const IN_UTF8 =
  " In Windows PowerShell, save it with `| Out-File -Encoding utf8 plan.json`, because `>` writes UTF-16.";

function describeJson(json: unknown): string {
  const names = isTree(json) ? READERS.map((reader) => reader.mistakenFor(json)) : [];
  return names.find(Boolean) ?? "JSON of another kind";
}

/** It never quotes the text, which may be a file of credentials given by mistake. */
function describeText(text: string): string {
  if (text === "") return "is empty";
  if (text.startsWith("PK\x03\x04")) return "is a zip file, such as Terraform's saved plan, and not JSON";
  if (text.includes("\0")) return "is binary or UTF-16, and a plan is JSON in UTF-8";
  if (/^(Previewing|Updating|Refreshing) /m.test(text)) return "is Pulumi's output for people, not a plan";
  if (!text.startsWith("{")) return /^\{(\s*$|")/m.test(text) ? "has other text before its JSON" : "is not JSON";
  const [first, second] = text.split("\n", 2).map(parseJson);
  if (first !== undefined && second === undefined) return "has other text after its JSON";
  if (first !== undefined) return `has JSON on each line: it is ${describeJson(first)}, not a plan`;
  // Terraform writes its plan on one line. In Pulumi's plan, only the last line starts with a closing brace.
  if (!text.includes("\n") && text.endsWith("}")) return "is cut short or damaged";
  const end = text.indexOf("\n}");
  if (end < 0) return "is cut short";
  return end + 2 < text.length ? "has other text after its JSON" : "is damaged JSON";
}

/** Each engine's plan has one of these keys once. */
const PLAN_KEY = /"(?:planned_values|changeSummary)"\s*:/g;

function refuseSeveralPlans(text: string, source: string): void {
  const count = text.match(PLAN_KEY)?.length ?? 0;
  if (count < 2) return;
  const fix =
    "Save each plan in its own file, and run this command once for each file. " +
    "With Terragrunt, run `terragrunt show -json PLAN` in each unit's folder.";
  throw new Failure("not-a-plan", `${source} has ${count} plans, and mlsched reads one plan at a time.`, fix);
}

function refuseLongAddress({ address }: PlannedResource): void {
  if (address.length <= LIMITS.addressLength) return;
  const problem = `The address ${quote(address)} has ${address.length} characters.`;
  throw new Failure(
    "too-long",
    problem,
    `Shorten the resource's name, so that its address has at most ${LIMITS.addressLength}.`,
  );
}

function longestText(value: unknown): number {
  if (typeof value === "string") return value.length;
  if (!isTree(value)) return 0;
  return Object.entries(value).reduce((most, [key, item]) => Math.max(most, key.length, longestText(item)), 0);
}

function refuseLongInput({ address, inputs, stored }: PlannedResource): void {
  const length = longestText([inputs?.given, stored?.given]);
  if (length <= LIMITS.planTextLength) return;
  const problem = `An input of ${quote(address)} has ${length} characters.`;
  throw new Failure("too-long", problem, "Correct that input in the code, and make the plan again.");
}

/** `source` starts the sentence of an error, as in `"plan.json"` or `Standard input`. An error hides the secrets of `env`. */
export function parsePlan(text: string, source: string, env: NodeJS.ProcessEnv): Plan {
  const json = parseJson(text);
  for (const reader of isTree(json) ? READERS : []) {
    const plan = reader.read(json as object, env);
    plan?.resources.forEach(refuseLongAddress);
    plan?.resources.forEach(refuseLongInput);
    // A preview lists its steps in the order in which they finish, which differs from run to run.
    if (plan) return { ...plan, resources: plan.resources.toSorted((a, b) => byName(a.address, b.address)) };
  }
  refuseSeveralPlans(text, source);
  const what = json === undefined ? describeText(text.trim()) : `is ${describeJson(json)}, not a plan`;
  const encoding = text.includes("\0") && !text.startsWith("PK") ? IN_UTF8 : "";
  throw new Failure("not-a-plan", `${source} ${what}.`, HOW_TO_PLAN + encoding);
}

export function refuseSize(bytes: number, source: string): void {
  if (bytes <= LIMITS.planBytes) return;
  const problem = `${source} is over the limit of ${LIMITS.planBytes / 1e6} MB for a plan.`;
  throw new Failure("plan-too-large", problem, "Keep the schedules in a stack of their own.");
}

export async function streamText(stream: Readable, source: string): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of stream) {
    bytes += chunk.length;
    refuseSize(bytes, source);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}
