import { z } from "zod";
import { Failure } from "../../core/diagnostic.js";
import { plural, printable } from "../../core/text.js";
import { toInputs, type Values } from "../../frontends/terraform/attributes.js";
import { kindOf, PROVIDER_NAME } from "../../frontends/terraform/names.js";
import { PROVIDER, RESOURCES, STATE_ATTRIBUTE } from "../../frontends/terraform/schemas.js";
import type { Kind } from "../../model/config.js";
import { UNKNOWN } from "../../resources/unknown.js";
import { type Given, type Planned, type PlannedResource, type PlanReader, SECRET } from "./planned.js";

const command = "terraform show -json PLAN";

const values = z.record(z.string(), z.unknown());
const instance = z.object({ address: z.string(), mode: z.string(), type: z.string() });
const changeSchema = instance.extend({
  module_address: z.string().optional(),
  deposed: z.string().optional(),
  change: z.object({
    actions: z.array(z.string()),
    before: values.nullish(),
    after: values.nullish(),
    after_unknown: z.unknown().optional(),
    before_sensitive: z.unknown().optional(),
    after_sensitive: z.unknown().optional(),
  }),
});
const moduleSchema = z.object({
  resources: z.array(instance).default([]),
  get child_modules() {
    return z.array(moduleSchema).default([]);
  },
});
const expression = z.object({ constant_value: z.unknown().optional() });
const planSchema = z.object({
  errored: z.boolean().optional(),
  complete: z.boolean().optional(),
  resource_changes: z.array(changeSchema).default([]),
  resource_drift: z.array(changeSchema).default([]),
  prior_state: z.object({ values: z.object({ root_module: moduleSchema }).optional() }).optional(),
  configuration: z
    .object({ provider_config: z.record(z.string(), z.object({ expressions: values.optional() })).optional() })
    .optional(),
});

type TerraformPlan = z.infer<typeof planSchema>;
type Change = z.infer<typeof changeSchema>;

const isOurs = ({ mode, type }: z.infer<typeof instance>): boolean =>
  mode === "managed" && type.startsWith(`${PROVIDER_NAME}_`);

const isTree = (value: unknown): value is Values => typeof value === "object" && value !== null;

/** A mask has the shape of its value, and `true` where the marker belongs. An unknown value is missing from its object. */
function marked(value: unknown, mask: unknown, marker: symbol): unknown {
  if (mask === true) return value === null && marker === SECRET ? null : marker;
  if (!isTree(mask) || !isTree(value)) return value;
  if (Array.isArray(value)) return value.map((item, index) => marked(item, mask[index], marker));
  return {
    ...value,
    ...Object.fromEntries(Object.keys(mask).map((key) => [key, marked(value[key], mask[key], marker)])),
  };
}

/** The plan holds sensitive values in the clear. They are dropped here, so that no report can show one. */
function inputsOf(kind: Kind, given: Values, sensitive: unknown, unknown?: unknown): Given {
  const { inputs } = RESOURCES[kind];
  const masked = marked(marked(given, unknown, UNKNOWN), sensitive, SECRET);
  return toInputs(inputs, isTree(masked) ? masked : Object.fromEntries(inputs.map(({ name }) => [name, masked])));
}

function hasSecret(value: unknown): boolean {
  return value === SECRET || (isTree(value) && Object.values(value).some(hasSecret));
}

function storedOf(kind: Kind, { before, before_sensitive }: Change["change"], next?: Given): PlannedResource["stored"] {
  if (!before) return undefined;
  const inputs = inputsOf(kind, before, before_sensitive);
  // The state repeats every input but this one.
  const isMasked = [inputs, next].some((each) => hasSecret({ ...each, kubeconfig: undefined }));
  return { inputs, state: isMasked ? undefined : String(before[STATE_ATTRIBUTE]) };
}

/** `vanished` is what the refresh dropped from the state at this address. */
function resourceOf({ address, module_address, type, change }: Change, vanished?: Change): PlannedResource {
  const kind = kindOf(type);
  if (kind === undefined) {
    throw new Failure("newer-format", `This mlsched has no resource ${printable(type)}.`, "Upgrade mlsched.");
  }
  const retained = change.actions.join() === "forget";
  const { after, after_sensitive, after_unknown } = change;
  const inputs = after && !retained ? inputsOf(kind, after, after_sensitive, after_unknown) : undefined;
  const gone = vanished && storedOf(kind, vanished.change, inputs);
  const modulePath = module_address ? `${module_address}.` : "";
  return {
    kind,
    name: modulePath + address.slice(`${modulePath}${type}.`.length),
    address,
    stored: storedOf(kind, change, inputs) ?? (gone && { ...gone, isGone: true }),
    inputs,
    retained,
  };
}

function addressesIn({ resources, child_modules }: z.infer<typeof moduleSchema>): string[] {
  return [...resources.filter(isOurs).map(({ address }) => address), ...child_modules.flatMap(addressesIn)];
}

/** Both tools leave out what `-target` does not name, but only Terraform says so. */
function partialOf({ prior_state, complete }: TerraformPlan, changes: readonly Change[]): string | undefined {
  const planned = new Set(changes.map(({ address }) => address));
  const root = prior_state?.values?.root_module;
  const missing = (root ? addressesIn(root) : []).filter((address) => !planned.has(address)).length;
  if (missing === 0 && complete !== false) return undefined;
  const what = missing > 0 ? `leaves out ${plural(missing, "resource")}` : "may leave out resources";
  return `This plan is partial: it ${what}. Make it without -target, -exclude or -refresh-only.`;
}

/** Those of the default provider block that are a constant. A plan does not hold what an expression came to. */
function settingsOf({ configuration }: TerraformPlan): Planned["settings"] {
  const expressions = configuration?.provider_config?.[PROVIDER_NAME]?.expressions ?? {};
  const constants = PROVIDER.inputs.map(({ key, name }) => [
    key,
    expression.safeParse(expressions[name]).data?.constant_value,
  ]);
  return Object.fromEntries(constants.filter(([, value]) => typeof value === "string"));
}

function read(json: object): Planned | undefined {
  if (!("format_version" in json && "planned_values" in json)) return undefined;
  if (Number.parseInt(String(json.format_version), 10) > 1) {
    throw new Failure("newer-format", "This plan's format is newer than this mlsched reads.", "Upgrade mlsched.");
  }
  const plan = planSchema.safeParse(json).data;
  if (plan === undefined) return undefined;
  if (plan.errored) {
    const fix = "Run `terraform plan` and put that right first, or plan with -refresh=false.";
    throw new Failure("failed-preview", "The plan failed, so it leaves out resources.", fix);
  }
  const vanished = plan.resource_drift.filter(({ change }) => change.actions.includes("delete"));
  const byAddress = new Map(vanished.map((each) => [each.address, each]));
  // A deposed object is the old half of a replacement that was cut short, and shares the new one's address.
  const changes = plan.resource_changes.filter((each) => isOurs(each) && each.deposed === undefined);
  return {
    resources: changes.map((each) => resourceOf(each, byAddress.get(each.address))),
    partial: partialOf(plan, changes),
    settings: settingsOf(plan),
  };
}

function mistakenFor(json: object): string | undefined {
  if ("lineage" in json || ("format_version" in json && "values" in json)) return "a Terraform state";
  if ("@level" in json && "@message" in json) return "the log of `terraform plan -json`";
  return "format_version" in json ? "the output of another Terraform command" : undefined;
}

export const terraformReader: PlanReader = { read, mistakenFor, command };
