import { expect, test } from "vitest";
import { RunCache } from "../../provider/backends/run-cache.js";

function counting(failAt?: number) {
  let fetches = 0;
  return new RunCache(async (key) => {
    const mine = ++fetches;
    await new Promise(setImmediate);
    if (mine === failAt) throw new Error("down");
    return `${key}${mine}`;
  });
}

test("each key is fetched once", async () => {
  const cache = counting();
  expect(await Promise.all([cache.get("a"), cache.get("a"), cache.get("b")])).toEqual(["a1", "a1", "b2"]);
  expect(await cache.get("a")).toBe("a1");
});

test("callers who want a fresh value share a new fetch", async () => {
  const cache = counting();
  const values = [cache.get("a"), ...Array.from({ length: 3 }, () => cache.get("a", { fresh: true }))];
  expect(await Promise.all(values)).toEqual(["a1", "a2", "a2", "a2"]);
  expect(await cache.get("a")).toBe("a2");
  expect(await cache.get("a", { fresh: true })).toBe("a3");
});

test("a failed fetch is not cached, and does not fail a later caller who wants a fresh value", async () => {
  const cache = counting(1);
  const [first, fresh] = [cache.get("a"), cache.get("a", { fresh: true })];
  await expect(first).rejects.toThrow("down");
  expect(await fresh).toBe("a2");
  expect(await cache.get("a")).toBe("a2");
});
