import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { groupBy } from "../../core/collections.js";
import { Failure } from "../../core/diagnostic.js";
import { LIMITS } from "../../core/limits.js";
import { plural, shellQuote } from "../../core/text.js";
import type { Step } from "../../model/fleet/index.js";
import type { Kind } from "../../model/kinds.js";
import { contains, isTree, SECRET, UNKNOWN } from "../../model/unknown.js";
import type { Engine, Plan, PlannedInputs, PlannedProvider, PlannedResource, PlanReader } from "../plan.js";
import { allDependencies, kubeconfigDigest, providerOf, SERVER_SETTINGS, unknownResource } from "../plan.js";
import { routingChanges } from "../planned-routing.js";
import { workloadChanges } from "../planned-workloads.js";
import { manifestOfBlock } from "./manifests.js";
import { attributeName, kindOf, PROVIDER_NAME, TERRAFORM_TERMS, termsWith } from "./names.js";
import { PROVIDER, parseStates, RESOURCES, STATE_ATTRIBUTE } from "./schemas.js";
import { toInputs, wholeListsIn } from "./values.js";

// Reads the output of `terraform show -json PLAN`.

const command = "terraform show -json PLAN";

const TERRAFORM: Engine = {
  frontEnd: "terraform",
  terms: TERRAFORM_TERMS,
  deletesLast: false,
  apply: (addresses) => ["terraform apply", ...addresses.map((each) => `-target=${shellQuote(each)}`)].join(" "),
  dependsOn: "depends_on",
  canOrder: (address) => !address.startsWith("module.") && !address.includes("["),
};

const values = z.record(z.string(), z.unknown());
const instance = z.object({ address: z.string(), mode: z.string(), type: z.string() });
const changeSchema = instance.extend({
  module_address: z.string().optional(),
  deposed: z.string().optional(),
  change: z.object({
    actions: z.array(z.string()),
    importing: z.unknown().optional(),
    before: values.nullish(),
    after: values.nullish(),
    after_unknown: z.unknown().optional(),
    before_sensitive: z.unknown().optional(),
    after_sensitive: z.unknown().optional(),
  }),
});
const storedSchema = instance.extend({ values: values.optional() });
const moduleSchema = z.object({
  resources: z.array(storedSchema).default([]),
  get child_modules() {
    return z.array(moduleSchema).default([]);
  },
});
const expression = z.object({ constant_value: z.unknown().optional(), references: z.array(z.string()).optional() });
const providerSchema = z.object({
  name: z.string().optional(),
  full_name: z.string().optional(),
  expressions: values.default({}),
});
const moduleConfigSchema = z.object({
  resources: z
    .array(
      z.object({
        address: z.string(),
        provider_config_key: z.string().optional(),
        expressions: values.optional(),
        depends_on: z.array(z.string()).optional(),
      }),
    )
    .default([]),
  get module_calls() {
    return z.record(z.string(), z.object({ module: moduleConfigSchema.optional() })).default({});
  },
});
const planSchema = z.object({
  errored: z.boolean().optional(),
  complete: z.boolean().optional(),
  resource_changes: z.array(changeSchema).default([]),
  resource_drift: z.array(changeSchema).default([]),
  prior_state: z.object({ values: z.object({ root_module: moduleSchema }).optional() }).optional(),
  variables: z.record(z.string(), z.object({ value: z.unknown().optional() })).default({}),
  configuration: z
    .object({
      provider_config: z.record(z.string(), providerSchema).optional(),
      root_module: moduleConfigSchema.optional(),
    })
    .optional(),
});

type TerraformPlan = z.infer<typeof planSchema>;
type ResourceChange = z.infer<typeof changeSchema>;
type ModuleConfig = z.infer<typeof moduleConfigSchema>;
type ResourceConfig = ModuleConfig["resources"][number];

const isOurs = ({ mode, type }: z.infer<typeof instance>): boolean =>
  mode === "managed" && type.startsWith(`${PROVIDER_NAME}_`);

/** Puts `marker` wherever `mask`, which has the shape of the value, is `true`. Terraform leaves unknown values out. */
function marked(value: unknown, mask: unknown, marker: symbol): unknown {
  if (mask === true) return value === null && marker === SECRET ? null : marker;
  if (!isTree(mask) || !isTree(value)) return value;
  if (Array.isArray(value)) return value.map((item, index) => marked(item, mask[index], marker));
  return {
    ...value,
    ...Object.fromEntries(Object.keys(mask).map((key) => [key, marked(value[key], mask[key], marker)])),
  };
}

