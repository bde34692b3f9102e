import { PluginInfo } from "@pulumi/pulumi/proto/plugin_pb.js";
import * as rpc from "@pulumi/pulumi/proto/provider_pb.js";
import { Empty } from "google-protobuf/google/protobuf/empty_pb.js";
import { type Connection, givenSettings } from "../../backends/settings.js";
import { Failure, Fault, formatFault } from "../../core/diagnostic.js";
import { printable, quote } from "../../core/text.js";
import { Run } from "../../lifecycle/run.js";
import { FUNCTIONS, type ProviderFunction } from "../../lifecycle/schemas.js";
import { locationInputsOf, SCHEMAS } from "../../model/inputs.js";
import { byKind, type Kind } from "../../model/kinds.js";
import { VERSION } from "../../standalone/version.js";
import { claimsOfEngine, isTargetedUp } from "../pulumi/claims.js";
import { Provider, withUserErrors } from "../pulumi/provider.js";
import { asSecret } from "../pulumi/wire.js";
import { hidingArguments } from "./arguments.js";
import { isDefaultProvider, kindOf, nameIn, sdkCommand, TOKEN_PREFIX } from "./names.js";
import { runtimeOfProject } from "./project.js";
import { Deadlines, type Handlers, messagesTo, structOf, valuesIn } from "./protocol.js";
import { Refusals } from "./refusals.js";
import { packageSchema } from "./schema.js";
import { termsOfRuntime } from "./terms.js";
import {
  checkedInputs,
  declaredProps,
  type PropertyChange,
  plain,
  propertyChanges,
  storedProps,
  type Values,
  withDeclaredKeys,
  withSecrets,
} from "./values.js";

// A provider's inputs. The engine gives a default provider the stack's `mlsched:` config keys as its inputs.

function connectionOf(urn: string, inputs: Values): Connection {
  return {
    frontEnd: "pulumi",
    given: givenSettings((name) => plain(inputs[name])),
    env: process.env,
    pluginProvider: isDefaultProvider(urn) ? "default" : "explicit",
    needsContext: true,
  };
}

/** The program's SDK may have inputs that this plugin lacks, or lack outputs that it has. */
function versionMismatch({ version }: Values): Fault | undefined {
  if (typeof version !== "string" || version.replace(/^v/, "") === VERSION) return undefined;
  const wanted = printable(version);
  return new Fault(
    "plugin-version",
    `The program asks for the plugin ${wanted}, but Pulumi started ${VERSION}.`,
    `Run \`mlsched pulumi install\` with mlsched ${wanted}, or make the SDK again with \`${sdkCommand("LANGUAGE")}\`.`,
  );
}

// Translates between the engine's calls to a plugin and the provider that also serves the dynamic resources.

const { ADD, ADD_REPLACE, UPDATE, UPDATE_REPLACE, DELETE, DELETE_REPLACE } = rpc.PropertyDiff.Kind;
const IN_PLACE = { add: ADD, update: UPDATE, delete: DELETE };
const REPLACING = { add: ADD_REPLACE, update: UPDATE_REPLACE, delete: DELETE_REPLACE };
const { DIFF_NONE, DIFF_SOME } = rpc.DiffResponse.DiffChanges;

function unknownToken(token: string): never {
  const problem = `The plugin ${VERSION} has no ${quote(token)}.`;
  throw new Failure("plugin-version", problem, "Check the name, or upgrade mlsched and run `mlsched pulumi install`.");
}

/** An older engine sends only the URN. A child's URN has its parents' types before a `$`. */
function kindIn(request: { getUrn(): string }): Kind {
  const token = request.getUrn().split("::")[2]?.split("$").at(-1) ?? "";
  return kindOf(token) ?? unknownToken(token);
}

function checkResponse(inputs: Values, reasons: readonly string[]): rpc.CheckResponse {
  const failures = reasons.map((reason) => new rpc.CheckFailure().setReason(reason));
  return new rpc.CheckResponse().setInputs(structOf(inputs)).setFailuresList(failures);
}

/** A change of one of the inputs in `replacing` is shown as the cause of a replacement. */
function diffResponse(changes: readonly PropertyChange[], replacing: readonly string[] = []): rpc.DiffResponse {
  const response = new rpc.DiffResponse().setChanges(DIFF_SOME).setHasdetaileddiff(true);
  for (const { key, path, kind } of changes) {
    const kinds = replacing.includes(key) ? REPLACING : IN_PLACE;
    response.getDetaileddiffMap().set(path, new rpc.PropertyDiff().setKind(kinds[kind]).setInputdiff(true));
  }
  return response.setDiffsList([...new Set(changes.map(({ key }) => key))]);
}

const noDiff = (): rpc.DiffResponse => new rpc.DiffResponse().setChanges(DIFF_NONE);

