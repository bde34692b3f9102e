import { stripVTControlCharacters } from "node:util";
import { z } from "zod";
import {
  type Connection,
  connectionOfStack,
  givenSettings,
  pluginKey,
  type SettingName,
} from "../../backends/settings.js";
import { groupBy } from "../../core/collections.js";
import { Failure, TYPESCRIPT_TERMS } from "../../core/diagnostic.js";
import { quote, shellQuote } from "../../core/text.js";
import type { Step } from "../../model/fleet/index.js";
import { DEFINITIONS, type Kind } from "../../model/kinds.js";
import type { PlannedWorkload } from "../../model/policy/limits.js";
import { isTree, SECRET } from "../../model/unknown.js";
import { failedRun } from "../failed-run.js";
import {
  allDependencies,
  type Engine,
  type Given,
  type Plan,
  type PlannedInputs,
  type PlannedProvider,
  type PlannedResource,
  type PlanReader,
  providerOf,
  SERVER_SETTINGS,
  unknownResource,
} from "../plan.js";
import { routingChanges } from "../planned-routing.js";
import { patchChanges, workloadChanges } from "../planned-workloads.js";
import { isDefaultProvider, nameIn, PROVIDER_TYPE, TOKEN_PREFIX } from "../plugin/names.js";
import { termsOfRuntime } from "../plugin/terms.js";
import { givenIn, MASKED, mapTree, type Props, TYPE_PREFIX, UNKNOWN_VALUE, WILL_BE_REFUSED } from "./wire.js";

// The providers of a preview: the stack's config as each kind of provider reads it, and the plugin's explicit providers.

type Settings = Connection["given"];

/** The settings that a stack's config gives to the provider with this URN. With no URN, that is the dynamic provider. */
export function settingsInConfig(urn: string | undefined, get: (key: string) => unknown): Settings {
  return urn === undefined ? connectionOfStack(get).given : givenSettings((name) => get(pluginKey(name)));
}

export const isHiddenSetting = (value: string | undefined): boolean => value === MASKED || value === UNKNOWN_VALUE;

function planned(alias: string, settings: Settings, hidden: readonly SettingName[] = []): PlannedProvider {
  const unseen = SERVER_SETTINGS.filter((name) => isHiddenSetting(settings[name]) || hidden.includes(name));
  const provider = providerOf(alias, settings, unseen);
  return isHiddenSetting(provider.ownToken) ? { ...provider, ownToken: undefined } : provider;
}

class PlanProviders {
  readonly #dynamic: PlannedProvider;
  readonly #used = new Map<string, PlannedProvider>();

