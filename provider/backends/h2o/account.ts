import { Failure } from "../../core/diagnostic.js";
import { printable, quote } from "../../core/text.js";
import { RunCache } from "../requests/run-cache.js";
import { type Connection, setting, whereToSet } from "../settings.js";
import { readCliFile } from "./cli-file.js";

const DISCOVERY_PATH = "/.ai.h2o.cloud.discovery";

export interface Address {
  readonly discovery: string;
  /** Absent when only the address of discovery was given. */
  readonly environment?: string;
}

/** Nothing when the text is not an address, or holds a password. */
function parseUrl(text: string): URL | undefined {
  const url = URL.parse(text.includes("://") ? text : `https://${text}`);
  return url && /^https?:$/.test(url.protocol) && !url.username && !url.password ? url : undefined;
}

function rootOf({ origin, pathname }: URL): string {
  return origin + pathname.replace(/\/+$/, "");
}

/** One spelling for each address that paths are added to. */
export function normalUrl(text: string): string | undefined {
  const url = parseUrl(text);
  return url && rootOf(url);
}

/** Where H2O is and who the user is there, from the settings or else from H2O's CLI file. It sends no request. */
export class Account {
  readonly #file = new RunCache(() => readCliFile(this.connection.env));

  constructor(private readonly connection: Connection) {}

  async address(): Promise<Address> {
    const { connection } = this;
    const places = whereToSet(connection, "environment");
    const discovery = connection.given.environment?.trim() ? undefined : connection.env.H2O_CLOUD_DISCOVERY?.trim();
    if (discovery) {
      const url = rootOf(checkedUrl(discovery, "the variable H2O_CLOUD_DISCOVERY"));
      return url.endsWith(DISCOVERY_PATH) ? environmentAt(url) : { discovery: url };
    }
    const environment = setting(connection, "environment");
    if (environment) return environmentAt(rootOf(checkedUrl(environment, places)));
    const file = await this.#file.get();
    if (file?.endpoint) return environmentAt(rootOf(checkedUrl(file.endpoint, `Endpoint in ${printable(file.path)}`)));
    throw new Failure(
      "not-configured",
      "No H2O environment is set.",
      `Set ${places} to its URL. To try without one, run \`mlsched sandbox\`.`,
    );
  }

  /** Throws when no token could be right, so that a run without one ends before it touches the network. */
  async requireSomeToken(): Promise<void> {
    const { environment } = await this.address();
    if (setting(this.connection, "token") || (await this.#file.get())?.tokens.length) return;
    throw new Failure("not-configured", "No H2O token is set.", this.tokenFix(environment));
  }

  /** A token from the file goes only to the environment and the client that it was saved for. */
  async platformToken(environment: string, clientId: string): Promise<string> {
    const given = setting(this.connection, "token");
    if (given) return given;
    const file = await this.#file.get();
    const saved = file?.tokens.find((token) => token.clientId === clientId);
    if (saved && normalUrl(file?.endpoint ?? "") === environment) return saved.token;
    throw new Failure(
      "not-configured",
      `No H2O token is set, and H2O's CLI file has none for Endpoint ${quote(environment)} with PlatformClientID ${quote(clientId)}.`,
      this.tokenFix(environment),
    );
  }

  tokenFix(environment: string | undefined): string {
    const source = environment ? ` from ${environment}/auth/get-platform-token` : "";
    const fix = `Set ${whereToSet(this.connection, "token")} to a platform token${source}.`;
    return fix + storedConfigNote(this.connection);
  }
}

/** To follow a fix that changes the credentials. */
export function storedConfigNote({ frontEnd }: Connection): string {
  if (frontEnd !== "pulumi") return "";
  return " Pulumi's refresh and destroy use the config stored at the last up, unless given --run-program.";
}

function environmentAt(url: string): Address {
  const environment = url.endsWith(DISCOVERY_PATH) ? url.slice(0, -DISCOVERY_PATH.length) : url;
  return { environment, discovery: environment + DISCOVERY_PATH };
}

export function checkedUrl(text: string, place: string): URL {
  const url = parseUrl(text);
  if (url) return url;
  const problem = text.includes("@")
    ? "An H2O address cannot hold a user or a password."
    : `${quote(text)} is not a URL.`;
  throw new Failure("bad-setting", problem, `Set ${place} to one such as "https://cloud.example.com".`);
}
