import { z } from "zod";
import { Failure } from "../../core/diagnostic.js";
import { printable, quote } from "../../core/text.js";
import { connectionFrom } from "../../frontends/pulumi/connection.js";
import { TYPE_PREFIX } from "../../frontends/pulumi/wire.js";
import type { Kind } from "../../model/config.js";
import { DEFINITIONS } from "../../resources/definitions.js";
import { UNKNOWN } from "../../resources/unknown.js";
import { type Given, type Planned, type PlannedResource, type PlanReader, SECRET } from "./planned.js";

export const PREVIEW_ARGUMENTS: readonly string[] = ["preview", "--json", "--show-sames"];
export const MASKED = "[secret]";

const NOT_KNOWN_YET = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";
const STACK_TYPE = "pulumi:pulumi:Stack";
const LONGEST_ERROR = 400;
const command = `pulumi ${PREVIEW_ARGUMENTS.join(" ")}`;

const properties = z.record(z.string(), z.unknown()).optional();
const resourceState = z.object({
  type: z.string(),
  id: z.string().optional(),
  inputs: properties,
  outputs: properties,
  retainOnDelete: z.boolean().optional(),
});
const digestSchema = z.object({
  config: z.record(z.string(), z.string()).optional(),
  steps: z
    .array(
      z.object({
        op: z.string(),
        urn: z.string(),
        oldState: resourceState.optional(),
        newState: resourceState.optional(),
      }),
    )
    .default([]),
  diagnostics: z.array(z.object({ severity: z.string().optional(), message: z.string().default("") })).default([]),
  changeSummary: z.object({ same: z.number().optional() }).optional(),
});

type Digest = z.infer<typeof digestSchema>;
type Step = Digest["steps"][number];

const DECIDING_STEPS = ["same", "create", "update", "replace", "delete"];
/** The parts of a replacement, and the reads of `--refresh`, whose results the later steps hold. */
const OTHER_STEPS = ["create-replacement", "delete-replaced", "remove-pending-replace", "refresh"];

const typeOf = ({ newState, oldState }: Step): string => (newState ?? oldState)?.type ?? "";

/** To pass over it would leave a resource out of the plan. */
function refuseUnknownStep(step: Step): void {
  const { op } = step;
  if (!typeOf(step).startsWith(TYPE_PREFIX) || DECIDING_STEPS.includes(op) || OTHER_STEPS.includes(op)) return;
  const problem = `The plan has a step ${quote(op)}, which this mlsched does not know.`;
  throw new Failure("not-a-plan", problem, `Make it again with \`${command}\`, or upgrade mlsched.`);
}

function withMarkers(value: unknown, depth: number): unknown {
  if (value === MASKED) return SECRET;
  if (value === NOT_KNOWN_YET) return UNKNOWN;
  if (typeof value !== "object" || value === null) return value;
  // No input is nested this deep, so it will be refused whatever it holds.
  if (depth > 4) return null;
  if (Array.isArray(value)) return value.map((item) => withMarkers(item, depth + 1));
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withMarkers(item, depth + 1)]));
}

function inputsOf({ inputs = {} }: z.infer<typeof resourceState>): Given {
  const visible = Object.entries(inputs).filter(([key]) => !key.startsWith("__"));
  return withMarkers(Object.fromEntries(visible), 0) as Given;
}

function resourceOf(step: Step): PlannedResource[] {
  const [{ op, urn, oldState, newState }, type] = [step, typeOf(step)];
  if (!type.startsWith(TYPE_PREFIX)) return [];
  const kind = type.slice(TYPE_PREFIX.length);
  if (!Object.hasOwn(DEFINITIONS, kind)) {
    throw new Failure("newer-format", `This mlsched has no resource ${printable(kind)}.`, "Upgrade mlsched.");
  }
  // A new resource that --target leaves out.
  if (op === "same" && oldState?.id === undefined) return [];
  const state = oldState?.outputs?.__state;
  return [
    {
      kind: kind as Kind,
      name: urn.split("::").slice(3).join("::"),
      address: urn,
      stored: oldState && { inputs: inputsOf(oldState), state: state === MASKED ? undefined : String(state) },
      inputs: newState && inputsOf(newState),
      retained: op === "delete" && oldState?.retainOnDelete,
    },
  ];
}

/** A preview stops at its first error, so its list of steps would pass for a plan that leaves things out. */
function refuseFailed({ diagnostics }: Digest): void {
  const error = diagnostics.find(({ severity }) => severity === "error");
  if (error === undefined) return;
  const [text = ""] = error.message.replace(/^error: /, "").split(/\n\s+at /);
  const cause = printable(text.replace(/\s+/g, " ").trim().slice(0, LONGEST_ERROR));
  throw new Failure("failed-preview", `The preview failed: ${cause}`, "Run `pulumi preview` and put that right first.");
}

function read(json: object): Planned | undefined {
  if (!["steps", "changeSummary", "diagnostics"].some((key) => key in json)) return undefined;
  const digest = digestSchema.safeParse(json).data;
  if (digest === undefined) return undefined;
  refuseFailed(digest);
  const { steps, changeSummary, config = {} } = digest;
  steps.forEach(refuseUnknownStep);
  const decided = steps.filter(({ op }) => DECIDING_STEPS.includes(op));
  // A preview always has a step for the stack itself. `pulumi refresh` only reads that, though it may delete others.
  const isRefresh = steps.some(({ op }) => op === "refresh") && !decided.some((step) => typeOf(step) === STACK_TYPE);
  if (decided.length === 0 || isRefresh) return undefined;
  const isPartial = (changeSummary?.same ?? 0) > steps.filter(({ op }) => op === "same").length;
  return {
    resources: decided.flatMap(resourceOf),
    partial: isPartial
      ? `This preview is partial: it leaves out the unchanged resources. Make it with \`${command}\`.`
      : undefined,
    settings: connectionFrom((key) => config[key]).given,
  };
}

function mistakenFor(json: object): string | undefined {
  if ("deployment" in json || "checkpoint" in json) return "a Pulumi stack's state";
  if ("resourcePlans" in json) return "an update plan from `pulumi preview --save-plan`";
  if ("sequence" in json && "timestamp" in json) return "a stream of Pulumi's events";
  if (!("steps" in json && "duration" in json)) return undefined;
  return digestSchema.safeParse(json).success ? "the output of another Pulumi command" : "an altered preview";
}

export const pulumiReader: PlanReader = { read, mistakenFor, command };
