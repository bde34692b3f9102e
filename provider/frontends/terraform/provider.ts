import type { Connection, SettingName } from "../../backends/settings.js";
import { withoutCiCommands } from "../../core/ci-commands.js";
import { type Diagnostic, Failure, formatPath, hasCode, type Path, translated } from "../../core/diagnostic.js";
import { quote } from "../../core/text.js";
import { Run } from "../../lifecycle/run.js";
import { KINDS, type Kind } from "../../model/kinds.js";
import { parse, parseLocation } from "../../model/parse.js";
import { UNKNOWN } from "../../model/unknown.js";
import { PLATFORMS } from "../../platforms/index.js";
import { type Attribute, blockOf, toInputs, toValues, type Values } from "./attributes.js";
import { attributeName, kindOf, TERRAFORM_TERMS, TYPE_NAMES } from "./names.js";
import { Command, formatNote, PlanClaims, parseNote } from "./plan-claims.js";
import {
  type Handlers,
  type Packed,
  pack,
  type Reply,
  type Request,
  SEVERITY,
  unpack,
  type WireDiagnostic,
  type WirePath,
  wireSchema,
} from "./protocol/messages.js";
import { type Outcome, Resources, storedIn } from "./resources.js";
import { keyOfState, saveSettings } from "./review.js";
import { DATA_SOURCES, type DataSource, PROVIDER, RESOURCES, STATE_ATTRIBUTE } from "./schemas.js";

/** The steps to an attribute that has a line. Terraform finds no line for a block, or deep inside an expression. */
function locate(attributes: readonly Attribute[], [name, ...rest]: Path): Path {
  const attribute = attributes.find((each) => each.name === name);
  const inner = attribute && blockOf(attribute);
  if (name === undefined) return attributes.slice(0, 1).map((first) => first.name);
  if (!inner) return [name];
  if (attribute.type.is !== "list") return [name, ...locate(inner, rest)];
  const [index, ...inItem] = rest;
  return index === undefined ? [name] : [name, index, ...locate(inner, inItem)];
}

const INPUTS = Object.values(RESOURCES).flatMap(({ inputs }) => inputs);

/** `path` has Terraform's names. */
function wirePath(path: Path): WirePath {
  const located = locate(INPUTS, path);
  return { steps: located.map((step) => (typeof step === "number" ? { index: step } : { name: step })) };
}

/**
 * The value is left out, because a provider is not told which values are sensitive and Terraform does not mask its
 * messages. Terraform shows the line of code instead.
 */
export function wireDiagnostic(diagnostic: Diagnostic): WireDiagnostic {
  const { severity, code, path, value, problem, fix } = translated(diagnostic, TERRAFORM_TERMS);
  const withoutValue = (text: string): string =>
    typeof value === "string" ? text.replaceAll(quote(value), '"..."') : text;
  const [headline, ...shown] = withoutValue(problem).split("\n");
  return {
    severity: SEVERITY[severity],
    summary: withoutCiCommands(`${path.length > 0 ? `${formatPath(path)}: ` : ""}${headline} [${code}]`),
    detail: withoutCiCommands([...shown, withoutValue(fix)].join("\n")),
    path: path.length > 0 ? wirePath(path) : undefined,
  };
}

function diagnosticsOf(error: unknown): WireDiagnostic[] {
  if (error instanceof Failure) return error.diagnostics.map(wireDiagnostic);
  const detail = error instanceof Error ? String(error.stack) : String(error);
  return [{ severity: SEVERITY.error, summary: "This is a bug in mlsched. Please report it.", detail }];
}

/** Terraform reads a data source in its plan even when the provider's settings are not known, and accepts no unknown result. */
function explainTooEarly(error: unknown, { pending = [] }: Connection): never {
  if (pending.length === 0 || !hasCode(error, "not-configured")) throw error;
  const fix = "Give this data source a `depends_on` that names what the setting comes from.";
  throw new Failure("not-configured", (error as Failure).fault.messages.problem, fix);
}

/** Terraform sends only the types of our schema, and a null only where a resource may not exist. */
const kindIn = ({ type }: Request): Kind => kindOf(type) as Kind;
const dataSourceIn = ({ type }: Request): DataSource => DATA_SOURCES[type] as DataSource;
const valuesIn = (packed: Packed): Values => unpack(packed) as Values;

function connectionFrom(config: Values, env: NodeJS.ProcessEnv): Connection {
  const settings = Object.entries(toInputs(PROVIDER.inputs, config));
  return {
    frontEnd: "terraform",
    given: Object.fromEntries(settings.filter(([, value]) => value !== UNKNOWN)),
    pending: settings.filter(([, value]) => value === UNKNOWN).map(([name]) => name as SettingName),
    env,
  };
}

