import { Failure } from "../../core/diagnostic.js";
import { byName } from "../by-name.js";
import type { Planned, PlanReader } from "./planned.js";
import { pulumiReader } from "./pulumi.js";
import { terraformReader } from "./terraform.js";

const READERS: readonly PlanReader[] = [pulumiReader, terraformReader];

export const HOW_TO_PLAN: string = `Make one with ${READERS.map(({ command }) => `\`${command}\``).join(" or ")}.`;

function jsonOf(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function describeJson(json: unknown): string {
  if (typeof json !== "object" || json === null) return "JSON of another kind";
  return READERS.map((reader) => reader.mistakenFor(json)).find(Boolean) ?? "JSON of another kind";
}

/** It never quotes the text, which may be a file of credentials given by mistake. */
function describeText(text: string): string {
  if (text === "") return "is empty";
  if (text.startsWith("PK\x03\x04")) return "is a zip file, such as Terraform's saved plan, and not JSON";
  if (text.includes("\0")) return "is binary or UTF-16, and a plan is JSON in UTF-8";
  if (/^(Previewing|Updating|Refreshing) /m.test(text)) return "is Pulumi's output for people, not a plan";
  if (!text.startsWith("{")) return /^\{(\s*$|")/m.test(text) ? "has other text before its JSON" : "is not JSON";
  const [first, second] = text.split("\n", 2).map(jsonOf);
  if (first !== undefined && second === undefined) return "has other text after its JSON";
  if (first !== undefined) return `has JSON on each line: it is ${describeJson(first)}, not a plan`;
  // Terraform writes one line. Of Pulumi's, only the one that closes the whole plan starts with a brace.
  if (!text.includes("\n") && text.endsWith("}")) return "is cut short or damaged";
  const end = text.indexOf("\n}");
  if (end < 0) return "is cut short";
  return end + 2 < text.length ? "has other text after its JSON" : "is damaged JSON";
}

/** `source` begins the sentence that refuses it, as in `"plan.json"` or `Standard input`. */
export function parsePlan(text: string, source: string): Planned {
  const json = jsonOf(text);
  for (const reader of typeof json === "object" && json !== null ? READERS : []) {
    const planned = reader.read(json as object);
    // A preview lists its steps as they happen to finish.
    if (planned) return { ...planned, resources: planned.resources.toSorted((a, b) => byName(a.address, b.address)) };
  }
  const what = json === undefined ? describeText(text.trim()) : `is ${describeJson(json)}, not a plan`;
  throw new Failure("not-a-plan", `${source} ${what}.`, HOW_TO_PLAN);
}
