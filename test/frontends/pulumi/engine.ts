import { Provider } from "../../../provider/frontends/pulumi/provider.js";
import type { Props } from "../../../provider/frontends/pulumi/wire.js";
import { Run } from "../../../provider/lifecycle/run.js";
import type { Kind } from "../../../provider/model/kinds.js";

interface Entry {
  /** Absent once it has been replaced, and only waits to be deleted. */
  name?: string;
  id: string;
  inputs: Props;
  outputs: Props;
}

/** Calls a provider as Pulumi's engine does, one resource at a time and up to the first error, without its start-up cost. */
export class Engine {
  state: Entry[] = [];
  /** Called between a resource's check and its write. */
  afterCheck = () => {};

  constructor(
    private readonly kind: Kind,
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  /** Gives the error's message, if there is one. With no program it only refreshes. */
  async run({ refresh, program }: { refresh: boolean; program?: Map<string, object> }) {
    const lifecycle = new Run({ frontEnd: "pulumi", given: {}, env: this.env });
    const provider = new Provider(
      this.kind,
      () => lifecycle,
      async () => {},
    );
    try {
      for (const entry of refresh ? [...this.state] : []) await this.#refresh(provider, entry);
      for (const [name, args] of program ?? []) await this.#apply(provider, name, { ...args, __urn: name });
      for (const entry of program ? this.state.filter(({ name }) => !program.has(name!)) : []) {
        await provider.delete(entry.id, entry.outputs);
        this.#drop(entry);
      }
      return undefined;
    } catch (error) {
      return (error as Error).message;
    }
  }

  async #refresh(provider: Provider, entry: Entry) {
    const { id, props, inputs = entry.inputs } = await provider.read(entry.id, entry.outputs);
    if (!id) return this.#drop(entry);
    await provider.diff(id, props!, entry.inputs);
    Object.assign(entry, { inputs, outputs: props });
  }

  async #apply(provider: Provider, name: string, inputs: Props) {
    const check = async (olds: Props) => {
      const { failures = [] } = await provider.check(olds, inputs);
      if (failures.length > 0) throw new Error(failures.map(({ reason }) => reason).join("\n"));
    };
    const old = this.state.find((entry) => entry.name === name);
    await check(old?.inputs ?? {});
    this.afterCheck();
    if (old) {
      const { changes, replaces } = await provider.diff(old.id, old.outputs, inputs);
      if (!replaces) {
        const outputs = changes ? (await provider.update(old.id, old.outputs, inputs)).outs : old.outputs;
        return void Object.assign(old, { inputs, outputs });
      }
      await check({});
    }
    const { id, outs } = await provider.create(inputs);
    if (old) old.name = undefined;
    this.state.push({ name, id, inputs, outputs: outs! });
  }

  #drop(entry: Entry) {
    this.state = this.state.filter((other) => other !== entry);
  }
}
