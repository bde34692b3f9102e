import { cp, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect } from "vitest";
import { VERSION } from "../../../provider/standalone/version.js";
import type { Stack } from "../../support/pulumi.js";

export const pluginFolder = ({ env }: Stack, version = VERSION) =>
  join(env.PULUMI_HOME!, "plugins", `resource-mlsched-v${version}`);

/** Installs this build once more, as a later release would be. */
export async function installVersion(stack: Stack, version: string) {
  await cp(pluginFolder(stack), pluginFolder(stack, version), { recursive: true });
  const file = join(pluginFolder(stack, version), "plugin.cjs");
  const parts = (await readFile(file, "utf8")).split(new RegExp(`name:\\s*"mlsched",\\s*version:\\s*"${VERSION}"`));
  expect(parts).toHaveLength(2);
  await writeFile(file, parts.join(`name:"mlsched",version:"${version}"`));
}
