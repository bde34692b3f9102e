import { z } from "zod";
import type { Connection, SettingName } from "../../backends/settings.js";
import { type Diagnostic, Failure, hasCode } from "../../core/diagnostic.js";
import { Run } from "../../lifecycle/run.js";
import { KINDS, type Kind } from "../../model/kinds.js";
import { parse, parseLocation } from "../../model/parse.js";
import { checkShape } from "../../model/shape.js";
import { UNKNOWN } from "../../model/unknown.js";
import { PLATFORMS } from "../../platforms/index.js";
import type { Values } from "./attributes.js";
import { diagnosticsOf, wireDiagnostic, wirePath } from "./diagnostics.js";
import { attributeName, kindOf, TYPE_NAMES } from "./names.js";
import { Command, formatNote, PlanClaims, parseNote } from "./plan-claims.js";
import {
  type Handlers,
  type Packed,
  pack,
  type Reply,
  type Request,
  SEVERITY,
  unpack,
  unpackJson,
  type WireDiagnostic,
  wireSchema,
} from "./protocol/messages.js";
import { type Outcome, Resources, storedIn } from "./resources.js";
import { keyOfState, saveSettings } from "./review.js";
import { DATA_SOURCES, type DataSource, PROVIDER, RESOURCES, STATE_ATTRIBUTE } from "./schemas.js";
import { fromState, readInputs, toInputs, toValues, wholeListsIn } from "./values.js";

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

/** The lists that the code of the request's resource or data source passes whole. Messages use their names. */
function wholeListsOf({ type, config, prior }: Request): string[] {
  const [kind, packed] = [kindOf(type), config ?? prior];
  const schema = kind ? RESOURCES[kind] : DATA_SOURCES[type];
  return schema && packed ? wholeListsIn(schema.inputs, unpack(packed)) : [];
}

function worded(request: Request, diagnostics: readonly Diagnostic[]): WireDiagnostic[] {
  return diagnostics.map((each) => wireDiagnostic(each, wholeListsOf(request)));
}

function replyOf(request: Request, { state, diagnostics = [], replacedBy = [], note }: Outcome): Reply {
  return {
    state: pack(state),
    diagnostics: worded(request, diagnostics),
    replacedBy: replacedBy.map((key) => wirePath([attributeName(key)])),
    note: formatNote(note),
  };
}

/** A call that fails leaves the resource as it was. */
function withDiagnostics(handlers: Handlers): Handlers {
  const wrapped = Object.entries(handlers).map(([name, handler]) => [
    name,
    (request: Request) =>
      handler(request).catch((error) => ({
        state: request.prior,
        // A request with a key that cannot be unpacked would fail here again.
        diagnostics: diagnosticsOf(error, hasCode(error, "unknown-key") ? [] : wholeListsOf(request)),
      })),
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
      const { given, errors } = readInputs(RESOURCES[kind].inputs, valuesIn(request.config));
      // A plan validates each resource again, after it has configured the provider.
      if (!run) command.addBlock(kind, given);
      const { diagnostics } = parse(kind, given, PLATFORMS);
      // In a test, a mocked data source gives empty lists. A plan that is not mocked still finds this error.
      const shown = diagnostics.filter(({ code }) => !(command.isTest && code === "no-windows"));
      return { diagnostics: worded(request, [...errors, ...shown]) };
    },

    async UpgradeResourceState(request) {
      const { inputs, computed } = RESOURCES[kindIn(request)];
      const stored = unpackJson(request.stored.json);
      // Refuses a state that is damaged, or newer than this release. `tofu test` also sends what a mock has made up.
      if (!command.isTest) storedIn(stored);
      return { state: pack(fromState([...inputs, ...computed], stored)) };
    },

    ReadResource: async (request) => replyOf(request, await resources.read(kindIn(request), valuesIn(request.prior))),

    async PlanResourceChange(request) {
      const [kind, prior, config] = [kindIn(request), unpack(request.prior), unpack(request.config)];
      const reply = replyOf(
        request,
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
      if (planned === null) return replyOf(request, await resources.delete(kind, valuesIn(request.prior), note));
      return replyOf(
        request,
        await resources.write(kind, unpack(request.prior), planned, valuesIn(request.config), note),
      );
    },

    ImportResourceState: async (request) => ({
      imported: [{ type: request.type, state: pack(await resources.import(kindIn(request), request.id)) }],
    }),

    async ValidateDataResourceConfig(request) {
      const [kind, source] = [kindOf(request.type), dataSourceIn(request)];
      const { given, errors } = readInputs(source.inputs, valuesIn(request.config));
      const { diagnostics } = kind
        ? parseLocation(kind, given, PLATFORMS)
        : checkShape(z.strictObject(source.arguments), given);
      return { diagnostics: worded(request, [...errors, ...diagnostics]) };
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
