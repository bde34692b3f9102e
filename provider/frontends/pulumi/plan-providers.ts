import { type Connection, pluginKey, type SettingName } from "../../backends/settings.js";
import { type PlannedProvider, providerOf, SERVER_SETTINGS } from "../plan.js";
import { isDefaultProvider, nameIn, PROVIDER_TYPE } from "../plugin/names.js";
import { connectionFrom, givenSettings } from "./connection.js";
import { MASKED, UNKNOWN_VALUE } from "./wire.js";

// The providers of a preview: the stack's config as each kind of provider reads it, and the plugin's explicit providers.

type Settings = Connection["given"];
type Values = Readonly<Record<string, unknown>>;

/** The settings that a stack's config gives to the provider with this URN. With no URN, that is the dynamic provider. */
export function settingsInConfig(urn: string | undefined, get: (key: string) => unknown): Settings {
  return urn === undefined ? connectionFrom(get).given : givenSettings((name) => get(pluginKey(name)));
}

export const isHiddenSetting = (value: string | undefined): boolean => value === MASKED || value === UNKNOWN_VALUE;

function planned(alias: string, settings: Settings, hidden: readonly SettingName[] = []): PlannedProvider {
  const unseen = SERVER_SETTINGS.filter((name) => isHiddenSetting(settings[name]) || hidden.includes(name));
  const provider = providerOf(alias, settings, unseen);
  return isHiddenSetting(provider.ownToken) ? { ...provider, ownToken: undefined } : provider;
}

export class PlanProviders {
  readonly #dynamic: PlannedProvider;
  readonly #used = new Map<string, PlannedProvider>();

  /** `explicit` has the inputs of each provider that the preview shows, by URN. */
  constructor(
    private readonly config: Readonly<Record<string, string>>,
    private readonly explicit: ReadonlyMap<string, Values>,
  ) {
    this.#dynamic = planned("", this.#inConfig(undefined));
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

  #inConfig(urn: string | undefined): Settings {
    return settingsInConfig(urn, (key) => this.config[key]);
  }

  #ofPlugin(urn: string): PlannedProvider {
    if (isDefaultProvider(urn)) {
      const settings = this.#inConfig(urn);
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
