import type { Agent } from "node:http";
import type { RequestOptions } from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { Failure } from "../../../core/diagnostic.js";
import { formatDuration } from "../../../core/duration.js";
import { quote } from "../../../core/text.js";
import { timeoutSeconds } from "../../requests/limits.js";
import { type Connection, whereToSet } from "../../settings.js";
import type { Kubeconfig } from "./kubeconfig.js";

/** The trust and the credentials that each request carries. */
export interface Identity {
  readonly agent: Agent;
  readonly headers: Record<string, string>;
}

/** Runs the context's credential plugin, if it has one. */
export async function identityFor({ config, context }: Kubeconfig, connection: Connection): Promise<Identity> {
  const subject = `The kubeconfig's context ${quote(context)}`;
  const seconds = timeoutSeconds(connection);
  // This closes the connection to a proxy that never answers.
  const options: RequestOptions = { timeout: seconds * 1000 };
  const applied = config.applyToHTTPSOptions(options).catch((error: Error) => {
    // A parser's message would quote what the plugin printed, which may be a token.
    const cause = error instanceof SyntaxError ? "its plugin did not print JSON" : quote(error.message.trim());
    const fix = "Sign in again, or correct it until `kubectl version` works.";
    throw new Failure("bad-kubeconfig", `${subject} cannot be used: ${cause}.`, fix);
  });
  // A plugin's prompt is shown to nobody, so it could wait for ever.
  if ((await Promise.race([applied, sleep(seconds * 1000, "late", { ref: false })])) === "late") {
    const fix = `Run \`kubectl version\` to sign in, and try again. If its plugin is only slow, raise ${whereToSet(connection, "requestTimeout")}.`;
    throw new Failure("timed-out", `${subject} gave no credentials within ${formatDuration(seconds)}.`, fix);
  }
  const given = { ...options.headers, ...(options.auth && { Authorization: `Basic ${btoa(options.auth)}` }) };
  const headers = Object.fromEntries(Object.entries(given).map(([name, value]) => [name, String(value).trim()]));
  return { agent: Object.assign(options.agent as Agent, { keepAlive: true }), headers };
}
