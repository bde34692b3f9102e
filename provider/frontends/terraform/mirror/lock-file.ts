// Our entry in the text of a `.terraform.lock.hcl`. The entries of other providers are never changed.
//
// `init` records only the package that it finds, and then refuses every other one. But one version has many packages:
// one for each platform, and the npm package's script. Terraform accepts any that the entry lists.

import { VERSION } from "../../../standalone/version.js";
import { PROVIDER_SOURCE } from "../names.js";

export const LOCK_FILE = ".terraform.lock.hcl";

const ENTRY = new RegExp(String.raw`^[ \t\uFEFF]*provider\s+"${PROVIDER_SOURCE.replace(".", "\\.")}"\s*\{[^}]*\}`, "m");

const entryIn = (lock: string): string => ENTRY.exec(lock)?.[0] ?? "";
const lines = (hashes: readonly string[]): string => hashes.map((hash) => `\n    "${hash}",`).join("");
const withLineEndsOf = (lock: string, text: string): string =>
  lock.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text;

export function lockedVersion(lock: string): string | undefined {
  return /^\s*version\s*=\s*"(.*?)"/m.exec(entryIn(lock))?.[1];
}

/** Whether the lock names this version, and not this package of it. */
export function refuses(lock: string, hash: string): boolean {
  return lockedVersion(lock) === VERSION && !entryIn(lock).includes(`"${hash}"`);
}

/** Locks this version. The hashes that the lock has for it stay, because they are those of the rest of the team. */
export function withHashes(lock: string, hashes: readonly string[]): string {
  if (lockedVersion(lock) === VERSION) {
    const added = withLineEndsOf(lock, lines(hashes.filter((hash) => refuses(lock, hash))));
    return lock.replace(ENTRY, (entry) => entry.replace(/^\s*hashes\s*=\s*\[/m, (start) => start + added));
  }
  const entry = `provider "${PROVIDER_SOURCE}" {
  version     = "${VERSION}"
  constraints = "${VERSION}"
  hashes = [${lines([...hashes].sort())}
  ]
}`;
  if (ENTRY.test(lock)) return lock.replace(ENTRY, withLineEndsOf(lock, entry));
  return lock + withLineEndsOf(lock, `${lock && "\n"}${entry}\n`);
}