/** Stands for the resource's kubeconfig while that is not known: what its expression refers to, and where. */
function kubeconfigSource({ address, module_address }: ResourceChange, config: ResourceConfig | undefined): string {
  const references = expression.safeParse(config?.expressions?.kubeconfig).data?.references ?? [];
  const [first] = references;
  if (first === undefined || references.some((reference) => /^(each|count)\./.test(reference))) return `of ${address}`;
  return `from ${first}${module_address ? ` in ${module_address}` : ""}`;
}

/** The plan holds sensitive values in the clear. They are dropped here, so that no report can show one. */
function inputsOf(kind: Kind, values: unknown, sensitive: unknown, source = ""): PlannedInputs {
  const { inputs } = RESOURCES[kind];
  const masked = marked(values, sensitive, SECRET);
  const all = isTree(masked) ? masked : Object.fromEntries(inputs.map(({ name }) => [name, masked]));
  const { kubeconfig: _secret, ...given } = toInputs(inputs, all);
  const kubeconfig = isTree(values) && values.kubeconfig;
  if (!kubeconfig) return { given };
  return { given, kubeconfigId: typeof kubeconfig === "string" ? kubeconfigDigest(kubeconfig) : source };
}

function storedOf(kind: Kind, { change }: ResourceChange, next?: PlannedInputs): PlannedResource["stored"] {
  if (!change.before) return undefined;
  const inputs = inputsOf(kind, change.before, change.before_sensitive);
  // The state repeats every input except the kubeconfig, so it is secret if one of those is.
  const isSecret = contains([inputs.given, next?.given], SECRET);
  return { ...inputs, state: isSecret ? undefined : String(change.before[STATE_ATTRIBUTE]) };
}

function stepOf({ actions, before, after }: ResourceChange["change"]): Step {
  if (actions.length > 1) return "replace";
  const [action] = actions;
  // Terraform also plans an update when a value only becomes sensitive. It does not call the provider for that.
  if (action === "update" && isDeepStrictEqual(before, after)) return "same";
  if (action === "create" || action === "update") return action;
  return action === "delete" || action === "forget" ? "delete" : "same";
}

interface Context {
  /** The resource's block. Absent when it has left the code. */
  readonly config?: ResourceConfig;
  readonly provider?: PlannedProvider;
  /** What the refresh dropped from the state at this address. */
  readonly vanished?: ResourceChange;
}

function resourceOf(resource: ResourceChange, { config, provider, vanished }: Context): PlannedResource {
  const { address, module_address, type, deposed, change } = resource;
  const kind = kindOf(type);
  if (kind === undefined) throw unknownResource(type);
  // An update that gets a new id writes on another deployment, and deletes the old config.
  const moves = stepOf(change) === "update" && isTree(change.after_unknown) && change.after_unknown.id === true;
  const step = moves ? "replace" : stepOf(change);
  const after = change.after && step !== "delete" && marked(change.after, change.after_unknown, UNKNOWN);
  const inputs = after ? inputsOf(kind, after, change.after_sensitive, kubeconfigSource(resource, config)) : undefined;
  const gone = vanished && storedOf(kind, vanished, inputs);
  const modulePath = module_address ? `${module_address}.` : "";
  return {
    kind,
    name: modulePath + address.slice(`${modulePath}${type}.`.length),
    address: deposed === undefined ? address : `${address} (deposed object ${deposed})`,
    step,
    stored: storedOf(kind, resource, inputs) ?? (gone && { ...gone, isGone: true }),
    inputs,
    isRetained: change.actions.includes("forget"),
    ...(change.importing ? { isImported: true } : {}),
    isDeposed: deposed !== undefined,
    terms: termsWith(wholeListsIn(RESOURCES[kind].inputs, after || change.before)),
    provider,
  };
}

/** The configs that an earlier apply has replaced and could not delete. This apply deletes them. */
function replacedBy({ stored, inputs: _inputs, ...resource }: PlannedResource): PlannedResource[] {
  if (!stored?.state?.includes('"replaced":')) return [];
  const [, ...replaced] = parseStates(stored.state);
  return replaced.map((state) => ({
    ...resource,
    address: `${resource.address} (on ${state.parent.id})`,
    step: "delete",
    isDeposed: true,
    stored: { given: { ...state.inputs }, kubeconfigId: stored.kubeconfigId, state: JSON.stringify(state) },
  }));
}

