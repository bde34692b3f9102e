// The Node.js that runs the build is the one that goes into the standalone program.

import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** Throws unless a copy of a Node.js with these build settings can be a program that runs on other machines. */
export function checkNode(settings: object = process.config.variables): void {
  const isOn = ([, value]: [string, unknown]): boolean => value === true || value === "true";
  const on = Object.entries(settings)
    .filter(isOn)
    .map(([name]) => name);
  const shared = on.filter((name) => name.startsWith("node_shared"));
  const refusal = (problem: string): Error =>
    new Error(`${process.execPath} ${problem}. Build the release with a Node.js from nodejs.org.`);
  if (shared.length > 0) throw refusal(`needs shared libraries that other machines lack (${shared.join(", ")})`);
  if (!on.includes("single_executable_application")) throw refusal("cannot make a single executable");
}

/** The licences of Node.js and of the libraries in it. */
export function nodeLicence(): string {
  // Windows, the other archives of nodejs.org, and Linux packages.
  const places = ["LICENSE", "../LICENSE", "../share/doc/nodejs/LICENSE"].map((path) =>
    join(dirname(process.execPath), path),
  );
  const texts = places.filter((path) => existsSync(path)).map((path) => readFileSync(path, "utf8"));
  const text = texts.find((one) => one.startsWith("Node.js is licensed"));
  if (!text) throw new Error(`A release must carry the licence of Node.js, and it is not in ${places.join(" or ")}.`);
  return `Node.js ${process.version}\n\n${text}`;
}

/**
 * The executable of this Node.js, changed to read MLSCHED_NODE in place of NODE_OPTIONS. A user's NODE_OPTIONS is for
 * their own programs: an unknown flag or a `--require` would stop ours before its first line.
 */
export function nodeWithoutOptions(path: string): Buffer {
  const bytes = readFileSync(path);
  const name = "NODE_OPTIONS\0";
  for (let at = bytes.indexOf(name); at !== -1; at = bytes.indexOf(name, at)) bytes.write("MLSCHED_NODE", at);
  return bytes;
}
