import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { dynamic } from "@pulumi/pulumi";
import { type Diagnostic, Failure, isError, type Terms, throwErrors } from "../../core/diagnostic.js";
import { remove } from "../../lifecycle/delete.js";
import { checkCluster } from "../../lifecycle/locate.js";
import type { Result } from "../../lifecycle/outputs.js";
import { check, diff, previewUpdate } from "../../lifecycle/preview.js";
import { importById, read } from "../../lifecycle/read.js";
import type { Declared, Run } from "../../lifecycle/run.js";
import { currentInputs, parseState, type Stored } from "../../lifecycle/state.js";
import type { OnWait } from "../../lifecycle/waiting.js";
import { apply } from "../../lifecycle/write.js";
import { DEFINITIONS, type Kind } from "../../model/kinds.js";
import { compact } from "../../model/unknown.js";
import { REVIEW_VARIABLE } from "../engine-process.js";
import { formatHidingSecrets, messageFor } from "./secrets.js";
import { asSecret, givenIn, type Props, WILL_BE_REFUSED } from "./wire.js";

// Translates between Pulumi's calls and the lifecycle, for the dynamic provider and for the native plugin.

function declaredIn(props: Props): Declared {
  return { owner: props.__urn ?? "", given: givenIn(props) };
}

function storedIn({ __state, kubeconfig }: Props): Stored {
  return { state: parseState(__state), kubeconfig: typeof kubeconfig === "string" ? kubeconfig : undefined };
}

/** The inputs that describe the server after `result`. An input that was secret stays secret. */
function inputProps({ state }: Result, { kubeconfig, __secrets, __kubeconfigId }: Props): Props {
  return compact({ ...currentInputs(state), kubeconfig, __secrets, __kubeconfigId });
}

function outputProps(result: Result, props: Props): Props {
  const { status, lastModifiedTime, ...others } = result.outputs;
  // The engine does not know that these outputs are made from secret inputs.
  const derived = Object.entries({ ...others, __state: JSON.stringify(result.state) }).map(([key, value]) => [
    key,
    props.__secrets ? asSecret(value) : value,
  ]);
  return compact({ ...inputProps(result, props), status, lastModifiedTime, ...Object.fromEntries(derived) });
}

export async function withUserErrors<T>(props: Props, work: () => Promise<T>, terms?: Terms): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const message = messageFor(error, props, terms);
    if (message === undefined) throw error;
    // Pulumi would print the message twice, and the stack too. A user needs only the message.
    throw Object.assign(new Error(message), { stack: "", toString: () => "mlsched stopped" });
  }
}

/** Shows each message as a warning, under the resource with this URN. */
export type Warn = (urn: string | undefined, messages: readonly string[]) => Promise<void>;

/** Shows errors, and makes the preview fail at its end. Returns false, and shows nothing, if it cannot. */
export type FailLater = (urn: string | undefined, messages: readonly string[], file?: string) => Promise<boolean>;

/** Translates Pulumi's calls for one kind of resource. */
export class Provider implements dynamic.ResourceProvider<Props, Props> {
  private readonly warned = new Set<string>();
  private readonly refused = new Set<string | undefined>();
  /** A refresh calls `diff` with no check before it. */
  private readonly checked = new Set<string | undefined>();
  private preview: Props["__preview"];

  constructor(
    private readonly kind: Kind,
    private readonly run: () => Run,
    private readonly showWarnings: Warn,
    private readonly failLater?: FailLater,
    private readonly terms?: Terms,
  ) {}

  async check(olds: Props, props: Props): Promise<dynamic.CheckResult<Props>> {
    const { __preview, __kubernetesProvider, ...news } = props;
    this.preview ??= __preview;
    this.checked.add(news.__urn);
    const previous = Object.keys(olds).length > 0 ? givenIn(olds) : undefined;
    const diagnostics = await check(this.run(), this.kind, declaredIn(news), previous);
    if (__kubernetesProvider && !previous) {
      diagnostics.push(...(await checkCluster(this.run(), this.kind, givenIn(news), givenIn(__kubernetesProvider))));
    }
    await this.warn(diagnostics, news);
    if (await this.refuseLater(diagnostics, news)) return { inputs: news };
    // With a property, the engine would print its whole value, or "<nil>" for a nested one.
    const failures = diagnostics
      .filter(isError)
      .map((each) => ({ property: "", reason: formatHidingSecrets(each, news, this.terms) }));
    return { inputs: news, failures };
  }

  diff(_id: string, olds: Props, news: Props): Promise<dynamic.DiffResult> {
    return this.withUserErrors(news, async () => {
      if (this.refused.has(news.__urn)) return { changes: true };
      try {
        const action = await diff(this.run(), this.kind, storedIn(olds), declaredIn(news));
        if (action === "replace") return { changes: true, replaces: [DEFINITIONS[this.kind].parentKey] };
        // An error here stops the whole run. So outside a preview, the update refuses instead.
        if (action === "update" && this.preview && this.checked.has(news.__urn)) {
          await this.checkUpdate(olds, news);
        }
        // An input that has become secret needs an update, to remove its plain text from the state.
        return { changes: action === "update" || !isDeepStrictEqual(olds.__secrets, news.__secrets) };
      } catch (error) {
        if (error instanceof Failure && (await this.refuseLater(error.diagnostics, news))) return { changes: true };
        throw error;
      }
    });
  }

