import type { Backend } from "../../backends/backend.js";
import { Failure } from "../../core/diagnostic.js";
import type { Minute } from "../../core/time.js";
import type { Kind } from "../../model/config.js";
import { scopeIdOf } from "../../model/ids.js";
import { DEFINITIONS } from "../../resources/definitions.js";
import { identityKey } from "../../resources/identity.js";
import { type AnyInputs, type Draft, platformFor, SCOPE_KEYS } from "../../resources/inputs.js";
import { referenceTo } from "../../resources/names.js";
import { known } from "../../resources/unknown.js";
import { compact, inputsFor } from "../../resources/view.js";
import type { Entry } from "../../review/plan/entries.js";
import type { Servers } from "../../review/plan/servers.js";
import { type Progress, readEach } from "../each.js";
import { takeInventory } from "../inventory.js";
import { type Checked, check } from "./check.js";

/** After one of these, asking the same server about the other resources would only take time. */
const SERVER_WIDE = ["not-configured", "unreachable", "timed-out", "untrusted-certificate", "unauthenticated"];

const draftOf = ({ after, before }: Entry): Draft => (after ?? before)?.draft ?? {};

/** Tells whether the code has a resource of this kind on this parent. */
function ownersAmong(all: readonly Checked[]): (kind: Kind, server: string, parentId: string) => boolean {
  const owned = new Set(all.map(({ entry, found }) => found && identityKey(entry.kind, found.server, found.parentId)));
  return (kind, server, parentId) => owned.has(identityKey(kind, server, parentId));
}

export async function checkAll(
  entries: readonly Entry[],
  servers: Servers,
  now: Minute,
  progress: Progress,
): Promise<Checked[]> {
  const down = new Map<string, Failure>();
  const managed = entries.filter(({ retained }) => !retained);
  const all = await readEach(managed, progress, async (entry): Promise<Checked> => {
    const draft = draftOf(entry);
    const server = JSON.stringify([
      platformFor(draft),
      known(draft.context),
      entry.state?.server,
      entry.hasKubeconfig,
      entry.kubeconfig,
    ]);
    try {
      if (down.has(server)) throw down.get(server);
      return await check(entry, draft, await servers.of(entry, draft), now);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      if (SERVER_WIDE.includes(error.fault.code)) down.set(server, error);
      return { entry, result: "failed", reason: error.message };
    }
  });
  // The old half of a rename is no resource of its own.
  const isInCode = ownersAmong(all.filter(({ entry }) => entry.after));
  return all.filter(({ entry, found }) => entry.after || !found || !isInCode(entry.kind, found.server, found.parentId));
}

/** The configs that none of `checked` owns, in the workspaces and namespaces that they are in. */
export async function findUnmanaged(checked: readonly Checked[], progress: Progress): Promise<Checked[]> {
  const isOwned = ownersAmong(checked);
  const scopes = new Map<string, { backend: Backend; server: string; id: string; where: AnyInputs }>();
  for (const { entry, found } of checked) {
    if (!found) continue;
    const [draft, id, key] = [draftOf(entry), scopeIdOf(found.parentId), SCOPE_KEYS[found.backend.platform]];
    const where = compact({ [key]: known(draft[key]) ?? id, context: known(draft.context) });
    scopes.set(`${found.server} ${id}`, { backend: found.backend, server: found.server, id, where });
  }

  const unmanaged: Checked[] = [];
  for (const { backend, server, id, where } of scopes.values()) {
    const skip = (kind: Kind, parentId: string): boolean => isOwned(kind, server, parentId);
    const { configs, deployments, endpoints } = await takeInventory(backend, { id, name: id }, { progress, skip });
    for (const live of configs) {
      const { kind, parent, config } = live;
      const { parentKey } = DEFINITIONS[kind];
      const named = { [parentKey]: referenceTo(parent.id, parentKey === "endpoint" ? endpoints : deployments) };
      const onServer = { ...where, ...named, ...inputsFor(kind, config, deployments) };
      const found = { backend, server, parentId: parent.id };
      unmanaged.push({ entry: { kind, name: parent.name }, result: "unmanaged", found, live, onServer });
    }
  }
  return unmanaged;
}
