import { parseArgs } from "node:util";
import * as pulumi from "@pulumi/pulumi";

let isConnected = false;

/** Pulumi's host for dynamic providers gets the engine's address but does not connect, so warnings would go to stderr. */
function connectToEngine(): void {
  isConnected = true;
  const { positionals } = parseArgs({ strict: false, allowPositionals: true });
  const engine = positionals.findLast((argument) => /^127\.0\.0\.1:\d+$/.test(argument));
  if (engine === undefined || pulumi.runtime.hasEngine()) return;
  pulumi.runtime.resetOptions(pulumi.getProject(), pulumi.getStack(), 1, engine, "", false, "");
}

/** Shows each message under the resource with this URN. */
export async function warn(urn: string | undefined, messages: readonly string[]): Promise<void> {
  if (messages.length > 0 && !isConnected) connectToEngine();
  const resource = urn === undefined ? undefined : ({ urn: pulumi.output(urn) } as pulumi.Resource);
  await Promise.all(messages.map((message) => pulumi.log.warn(message, resource)));
}
