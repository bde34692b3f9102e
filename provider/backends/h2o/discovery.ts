import { z } from "zod";
import { Failure } from "../../core/diagnostic.js";
import { type Connection, whereToSet } from "../settings.js";
import { type Address, checkedUrl, normalUrl } from "./account.js";
import { Answer, allPages, pageOf, text, urlOf } from "./replies.js";
import type { Transport } from "./transport.js";

export interface Discovered {
  readonly environment: string;
  readonly issuer: string;
  readonly clientId: string;
  /** The roots of the two APIs. */
  readonly deployer: string;
  readonly authz: string;
}

const address = z.string().transform(normalUrl).pipe(z.string());
const environmentReply = z.object({ environment: z.object({ h2oCloudEnvironment: address, issuerUrl: address }) });
const service = z.object({ name: text, uri: text }).transform(({ name, uri }) => ({ id: name, value: normalUrl(uri) }));
const client = z
  .object({ name: text, oauth2ClientId: text })
  .transform(({ name, oauth2ClientId }) => ({ id: name, value: oauth2ClientId }));
const issuerReply = z.object({ token_endpoint: z.url({ protocol: /^https?$/ }) });

async function anonymousGet(transport: Transport, url: URL): Promise<Answer> {
  const call = { method: "GET", url, followsRedirects: true } as const;
  return new Answer(call, await transport.send(call));
}

export async function discover(connection: Connection, transport: Transport, at: Address): Promise<Discovered> {
  async function get<Value>(path: string, schema: z.ZodType<Value>, query = {}): Promise<Value> {
    const answer = await anonymousGet(transport, urlOf(`${at.discovery}/v1/${path}`, query));
    if (answer.reply.status !== 404) return answer.parse(schema);
    throw new Failure(
      "unknown-environment",
      `There is no H2O AI Cloud at ${at.environment ?? at.discovery}. ${answer.details}`,
      `Set ${whereToSet(connection, "environment")} to the URL of its home page, and check any proxy.`,
    );
  }
  const list = (key: string, item: z.ZodType<{ id: string; value?: string }>) =>
    allPages(key, (query) => get(key, pageOf(key, item), query));

  const [{ environment }, ...lists] = await Promise.all([
    get("environment", environmentReply),
    list("services", service),
    list("clients", client),
  ]);
  function offered(id: string): string {
    const value = lists.flat().find((entry) => entry.id === id)?.value;
    if (value) return value;
    throw new Failure(
      "unsupported",
      `H2O AI Cloud at ${environment.h2oCloudEnvironment} does not offer ${id}.`,
      "Check that it is the right environment, and ask its administrator whether it has a current release of MLOps.",
    );
  }
  return {
    environment: environment.h2oCloudEnvironment,
    issuer: environment.issuerUrl,
    clientId: offered("clients/platform"),
    deployer: `${offered("services/mlops-api")}/deployer/v2`,
    authz: `${offered("services/authz-gateway")}/v1`,
  };
}

export async function tokenUrl({ env }: Connection, transport: Transport, issuer: string): Promise<URL> {
  const given = env.H2O_CLOUD_TOKEN_ENDPOINT_URL?.trim();
  if (given) return checkedUrl(given, "the variable H2O_CLOUD_TOKEN_ENDPOINT_URL");
  const answer = await anonymousGet(transport, urlOf(`${issuer}/.well-known/openid-configuration`));
  return new URL(answer.parse(issuerReply).token_endpoint);
}
