export interface Item {
  readonly id: string;
  /** The full resource name, such as `workspaces/{id}/deployments/{id}`. */
  readonly name: string;
  displayName: string;
}

/** The fields that a list filter can use, by their names in the filter. */
export type Fields<T> = Readonly<Record<string, (item: T) => string>>;

/** Items in the order that they were added, with an index by id and by each indexed field. */
export class Collection<T extends Item> {
  readonly #ordered: T[] = [];
  readonly #byId = new Map<string, T>();
  readonly #byField = new Map<string, T[]>();

  constructor(readonly indexed: Fields<T> = { display_name: (item) => item.displayName }) {}

  get all(): readonly T[] {
    return this.#ordered;
  }

  get(id: string): T | undefined {
    return this.#byId.get(id);
  }

  where(field: string, value: string): readonly T[] {
    return this.#byField.get(`${field}=${value}`) ?? [];
  }

  /** Looks for `reference` as an id, and then in each indexed field in turn. Returns the first matches. */
  matching(reference: string): readonly T[] {
    const byId = this.get(reference);
    if (byId) return [byId];
    const matches = Object.keys(this.indexed).map((field) => this.where(field, reference));
    return matches.find((found) => found.length > 0) ?? [];
  }

  add(item: T): void {
    this.#ordered.push(item);
    this.#byId.set(item.id, item);
    this.#index(item);
  }

  remove(item: T): void {
    this.#ordered.splice(this.#ordered.indexOf(item), 1);
    this.#byId.delete(item.id);
    this.#unindex(item);
  }

  /** Renames an item in every collection that holds it. */
  static rename<T extends Item>(item: T, displayName: string, collections: readonly Collection<T>[]): void {
    for (const collection of collections) collection.#unindex(item);
    item.displayName = displayName;
    for (const collection of collections) collection.#index(item);
  }

  #keys(item: T): string[] {
    return Object.entries(this.indexed).map(([field, read]) => `${field}=${read(item)}`);
  }

  #index(item: T): void {
    for (const key of this.#keys(item)) {
      const others = this.#byField.get(key);
      if (others) others.push(item);
      else this.#byField.set(key, [item]);
    }
  }

  #unindex(item: T): void {
    for (const key of this.#keys(item)) {
      const rest = (this.#byField.get(key) ?? []).filter((other) => other !== item);
      if (rest.length > 0) this.#byField.set(key, rest);
      else this.#byField.delete(key);
    }
  }
}
