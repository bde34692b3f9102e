/** Lists each item under every key that it has, in order. Node.js 20 has no `Map.groupBy`. */
export function indexBy<Item, Key>(items: readonly Item[], keysOf: (item: Item) => readonly Key[]): Map<Key, Item[]> {
  const index = new Map<Key, Item[]>();
  for (const item of items) {
    for (const key of new Set(keysOf(item))) {
      if (!index.get(key)?.push(item)) index.set(key, [item]);
    }
  }
  return index;
}

export function groupBy<Item, Key>(items: readonly Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  return indexBy(items, (item) => [keyOf(item)]);
}
