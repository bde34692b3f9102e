import type { Backend, Deployment, Endpoint, Live, Named } from "../backends/backend.js";
import type { Platform } from "../core/rules.js";
import type { Kind } from "../model/config.js";
import { DEFINITIONS } from "../resources/definitions.js";
import { isBlank } from "../resources/meaning.js";
import { byName } from "../review/by-name.js";
import { type Progress, readEach } from "./each.js";

export type Held = { readonly [K in Kind]: Live<K> & { readonly kind: K } }[Kind];

/** All that a workspace or a namespace holds. Each list is in the order of the names. */
export interface Inventory {
  readonly platform: Platform;
  readonly scope: Named;
  readonly deployments: readonly Deployment[];
  readonly endpoints: readonly Endpoint[];
  /** The configs that exist. */
  readonly configs: readonly Held[];
}

interface InventoryOptions {
  readonly progress: Progress;
  /** For configs that need not be read. */
  readonly skip?: (kind: Kind, parentId: string) => boolean;
}

const inOrder = (a: Named, b: Named): number => byName(a.name, b.name) || byName(a.id, b.id);

export async function takeInventory(backend: Backend, scope: Named, options: InventoryOptions): Promise<Inventory> {
  options.progress("Listing deployments and endpoints");
  const listed = await Promise.all([backend.deployments(scope.id), backend.endpoints(scope.id)]);
  const [deployments, endpoints] = [listed[0].toSorted(inOrder), listed[1].toSorted(inOrder)];
  const slots = (Object.keys(DEFINITIONS) as Kind[])
    .flatMap((kind) => (kind === "EndpointSchedule" ? endpoints : deployments).map(({ id }) => ({ kind, id })))
    .filter(({ kind, id }) => !options.skip?.(kind, id));
  const found = await readEach(slots, options.progress, async ({ kind, id }) => {
    const live = await backend.read(kind, id);
    return live?.exists && !isBlank(live.config) ? [{ ...live, kind } as Held] : [];
  });
  return { platform: backend.platform, scope, deployments, endpoints, configs: found.flat() };
}
