/** `mlsched/provider`: what the stub in each resource's state loads. Programs do not import it. */

import { writeFileSync } from "node:fs";
import * as pulumi from "@pulumi/pulumi";
import { connectionOfStack } from "../../backends/settings.js";
import { Run } from "../../lifecycle/run.js";
import type { Kind } from "../../model/kinds.js";
import { claimsOfEngine, engineAddressIn } from "./claims.js";
import { Provider } from "./provider.js";

let isConnected = false;

/** Pulumi's host for dynamic providers gets the engine's address but does not connect, so messages would go to stderr. */
function connectToEngine(): void {
  isConnected = true;
  const engine = engineAddressIn(process.argv);
  if (engine === undefined || pulumi.runtime.hasEngine()) return;
  pulumi.runtime.resetOptions(pulumi.getProject(), pulumi.getStack(), 1, engine, "", false, "");
}

/** Shows each message under the resource with this URN. */
async function show(level: "warn" | "error", urn: string | undefined, messages: readonly string[]): Promise<void> {
  if (messages.length > 0 && !isConnected) connectToEngine();
  const resource = urn === undefined ? undefined : ({ urn: pulumi.output(urn) } as pulumi.Resource);
  await Promise.all(messages.map((message) => pulumi.log[level](message, resource)));
}

/** Shows errors, and creates the file that makes the program fail the preview. False if it cannot create that file. */
async function failLater(urn: string | undefined, messages: readonly string[], file?: string): Promise<boolean> {
  if (!file) return false;
  try {
    writeFileSync(file, "", { flag: "a" });
  } catch {
    return false;
  }
  await show("error", urn, messages);
  return true;
}

/** One process serves a whole run, so the three kinds share their token and their lists. */
let run: Run;

/** Stored stubs call this function by name, so it must never be renamed. */
export function providerV1(kind: Kind): pulumi.dynamic.ResourceProvider {
  return Object.assign(new Provider(kind, () => run, show.bind(undefined, "warn"), failLater), {
    async configure({ config }: pulumi.dynamic.ConfigureRequest): Promise<void> {
      const connection = connectionOfStack((key) => config.get(key));
      run ??= new Run(connection, claimsOfEngine(engineAddressIn(process.argv)));
    },
  });
}