  /** `explicit` has the inputs of each provider that the preview shows, by URN. */
  constructor(
    private readonly config: Readonly<Record<string, string>>,
    private readonly explicit: ReadonlyMap<string, Given>,
  ) {
    this.#dynamic = planned(
      "",
      settingsInConfig(undefined, (key) => config[key]),
    );
  }

  /** `reference` is a resource's `provider`: a URN and an id. */
  of(reference = ""): PlannedProvider {
    const urn = reference.slice(0, reference.lastIndexOf("::"));
    const isPlugin = urn.split("::")[2]?.endsWith(PROVIDER_TYPE);
    const key = isPlugin ? (isDefaultProvider(urn) ? "default" : urn) : "dynamic";
    const provider = this.#used.get(key) ?? (isPlugin ? this.#ofPlugin(urn) : this.#dynamic);
    this.#used.set(key, provider);
    return provider;
  }

  /** Those that `of` has returned. */
  all(): PlannedProvider[] {
    return this.#used.size > 0 ? [...new Set(this.#used.values())] : [this.#dynamic];
  }

  #ofPlugin(urn: string): PlannedProvider {
    if (isDefaultProvider(urn)) {
      const settings = settingsInConfig(urn, (key) => this.config[key]);
      // Only the keys that choose a cluster differ between the two. Two masked values may be different.
      const namesCluster = ({ kubeconfig, context }: Settings): boolean => (kubeconfig ?? context) !== undefined;
      if (![settings, this.#dynamic.settings].some(namesCluster)) return this.#dynamic;
      return { ...planned(namesCluster(this.#dynamic.settings) ? "plugin" : "", settings), ownToken: undefined, urn };
    }
    // A partial preview leaves out an unchanged provider.
    const inputs = this.explicit.get(urn);
    const settings = givenSettings((name) => inputs?.[name]);
    return { ...planned(nameIn(urn), settings, inputs ? [] : SERVER_SETTINGS), urn };
  }
}

// Reads the output of `pulumi preview --json`.

export const PREVIEW_ARGUMENTS: readonly string[] = ["preview", "--json", "--show-sames", "--show-replacement-steps"];

const STACK_TYPE = "pulumi:pulumi:Stack";
const command = `pulumi ${PREVIEW_ARGUMENTS.join(" ")}`;

export const PULUMI: Engine = {
  frontEnd: "pulumi",
  terms: TYPESCRIPT_TERMS,
  deletesLast: true,
  apply: (urns) => ["pulumi up", ...urns.map((urn) => `--target ${shellQuote(urn)}`)].join(" "),
  dependsOn: "dependsOn",
  canOrder: () => true,
};

const properties = z.record(z.string(), z.unknown()).optional();
const resourceState = z.object({
  type: z.string(),
  id: z.string().optional(),
  inputs: properties,
  outputs: properties,
  provider: z.string().optional(),
  /** The program only reads it, with `get`. */
  external: z.boolean().optional(),
  retainOnDelete: z.boolean().optional(),
  dependencies: z.array(z.string()).optional(),
  sourcePosition: z.string().optional(),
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
  diagnostics: z
    .array(z.object({ urn: z.string().optional(), severity: z.string().optional(), message: z.string().default("") }))
    .default([]),
  changeSummary: z.object({ same: z.number().optional() }).optional(),
});

type Digest = z.infer<typeof digestSchema>;
type DigestStep = Digest["steps"][number];

const MAIN_STEPS: readonly string[] = ["same", "create", "update", "replace", "delete"] satisfies Step[];
/** The parts of a replacement, and the reads of `--refresh`. The main steps already hold their results. */
const OTHER_STEPS = ["create-replacement", "delete-replaced", "remove-pending-replace", "refresh"];
/** Only the plugin has these. `asManaged` turns them into main steps where they change what the stack manages. */
const READ_STEPS = ["import", "import-replacement", "read", "read-replacement", "discard", "discard-replaced"];

const typeOf = ({ newState, oldState }: DigestStep): string => (newState ?? oldState)?.type ?? "";

/** The last part of a type of the dynamic provider or the plugin. Undefined for any other type. */
function kindIn(step: DigestStep): string | undefined {
  const type = typeOf(step);
  const prefix = [TYPE_PREFIX, TOKEN_PREFIX].find((each) => type.startsWith(each));
  return prefix && type.slice(prefix.length);
}

/** Skipping an unknown step would leave a resource out of the review. */
function refuseUnknownStep(step: DigestStep): void {
  const { op } = step;
  if (kindIn(step) === undefined || [MAIN_STEPS, OTHER_STEPS, READ_STEPS].some((ops) => ops.includes(op))) return;
  const problem = `The plan has a step ${quote(op)}, which this mlsched does not know.`;
  throw new Failure("not-a-plan", problem, `Make it again with \`${command}\`, or upgrade mlsched.`);
}

function withMarkers(value: unknown, depth: number): unknown {
  // No valid input is nested this deep, so the value does not matter.
  if (depth > 8 && isTree(value)) return null;
  return value === MASKED ? SECRET : value;
}

function inputsOf({ inputs = {} }: z.infer<typeof resourceState>): PlannedInputs {
  const { kubeconfig, __kubeconfigId: ids, ...others } = inputs as Props;
  const given = givenIn(mapTree(others, withMarkers) as Props);
  if (!kubeconfig) return { given };
  const [position = "", digest = UNKNOWN_VALUE] = Array.isArray(ids) ? ids.map(String) : [];
  return { given, kubeconfigId: digest === UNKNOWN_VALUE ? position : digest };
}

/** The step without the resources that the program only reads. `updated` has the URNs of the main steps. */
function asManaged(step: DigestStep, updated: ReadonlySet<string>): DigestStep {
  const { op, urn, oldState, newState } = step;
  // An import is followed by an update only if the code differs from the server.
  if (op === "import" && newState && !updated.has(urn)) {
    return { op: "same", urn, newState, oldState: { ...newState, id: "" } };
  }
  if (op === "read" && oldState && !oldState.external) {
    return { op: "delete", urn, oldState: { ...oldState, retainOnDelete: true } };
  }
  if (op !== "replace") return step;
  if (newState?.external) return oldState?.external ? { ...step, op: "read" } : { op: "delete", urn, oldState };
  return oldState?.external ? { op: "create", urn, newState } : step;
}

/** `refreshed` has the steps of `--refresh`. A resource that it finds deleted is then created, with no old state. */
function resourceOf(
  step: DigestStep,
  providers: PlanProviders,
  refreshed: ReadonlyMap<string, DigestStep>,
): PlannedResource[] {
  const [{ op, urn, newState }, kind] = [step, kindIn(step)];
  const gone = op === "create" ? refreshed.get(urn)?.oldState : undefined;
  const isGone = gone !== undefined && !gone.external;
  const oldState = isGone ? gone : step.oldState;
  if (kind === undefined) return [];
  if (!Object.hasOwn(DEFINITIONS, kind)) throw unknownResource(kind);
  // This is a new resource that --target leaves out.
  if (op === "same" && oldState?.id === undefined) return [];
  const state = oldState?.outputs?.__state;
  const isDeposed = op === "delete-replaced";
  const provider = providers.of((newState ?? oldState)?.provider);
  return [
    {
      kind: kind as Kind,
      name: nameIn(urn),
      address: isDeposed ? `${urn} (replaced ${oldState?.id})` : urn,
      step: isDeposed ? "delete" : (op as Step),
      stored: oldState && {
        ...inputsOf(oldState),
        state: state === MASKED || oldState.id === "" ? undefined : String(state),
        provider: op === "replace" ? providers.of(oldState.provider) : undefined,
        ...(isGone && { isGone }),
      },
      inputs: newState && !isDeposed ? inputsOf(newState) : undefined,
      isRetained: op !== "same" && op !== "update" && step.oldState?.retainOnDelete,
      isDeposed,
      provider,
    },
  ];
}

const writesKubernetes = (step: DigestStep): boolean => step.op !== "same" && typeOf(step).startsWith("kubernetes:");

function manifestsOf(step: DigestStep): [before: unknown, after: unknown] {
  const { op, oldState, newState } = step;
  const kind = typeOf(step).split(":").at(-1);
  // The old outputs have the namespace that the provider has filled in.
  const before = oldState && {
    kind,
    ...oldState.inputs,
    metadata: oldState.outputs?.metadata ?? oldState.inputs?.metadata,
  };
  return [before, newState && op !== "delete" && { kind, ...newState.inputs }];
}

function workloadsOf(step: DigestStep): PlannedWorkload[] {
  const { op, oldState, newState } = step;
  const kind = typeOf(step).split(":").at(-1);
  if (kind?.endsWith("Patch")) {
    return op === "delete" ? [] : patchChanges({ ...newState?.inputs, kind: kind.replace(/Patch$/, "") });
  }
  const changes = workloadChanges(...manifestsOf(step));
  return oldState?.retainOnDelete ? changes.filter(({ step }) => step !== "delete") : changes;
}

/** The deletes that are left over from replacements in an earlier run. Only --show-replacement-steps shows them. */
function pendingDeletes(steps: readonly DigestStep[]): DigestStep[] {
  const idOf = ({ urn, oldState }: DigestStep): string => `${urn} ${oldState?.id}`;
  const replacedNow = new Set(steps.filter(({ op }) => op === "replace").map(idOf));
  return steps.filter((step) => step.op === "delete-replaced" && !replacedNow.has(idOf(step)));
}

/** Returns a function that adds what other steps say of a resource: its dependencies, its warnings and its import. */
function contextIn(
  main: readonly DigestStep[],
  { diagnostics, steps }: Digest,
): (resource: PlannedResource) => PlannedResource {
  const byUrn = new Map(main.map((step) => [step.urn, step]));
  const dependenciesOf = allDependencies((urn) => byUrn.get(urn)?.newState?.dependencies ?? []);
  const isChanging = (urn: string): boolean => (byUrn.get(urn)?.op ?? "same") !== "same";
  const byOwner = groupBy(diagnostics, ({ urn }) => urn);
  const imported = new Set(steps.filter(({ op }) => op.startsWith("import")).map(({ urn }) => urn));
  return (resource) => ({
    ...resource,
    ...(imported.has(resource.address) && { isImported: true }),
    dependsOn: resource.step === "same" ? undefined : dependenciesOf(resource.address).filter(isChanging),
    warnings: byOwner.get(resource.address)?.flatMap(({ message: text }) => {
      const [, message, code] = /^warning: (.*) \[([a-z\d-]+)\]$/s.exec(text.trim()) ?? [];
      if (!message || !code) return [];
      if (!message.startsWith(WILL_BE_REFUSED)) return { code, message };
      return { code, message: message.slice(WILL_BE_REFUSED.length), isError: true };
    }),
  });
}

/** Of a long text, the start has Go's and Node.js's message, and the end has Python's. */
const [FIRST_LINES, LAST_LINES] = [5, 15];

/** A call in Python's library, in a package or in Pulumi's host, with its lines of code. */
const PYTHON_LIBRARY_CALL =
  /^ {2}File "(.*((site|dist)-packages|[/\\]lib[/\\]python3|pulumi-language-python-exec)|<frozen ).*\n( {4}.*\n)*/gm;

/** Of Node.js's and Python's stacks, only the program's own calls stay. */
function usefulPart(text: string): string {
  const lines = stripVTControlCharacters(text)
    .replace(/^error: /, "")
    .replace(PYTHON_LIBRARY_CALL, "")
    .split("\n")
    .filter((line) => line.trim() !== "" && !/^\s+at .*(node_modules|node:|<anonymous>\)$)/.test(line));
  if (lines.length > FIRST_LINES + LAST_LINES)
    lines.splice(FIRST_LINES, lines.length - FIRST_LINES - LAST_LINES, "...");
  return lines.join("\n");
}

/** The steps of a failed preview would look like a plan that leaves resources out. */
function refuseFailed({ diagnostics }: Digest, env: NodeJS.ProcessEnv): void {
  const errors = diagnostics.filter(({ severity }) => severity === "error");
  if (errors.length === 0) return;
  // The engine may only know that the program has ended. The cause is then in the program's error output.
  const hasNoCause = errors.some(({ message }) => /exited with non-zero exit code|exit status \d/.test(message));
  const output = diagnostics.filter(({ severity }) => hasNoCause && severity === "info#err");
  const texts = errors.map(({ urn = "", message }) => {
    const name = urn.includes(STACK_TYPE) || message.includes(" has a problem: ") ? "" : nameIn(urn);
    return (name && `${name}: `) + usefulPart(message);
  });
  const printed = usefulPart(output.map(({ message }) => message).join("\n"));
  throw failedRun("The preview", [printed, ...texts], "Fix that first.", env);
}

/** A preview does not name the program's language, but it has the file of each resource. */
function engineOf(steps: readonly DigestStep[]): Engine {
  const position = steps.map(({ newState }) => newState?.sourcePosition).find(Boolean) ?? "";
  const [, ending] = /\.(py|go)#/.exec(position) ?? [];
  if (ending === undefined) return PULUMI;
  const terms = termsOfRuntime(ending === "py" ? "python" : ending);
  return { ...PULUMI, terms, dependsOn: terms.input(PULUMI.dependsOn) };
}

function read(json: object, env: NodeJS.ProcessEnv = {}): Plan | undefined {
  if (!["steps", "changeSummary", "diagnostics"].some((key) => key in json)) return undefined;
  const digest = digestSchema.safeParse(json).data;
  if (digest === undefined) return undefined;
  refuseFailed(digest, env);
  const { steps, changeSummary, config = {} } = digest;
  steps.forEach(refuseUnknownStep);
  const isMain = ({ op }: DigestStep): boolean => MAIN_STEPS.includes(op);
  const updated = new Set(steps.filter(isMain).map(({ urn }) => urn));
  const main = steps.map((step) => asManaged(step, updated)).filter(isMain);
  // A preview always has a step for the stack itself. `pulumi refresh` has only a refresh step for it.
  const isRefresh = steps.some(({ op }) => op === "refresh") && !main.some((step) => typeOf(step) === STACK_TYPE);
  if (main.length === 0 || isRefresh) return undefined;
  const isPartial = (changeSummary?.same ?? 0) > steps.filter(({ op }) => op === "same").length;
  const explicit = main.filter((step) => typeOf(step) === PROVIDER_TYPE);
  const providers = new PlanProviders(
    config,
    new Map(explicit.map(({ urn, newState, oldState }) => [urn, (newState ?? oldState)?.inputs ?? {}])),
  );
  const refreshed = new Map(steps.filter(({ op }) => op === "refresh").map((step) => [step.urn, step]));
  return {
    engine: engineOf(main),
    resources: [...main, ...pendingDeletes(steps)]
      .flatMap((step) => resourceOf(step, providers, refreshed))
      .map(contextIn(main, digest)),
    providers: providers.all(),
    workloads: main.filter(writesKubernetes).flatMap(workloadsOf),
    routing: main.filter(writesKubernetes).flatMap((step) => routingChanges(...manifestsOf(step))),
    partial: isPartial
      ? `This preview is partial: it leaves out the unchanged resources. Make it with \`${command}\`.`
      : undefined,
  };
}

function mistakenFor(json: object): string | undefined {
  if ("deployment" in json || "checkpoint" in json) return "a Pulumi stack's state";
  if ("resourcePlans" in json) return "an update plan from `pulumi preview --save-plan`";
  if ("sequence" in json && "timestamp" in json) return "a stream of Pulumi's events";
  if (!("steps" in json && "duration" in json)) return undefined;
  return digestSchema.safeParse(json).success ? "the output of another Pulumi command" : "a preview that was edited";
}

export const pulumiReader: PlanReader = { read, mistakenFor, command };
