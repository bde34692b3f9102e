import { type Connection, SETTINGS } from "../../backends/settings.js";

/** `get` gives a key's value in the stack's config. */
export function connectionFrom(get: (key: string) => unknown): Connection {
  const given = Object.entries(SETTINGS).flatMap(([name, { pulumiKey }]) => {
    const value = get(pulumiKey) ?? undefined;
    return value === undefined ? [] : [[name, typeof value === "string" ? value : JSON.stringify(value)]];
  });
  return { frontEnd: "pulumi", given: Object.fromEntries(given), env: process.env };
}
