// Finds the H2O environment and the platform token: in the settings, or else in the file that H2O's CLI saves.

import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { parse, TomlError } from "smol-toml";
import { Failure } from "../../core/diagnostic.js";
import { printable, quote } from "../../core/text.js";
import { SANDBOX_TOKEN } from "../../platforms/h2o/sandbox.js";
import { isLoopback } from "../http.js";
import { RunCache } from "../run-cache.js";
import { type Connection, httpUrl, rootOf, setting, whereToSet } from "../settings.js";

const DISCOVERY_PATH = "/.ai.h2o.cloud.discovery";

export interface Address {
  readonly discovery: string;
  /** Absent when only the discovery URL was given. */
  readonly environment?: string;
}

/** Undefined when the text is not an HTTP or HTTPS URL, or contains a user or a password. */
function parseUrl(text: string): URL | undefined {
  const url = httpUrl(text);
  return url?.username || url?.password ? undefined : url;
}

/** The normal form of a base URL, with no slash at the end. */
export function normalUrl(text: string): string | undefined {
  const url = parseUrl(text);
  return url && rootOf(url);
}

/** Sends no request. */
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
    if (environment) {
      const url = checkedUrl(environment, places);
      refuseOutsideSandbox(connection, url);
      return environmentAt(rootOf(url));
    }
    const file = await this.#file.get();
    if (file?.endpoint) return environmentAt(rootOf(checkedUrl(file.endpoint, `Endpoint in ${printable(file.path)}`)));
    throw new Failure(
      "not-configured",
      "No H2O environment is set.",
      `Set ${places} to its URL. To try mlsched without H2O, run \`mlsched sandbox\`.`,
    );
  }

  /** Throws when there is no token at all, so that the run stops before it uses the network. */
  async requireSomeToken(): Promise<void> {
    const { environment } = await this.address();
    if (setting(this.connection, "token") || (await this.#file.get())?.tokens.length) return;
    throw new Failure("not-configured", "No H2O token is set.", this.tokenFix(environment));
  }

  /** A token from the CLI file is sent only to the environment and the client that it was saved for. */
  async platformToken(environment: string, clientId: string): Promise<string> {
    const given = setting(this.connection, "token");
    if (given) return given;
    const file = await this.#file.get();
    const saved = file?.tokens.find((token) => token.clientId === clientId);
    if (saved && normalUrl(file?.endpoint ?? "") === environment) return saved.token;
    throw new Failure(
      "not-configured",
      `No H2O token is set, and H2O's CLI file has no token for Endpoint ${quote(environment)} with PlatformClientID ${quote(clientId)}.`,
      this.tokenFix(environment),
    );
  }

  tokenFix(environment: string | undefined): string {
    const source = environment ? ` from ${environment}/auth/get-platform-token` : "";
    const fix = `Set ${whereToSet(this.connection, "token")} to a platform token${source}.`;
    return fix + storedConfigNote(this.connection);
  }
}

/** The stack's settings beat the variables, so a test against the sandbox would otherwise write to the real server. */
function refuseOutsideSandbox({ given, env }: Connection, url: URL): void {
  const isTest = env.H2O_CLOUD_CLIENT_PLATFORM_TOKEN?.trim() === SANDBOX_TOKEN;
  if (!isTest || !given.environment?.trim() || isLoopback(url)) return;
  throw new Failure(
    "wrong-server",
    `This shell has the sandbox's variables, but the project's settings name ${printable(rootOf(url))}.`,
    "To use the sandbox, choose a stack or a provider that names no environment. To use that server, open a shell without the sandbox's variables.",
  );
}

/** A sentence to add after a fix that changes the credentials. */
export function storedConfigNote({ frontEnd }: Connection): string {
  if (frontEnd !== "pulumi") return "";
  return " Pulumi's refresh and destroy use the config stored by the last `pulumi up`, unless you pass --run-program.";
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
  throw new Failure("bad-setting", problem, `Set ${place} to a URL such as "https://cloud.example.com".`);
}

/** What H2O's CLI has saved. */
interface CliFile {
  readonly path: string;
  readonly endpoint?: string;
  readonly tokens: readonly { readonly clientId?: string; readonly token: string }[];
}

/** Undefined when the default file is missing. A file that `H2OCONFIG` names must exist. */
async function readCliFile(env: NodeJS.ProcessEnv): Promise<CliFile | undefined> {
  const named = env.H2OCONFIG?.trim();
  const home = env.HOME || env.USERPROFILE;
  const path = named || (home && join(home, ".h2oai", "h2o-cli-config.toml"));
  if (!path) return undefined;
  const bytes = await readFile(path).catch(({ code }: NodeJS.ErrnoException) => {
    if (!named && (code === "ENOENT" || code === "ENOTDIR")) return undefined;
    throw badFile(path, `cannot be read (${code})`, "Set H2OCONFIG to a file that can be read.");
  });
  return bytes && parseCliFile(path, new TextDecoder().decode(bytes));
}

function parseCliFile(path: string, source: string): CliFile {
  const entries = Object.entries(parseToml(path, source));
  const text = (key: string): string | undefined => {
    const [, value = ""] = entries.find(([name]) => name.trim().toLowerCase() === key.toLowerCase()) ?? [];
    if (typeof value === "string") return value.trim() || undefined;
    throw badFile(path, `has a value for ${key} that is not text`, "Put its value in double quotes.");
  };
  const tokens = ["Platform", ""].flatMap((prefix) => {
    const token = text(`${prefix}Token`);
    return token ? [{ clientId: text(`${prefix}ClientID`), token }] : [];
  });
  return { path, endpoint: text("Endpoint"), tokens };
}

function parseToml(path: string, source: string): object {
  try {
    return parse(source);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The parser's message would quote the file, including its tokens.
    const problem = `is not valid TOML at line ${error.line}, column ${error.column}`;
    throw badFile(path, problem, 'Write each line as Key = "value", with straight quotes, and save it as UTF-8.');
  }
}

function badFile(path: string, problem: string, fix: string): Failure {
  return new Failure("bad-cli-file", `H2O's CLI file ${printable(path)} ${problem}.`, fix);
}
