import { type Connection, SETTINGS, type SettingName } from "../../backends/settings.js";

/** The settings for which `get` has a value, as text. */
export function givenSettings(get: (name: SettingName) => unknown): Connection["given"] {
  const given = (Object.keys(SETTINGS) as SettingName[]).flatMap((name) => {
    const value = get(name) ?? undefined;
    return value === undefined ? [] : [[name, typeof value === "string" ? value : JSON.stringify(value)]];
  });
  return Object.fromEntries(given);
}

/** `get` gives a key's value in the stack's config. */
export function connectionFrom(get: (key: string) => unknown): Connection {
  return { frontEnd: "pulumi", given: givenSettings((name) => get(SETTINGS[name].pulumiKey)), env: process.env };
}