function replyOf({ state, diagnostics = [], replacedBy = [], note }: Outcome): Reply {
  return {
    state: pack(state),
    diagnostics: diagnostics.map(wireDiagnostic),
    replacedBy: replacedBy.map((key) => wirePath([attributeName(key)])),
    note: formatNote(note),
  };
}

/** A call that fails leaves the resource as it was. */
function withDiagnostics(handlers: Handlers): Handlers {
  const wrapped = Object.entries(handlers).map(([name, handler]) => [
    name,
    (request: Request) =>
      handler(request).catch((error) => ({ state: request.prior, diagnostics: diagnosticsOf(error) })),
  ]);
  return Object.fromEntries(wrapped);
}

/** Terraform starts a process for each phase and each provider block, and configures it before it asks about a server. */
export function providerHandlers(env: NodeJS.ProcessEnv): Handlers {
  let connection: Connection;
  let run: Run;
  let resources: Resources;
  let settingsFile: string | undefined;
  const command = new Command(env);

  return withDiagnostics({
    GetProviderSchema: async () => ({
      provider: wireSchema(PROVIDER),
      resources: Object.fromEntries(KINDS.map((kind) => [TYPE_NAMES[kind], wireSchema(RESOURCES[kind])])),
      dataSources: Object.fromEntries(Object.entries(DATA_SOURCES).map(([type, each]) => [type, wireSchema(each)])),
      capabilities: { plansDestroy: true, mayCacheSchema: true },
    }),

    // A setting is checked by the backend that needs it.
    ValidateProviderConfig: async () => ({}),

    async ConfigureProvider({ config }) {
      connection = connectionFrom(valuesIn(config), env);
      settingsFile = saveSettings(connection);
      const claims = new PlanClaims(env, command);
      run = new Run(connection, claims);
      resources = new Resources(run, connection, claims);
      return {};
    },

    async ValidateResourceConfig(request) {
      const kind = kindIn(request);
      const given = toInputs(RESOURCES[kind].inputs, valuesIn(request.config));
      // A plan validates each resource again, after it has configured the provider.
      if (!run) command.addBlock(kind, given);
      const { diagnostics } = parse(kind, given, PLATFORMS);
      return { diagnostics: diagnostics.map(wireDiagnostic) };
    },

    async UpgradeResourceState(request) {
      const { inputs, computed } = RESOURCES[kindIn(request)];
      const attributes = [...inputs, ...computed];
      const stored = JSON.parse(request.stored.json.toString());
      // Refuses a state that is damaged, or newer than this release.
      storedIn(stored);
      // Converting to inputs and back adds the attributes that an earlier release did not have.
      return { state: pack(toValues(attributes, toInputs(attributes, stored))) };
    },

    ReadResource: async (request) => replyOf(await resources.read(kindIn(request), valuesIn(request.prior))),

    async PlanResourceChange(request) {
      const [kind, prior, config] = [kindIn(request), unpack(request.prior), unpack(request.config)];
      const reply = replyOf(
        await (config === null
          ? resources.planDelete(kind, prior as Values)
          : resources.plan(kind, prior, config, parseNote(request.note))),
      );
      if (settingsFile === undefined) return reply;
      const detail = prior ? keyOfState(prior[STATE_ATTRIBUTE]) : "";
      const forReview = { severity: SEVERITY.warning, summary: settingsFile, detail };
      return { ...reply, diagnostics: [...(reply.diagnostics ?? []), forReview] };
    },

    async ApplyResourceChange(request) {
      const [kind, planned, note] = [kindIn(request), unpack(request.planned), parseNote(request.note)];
      if (planned === null) return replyOf(await resources.delete(kind, valuesIn(request.prior), note));
      return replyOf(await resources.write(kind, unpack(request.prior), planned, valuesIn(request.config), note));
    },

    ImportResourceState: async (request) => ({
      imported: [{ type: request.type, state: pack(await resources.import(kindIn(request), request.id)) }],
    }),

    async ValidateDataResourceConfig(request) {
      const [kind, given] = [kindOf(request.type), toInputs(dataSourceIn(request).inputs, valuesIn(request.config))];
      return { diagnostics: kind && parseLocation(kind, given, PLATFORMS).diagnostics.map(wireDiagnostic) };
    },

    async ReadDataSource(request) {
      const [{ inputs, computed, call }, config] = [dataSourceIn(request), valuesIn(request.config)];
      const values = await call(run, toInputs(inputs, config)).catch((error) => explainTooEarly(error, connection));
      return { state: pack({ ...config, ...toValues(computed, values) }) };
    },

    // A running write is allowed to finish, so that its result reaches the state. One that waits has not begun.
    async StopProvider() {
      run?.waiting.stop();
      return {};
    },
  });
}
