import * as pulumi from "@pulumi/pulumi";
import type { Lifecycle } from "../provider/resources/lifecycle.js";

// A dynamic provider has no functions, so lookups run in the program's own process.

let lifecycle: Promise<Lifecycle> | undefined;

async function connect(): Promise<Lifecycle> {
  const { Lifecycle } = await import("../provider/resources/lifecycle.js");
  const { connectionFrom } = await import("../provider/frontends/pulumi/connection.js");
  return new Lifecycle(connectionFrom(pulumi.runtime.getConfig));
}

/** `secretArgs` are the arguments, if no message may show them. */
export async function ask<Answer>(
  lookup: string,
  question: (lifecycle: Lifecycle) => Promise<Answer>,
  secretArgs?: object,
): Promise<Answer> {
  try {
    lifecycle ??= connect();
    return await question(await lifecycle);
  } catch (error) {
    const { messageFor } = await import("../provider/frontends/pulumi/secrets.js");
    const message = messageFor(error, secretArgs ? { ...secretArgs, __secrets: Object.keys(secretArgs) } : {});
    if (message === undefined) throw error;
    // Pulumi prints a RunError's stack, when it has one.
    throw Object.assign(new pulumi.RunError(`${lookup}: ${message}`), { stack: `${lookup}: ${message}` });
  }
}
