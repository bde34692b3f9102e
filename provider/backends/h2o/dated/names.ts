import { Failure } from "../../../core/diagnostic.js";
import { LIMITS } from "../../../core/limits.js";
import { quote } from "../../../core/text.js";
import { RESERVED_NAME } from "../../../platforms/h2o-windows.js";

// The names of the windows that mlsched makes, such as `mlsched.v1.window.3.work`: a version, a role, a number and a
// text. This is a stored format, which docs/h2o.md describes.

const VERSION = "1";

/** The first four hold a count or a target. The last two only carry a record in their names. */
export type Role = "window" | "exception" | "default" | "override" | "data" | "override-data";

export interface OwnName {
  /** Any text, if someone has edited the name. */
  readonly role: string;
  readonly number: number;
  readonly text: string;
}

/** At two UTF-16 units each, these characters still fit in a name. */
const LONGEST_LABEL = 48;

/** The start of a user's name, to show in H2O's UI. */
export function labelOf(name: string): string {
  return [...name].slice(0, LONGEST_LABEL).join("");
}

export function formatName(role: Role, number: number, text = ""): string {
  return [`mlsched.v${VERSION}`, role, number, ...(text ? [text] : [])].join(".");
}

/** Undefined for a user's window. Throws on a newer version. */
export function parseName(name: string): OwnName | undefined {
  const version = RESERVED_NAME.exec(name)?.[1];
  if (version === undefined) return undefined;
  if (version !== VERSION) {
    const problem = `A newer mlsched wrote this schedule: it has the window ${quote(name)}.`;
    throw new Failure("newer-format", problem, "Upgrade mlsched.");
  }
  const [, , role = "", number, ...text] = name.split(".");
  return { role, number: Number(number), text: text.join(".") };
}

export function hasRole({ name }: { readonly name: string }, ...roles: Role[]): boolean {
  return roles.includes(parseName(name)?.role as Role);
}

export function isOwn({ name }: { readonly name: string }): boolean {
  return parseName(name) !== undefined;
}

export function isOfOverride(window: { readonly name: string }): boolean {
  return hasRole(window, "override", "override-data");
}

/** As many names as it takes to carry `text`. */
export function carrierNames(role: Role, text: string): string[] {
  const names: string[] = [];
  for (let rest = text; rest !== ""; ) {
    const prefix = `${formatName(role, names.length + 1)}.`;
    const room = LIMITS.nameLength - prefix.length;
    names.push(prefix + rest.slice(0, room));
    rest = rest.slice(room);
  }
  return names;
}

/** The inverse of `carrierNames`, whatever the order of the windows. */
export function carriedText(role: Role, windows: readonly { readonly name: string }[]): string {
  return windows
    .flatMap(({ name }) => parseName(name) ?? [])
    .filter((name) => name.role === role)
    .sort((a, b) => a.number - b.number)
    .map(({ text }) => text)
    .join("");
}