/** The engine starts a process for each provider, and configures it before it asks about a resource. */
export function pluginHandlers(engineAddress: string): Handlers {
  let run: Run;
  const warn = messagesTo(engineAddress, "WARNING");
  const refusals = new Refusals(messagesTo(engineAddress, "ERROR"));
  const terms = termsOfRuntime(runtimeOfProject(process.cwd()));
  const providers = byKind((kind) => new Provider(kind, () => run, warn, refusals.failLater.bind(refusals), terms));
  const deadlines = new Deadlines();
  /**
   * The engine compares ids as text. So when a program gets or imports its own resource by an id with names in it, the
   * engine takes the stored resource for another one, and deletes it.
   */
  const reimported = new Set<string>();
  const isTargeted = isTargetedUp();

  return {
    getPluginInfo: async () => new PluginInfo().setVersion(VERSION),

    getSchema: async () => new rpc.GetSchemaResponse().setSchema(JSON.stringify(packageSchema())),

    // A setting is checked by the backend that needs it.
    async checkConfig(request) {
      const inputs = valuesIn(request.getNews());
      const mismatch = versionMismatch(inputs);
      return checkResponse(withSecrets(inputs), mismatch ? [formatFault(mismatch)] : []);
    },

    // Replacing a provider would replace all its resources. The lifecycle checks that each is still on its server.
    async diffConfig(request) {
      const changes = propertyChanges(valuesIn(request.getOldInputs()), valuesIn(request.getNews()));
      return changes.length > 0 ? diffResponse(changes) : noDiff();
    },

    async configure(request) {
      run = new Run(connectionOf(request.getUrn() ?? "", valuesIn(request.getArgs())), claimsOfEngine(engineAddress));
      return new rpc.ConfigureResponse().setAcceptsecrets(true).setSupportspreview(true);
    },

    async check(request) {
      const [kind, urn, olds] = [kindIn(request), request.getUrn(), valuesIn(request.getOlds())];
      const news = withDeclaredKeys(SCHEMAS[kind].shape, valuesIn(request.getNews()));
      const previous = Object.keys(olds).length > 0 ? declaredProps(urn, olds) : {};
      const { failures = [] } = await refusals.checking(() =>
        deadlines.run(0, () => providers[kind].check(previous, declaredProps(urn, news))),
      );
      return checkResponse(
        checkedInputs(nameIn(urn), news),
        failures.map(({ reason }) => reason),
      );
    },

    async diff(request) {
      const [kind, urn, news] = [kindIn(request), request.getUrn(), valuesIn(request.getNews())];
      const { changes, replaces = [] } = await deadlines.run(0, () =>
        providers[kind].diff(request.getId(), storedProps(urn, valuesIn(request.getOlds())), declaredProps(urn, news)),
      );
      if (!changes) return noDiff();
      const changed = propertyChanges(valuesIn(request.getOldInputs()), news);
      return diffResponse(changed, replaces.length > 0 ? locationInputsOf(kind) : []).setReplacesList(replaces);
    },

    // In a preview, a write returns only the inputs. The other outputs are not known yet.
    async create(request) {
      if (providers[kindIn(request)].isRefused(request.getUrn())) await refusals.fail(request.getPreview());
      if (request.getPreview()) return new rpc.CreateResponse().setProperties(request.getProperties());
      const news = declaredProps(request.getUrn(), valuesIn(request.getProperties()));
      const { id, outs = {} } = await deadlines.write(request.getTimeout(), () =>
        providers[kindIn(request)].create(news),
      );
      return new rpc.CreateResponse().setId(id).setProperties(structOf(withSecrets(outs, news.__secrets)));
    },

    // With no state, this is an import or a `get`.
    async read(request) {
      const [provider, urn] = [providers[kindIn(request)], request.getUrn()];
      const olds = storedProps(urn, valuesIn(request.getProperties()));
      const isImport = olds.__state === undefined;
      const {
        id = "",
        props,
        inputs,
      } = await deadlines.run(request.getTimeout(), () =>
        isImport ? provider.import(request.getId()) : provider.read(request.getId(), olds),
      );
      if (isImport) reimported.add(`${urn} ${id}`);
      const marked = (values?: Values) => values && structOf(withSecrets(values, olds.__secrets));
      return new rpc.ReadResponse().setId(id).setProperties(marked(props)).setInputs(marked(inputs));
    },

    async update(request) {
      const urn = request.getUrn();
      const [olds, news] = [
        storedProps(urn, valuesIn(request.getOlds())),
        declaredProps(urn, valuesIn(request.getNews())),
      ];
      const provider = providers[kindIn(request)];
      if (request.getPreview()) await refusals.checking(() => deadlines.run(0, () => provider.checkUpdate(olds, news)));
      if (provider.isRefused(urn)) await refusals.fail(request.getPreview());
      if (request.getPreview()) return new rpc.UpdateResponse().setProperties(request.getNews());
      const { outs = {} } = await deadlines.write(request.getTimeout(), () =>
        provider.update(request.getId(), olds, news),
      );
      return new rpc.UpdateResponse().setProperties(structOf(withSecrets(outs, news.__secrets)));
    },

    async delete(request) {
      const [urn, id] = [request.getUrn(), request.getId()];
      if (reimported.has(`${urn} ${id}`)) return new Empty();
      const olds = storedProps(urn, valuesIn(request.getProperties()));
      await deadlines.write(request.getTimeout(), () => providers[kindIn(request)].delete(id, olds, isTargeted));
      return new Empty();
    },

    async invoke(request) {
      const token = request.getTok();
      const [, called]: [string, ProviderFunction] =
        Object.entries(FUNCTIONS).find(([name]) => TOKEN_PREFIX + name === token) ?? unknownToken(token);
      const props = declaredProps("", withDeclaredKeys(called.arguments, valuesIn(request.getArgs())));
      const { __urn, __secrets, ...given } = props;
      const call = () => hidingArguments(given, () => called.call(run, given));
      const values = await deadlines.run(0, () => withUserErrors(props, call, terms));
      const result = Object.keys(called.result)
        .filter((key) => values[key] !== undefined)
        .map((key) => [key, __secrets ? asSecret(values[key]) : values[key]]);
      return new rpc.InvokeResponse().setReturn(structOf(Object.fromEntries(result)));
    },

    async cancel() {
      deadlines.cancel();
      return new Empty();
    },
  };
}