/** The Kubernetes object that the change writes, if there is one. */
function manifestsOf({ type, mode, deposed, change }: ResourceChange): [before: unknown, after: unknown][] {
  const { actions, before, after, after_unknown } = change;
  const writes = actions.some((action) => ["create", "update", "delete"].includes(action));
  if (!/^(kubernetes|kubectl)_/.test(type) || mode !== "managed" || deposed !== undefined || !writes) return [];
  // With `apply_only`, kubectl's provider leaves the object in the cluster.
  const isLeft = before?.apply_only === true && actions.includes("delete");
  const next = after && marked(after, after_unknown, UNKNOWN);
  return [[isLeft ? undefined : manifestOfBlock(type, before), manifestOfBlock(type, next)]];
}

function storedIn({ resources, child_modules }: z.infer<typeof moduleSchema>): z.infer<typeof storedSchema>[] {
  return [...resources.filter(isOurs), ...child_modules.flatMap(storedIn)];
}

function countLeftOut({ prior_state }: TerraformPlan, changes: readonly ResourceChange[]): number {
  const planned = new Set(changes.map(({ address }) => address));
  const root = prior_state?.values?.root_module;
  return (root ? storedIn(root) : []).filter(({ address, type }) => kindOf(type) && !planned.has(address)).length;
}

/** Terraform and OpenTofu both leave out what `-target` does not name, but only Terraform says so in the plan. */
function partialOf({ complete }: TerraformPlan, missing: number): string | undefined {
  if (missing === 0 && complete !== false) return undefined;
  const what = missing > 0 ? `leaves out ${plural(missing, "resource")}` : "may leave out resources";
  return `This plan is partial: it ${what}. Make it without -target, -exclude or -refresh-only.`;
}

interface ProviderBlock {
  readonly provider: PlannedProvider;
  /** The provider of the resource at this address. */
  instanceFor(address: string): PlannedProvider;
}

/** Our provider blocks, by their keys. A plan holds the constants of a block, but not the results of its expressions. */
function providersOf({ configuration, variables }: TerraformPlan): Map<string, ProviderBlock> {
  // A registry gives the provider another host and namespace, and a module may give it any local name.
  const blocks = Object.entries(configuration?.provider_config ?? {}).filter(
    ([, { name, full_name }]) => full_name?.endsWith(`/${PROVIDER_NAME}`) || name === PROVIDER_NAME,
  );
  const providers = blocks.map(([key, { expressions }]): [string, ProviderBlock] => {
    const expressionOf = (name: string) => expression.safeParse(expressions[attributeName(name)]).data;
    const constants = PROVIDER.inputs.map(({ key: name }) => [name, expressionOf(name)?.constant_value]);
    // A plan has only the root module's variables. If the token is not exactly this variable, the server rejects it.
    const [reference = "", ...more] = key.includes(":") ? [] : (expressionOf("token")?.references ?? []);
    const token = more.length === 0 ? variables[reference.replace(/^var\./, "")]?.value : undefined;
    const settings = Object.fromEntries(
      [["token", token], ...constants].filter(([, value]) => typeof value === "string"),
    );
    const hidden = SERVER_SETTINGS.filter(
      (name) => expressionOf(name) && expressionOf(name)?.constant_value === undefined,
    );
    const provider = providerOf(key.includes(".") ? key : "", settings, hidden);
    // With OpenTofu's `for_each`, one block has many servers, and a plan does not say which instance a resource uses.
    // So each resource gets a provider of its own, and only its own state can tell its server.
    const varies = hidden.some((name) => expressionOf(name)?.references?.some((each) => each.startsWith("each.")));
    const instanceFor = (address: string): PlannedProvider =>
      varies ? providerOf(`${key} for ${address}`, settings, hidden) : provider;
    return [key, { provider, instanceFor }];
  });
  return new Map(providers);
}

/** Each resource block, by its address without instance keys. */
function configsIn(module: ModuleConfig | undefined, prefix = ""): [string, ResourceConfig][] {
  if (module === undefined) return [];
  return [
    ...module.resources.map((resource): [string, ResourceConfig] => [prefix + resource.address, resource]),
    ...Object.entries(module.module_calls).flatMap(([name, call]) =>
      configsIn(call.module, `${prefix}module.${name}.`),
    ),
  ];
}

const INSTANCE_KEYS = /\[(?:\d+|"(?:[^"\\]|\\.)*")\]/g;

