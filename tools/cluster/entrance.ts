import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { currentRig } from "./rig.js";

const shellQuote = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;

/** Writes a script that runs its arguments inside the cluster's namespaces, and returns its path. */
export function writeEntrance(env: Readonly<Record<string, string>>): string {
  const { logs, privileged } = currentRig();
  const user = privileged ? "" : "--user --preserve-credentials";
  const lines = [
    "#!/bin/sh",
    `pid=$(cat ${shellQuote(join(logs, "pid"))})`,
    ...Object.entries(env).map(([name, value]) => `export ${name}=${shellQuote(value)}`),
    `exec nsenter --target "$pid" ${user} --net --mount --pid="/proc/$pid/ns/pid_for_children" env --chdir="$PWD" "$@"`,
  ];
  const script = join(logs, "enter");
  writeFileSync(script, `${lines.join("\n")}\n`, { mode: 0o755 });
  return script;
}
