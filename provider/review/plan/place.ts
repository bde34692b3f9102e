import type { Backend, Deployment, Endpoint, Named } from "../../backends/backend.js";
import type { Platform } from "../../core/rules.js";
import { DEFINITIONS } from "../../resources/definitions.js";
import type { AnyInputs } from "../../resources/inputs.js";
import type { AnyConfig } from "../../resources/meaning.js";
import { matching } from "../../resources/names.js";
import type { Remembered, State } from "../../resources/state.js";
import { compact } from "../../resources/view.js";
import type { DeploymentFacts, EndpointFacts, Ref } from "../fleet.js";
import type { Entry } from "./entries.js";

type Noun = "deployment" | "endpoint";
type Item = Remembered & Partial<Deployment & Endpoint>;
type Lists = Record<Noun, readonly Item[]>;

/** One workspace or namespace: what its server lists, over what the states remember of it. */
export class Place {
  readonly #remembered = { deployment: new Map<string, Item>(), endpoint: new Map<string, Item>() };
  /** By the text that the code had for them when they were last applied. */
  readonly #parents = new Map<string, Item>();
  #rememberedLists: Lists | undefined;
  #listed: Lists = { deployment: [], endpoint: [] };
  #scope: Named;
  #server: string;

  constructor(
    readonly platform: Platform,
    scope: Named,
    server: string,
  ) {
    [this.#scope, this.#server] = [scope, server];
  }

  get name(): string {
    return this.#scope.name;
  }

  remember(kind: Entry["kind"], { parent, targets = [], inputs, applied, seen }: State): void {
    const noun = DEFINITIONS[kind].parentKey;
    const { defaultTarget }: AnyConfig = seen?.config ?? applied;
    const add = (to: Map<string, Item>, item: Item): unknown =>
      to.set(item.id, { ...to.get(item.id), ...compact(item) });
    add(this.#remembered[noun], { ...parent, defaultTarget });
    for (const target of targets) add(this.#remembered.deployment, target);
    this.#parents.set(`${noun} ${(inputs as AnyInputs)[noun]}`, parent);
  }

  async list(backend: Backend): Promise<void> {
    const scope = await backend.scope(this.name);
    const [deployment, endpoint, server] = await Promise.all([
      backend.deployments(scope.id),
      backend.endpoints(scope.id),
      backend.server(),
    ]);
    [this.#scope, this.#server, this.#listed] = [scope, server, { deployment, endpoint }];
  }

  /** By a name or an id. One that nothing here has gets an id of its own, so that all who name it still meet. */
  refTo(noun: Noun, written: string): Ref {
    const only = (items: readonly Item[]): Item | undefined => (items.length === 1 ? items[0] : undefined);
    this.#rememberedLists ??= {
      deployment: [...this.#remembered.deployment.values()],
      endpoint: [...this.#remembered.endpoint.values()],
    };
    const name = written.trim();
    const item =
      only(matching(name, this.#listed[noun])) ??
      this.#parents.get(`${noun} ${written}`) ??
      only(matching(name, this.#rememberedLists[noun]));
    return item
      ? { id: this.#key(item.id), name: item.name }
      : { id: this.#key(`${this.#scope.id}/${noun}s/${name}`), name };
  }

  deployments(): [string, DeploymentFacts][] {
    return this.#all("deployment").map(({ id, replicas, gpus, paused }) => [
      this.#key(id),
      compact({ replicas, gpus, paused }),
    ]);
  }

  endpoints(): [string, EndpointFacts][] {
    return this.#all("endpoint").map(({ id, defaultTarget }) => [
      this.#key(id),
      { defaultTarget: defaultTarget ? this.refTo("deployment", defaultTarget) : null },
    ]);
  }

  /** The server's come last, so that they win. */
  #all(noun: Noun): Item[] {
    return [...this.#remembered[noun].values(), ...this.#listed[noun]];
  }

  /** Two clusters can have the same names, and so the same ids. */
  #key(id: string): string {
    return this.platform === "kubernetes" ? `${this.#server}/${id}` : id;
  }
}