/** Every reference in a block's expressions. Nested blocks hold theirs in lists. */
function referencesIn(value: unknown): string[] {
  if (!isTree(value)) return [];
  return expression.safeParse(value).data?.references ?? Object.values(value).flatMap(referencesIn);
}

/**
 * Returns a function that gives the changing resources that a resource depends on. It follows resource blocks within
 * one module, and not locals, variables or outputs.
 */
function dependenciesIn(
  configs: ReadonlyMap<string, ResourceConfig>,
  changes: readonly ResourceChange[],
): (change: ResourceChange) => string[] {
  const blockOf = ({ address }: ResourceChange): string => address.replace(INSTANCE_KEYS, "");
  const direct = new Map(
    [...configs].map(([block, { address, depends_on = [], expressions }]) => {
      const prefix = block.slice(0, -address.length);
      const named = [...depends_on, ...referencesIn(expressions)].map(
        (each) => prefix + each.replace(INSTANCE_KEYS, ""),
      );
      return [block, named.filter((each) => configs.has(each))];
    }),
  );
  const blocksBefore = allDependencies((block) => direct.get(block) ?? []);
  const writing = changes.filter(({ change }) => !["same", "delete"].includes(stepOf(change)));
  const instances = groupBy(writing, blockOf);
  return (change) =>
    blocksBefore(blockOf(change)).flatMap((block) => instances.get(block)?.map(({ address }) => address) ?? []);
}

/** The code that reads a plan is recursive. This check is not, so it cannot overflow the stack. */
function refuseDeepNesting(json: object): void {
  let level = [json];
  for (let depth = 1; level.length > 0; depth++) {
    if (depth > LIMITS.planDepth) {
      const problem = `The plan is nested more than ${LIMITS.planDepth} levels deep.`;
      throw new Failure("plan-too-large", problem, "Keep the schedules in a root module with fewer nested modules.");
    }
    level = level.flatMap((tree) => Object.values(tree).filter(isTree));
  }
}

function read(json: object): Plan | undefined {
  if (!("format_version" in json && "planned_values" in json)) return undefined;
  if (Number.parseInt(String(json.format_version), 10) > 1) {
    throw new Failure("newer-format", "This plan's format is newer than this mlsched reads.", "Upgrade mlsched.");
  }
  refuseDeepNesting(json);
  const plan = planSchema.safeParse(json).data;
  if (plan === undefined) return undefined;
  if (plan.errored) {
    const fix = "Fix the error that `terraform plan` shows, or plan with -refresh=false.";
    throw new Failure("failed-preview", "The plan failed, so it leaves out resources.", fix);
  }
  const dropped = plan.resource_drift.filter(({ change, deposed }) => change.actions.includes("delete") && !deposed);
  const vanished = new Map(dropped.map((each) => [each.address, each]));
  const configs = new Map(configsIn(plan.configuration?.root_module));
  const blocks = providersOf(plan);
  const implied = providerOf("", {});
  if (blocks.size === 0) blocks.set("", { provider: implied, instanceFor: () => implied });
  const [only] = blocks.size === 1 ? blocks.values() : [];
  const changes = plan.resource_changes.filter(isOurs);
  const dependenciesOf = dependenciesIn(configs, changes);
  const resources = changes.flatMap((change) => {
    const config = configs.get(change.address.replace(INSTANCE_KEYS, ""));
    const provider = (only ?? blocks.get(config?.provider_config_key ?? ""))?.instanceFor(change.address);
    const resource = resourceOf(change, { config, provider, vanished: vanished.get(change.address) });
    return [{ ...resource, dependsOn: dependenciesOf(change) }, ...replacedBy(resource)];
  });
  const manifests = plan.resource_changes.flatMap(manifestsOf);
  return {
    engine: TERRAFORM,
    resources,
    providers: [...new Set([...blocks.values(), ...resources].flatMap(({ provider }) => provider ?? []))],
    workloads: manifests.flatMap((sides) => workloadChanges(...sides)),
    routing: manifests.flatMap((sides) => routingChanges(...sides)),
    partial: partialOf(plan, countLeftOut(plan, changes)),
  };
}

function mistakenFor(json: object): string | undefined {
  if ("lineage" in json || ("format_version" in json && "values" in json)) return "a Terraform state";
  if ("@level" in json && "@message" in json) return "the log of `terraform plan -json`";
  return "format_version" in json ? "the output of another Terraform command" : undefined;
}

export const terraformReader: PlanReader = { read, mistakenFor, command };
