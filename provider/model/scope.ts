import type { ParentKey } from "./kinds.js";
import { type Deployment, type Endpoint, matching, type Named, shortId } from "./parents.js";
import type { PlatformRules } from "./platform.js";

/** What a server or a state says about a deployment or an endpoint. A value that neither gives is never guessed. */
export type Facts = Named & Partial<Deployment & Endpoint>;

export type FactLists = Readonly<Record<ParentKey, readonly Facts[]>>;

/** A deployment or an endpoint of a scope. */
export interface Parent extends Facts {
  /** Unique across servers. The `id` is unique only on its own server. */
  readonly key: string;
  /** Neither the server nor a state knows it. Only a resource names it. */
  readonly isMissing: boolean;
}

export interface ScopeOptions extends Named {
  readonly platform: PlatformRules;
  /** The server's URL. If that is not known, how the code chooses the server. */
  readonly server?: string;
  /** Put before an id to make a key. */
  readonly keyPrefix?: string;
  /** What the server lists, if it was asked. */
  readonly listed?: FactLists;
  /** What the states remember. */
  readonly remembered?: FactLists;
  /** The id that each name led to when it was last applied, by `${parentKey} ${name}`. */
  readonly appliedIds?: ReadonlyMap<string, string>;
}

const NOTHING: FactLists = { deployment: [], endpoint: [] };

/** One workspace or namespace on one server, and what is known to be in it. */
export class Scope {
  readonly platform: PlatformRules;
  readonly server: string | undefined;
  readonly name: string;
  private readonly found = new Map<string, Parent>();

  constructor(private readonly options: ScopeOptions) {
    this.platform = options.platform;
    this.server = options.server;
    this.name = options.name;
  }

  /** By a name or an id. An unknown name gets an id made from the name, so that all resources that use it agree. */
  find(parentKey: ParentKey, reference: string): Parent {
    const parent = this.found.get(`${parentKey} ${reference}`) ?? this.lookUp(parentKey, reference);
    this.found.set(`${parentKey} ${reference}`, parent);
    return parent;
  }

  private lookUp(parentKey: ParentKey, reference: string): Parent {
    const { id: scopeId, listed = NOTHING, remembered = NOTHING, appliedIds, keyPrefix = "" } = this.options;
    const only = (given: string | undefined, lists: FactLists): Facts | undefined => {
      const matches = given === undefined ? [] : matching(given, lists[parentKey]);
      return matches.length === 1 ? matches[0] : undefined;
    };
    const appliedId = appliedIds?.get(`${parentKey} ${reference}`);
    const facts =
      only(reference, listed) ?? only(appliedId, listed) ?? only(appliedId, remembered) ?? only(reference, remembered);
    if (facts) return { ...(only(facts.id, listed) ?? facts), key: keyPrefix + facts.id, isMissing: false };
    const isId = reference.startsWith(`${scopeId}/`);
    const id = isId ? reference : `${scopeId}/${parentKey}s/${reference}`;
    return { id, name: isId ? shortId(id) : reference, key: keyPrefix + id, isMissing: true };
  }

  /** Every deployment or endpoint that is known. */
  all(parentKey: ParentKey): Parent[] {
    const { listed = NOTHING, remembered = NOTHING } = this.options;
    const ids = new Set([...listed[parentKey], ...remembered[parentKey]].map(({ id }) => id));
    return [...ids].map((id) => this.find(parentKey, id));
  }
}
