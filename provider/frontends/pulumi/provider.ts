import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { dynamic } from "@pulumi/pulumi";
import { type Diagnostic, isError } from "../../core/diagnostic.js";
import type { Kind } from "../../model/config.js";
import { DEFINITIONS } from "../../resources/definitions.js";
import type { Lifecycle } from "../../resources/lifecycle.js";
import { declaredIn, givenIn, heldIn, inputProps, outputProps } from "./props.js";
import { describe, messageFor } from "./secrets.js";
import { warn } from "./warnings.js";
import type { Props } from "./wire.js";

/** The host prints an error's text and its stack. The engine prints the message too, which is all that a user needs. */
function forUser(message: string): Error {
  return Object.assign(new Error(message), { stack: "", toString: () => "mlsched stopped" });
}

async function explaining<T>(props: Props, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const message = messageFor(error, props);
    throw message === undefined ? error : forUser(message);
  }
}

/** Translates Pulumi's calls for one kind of resource. */
export class Provider implements dynamic.ResourceProvider<Props, Props> {
  private readonly warned = new Set<string>();

  constructor(
    private readonly kind: Kind,
    private readonly lifecycle: () => Lifecycle,
  ) {}

  async check(olds: Props, news: Props): Promise<dynamic.CheckResult<Props>> {
    const previous = Object.keys(olds).length > 0 ? givenIn(olds) : undefined;
    const diagnostics = await this.lifecycle().check(this.kind, declaredIn(news), previous);
    await this.warn(diagnostics, news);
    // With a property, the engine would print its whole value, or "<nil>" for a nested one.
    const failures = diagnostics.filter(isError).map((each) => ({ property: "", reason: describe(each, news) }));
    return { inputs: news, failures };
  }

  diff(_id: string, olds: Props, news: Props): Promise<dynamic.DiffResult> {
    return explaining(news, async () => {
      const difference = await this.lifecycle().diff(this.kind, heldIn(olds), declaredIn(news));
      if (difference === "replace") return { changes: true, replaces: [DEFINITIONS[this.kind].parentKey] };
      // An input that has become secret must leave the state's plain text.
      return { changes: difference === "update" || !isDeepStrictEqual(olds.__secrets, news.__secrets) };
    });
  }

  create(news: Props): Promise<dynamic.CreateResult<Props>> {
    return explaining(news, async () => {
      const result = await this.lifecycle().create(this.kind, declaredIn(news));
      await this.warn(result.warnings, news);
      // Pulumi never encrypts an id.
      const namesSecret = ["workspace", "namespace", "deployment", "endpoint"].some((key) =>
        news.__secrets?.includes(key),
      );
      return { id: namesSecret ? randomUUID() : result.state.parent.id, outs: outputProps(result, news) };
    });
  }

  read(id: string, olds: Props = {}): Promise<dynamic.ReadResult<Props> & { inputs?: Props }> {
    return explaining(olds, async () => {
      const held = heldIn(olds);
      const result = await this.lifecycle().read(this.kind, held);
      if (result === undefined) return { id: "" };
      await this.warn(result.warnings, olds);
      // Without drift the engine keeps the inputs that it has, whose spelling may be newer than the state's.
      const inputs = (held.state.seen ?? result.state.seen) && inputProps(result, olds);
      return { id, props: outputProps(result, olds), inputs };
    });
  }

  update(_id: string, olds: Props, news: Props): Promise<dynamic.UpdateResult<Props>> {
    return explaining(news, async () => {
      const result = await this.lifecycle().update(this.kind, heldIn(olds), declaredIn(news));
      await this.warn(result.warnings, news);
      return { outs: outputProps(result, news) };
    });
  }

  delete(_id: string, olds: Props): Promise<void> {
    return explaining(olds, () => this.lifecycle().delete(this.kind, heldIn(olds)));
  }

  /** Each warning once, although a check and a write both give it. */
  private warn(diagnostics: readonly Diagnostic[], props: Props): Promise<void> {
    const messages = diagnostics.filter((each) => !isError(each)).map((each) => describe(each, props));
    const fresh = messages.filter((message) => !this.warned.has(`${props.__urn} ${message}`));
    for (const message of fresh) this.warned.add(`${props.__urn} ${message}`);
    return warn(props.__urn, fresh);
  }
}