  create(news: Props): Promise<dynamic.CreateResult<Props>> {
    return this.withUserErrors(news, async () => {
      const result = await apply(this.run(), this.kind, undefined, declaredIn(news), this.onWait(news));
      await this.warn(result.warnings, news);
      // Pulumi never encrypts an id, so an id must not reveal a secret name.
      const namesSecret = ["workspace", "namespace", "deployment", "endpoint"].some((key) =>
        news.__secrets?.includes(key),
      );
      return { id: namesSecret ? randomUUID() : result.state.parent.id, outs: outputProps(result, news) };
    });
  }

  read(id: string, olds: Props = {}): Promise<dynamic.ReadResult<Props> & { inputs?: Props }> {
    return this.withUserErrors(olds, async () => {
      const stored = storedIn(olds);
      const result = await read(this.run(), this.kind, stored);
      if (result === undefined) return { id: "" };
      await this.warn(result.warnings, olds);
      // With no drift, the engine keeps its own inputs. Their spelling may be newer than the state's.
      const inputs = (stored.state.seen ?? result.state.seen) && inputProps(result, olds);
      return { id, props: outputProps(result, olds), inputs };
    });
  }

  /** Only the native plugin can import. */
  async import(id: string): Promise<dynamic.ReadResult<Props> & { inputs: Props }> {
    const result = await importById(this.run(), this.kind, id);
    return { id: result.state.parent.id, props: outputProps(result, {}), inputs: inputProps(result, {}) };
  }

  update(_id: string, olds: Props, news: Props): Promise<dynamic.UpdateResult<Props>> {
    return this.withUserErrors(news, async () => {
      const result = await apply(this.run(), this.kind, storedIn(olds), declaredIn(news), this.onWait(news));
      await this.warn(result.warnings, news);
      return { outs: outputProps(result, news) };
    });
  }

  delete(_id: string, olds: Props, isTargeted = false): Promise<void> {
    // A resource that has left the program may have a new name there, which a targeted run does not show.
    const doubt = isTargeted && !this.checked.has(olds.__urn) ? "targeted run" : undefined;
    return this.withUserErrors(olds, async () =>
      this.warn(await remove(this.run(), this.kind, storedIn(olds), this.onWait(olds), doubt), olds),
    );
  }

  private onWait(props: Props): OnWait {
    return (notice) => this.warn([notice], props);
  }

  /** For a preview. It refuses an update that would meet an edit. A review gets a warning, so that it still has a plan. */
  checkUpdate(olds: Props, news: Props): Promise<void> {
    return this.withUserErrors(news, async () => {
      if (this.isRefused(news.__urn)) return;
      const diagnostics = await previewUpdate(this.run(), this.kind, storedIn(olds), declaredIn(news));
      await this.warn(diagnostics, news);
      if (process.env[REVIEW_VARIABLE]) {
        const messages = diagnostics.filter(isError).map((each) => formatHidingSecrets(each, news, this.terms));
        await this.showWarnings(
          news.__urn,
          messages.map((message) => WILL_BE_REFUSED + message),
        );
      } else if (!(await this.refuseLater(diagnostics, news))) throwErrors(diagnostics);
    });
  }

  /** Whether the resource's errors were shown, in a preview that goes on. */
  isRefused(urn: string | undefined): boolean {
    return this.refused.has(urn);
  }

  private withUserErrors<T>(props: Props, work: () => Promise<T>): Promise<T> {
    return withUserErrors(props, work, this.terms);
  }

  /** True if there are errors, and they were shown in a way that lets the preview go on to the other resources. */
  private async refuseLater(diagnostics: readonly Diagnostic[], props: Props): Promise<boolean> {
    const messages = diagnostics.filter(isError).map((each) => formatHidingSecrets(each, props, this.terms));
    const file = this.preview?.failedFile;
    if (messages.length === 0 || !(await this.failLater?.(props.__urn, messages, file))) return false;
    this.refused.add(props.__urn);
    return true;
  }

  /** Shows each warning once, although both a check and a write return it. */
  private warn(diagnostics: readonly Diagnostic[], props: Props): Promise<void> {
    const messages = diagnostics
      .filter((each) => !isError(each))
      .map((each) => formatHidingSecrets(each, props, this.terms));
    const fresh = messages.filter((message) => !this.warned.has(`${props.__urn} ${message}`));
    for (const message of fresh) this.warned.add(`${props.__urn} ${message}`);
    return this.showWarnings(props.__urn, fresh);
  }
}
