import { Failure, hasCode } from "../../core/diagnostic.js";
import { quote } from "../../core/text.js";
import { platformOf, scopeIdOf } from "../../model/ids.js";
import { type Draft, platformFor, SCOPE_KEYS } from "../../resources/inputs.js";
import { known } from "../../resources/unknown.js";
import type { Entry } from "./entries.js";
import { Place } from "./place.js";
import type { Servers } from "./servers.js";

/** Nothing while the workspace or namespace is not known. */
function spellingOf(draft: Draft) {
  const platform = platformFor(draft);
  const name = platform && known(draft[SCOPE_KEYS[platform]])?.trim();
  return platform && name ? { platform, name, key: JSON.stringify([platform, known(draft.context), name]) } : undefined;
}

/** The workspaces and namespaces of a plan, however each resource spells them. */
export class Places {
  readonly #bySpelling = new Map<string, Place>();
  readonly #byState = new Map<Entry, { key: string; place: Place }>();
  /** One resource of each, by which to reach its server. */
  readonly #members = new Map<Place, { entry: Entry; draft: Draft }>();

  constructor(entries: readonly Entry[]) {
    const byId = new Map<string, Place>();
    for (const entry of entries) {
      const { kind, state } = entry;
      const spelling = state && spellingOf(state.inputs);
      if (!state || !spelling) continue;
      const scope = { id: scopeIdOf(state.parent.id), name: spelling.name };
      const place = byId.get(`${state.server} ${scope.id}`) ?? new Place(platformOf(scope.id), scope, state.server);
      place.remember(kind, state);
      byId.set(`${state.server} ${scope.id}`, place);
      this.#bySpelling.set(spelling.key, place);
      this.#byState.set(entry, { key: spelling.key, place });
      this.#members.set(place, { entry, draft: state.inputs });
    }
    for (const entry of entries) {
      for (const side of [entry.before, entry.after]) if (side) this.#add(entry, side.draft);
    }
  }

  #add(entry: Entry, draft: Draft): void {
    const spelling = spellingOf(draft);
    if (!spelling || this.#bySpelling.has(spelling.key)) return;
    const { platform, name, key } = spelling;
    const place = new Place(platform, { id: `${SCOPE_KEYS[platform]}s/${name}`, name }, known(draft.context) ?? "");
    this.#bySpelling.set(key, place);
    this.#members.set(place, { entry, draft });
  }

  all(): Place[] {
    return [...this.#members.keys()];
  }

  of(entry: Entry, draft: Draft): Place | undefined {
    const key = spellingOf(draft)?.key;
    const stored = this.#byState.get(entry);
    return stored && stored.key === key ? stored.place : this.#bySpelling.get(key ?? "");
  }

  /** Asks each server for its lists, and gives a sentence for each reason why one could not be asked. */
  async list(servers: Servers): Promise<string[]> {
    const notices = await Promise.all(
      [...this.#members].map(async ([place, { entry, draft }]) => {
        try {
          await place.list(await servers.of(entry, draft));
          return [];
        } catch (error) {
          if (!(error instanceof Failure)) throw error;
          const where = hasCode(error, "not-configured") ? "" : ` in ${quote(place.name)}`;
          return [`Counts and GPUs${where} are as of the last apply, not from the server. ${error.fault.problem}`];
        }
      }),
    );
    return [...new Set(notices.flat())];
  }
}
